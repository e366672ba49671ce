"""Checks single images, and gives each an identity that survives a change of file format."""

import hashlib
import io
import os
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

MAX_PIXELS = 64_000_000
SUFFIXES = (".png", ".jpg", ".jpeg", ".jfif")
DICOM_SUFFIXES = (".dcm", ".dicom", ".ima")
ALL_SUFFIXES = (
    *SUFFIXES,
    *DICOM_SUFFIXES,
    ".bmp",
    ".gif",
    ".tif",
    ".tiff",
    ".webp",
    ".heic",
    ".avif",
)
"""Also those that TensorFlow misreads or cannot read, which are refused and not passed over."""
PATH_PATTERN = rf"[^:]*(?::[^/].*)?(?:{'|'.join(ALL_SUFFIXES).replace('.', '[.]')})"
"""A path to an image, and not a URL."""
DICOM_ADVICE = (
    "is DICOM, which a pushed model cannot decode. Convert it to 16-bit PNG with the window that "
    "you will use in production, as with DCMTK's `dcmj2pnm +on2 in.dcm out.png`."
)

_GREY_MODES = ("1", "L", "LA", "I", "I;16")
_ORIENTATION = 0x0112


class PictureError(Exception):
    """An image cannot be read. The message names it and the fix."""


class Picture(NamedTuple):
    name: str
    content: bytes
    """The encoded file."""
    digest: int
    """Decides its split, and is the same for the same pixels in another lossless format."""
    height: int
    width: int
    is_colour: bool


_TYPES = (pa.string(), pa.large_binary(), pa.uint64(), pa.int32(), pa.int32(), pa.bool_())


def as_column(pictures: Sequence[Picture]) -> pa.StructArray:
    fields = [pa.array([each[i] for each in pictures], kind) for i, kind in enumerate(_TYPES)]
    return pa.StructArray.from_arrays(fields, Picture._fields)


def is_dicom(content: bytes) -> bool:
    return content[128:132] == b"DICM"


def checksum(so_far: int, pictures: pa.StructArray) -> int:
    """Extends a checksum that changes with any byte of any image, and with their order."""
    for content in pictures.field("content").to_pylist():
        so_far = digest_of(so_far.to_bytes(8, "little") + content)
    return so_far


def find_picture(folder: Path, reference: str) -> Path:
    """Takes a path as a table has it: perhaps with spaces, backslashes or no suffix."""
    tidy = reference.strip().replace("\\", "/")
    for name in (reference, *(tidy + suffix for suffix in ("", *SUFFIXES))):
        if os.path.isfile(folder / name):  # noqa: PTH113 (`Path` raises on a very long name.)
            return folder / name
    raise PictureError(
        f"there is no file {folder / tidy}. Correct the path, or name the folder that paths start "
        "from in data.image_folder. If the column is not the model's input, list it in data.ignore."
    )


def read_picture(path: Path) -> Picture:
    from PIL import Image, UnidentifiedImageError  # Commands on tables start sooner without it.

    try:
        content = path.read_bytes()
        if is_dicom(content) or path.suffix.lower() in DICOM_SUFFIXES:
            raise PictureError(f"{path} {DICOM_ADVICE}")
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Of sizes past our own limit, and of odd metadata.
            image = Image.open(io.BytesIO(content), formats=["PNG", "JPEG"])
            width, height = image.size
            if width * height > MAX_PIXELS:
                raise Image.DecompressionBombError
            if image.getexif().get(_ORIENTATION) in (5, 6, 7, 8):
                width, height = height, width
        is_colour = image.mode not in _GREY_MODES
        if image.format in ("JPEG", "MPO"):
            # Decoders differ in the last bit, so only the bytes are stable. A small draft is
            # enough to find a file that is cut short.
            image.draft(None, (1, 1))
            image.load()
            digest = digest_of(content)
        else:
            digest = _digest_pixels(np.array(image.convert("RGBA") if image.mode == "P" else image))
    except Image.DecompressionBombError as error:
        raise PictureError(f"{path} has over {MAX_PIXELS:,} pixels. Shrink it.") from error
    except UnidentifiedImageError as error:
        raise PictureError(
            f"{path} is not a PNG or JPEG image. Convert it to PNG, or remove it."
        ) from error
    except (OSError, SyntaxError, ValueError, EOFError) as error:
        raise PictureError(f"{path} cannot be read ({error}). Replace or remove it.") from error
    return Picture(str(path), content, digest, height, width, is_colour)


def picture_of(name: str, pixels: np.ndarray) -> Picture:
    """Takes uint8 of the shape [height, width] or [height, width, 2 to 4], or grey uint16."""
    from PIL import Image

    content = io.BytesIO()
    Image.fromarray(pixels).save(content, "PNG", compress_level=0)
    is_colour = pixels.ndim == 3 and pixels.shape[2] > 2
    height, width = pixels.shape[:2]
    return Picture(name, content.getvalue(), _digest_pixels(pixels), height, width, is_colour)


def _digest_pixels(pixels: np.ndarray) -> int:
    return digest_of(repr(pixels.shape).encode() + pixels.astype("<u2").tobytes())


def digest_of(content: bytes) -> int:
    """Splits follow from it, so it must never change."""
    return int.from_bytes(hashlib.blake2b(content, digest_size=8).digest(), "little")
