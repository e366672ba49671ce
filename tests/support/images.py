"""Synthetic images, and the layouts in which users keep them."""

import gzip
import io

import numpy as np
from PIL import Image


def stripes(count=120, size=8, seed=0):
    """Returns noisy uint8 images, whose stripes run across for label 0 and down for label 1."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(0, 2, count)
    across = np.broadcast_to((np.arange(size) * 4 // size % 2)[:, None], (size, size))
    pattern = np.where(labels[:, None, None] == 0, across, across.T)
    pixels = 100 + 40 * pattern + rng.normal(0, 45, pattern.shape)
    return pixels.clip(0, 255).astype(np.uint8), labels


def encoded(image, kind="PNG", orientation=None, **options):
    image = image if isinstance(image, Image.Image) else Image.fromarray(image)
    if orientation:
        exif = Image.Exif()
        exif[0x010F], exif[0x0112] = "A camera", orientation
        options["exif"] = exif
    content = io.BytesIO()
    image.save(content, kind, **options)
    return content.getvalue()


def write_folders(root, pixels, labels, suffix=".png"):
    paths = [root / str(label) / f"{index:04}{suffix}" for index, label in enumerate(labels)]
    for path, image in zip(paths, pixels, strict=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(path)
    return paths


def write_idx(folder, part, pixels, labels):
    folder.mkdir(exist_ok=True)
    for name, array in (("images-idx3", pixels), ("labels-idx1", labels)):
        header = bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes()
        content = gzip.compress(header + array.astype(np.uint8).tobytes())
        (folder / f"{part}-{name}-ubyte.gz").write_bytes(content)
