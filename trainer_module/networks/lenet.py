"""LeNet-5 as Uncertainty Baselines has it, with same padding and ReLU."""

import tensorflow as tf
import tf_keras

from calibrant.trainer_module.methods.base import Method
from calibrant.trainer_module.networks.parts import max_pool


def lenet(x: tf.Tensor, method: Method, outputs: int) -> tf.Tensor:
    for filters in (6, 16):
        x = max_pool(method.conv(filters, 5, "relu")(x), 2)
    x = tf_keras.layers.Flatten()(method.dropout()(method.conv(120, 5, "relu")(x)))
    x = method.dropout()(method.dense(84, "relu")(x))
    return method.output(outputs)(x)
