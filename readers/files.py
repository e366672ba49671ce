"""Finds the files that a path names, and opens each by its kind."""

import glob
import os
import re
from collections.abc import Sequence
from pathlib import Path

from calibrant.readers import image_arrays, pictures
from calibrant.readers.csv_source import CsvSource
from calibrant.readers.image_folder import folder_parts
from calibrant.readers.own_splits import SPLIT_WORDS, are_splits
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


def find_sources(
    pattern: str | Path,
    key: str,
    reading: Reading,
    label: str | None,
    *,
    images: bool = True,
) -> tuple[list[Source], list[str]]:
    """Opens what a file, folder or glob names, in order, and returns notes for the user too.

    Args:
        key: The setting that named the pattern, for messages.
        label: The label's column, or None if no labels are needed.
        images: Whether image files and arrays count as data.
    """
    root, files = _listed(Path(pattern), key)
    tables = [file for file in files if _is_table(file)]
    arrays = [file for file in files if images and _is_array(file)]
    photos = [file for file in files if images and _is_image(file)]
    if not Path(pattern).is_dir():  # Whatever else is named outright is taken for a table.
        tables = [] if arrays or photos else files
    elif photos and tables and not (label and _open_table(str(tables[0]), reading).find(label)):
        tables = []  # They do not label the images, so the folders must.
    if not (used := tables or arrays or photos):
        _raise_no_data(Path(pattern), key, files, images)
    for file in used:
        if not os.access(file, os.R_OK):
            raise InputError(f"{file} ({key}) may not be read. Change its permissions.")

    passed_over = set(files) - {*used, *(photos if tables else ())}
    names = listing(
        f.name for f in sorted(passed_over) if not (arrays and "idx1" in f.name.lower())
    )
    kind = "neither CSV nor Parquet" if tables else "not images"
    notes = [f"{pattern}: passed over {names}, as {kind}."] if names else []
    if used is photos:
        return folder_parts(str(pattern), root, photos, label), notes
    if used is arrays:
        return _open_arrays(list(map(str, arrays)), label), notes
    return [_open_table(str(f), reading) for f in tables], notes + _partition_notes(pattern, tables)


def reopen(
    path: str, part: str | None, reading: Reading, label: str, dialect: CsvDialect | None
) -> Source | None:
    """Opens a source that `find_sources` has found before, if it is still there."""
    if dialect or is_parquet(path):
        return _open_table(path, reading, dialect) if Path(path).exists() else None
    sources, _ = find_sources(path, "data.path", reading, label)
    return next((source for source in sources if source.part == part), None)


def _listed(path: Path, key: str) -> tuple[Path, list[Path]]:
    """Returns the folder that the path starts from, and the files below it that it names."""
    if path.is_file():
        return path.parent, [path]
    if path.is_dir():
        return path, sorted(_visible_files(path), key=str)
    # Folders that exist are taken literally, even with brackets in their names.
    base = next(parent for parent in path.absolute().parents if parent.is_dir())
    rest = str(path.absolute().relative_to(base))
    matches = (base / name for name in glob.glob(rest, root_dir=base, recursive=True))  # noqa: PTH207
    if files := sorted((file for file in matches if file.is_file()), key=str):
        return base, files
    neighbours = [file.name for file in base.glob("*") if file.name[0] != "."]
    hint = suggestion(rest, neighbours, otherwise=f"{base} holds") if neighbours else ""
    raise InputError(f"No file matches {path} ({key}). {hint or 'Check the path.'}")


def _visible_files(folder: Path, above: frozenset[Path] = frozenset()) -> list[Path]:
    """Follows links, since classes are often linked in from elsewhere, but never in a circle."""
    if (real := folder.resolve()) in above:
        return []
    files = []
    for child in folder.iterdir():
        # Spark's markers start with _ and so do some cameras' photos. File managers use a dot.
        is_hidden = child.name[0] == "." or child.name == "__MACOSX"
        if child.is_dir():
            is_hidden |= child.name.startswith(
                ("_temporary", "_delta_log", "_spark", "__pycache__")
            )
            files += [] if is_hidden else _visible_files(child, above | {real})
        elif not is_hidden and (child.name[0] != "_" or _is_image(child)):
            files.append(child)
    return files


def _is_table(file: Path) -> bool:
    return file.name.lower().endswith(_TABLES)


def _is_array(file: Path) -> bool:
    return file.suffix.lower() == ".npz" or image_arrays.is_idx_images(file)


def _is_image(file: Path) -> bool:
    return file.suffix.lower() in pictures.ALL_SUFFIXES


def _raise_no_data(folder: Path, key: str, files: Sequence[Path], images: bool) -> None:
    for file in files[:20] if images else ():
        with file.open("rb") as content:  # Scanners often write DICOM without a suffix.
            if pictures.is_dicom(content.read(132)):
                raise InputError(f"{file} {pictures.DICOM_ADVICE}")
    raise InputError(
        f"The folder {folder} ({key}) holds no .csv, .csv.gz or .parquet file"
        f"{', and no images' * images}. Name the file itself, or use a glob such as data/*.txt."
    )


def _open_table(path: str, reading: Reading, dialect: CsvDialect | None = None) -> Source:
    if path.lower().endswith(_OTHER_FORMATS) or _is_array(Path(path)) or _is_image(Path(path)):
        raise InputError(f"{path} is not CSV or Parquet. Export the table as one of those.")
    source = ParquetSource(path) if is_parquet(path) else CsvSource(path, reading, dialect)
    source.image_folder = Path(reading.image_folder or Path(path).parent)
    return source


def _open_arrays(paths: Sequence[str], label: str | None) -> list[Source]:
    idx = {p: image_arrays.idx_source(p, label) for p in paths if image_arrays.is_idx_images(p)}
    if are_splits([image_arrays.idx_part(path) for path in idx]):
        for path, source in idx.items():
            source.split = SPLIT_WORDS[image_arrays.idx_part(path)]
    parts = (image_arrays.npz_parts(path, label) for path in paths if path not in idx)
    return [*idx.values(), *(source for each in parts for source in each)]


def _partition_notes(pattern: str | Path, files: Sequence[Path]) -> list[str]:
    root = os.path.commonpath([file.parent for file in files])
    below = (os.path.relpath(file.parent, root) for file in files)
    keys = sorted({key for folder in below for key in re.findall(r"([^/=]+)=", folder)})
    note = (
        f"{pattern}: folders are named by {listing(keys)}, but their names are not read. To use "
        "such a column, write it into the files."
    )
    return [note] if keys else []
