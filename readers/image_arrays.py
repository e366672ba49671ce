"""Images that are stored as one array, in `.npz` or IDX files, as a table of their positions."""

import contextlib
import functools
import gzip
import hashlib
import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from calibrant.readers.own_splits import SPLIT_WORDS
from calibrant.readers.pictures import Picture, picture_of
from calibrant.readers.source import IMAGE_COLUMN, Source, file_digest
from calibrant.schemas.errors import InputError, counted, listing, suggestion
from calibrant.schemas.table import fold

_IDX_IMAGES = re.compile(r"(?i)(.*)images([-._]idx)3([-._]ubyte(?:\.gz)?)")
_IMAGE_WORDS = ("images", "image", "imgs", "x", "data")
_LABEL_WORDS = ("labels", "label", "y", "targets", "target")


class ArraySource(Source):
    image_column = IMAGE_COLUMN

    def __init__(
        self,
        paths: list[str],
        part: str | None,
        load: Callable[[], np.ndarray],
        columns: Mapping[str, np.ndarray],
    ) -> None:
        """Args:
        paths: The file of images, and any other that `columns` come from.
        load: Returns the images, which are read only when they are needed.
        """
        super().__init__(f"{paths[0]} ({part})" if part else paths[0], [IMAGE_COLUMN, *columns])
        self.path, self.part = paths[0], part
        self._paths, self._load, self._columns = paths, load, columns

    def batches(self) -> Iterator[pa.RecordBatch]:
        prefix = f"{self.part}/" if self.part else ""
        positions = pa.array(
            [f"{prefix}{index}" for index in range(len(self._images))], pa.string()
        )
        others = [self._column(name, values) for name, values in self._columns.items()]
        yield pa.record_batch([positions, *others], self.columns)

    def picture(self, reference: str) -> Picture:
        index = int(reference.rpartition("/")[2])
        return picture_of(f"{self.name}, image {index}", self._images[index])

    def digest(self) -> str:
        digests = [*map(file_digest, self._paths), self.part or ""]
        return hashlib.sha256(" ".join(digests).encode()).hexdigest()

    def place(self, row: int) -> str:
        return f"{self.name}, image {row}"

    @functools.cached_property
    def _images(self) -> np.ndarray:
        return _as_pixels(self._load(), self.name)

    def _column(self, name: str, values: np.ndarray) -> pa.Array:
        if values.shape not in ((len(self._images),), (len(self._images), 1)):
            raise InputError(
                f"{self.name} has {counted(len(self._images), 'image')}, but {name!r} has the "
                f"shape {values.shape}. Store one value for each image, and not a one-hot row."
            )
        values = values.reshape(-1)
        return pa.array(values.astype(str) if values.dtype.kind == "S" else values.tolist())


def is_idx_images(path: str | Path) -> bool:
    return bool(_IDX_IMAGES.fullmatch(Path(path).name))


def idx_source(path: str, label: str | None) -> Source:
    """The labels lie beside the images, with `labels` and `idx1` in their name."""
    labels = Path(path).with_name(_IDX_IMAGES.sub(r"\1labels\g<2>1\3", Path(path).name))
    load = functools.partial(_read_idx, Path(path))
    if labels.exists():
        source = ArraySource([path, str(labels)], None, load, {label or "label": _read_idx(labels)})
        source.has_classes = True
        return source
    if label:
        raise InputError(f"{path} has no labels. Put them beside it, as {labels.name}.")
    return ArraySource([path], None, load, {})


