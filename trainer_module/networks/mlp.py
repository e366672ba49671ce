"""A multilayer perceptron."""

import tensorflow as tf
import tf_keras

from calibrant.trainer_module.methods.base import Method


def mlp(x: tf.Tensor, method: Method, outputs: int) -> tf.Tensor:
    if x.shape.rank > 2:
        x = tf_keras.layers.Flatten()(x)
    for width in method.config.hidden:
        x = method.dropout()(method.dense(width, "relu")(x))
    return method.output(outputs)(x)
