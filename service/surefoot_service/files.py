"""Files that hold secrets or results: only their owner can read them, and they appear whole or not at all."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def private_file(target: Path, *, replace: bool) -> Iterator[Path]:
    """Yields an empty file to fill, which then becomes `target`. Raises FileExistsError unless told to replace it."""
    if not replace and target.exists():
        raise FileExistsError(target)
    descriptor, name = tempfile.mkstemp(dir=target.parent, prefix=".surefoot-")
    try:
        yield Path(name)
        os.fsync(descriptor)
        Path(name).replace(target)
    finally:
        os.close(descriptor)
        Path(name).unlink(missing_ok=True)
