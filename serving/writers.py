"""Writes a table batch by batch, whole or not at all."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from calibrant.readers.cells import as_text
from calibrant.readers.files import is_parquet
from calibrant.schemas.errors import InputError

_WRITTEN_AS_IS = (pa.float32(), pa.float64(), pa.int32(), pa.int64(), pa.bool_())
_FORMULA = r"(?s)^\s*[-=+@]."
_PLAIN_NUMBER = r"(?i)^\s*[-+](?:[\d.,]+(?:e[-+]?\d+)?%?|inf|infinity)\s*$"


def check_output(path: Path) -> None:
    if not is_parquet(path) and not path.name.lower().endswith((".csv", ".csv.gz")):
        raise InputError(f"The output {path} must end in .csv, .csv.gz or .parquet. Rename it.")


@contextlib.contextmanager
def table_writer(path: Path) -> Iterator[Callable[[pa.RecordBatch], None]]:
    """Yields a function that takes batches. The first one settles the columns."""
    draft = path.with_name(f".{path.name}.draft")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with contextlib.ExitStack() as stack:
            gzip = "gzip" if path.name.lower().endswith(".gz") else None
            sink = stack.enter_context(pa.output_stream(str(draft), gzip))
            open_writer = (
                pyarrow.parquet.ParquetWriter if is_parquet(path) else pyarrow.csv.CSVWriter
            )
            writer = None

            def write(batch: pa.RecordBatch) -> None:
                nonlocal writer
                batch = batch if is_parquet(path) else _for_spreadsheets(batch)
                writer = writer or stack.enter_context(open_writer(sink, batch.schema))
                writer.write_batch(batch)

            yield write
        draft.replace(path)
    except OSError as error:
        raise InputError(
            f"Cannot write {path} ({error.strerror or error}). Choose another output."
        ) from error
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def _for_spreadsheets(batch: pa.RecordBatch) -> pa.RecordBatch:
    columns = [
        column if column.type in _WRITTEN_AS_IS else _defused(as_text(column))
        for column in batch.columns
    ]
    return pa.RecordBatch.from_arrays(columns, _defused(pa.array(batch.schema.names)).to_pylist())


def _defused(text: pa.Array) -> pa.Array:
    """Puts an apostrophe before text that a spreadsheet would run as a formula."""
    is_formula = pc.and_not(
        pc.match_substring_regex(text, _FORMULA), pc.match_substring_regex(text, _PLAIN_NUMBER)
    )
    return pc.if_else(is_formula, pc.binary_join_element_wise("'", text, ""), text)