def npz_parts(path: str, label: str | None) -> tuple[list[Source], list[str]]:
    """Reads `images` and `labels`, or `x` and `y`, each perhaps joined to a split's name.

    Further arrays with a value for each image become columns, to slice or group by.

    Returns:
        A source for each split, and the names of the arrays that are not used.
    """
    with _explained(path), zipfile.ZipFile(path) as archive:
        shapes = {name.removesuffix(".npy"): _shape(archive, name) for name in archive.namelist()}
    keys: dict[str, dict[str, str]] = defaultdict(dict)
    for key in shapes:
        words = fold(key).split("_")
        part = next((word for word in (words[0], words[-1]) if word in SPLIT_WORDS), "")
        keys[part]["_".join(word for word in words if word != part)] = key

    def load(key: str) -> np.ndarray:
        if shapes[key] is None:
            raise InputError(
                f"{key!r} in {path} holds Python objects, which are not safe to load. Store text "
                "with .astype(str), and images as one array of one size."
            )
        with _explained(path), np.load(path) as archive:
            return archive[key]

    sources: list[Source] = []
    used = set()
    for part, fields in keys.items():
        if not (images := next((fields.pop(w) for w in _IMAGE_WORDS if w in fields), None)):
            continue
        count = (shapes[images] or ())[:1]
        chosen = {n: key for n, key in fields.items() if shapes[key] in (count, (*count, 1))}
        word = None
        if label:
            word = _label_word(f"{path} has no labels for {images!r}", label, fields, chosen)
            chosen = {label: fields[word]} | {n: key for n, key in chosen.items() if n != word}
        columns = {name: load(key) for name, key in chosen.items()}
        sources.append(ArraySource([path], part or None, functools.partial(load, images), columns))
        sources[-1].has_classes = word in _LABEL_WORDS and columns[label or ""].dtype.kind != "f"
        used |= {images, *chosen.values()}
    if not sources:
        raise InputError(
            f"{path} holds {listing(shapes) or 'nothing'}. Name its arrays images and labels, or "
            "train_images, train_labels, test_images and so on."
        )
    return sources, [key for key in shapes if key not in used]


def _label_word(lack: str, label: str, fields: Collection[str], columns: Collection[str]) -> str:
    """Any name will do for the usual array of labels, unless it could be meant for another."""
    if fold(label) in fields:
        return fold(label)
    usual = next((word for word in _LABEL_WORDS if word in fields), None)
    if usual and (fold(label) in _LABEL_WORDS or set(columns) <= {usual}):
        return usual
    hint = suggestion(label, fields) if fields else "Store them as labels."
    raise InputError(f"{lack} under the name {label!r} (data.label). {hint}")


def _shape(archive: zipfile.ZipFile, name: str) -> tuple[int, ...] | None:
    """Reads only the header. An array of Python objects gives None."""
    npy: Any = np.lib.format
    with archive.open(name) as file:
        is_first_version = npy.read_magic(file) == (1, 0)
        read = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
        shape, _, dtype = read(file)
    return None if dtype.hasobject else shape


def _read_idx(path: Path) -> np.ndarray:
    """Two zero bytes, 8 for unsigned bytes, the number of axes, and their big-endian lengths."""
    with _explained(path):
        content = path.read_bytes()
        content = gzip.decompress(content) if path.suffix.lower() == ".gz" else content
        if content[:3] != b"\0\0\x08":
            raise ValueError("it is not an IDX file of unsigned bytes")
        shape = np.frombuffer(content, ">u4", content[3], 4)
        return np.frombuffer(content, np.uint8, offset=4 + shape.nbytes).reshape(shape)


def _as_pixels(images: np.ndarray, name: str) -> np.ndarray:
    images = images[..., 0] if images.ndim == 4 and images.shape[3] == 1 else images
    if images.ndim not in (3, 4) or images.shape[3:] > (4,) or 0 in images.shape[1:]:
        raise InputError(
            f"The images in {name} have the shape {images.shape}. Store them as [images, height, "
            "width], or with up to 4 channels last."
        )
    if images.dtype == np.uint8 or not len(images):
        return images
    if images.dtype == np.uint16 and images.ndim == 3:
        return images
    if images.dtype.kind in "biuf" and images.min() >= 0:
        is_unit = images.dtype.kind in "bf" and images.max() <= 1
        levels = images.astype(np.float32) * (255 if is_unit else 1)
        if levels.max() <= 255 and np.abs(levels - levels.round()).max() < 1e-3:
            return levels.round().astype(np.uint8)
        if is_unit:
            is_grey = images.ndim == 3  # Pillow writes 16 bits for grey alone.
            return (
                (levels * 257).round().astype(np.uint16)
                if is_grey
                else levels.round().astype(np.uint8)
            )
    raise InputError(
        f"The images in {name} are {images.dtype} values that are not plain pixels. Store uint8, "
        "floats from 0 to 1, or for grey images uint16. They are standardised for you."
    )


@contextlib.contextmanager
def _explained(path: str | Path) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, IndexError, ValueError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"Cannot read {path} ({error}). Save or download it again.") from error
