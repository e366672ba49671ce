"""Image files as a table of their paths, labelled by the folders that they lie in."""

import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa

from calibrant.readers.own_splits import SPLIT_WORDS, are_splits
from calibrant.readers.source import IMAGE_COLUMN, Source
from calibrant.schemas.errors import InputError


class ImageFolder(Source):
    image_column = IMAGE_COLUMN
    has_classes = True

    def __init__(
        self, path: str, root: Path, files: Sequence[Path], label: str | None, part: str | None
    ) -> None:
        """Args:
        files: Relative to `root`.
        label: Names the column of classes. Without it there is none.
        part: The folder within `root` that holds one of the data set's own splits.
        """
        # A name that is not UTF-8 then names no file, and is reported as such.
        columns = {IMAGE_COLUMN: [file.as_posix().encode(errors="replace") for file in files]}
        if label:
            folders = [file.parts[bool(part) : -1] for file in files]
            if not any(folders):
                raise InputError(
                    f"The images in {root / (part or '')} have no labels. Put them in a folder "
                    "for each class, or name a table with a column of their paths."
                )
            columns[label] = [each[0].encode(errors="replace") if each else b"" for each in folders]
        super().__init__(str(root / (part or "")), [IMAGE_COLUMN, *filter(None, [label])])
        self.path, self.part, self.image_folder = path, part, root
        self.split = SPLIT_WORDS[part.lower()] if part else None
        self._rows = pa.record_batch(
            [pa.array(c, pa.string()) for c in columns.values()], self.columns
        )

    def batches(self) -> Iterator[pa.RecordBatch]:
        yield self._rows

    def digest(self) -> str:
        """Covers the names. The images' content is covered when they are read."""
        names = [self.name, *self._rows.column(0).to_pylist()]
        return hashlib.sha256("\0".join(names).encode(errors="replace")).hexdigest()

    def cell(self, row: int, column: str) -> str:
        return self.name if column == IMAGE_COLUMN else f"{self.name}, {self._rows[0][row]}"


def folder_parts(path: str, root: Path, files: Sequence[Path], label: str | None) -> list[Source]:
    """Returns one source, or one for each folder such as `train` and `test`."""
    files = sorted(file.relative_to(root) for file in files)
    tops = dict.fromkeys(file.parts[0] for file in files)
    if label and are_splits(tops):
        return [
            ImageFolder(path, root, [file for file in files if file.parts[0] == top], label, top)
            for top in tops
        ]
    # A class can be named "train" too, but then it holds images and not further folders.
    nested = {file.parts[0] for file in files if len(file.parts) > 2}
    if label and (training := [top for top in sorted(nested) if are_splits([top])]):
        other = next(top for top in tops if top.lower() not in SPLIT_WORDS)
        raise InputError(
            f"{root} holds both {training[0]}, which looks like a split, and {other}, which does "
            f"not. Move {other} away, or name the folder that holds the classes."
        )
    return [ImageFolder(path, root, files, label, None)]
