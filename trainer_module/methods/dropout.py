"""Dropout that stays on in prediction, while normalisation uses its moving statistics."""

import tf_keras

from calibrant.trainer_module.layers import dropout
from calibrant.trainer_module.layers.forward import Mode
from calibrant.trainer_module.methods.base import Method


class MonteCarloDropout(Method):
    varied_layer = dropout.MonteCarloDropout

    def dropout(self) -> tf_keras.layers.Layer:
        return dropout.MonteCarloDropout(self.rng, self.config)

    def copies(self, mode: Mode) -> int:
        return 1 if mode is Mode.TRAIN else self.config.draws
