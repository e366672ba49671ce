"""Wide ResNets (Zagoruyko and Komodakis, 2016), of the depth 6n + 4."""

import tensorflow as tf

from calibrant.trainer_module.layers.initialisers import he_normal
from calibrant.trainer_module.methods.base import Method
from calibrant.trainer_module.networks.parts import changes_shape, global_mean, widened


def wide_resnet(x: tf.Tensor, method: Method, outputs: int) -> tf.Tensor:
    x = method.conv(16, 3, bias=False)(x)
    for group in range(3):
        for index in range((method.config.depth - 4) // 6):
            stride = 2 if group > 0 and index == 0 else 1
            x = _block(x, method, widened(16 << group, method), stride)
    return method.output(outputs, he_normal)(global_mean(_activated(x, method)))


def _block(x: tf.Tensor, method: Method, filters: int, stride: int) -> tf.Tensor:
    y = method.conv(filters, 3, stride=stride, bias=False)(_activated(x, method))
    y = method.conv(filters, 3, bias=False)(method.dropout()(_activated(y, method)))
    if changes_shape(x, filters, stride):
        x = method.conv(filters, 1, stride=stride, bias=False)(x)
    return x + y


def _activated(x: tf.Tensor, method: Method) -> tf.Tensor:
    return tf.nn.relu(method.normalisation()(x))
