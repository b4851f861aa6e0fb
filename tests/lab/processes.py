"""These live in `tests.processes`."""

from tests.processes import SUREFOOT, descendants

__all__ = ["SUREFOOT", "descendants"]
