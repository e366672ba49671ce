"""ResNet-18 and ResNet-50 (He et al., 2016), with the stride on the 3 × 3 convolution."""

from collections.abc import Callable, Sequence

import tensorflow as tf

from calibrant.trainer_module.layers.initialisers import normal
from calibrant.trainer_module.methods.base import Method
from calibrant.trainer_module.networks.parts import changes_shape, global_mean, max_pool, widened

_SMALL_IMAGE = 64


def resnet18(x: tf.Tensor, method: Method, outputs: int) -> tf.Tensor:
    """Images of up to 64 pixels a side keep their size through the stem, as in MedMNIST."""
    if max(x.shape[1:-1]) <= _SMALL_IMAGE:
        x = _activated(_normalised(x, method, widened(64, method), 3), method)
    else:
        x = _shrinking_stem(x, method)
    return _stages(x, method, outputs, _basic_block, (2, 2, 2, 2))


def resnet50(x: tf.Tensor, method: Method, outputs: int) -> tf.Tensor:
    return _stages(_shrinking_stem(x, method), method, outputs, _bottleneck_block, (3, 4, 6, 3))


def _shrinking_stem(x: tf.Tensor, method: Method) -> tf.Tensor:
    x = method.conv(widened(64, method), 7, stride=2, padding=3, bias=False)(x)
    return max_pool(_activated(method.normalisation()(x), method), 3)


def _stages(
    x: tf.Tensor,
    method: Method,
    outputs: int,
    block: Callable[[tf.Tensor, Method, int, int], tf.Tensor],
    blocks: Sequence[int],
) -> tf.Tensor:
    for stage, count in enumerate(blocks):
        for index in range(count):
            stride = 2 if stage > 0 and index == 0 else 1
            y = block(x, method, widened(64 << stage, method), stride)
            if changes_shape(x, y.shape[-1], stride):
                x = method.dropout()(_normalised(x, method, y.shape[-1], 1, stride))
            x = tf.nn.relu(x + y)
    return method.output(outputs, normal(0.01))(global_mean(x))


def _basic_block(x: tf.Tensor, method: Method, filters: int, stride: int) -> tf.Tensor:
    x = _activated(_normalised(x, method, filters, 3, stride), method)
    return _normalised(x, method, filters, 3)


def _bottleneck_block(x: tf.Tensor, method: Method, filters: int, stride: int) -> tf.Tensor:
    x = _activated(_normalised(x, method, filters, 1), method)
    x = _activated(_normalised(x, method, filters, 3, stride), method)
    return _normalised(x, method, 4 * filters, 1)


def _normalised(
    x: tf.Tensor, method: Method, filters: int, size: int, stride: int = 1
) -> tf.Tensor:
    return method.normalisation()(method.conv(filters, size, stride=stride, bias=False)(x))


def _activated(x: tf.Tensor, method: Method) -> tf.Tensor:
    return method.dropout()(tf.nn.relu(x))
