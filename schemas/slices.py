"""The slices of the evaluation rows that the gate checks."""

import itertools

from calibrant.schemas.base import Frozen
from calibrant.schemas.table import Column

SliceKey = tuple[tuple[str, str], ...]
"""Pairs of a column and the name of one of its parts. The empty key is all rows."""

OVERALL: SliceKey = ()
OTHER = "(other)"
MISSING_PART = "(missing)"


class Cut(Frozen):
    """How one column divides the rows into parts."""

    column: Column
    parts: tuple[str, ...]
    """The parts' names: values or ranges, then `OTHER` and `MISSING_PART` where rows need them."""
    edges: tuple[float, ...] | None = None
    """For numbers and dates, the value at which each range after the first begins."""


class Slicing(Frozen):
    cuts: tuple[Cut, ...] = ()
    crosses: tuple[tuple[str, ...], ...] = ()
    """Each entry names the columns whose parts are combined."""

    def cut(self, column: str) -> Cut:
        return next(cut for cut in self.cuts if cut.column.name == column)

    def keys_of(self, cross: tuple[str, ...]) -> list[SliceKey]:
        """Returns every combination of the columns' parts, the last column changing fastest."""
        parts = [[(column, part) for part in self.cut(column).parts] for column in cross]
        return list(itertools.product(*parts))

    def all_keys(self) -> list[SliceKey]:
        return [OVERALL, *(key for cross in self.crosses for key in self.keys_of(cross))]


def slice_name(key: SliceKey) -> str:
    return ", ".join(f"{column} = {part}" for column, part in key) or "all rows"
