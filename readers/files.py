"""Finds the files that a path names, and opens each by its kind."""

import glob
import hashlib
import os
import re
from pathlib import Path

from calibrant.readers.csv_source import CsvSource
from calibrant.readers.parquet_source import ParquetSource
from calibrant.readers.source import Source
from calibrant.schemas.errors import InputError, listing, suggestion
from calibrant.schemas.sections.data import Reading
from calibrant.schemas.table import CsvDialect

_PARQUET = (".parquet", ".pq")
_TABLES = (".csv", ".csv.gz", ".tsv", ".tsv.gz", *_PARQUET)
_OTHER_FORMATS = (".xlsx", ".xls", ".ods", ".json", ".jsonl", ".zip")


def is_parquet(path: str | Path) -> bool:
    return str(path).lower().endswith(_PARQUET)


def find_files(pattern: str | Path, key: str) -> tuple[list[str], list[str]]:
    """Returns the tables that a file, folder or glob names, in order, and notes for the user.

    Args:
        pattern: A folder stands for the CSV and Parquet files in it and below it.
        key: The setting that named the pattern, for messages.
    """
    path = Path(pattern)
    others: list[Path] = []
    if path.is_file():
        files = [path]
    elif path.is_dir():
        # Spark's markers and checksums start with _ or a dot, as do the files of file managers.
        visible = [
            file
            for file in path.rglob("*")
            if file.is_file() and not any(p[0] in "._" for p in file.relative_to(path).parts)
        ]
        files = [file for file in visible if file.name.lower().endswith(_TABLES)]
        others = sorted(set(visible) - set(files))
        if not files:
            raise InputError(
                f"The folder {path} ({key}) holds no .csv, .csv.gz or .parquet file. "
                "Name the file itself, or use a glob such as data/*.txt."
            )
    else:
        # Folders that exist are taken literally, even with brackets in their names.
        base = next(parent for parent in path.absolute().parents if parent.is_dir())
        rest = str(path.absolute().relative_to(base))
        matches = (base / name for name in glob.glob(rest, root_dir=base, recursive=True))  # noqa: PTH207
        files = [file for file in matches if file.is_file()]
        if not files:
            neighbours = [file.name for file in base.glob("*") if file.name[0] != "."]
            hint = suggestion(rest, neighbours, otherwise=f"{base} holds") if neighbours else ""
            raise InputError(f"No file matches {path} ({key}). {hint or 'Check the path.'}")
    for file in files:
        if not os.access(file, os.R_OK):
            raise InputError(f"{file} ({key}) may not be read. Change its permissions.")
    names = listing(file.name for file in others)
    notes = [f"{path}: passed over {names}, as neither CSV nor Parquet."] if others else []
    root = os.path.commonpath([file.parent for file in files])
    below = (os.path.relpath(file.parent, root) for file in files)
    if keys := sorted({key for folder in below for key in re.findall(r"([^/=]+)=", folder)}):
        notes.append(
            f"{path}: folders are named by {listing(keys)}, but their names are not read. To use "
            "such a column, write it into the files."
        )
    return sorted(map(str, files)), notes


def open_source(path: str, reading: Reading, dialect: CsvDialect | None = None) -> Source:
    if path.lower().endswith(_OTHER_FORMATS):
        raise InputError(f"{path} is not CSV or Parquet. Export the table as one of those.")
    return ParquetSource(path) if is_parquet(path) else CsvSource(path, reading, dialect)


def digest(path: str) -> str:
    """Returns the SHA-256 of a file. Size and time would miss an edit that keeps both."""
    sha = hashlib.sha256()
    with Path(path).open("rb") as file:
        while block := file.read(1 << 20):
            sha.update(block)
    return sha.hexdigest()
