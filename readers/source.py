"""What every kind of table offers to the rest of the reader."""

import abc
from collections import Counter
from collections.abc import Iterator, Sequence

import pyarrow as pa

from calibrant.schemas.errors import InputError, listing, suggestion
from calibrant.schemas.table import CsvDialect, fold

MAX_COLUMNS = 2000
BATCH_ROWS = 65536


class Source(abc.ABC):
    """One table, not yet interpreted: text from a CSV file, stored types from the others."""

    dialect: CsvDialect | None = None

    def __init__(self, name: str, header: Sequence[str]) -> None:
        self.name = name
        self.columns = [
            " ".join(column.split()) or f"column_{position}"
            for position, column in enumerate(header, start=1)
        ]
        self.notes: list[str] = []
        """What was passed over. Complete once `batches` has run to its end."""
        if len(header) > MAX_COLUMNS:
            raise InputError(
                f"{name} has {len(header):,} columns, and the limit is {MAX_COLUMNS:,}. "
                "Keep only those that you need."
            )
        self._spellings = {fold(column): column for column in self.columns}
        if repeated := [key for key, n in Counter(map(fold, self.columns)).items() if n > 1]:
            raise InputError(
                f"{name} has more than one column named {listing(map(repr, repeated))}. "
                "Give the first row a different name for each column."
            )

    def find(self, column: str) -> str | None:
        """Returns this table's spelling of a column's name."""
        return self._spellings.get(fold(column))

    def require(self, column: str, purpose: str) -> str:
        if found := self.find(column):
            return found
        raise InputError(
            f"{self.name} has no column {column!r} ({purpose}). "
            + suggestion(column, self.columns, otherwise="Its columns are")
        )

    @abc.abstractmethod
    def batches(self) -> Iterator[pa.RecordBatch]:
        """Yields all rows in order, under the names in `columns`."""

    def place(self, row: int) -> str:
        """Names a row, counted from 0 over `batches`, as the user would look for it."""
        return f"{self.name}, row {row + 1:,}"


class MemorySource(Source):
    """An Arrow table that the caller holds."""

    def __init__(self, table: pa.Table) -> None:
        super().__init__("The table", table.column_names)
        self._table = table.rename_columns(self.columns)

    def batches(self) -> Iterator[pa.RecordBatch]:
        yield from self._table.to_batches(BATCH_ROWS)
