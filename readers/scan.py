"""Parses every cell once, and keeps the few values per row that a plan depends on."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa

from calibrant.readers.cells import as_floats, category_codes, mask
from calibrant.readers.columns import Columns
from calibrant.readers.hashing import hash_rows
from calibrant.readers.labels import labelled
from calibrant.readers.rows import Rows
from calibrant.schemas.table import Column

Key = tuple[Column, ...]
"""The columns whose hash decides a row's split."""


class Scan:
    """Holds, for labelled rows, `class`, `held_out`, `weight`, `time` and each key's hash."""

    def __init__(
        self, columns: Columns, keys: list[Key], cut: list[Column], spellings: Sequence[str]
    ) -> None:
        self._columns, self._keys, self._cut, self._spellings = columns, keys, cut, spellings
        self._parts: dict[object, list[np.ndarray]] = defaultdict(list)
        self._cut_parts: dict[Column, list[pa.Array]] = defaultdict(list)
        self.missing: Counter[str] = Counter()
        self.rows = 0

    def add(self, rows: Rows, held_out: bool) -> None:
        roles = self._columns.roles
        self.missing.update({column.name: rows[column].null_count for column in self._columns.all})
        rows = labelled(rows, roles["label"])
        self.rows += len(rows)
        for role, column in roles.items():
            if rows[column].null_count:
                row = int(np.argmax(mask(rows[column].is_null())))
                rows.fail(row, column.name, f"it is empty, but data.{role} needs a value. Fill it.")
        label = roles["label"]
        parts = {
            "class": category_codes(rows[label], self._spellings, label.type),
            "held_out": np.full(len(rows), held_out),
            "weight": _checked(
                rows,
                roles.get("weight"),
                lambda w: (w >= 0) & (w <= 1e15),
                "a weight from 0 to 1e15",
            ),
            "time": _checked(rows, roles.get("time"), np.isfinite, "a finite time"),
        }
        for name, values in [*parts.items(), *((key, hash_rows(rows, key)) for key in self._keys)]:
            self._parts[name].append(values)
        for column in self._cut:
            self._cut_parts[column].append(rows[column])

    def __getitem__(self, name: str | Key) -> np.ndarray:
        return np.concatenate(self._parts[name])

    def values(self, column: Column) -> pa.Array:
        return pa.concat_arrays(self._cut_parts[column])


def _checked(
    rows: Rows, column: Column | None, accept: Callable[[np.ndarray], np.ndarray], need: str
) -> np.ndarray:
    if column is None:
        return np.broadcast_to(1.0, len(rows))
    values = as_floats(rows[column])
    if (faulty := ~(accept(values) & np.isfinite(values))).any():
        row = int(np.argmax(faulty))
        rows.fail(row, column.name, f"{values[row]:g} is not {need}. Correct it.")
    return values
