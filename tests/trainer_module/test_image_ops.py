"""Decoding, against Pillow, and augmentation."""

import io
import struct

import numpy as np
import pytest
from images import encoded
from PIL import Image, ImageOps

from calibrant.components.stored_images import shrunk
from calibrant.readers import pictures
from calibrant.schemas.errors import InputError
from calibrant.schemas.images import ImageShape
from calibrant.schemas.sections.train import Augmentation
from calibrant.trainer_module import image_ops
from calibrant.trainer_module.augmentation import augmented

RNG = np.random.default_rng(0)
RGBA = Image.fromarray(RNG.integers(0, 256, (6, 10, 4), np.uint8))
SMOOTH = Image.fromarray(RNG.integers(0, 256, (2, 3, 3), np.uint8)).resize((48, 32), Image.BICUBIC)


@pytest.fixture
def decode(tf):
    def decode(files, height, width, channels=3, fit="stretch"):
        shape = ImageShape(height=height, width=width, channels=channels, fit=fit)
        return image_ops.decode(tf.constant(files, tf.string), shape).numpy() / 257

    return decode


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGB", "RGBA"])
def test_every_colour_mode_is_laid_on_white(decode, mode, channels):
    content = encoded(RGBA.convert(mode))
    white = Image.new("RGBA", RGBA.size, "white")
    expected = Image.alpha_composite(white, Image.open(io.BytesIO(content)).convert("RGBA"))

    [pixels] = decode([content], 6, 10, channels)

    expected = np.array(expected.convert("L" if channels == 1 else "RGB")).reshape(6, 10, channels)
    np.testing.assert_allclose(pixels, expected, atol=1.01)


@pytest.mark.parametrize("mode", ["L", "RGB", "CMYK"])
def test_jpeg_has_the_range_of_png(decode, mode):
    [pixels] = decode([encoded(SMOOTH.convert(mode), "JPEG", quality=95)], 32, 48)

    assert np.abs(pixels - np.array(SMOOTH.convert(mode).convert("RGB"))).mean() < 2.5


def test_sixteen_bits_are_kept(decode):
    scan = RNG.integers(0, 4096, (6, 10)).astype(np.uint16)

    np.testing.assert_allclose(decode([encoded(scan)], 6, 10, 1)[0, ..., 0] * 257, scan)


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
def test_every_exif_orientation_is_undone(decode, kind):
    square = SMOOTH.resize((32, 32))
    files = [encoded(square, kind, orientation, quality=95) for orientation in range(9)]

    for content, pixels in zip(files, decode(files, 32, 32), strict=True):
        upright = ImageOps.exif_transpose(Image.open(io.BytesIO(content)))
        assert np.abs(pixels - np.array(upright)).mean() < 2.5


def test_exif_is_read_in_either_byte_order_and_nonsense_is_not(tf):
    def tiff(order, offset=10, value=6):
        magic = b"II*\0" if order == "<" else b"MM\0*"
        return (
            b"Exif\0\0"
            + magic
            + struct.pack(f"{order}IHHHHIHH", offset, 0, 1, 0x0112, 3, 1, value, 0)
        )

    blocks = [tiff("<"), tiff(">"), tiff("<", 2**32 - 1), tiff(">", value=9), b"Exif\0\0II", b""]
    files = [encoded(SMOOTH, "JPEG", exif=block) for block in blocks]
    files.append(encoded(SMOOTH, "JPEG") + files[0])  # Phones append further pictures.

    assert image_ops.orientations(tf.constant(files)).numpy().tolist() == [6, 6, 0, 0, 0, 0, 0]


@pytest.mark.parametrize(
    ("fit", "oracle"),
    [("stretch", Image.Image.resize), ("crop", ImageOps.fit), ("pad", ImageOps.pad)],
    ids=["stretch", "crop", "pad"],
)
def test_other_sizes_are_stretched_cropped_or_padded(decode, fit, oracle):
    images = [SMOOTH, SMOOTH.transpose(Image.TRANSPOSE)]

    for image, pixels in zip(
        images, decode(list(map(encoded, images)), 12, 12, fit=fit), strict=True
    ):
        assert np.abs(pixels - np.array(oracle(image, (12, 12), Image.BILINEAR))).mean() < 2


@pytest.mark.parametrize("channels", [1, 3])
def test_a_stored_image_gives_the_model_the_very_pixels_of_its_original(decode, channels):
    files = [encoded(RGBA), encoded(SMOOTH, "JPEG", 6), encoded(np.full((3, 3), 999, np.uint16))]
    column = pictures.as_column([pictures.Picture("", each, 0, 0, 0, True) for each in files])

    stored = shrunk(column, ImageShape(height=9, width=7, channels=channels, fit="pad")).to_pylist()

    np.testing.assert_array_equal(
        *(decode(each, 9, 7, channels, "pad") for each in (stored, files))
    )


@pytest.mark.usefixtures("tf")
def test_an_image_that_only_tensorflow_cannot_decode_is_named():
    files = {"good.png": encoded(RGBA), "odd.png": encoded(RGBA)[:60]}
    column = pictures.as_column([pictures.Picture(*each, 0, 0, 0, True) for each in files.items()])

    with pytest.raises(InputError, match=r"cannot decode odd\.png"):
        shrunk(column, ImageShape(height=4, width=4, channels=3))


@pytest.fixture
def variants(tf):
    image = RNG.normal(size=(8, 16, 2)).astype(np.float32)

    def variants(**config):
        copies = tf.constant(np.stack([image] * 300))
        return image, augmented(copies, Augmentation(**config), tf.constant([1, 2])).numpy()

    return variants


def distinct(images):
    return {(image.round(4) + 0).tobytes() for image in images}


def test_flips_are_mirror_images(variants):
    image, horizontal = variants(flip="horizontal")

    assert distinct(horizontal) == distinct([image, image[:, ::-1]])
    mirrors = [image, image[:, ::-1], image[::-1], image[::-1, ::-1]]
    assert distinct(variants(flip="both")[1]) == distinct(mirrors)


def test_shifts_are_the_crops_of_a_padded_image(variants):
    image, shifted = variants(shift=0.125)

    padded = np.pad(image, [(1, 1), (2, 2), (0, 0)])
    assert distinct(shifted) == distinct(
        padded[y : y + 8, x : x + 16] for y in range(3) for x in range(5)
    )


def test_turning_and_zooming_stay_within_their_limits(tf):
    dot = np.zeros((300, 41, 61, 1), np.float32)
    dot[:, 19:22, 44:47] = 1  # 15 pixels to the right of the middle.

    moved = augmented(tf.constant(dot), Augmentation(rotate=30, zoom=0.2), (1, 2)).numpy()[..., 0]

    y, x = np.mgrid[-20:21, -30:31]
    place = (moved * (x + 1j * y)).sum(axis=(1, 2)) / moved.sum(axis=(1, 2))
    assert np.percentile(np.angle(place, deg=True), [0, 100]) == pytest.approx([-30, 30], abs=1)
    assert np.percentile(np.abs(place), [0, 100]) == pytest.approx([12, 18], abs=0.2)


def test_brightness_moves_the_mean_and_contrast_the_spread(variants):
    image, changed = variants(brightness=0.5, contrast=0.2)

    moves = changed.mean(axis=(1, 2, 3)) - image.mean()
    ratios = changed[..., 0].std(axis=(1, 2)) / image[..., 0].std()
    assert [moves.min(), moves.max()] == pytest.approx([-0.5, 0.5], abs=0.02)
    assert [ratios.min(), ratios.max()] == pytest.approx([0.8, 1.2], abs=0.01)
