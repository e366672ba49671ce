"""Dropout whose masks follow from the seed of the forward pass."""

import tensorflow as tf
import tf_keras

from calibrant.trainer_module.layers.forward import Mode, current_pass


class Dropout(tf_keras.layers.Layer):
    """Regularises training, and does nothing in prediction."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    def call(self, x: tf.Tensor) -> tf.Tensor:
        this_pass = current_pass()
        if this_pass.mode is not Mode.TRAIN or self.rate == 0:
            return x
        return tf.nn.experimental.stateless_dropout(x, self.rate, this_pass.next_seed(), "philox")
