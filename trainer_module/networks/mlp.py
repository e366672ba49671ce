"""A multilayer perceptron."""

import tensorflow as tf

from calibrant.trainer_module.methods.base import Method


def mlp(x: tf.Tensor, method: Method, outputs: int) -> tf.Tensor:
    for width in method.config.hidden:
        x = method.dropout()(method.dense(width, "relu")(x))
    return method.dense(outputs)(x)
