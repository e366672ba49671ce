"""Shrinks images to the model's shape before they are stored, with the model's own decoder."""

import functools
from collections.abc import Callable

import pyarrow as pa
import tensorflow as tf

from calibrant.schemas.images import ImageShape
from calibrant.trainer_module import image_ops
from calibrant.trainer_module.image_faults import naming_undecodable


def shrunk(pictures: pa.StructArray, shape: ImageShape) -> pa.Array:
    """Returns PNG files from which the model gets the very pixels that the originals give it."""
    with naming_undecodable([pictures]):
        files = _shrinker(shape)(tf.constant(pictures.field("content").to_pylist(), tf.string))
    return pa.array(files.numpy(), pa.large_binary())


@functools.cache
def _shrinker(shape: ImageShape) -> Callable[[tf.Tensor], tf.Tensor]:
    @tf.function(input_signature=[tf.TensorSpec([None], tf.string)], autograph=False)
    def shrink(encoded: tf.Tensor) -> tf.Tensor:
        return tf.io.encode_png(image_ops.decode(encoded, shape), compression=1)

    return shrink
