"""What describes an output table."""

from dataclasses import dataclass, replace
from typing import Literal


@dataclass(frozen=True)
class Column:
    """One column. An optional one is there only where it applies."""

    name: str
    type: Literal["string", "float64", "int64", "int8", "bool"]
    meaning: str
    optional: bool = False


@dataclass(frozen=True)
class Table:
    """One Parquet file. In ``path``, ``{analysis}`` stands for the analysis's name."""

    path: str
    meaning: str
    columns: tuple[Column, ...] = ()
    plain: bool = False  # no compression or statistics: on a matrix they cost more than the fit

    def part(self, index: int | str) -> "Table":
        """The piece that one of several jobs writes."""
        return replace(self, path=self.path.replace("{part}", str(index)))
