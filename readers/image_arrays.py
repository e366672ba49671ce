"""Images that are stored as one array, in `.npz` or IDX files, as a table of their positions."""

import contextlib
import functools
import gzip
import hashlib
import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import numpy as np
import pyarrow as pa

from calibrant.readers.own_splits import SPLIT_WORDS, are_splits
from calibrant.readers.pictures import Picture, picture_of
from calibrant.readers.source import IMAGE_COLUMN, Source, file_digest
from calibrant.schemas.errors import InputError, counted, listing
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
        label: str | None,
    ) -> None:
        """Args:
        paths: The file of images, and any other that `columns` come from.
        load: Returns the images, which are read only when they are needed.
        """
        super().__init__(f"{paths[0]} ({part})" if part else paths[0], [IMAGE_COLUMN, *columns])
        self.path, self.part = paths[0], part
        self._paths, self._load, self._columns, self._label = paths, load, columns, label
        self.has_classes = label is not None and columns[label].dtype.kind != "f"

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


def idx_part(path: str) -> str:
    """Returns `t10k` for `t10k-images-idx3-ubyte.gz`."""
    return re.split(r"[-._]", _IDX_IMAGES.sub(r"\1", Path(path).name).strip("-._"))[-1].lower()


def idx_source(path: str, label: str | None) -> Source:
    """The labels lie beside the images, with `labels` and `idx1` in their name."""
    labels = Path(path).with_name(_IDX_IMAGES.sub(r"\1labels\g<2>1\3", Path(path).name))
    load = functools.partial(_read_idx, Path(path))
    if labels.exists():
        columns = {label or "label": _read_idx(labels)}
        return ArraySource([path, str(labels)], None, load, columns, label)
    if label:
        raise InputError(f"{path} has no labels. Put them beside it, as {labels.name}.")
    return ArraySource([path], None, load, {}, None)


def npz_parts(path: str, label: str | None) -> list[Source]:
    """Reads `images` and `labels`, or `x` and `y`, each perhaps joined to a split's name.

    Further arrays with a value for each image become columns, to slice or group by.
    """
    with _explained(path), zipfile.ZipFile(path) as archive:
        stored = [name.removesuffix(".npy") for name in archive.namelist()]
    keys: dict[str, dict[str, str]] = defaultdict(dict)
    for key in stored:
        words = fold(key).split("_")
        part = next((word for word in (words[0], words[-1]) if word in SPLIT_WORDS), "")
        keys[part]["_".join(word for word in words if word != part)] = key

    def load(key: str) -> np.ndarray:
        with _explained(path), np.load(path) as archive:
            return archive[key]

    sources = []
    for part, fields in keys.items():
        images = next((fields.pop(word) for word in _IMAGE_WORDS if word in fields), None)
        if images is None:
            continue
        words = [fold(label or ""), *_LABEL_WORDS]
        labels = next((fields.pop(word) for word in words if word in fields), None)
        if label and not labels:
            raise InputError(
                f"{path} has no labels for {images!r}, only {listing(stored)}. Name their array "
                "in data.label."
            )
        columns = {label or "label": load(labels)} if labels else {}
        shapes = {values.shape[:1] for values in columns.values()}
        others = {name: load(key) for name, key in fields.items() if shapes}
        columns |= {name: values for name, values in others.items() if values.shape in shapes}
        sources.append(
            ArraySource([path], part or None, functools.partial(load, images), columns, label)
        )
    if not sources:
        raise InputError(
            f"{path} holds {listing(stored) or 'nothing'}. Name its arrays images and labels, or "
            "train_images, train_labels, test_images and so on."
        )
    if are_splits([source.part or "" for source in sources]):
        for source in sources:
            source.split = SPLIT_WORDS[source.part or ""]
    return list(sources)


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
    if images.dtype.kind in "biuf" and images.min() >= 0:
        largest = 255 if images.ndim == 4 else 65535
        if images.dtype.kind in "bf" and images.max() <= 1:
            return np.round(images.astype(np.float32) * largest).astype(np.min_scalar_type(largest))
        if images.max() <= largest and (images == np.round(images)).all():
            is_deep = images.ndim == 3 and (images.dtype == np.uint16 or images.max() > 255)
            return images.astype(np.uint16 if is_deep else np.uint8)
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
