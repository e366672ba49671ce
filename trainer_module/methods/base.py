"""The deterministic method, which the others change only where they differ."""

from typing import ClassVar

import numpy as np
import tf_keras

from calibrant.schemas.sections.model import ModelConfig
from calibrant.trainer_module.layers import operations
from calibrant.trainer_module.layers.base import Activation, Linear
from calibrant.trainer_module.layers.dropout import Dropout
from calibrant.trainer_module.layers.forward import Mode


class Method:
    """Supplies a network with its layers. One instance serves one model."""

    default_learning_rate: ClassVar[float] = 0.002
    default_dropout: ClassVar[float] = 0.1

    def __init__(self, config: ModelConfig, seed: int) -> None:
        self.config = config
        self.rng = np.random.default_rng(seed)

    def dense(self, units: int, activation: Activation = None) -> tf_keras.layers.Layer:
        return self.linear(operations.Dense(units), activation)

    def dropout(self) -> tf_keras.layers.Layer:
        rate = self.config.dropout
        return Dropout(self.default_dropout if rate is None else rate)

    def linear(self, operation: operations.Operation, activation: Activation) -> Linear:
        return Linear(operation, activation, rng=self.rng)

    def copies(self, mode: Mode) -> int:
        """Returns how often the batch is stacked: once for each member or draw."""
        return 1
