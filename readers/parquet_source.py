"""Parquet files."""

import contextlib
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.parquet

from calibrant.readers.source import BATCH_ROWS, Source
from calibrant.schemas.errors import InputError


class ParquetSource(Source):
    def __init__(self, path: str) -> None:
        self.name = path
        with self._explained():
            names = pyarrow.parquet.read_schema(path).names
        # pandas stores a filtered frame's row numbers under this name, and hides them again.
        self._stored = [name for name in names if not name.startswith("__index_level_")]
        super().__init__(path, self._stored)

    def batches(self) -> Iterator[pa.RecordBatch]:
        with self._explained(), pyarrow.parquet.ParquetFile(self.name) as file:
            for batch in file.iter_batches(BATCH_ROWS):
                columns = [batch.column(name) for name in self._stored]
                yield pa.RecordBatch.from_arrays(columns, self.columns)

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (OSError, pa.ArrowException) as error:
            raise InputError(
                f"Cannot read {self.name} as Parquet ({error}). Export it again."
            ) from error
