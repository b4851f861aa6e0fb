"""Which page of a long list the address asks for."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import surefoot


@dataclass(frozen=True)
class Paging:
    number: int
    size: int
    total: int = 0

    @classmethod
    def asked(cls, query: Mapping[str, str], size: int) -> Self:
        text = query.get("page", "1")
        if not (text.isdecimal() and len(text) < 10 and int(text) > 0):
            raise surefoot.InvalidArgument(f"page is {text!r}; give a whole number from 1")
        return cls(int(text), size)

    def of(self, total: int) -> Self:
        """The same page of a list of `total` items or, if there is none such, the last."""
        sized = replace(self, total=total)
        return replace(sized, number=min(self.number, sized.last))

    @property
    def skip(self) -> int:
        return (self.number - 1) * self.size

    @property
    def last(self) -> int:
        return max(-(-self.total // self.size), 1)
