"""Batches of a source, parsed column by column as they are asked for."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NoReturn

import numpy as np
import pyarrow as pa

from calibrant.readers.cells import CellError, Cells, parse_categories
from calibrant.readers.dates import parse_dates
from calibrant.readers.numbers import parse_numbers
from calibrant.readers.source import Source
from calibrant.schemas.errors import InputError
from calibrant.schemas.table import Column, Spelling


@dataclass(frozen=True)
class Rows:
    """Numbers come as float64, dates as timestamps and the rest as strings, null where missing."""

    source: Source
    spelling: Spelling
    missing: Sequence[str]
    batch: pa.RecordBatch
    positions: np.ndarray
    """Of each row within the source."""
    _parsed: dict[Column, pa.Array] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.batch)

    def __getitem__(self, column: Column) -> pa.Array:
        if column not in self._parsed:
            try:
                self._parsed[column] = self._parse(column)
            except CellError as error:
                self.fail(error.row, column.name, str(error))
        return self._parsed[column]

    def filter(self, keep: np.ndarray) -> "Rows":
        if keep.all():
            return self
        batch = self.batch.filter(pa.array(keep))
        return Rows(self.source, self.spelling, self.missing, batch, self.positions[keep])

    def fail(self, row: int, column: str, problem: str) -> NoReturn:
        place = self.source.place(int(self.positions[row]))
        raise InputError(f"{place}, column {column!r}: {problem}")

    def _parse(self, column: Column) -> pa.Array:
        name = self.source.find(column.name)
        raw = self.batch.column(name) if name else pa.nulls(len(self), pa.string())
        cells = Cells.of(raw, self.missing)
        if column.type == "number":
            return parse_numbers(cells.quantities(), self.spelling.decimal, self.missing)
        if column.type == "date":
            return parse_dates(cells.quantities(), self.spelling.date_order)
        return parse_categories(cells)


def read_rows(source: Source, spelling: Spelling, missing: Sequence[str]) -> Iterator[Rows]:
    start = 0
    for batch in source.batches():
        if len(batch):
            yield Rows(source, spelling, missing, batch, np.arange(start, start + len(batch)))
        start += len(batch)
