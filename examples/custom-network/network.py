"""A network takes its layers from the method, and so works with every method."""

import tensorflow as tf
from tf_keras import layers

from calibrant import Method


def small_convnet(x: tf.Tensor, method: Method, outputs: int) -> tf.Tensor:
    x = method.conv(16, 3, "relu")(x)
    x = method.conv(32, 3, stride=2, bias=False)(x)
    x = layers.ReLU()(method.normalisation()(x))
    x = method.dropout()(layers.Flatten()(x))
    return method.output(outputs)(x)
