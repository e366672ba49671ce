"""What the convolutional networks share."""

import tensorflow as tf

from calibrant.trainer_module.layers.operations import channels_last
from calibrant.trainer_module.methods.base import Method


def widened(filters: int, method: Method) -> int:
    return max(round(filters * method.config.width), 1)


def changes_shape(x: tf.Tensor, filters: int, stride: int) -> bool:
    return stride > 1 or x.shape[-1] != filters


def max_pool(x: tf.Tensor, size: int) -> tf.Tensor:
    """Halves each side."""
    return tf.nn.max_pool(x, size, 2, "SAME", channels_last(x))


def global_mean(x: tf.Tensor) -> tf.Tensor:
    """Averages in float32, since bfloat16 cannot count far."""
    return tf.reduce_mean(tf.cast(x, tf.float32), axis=list(range(1, x.shape.rank - 1)))
