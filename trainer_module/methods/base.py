"""The deterministic method, which the others change only where they differ."""

from collections.abc import Callable, Sequence
from typing import ClassVar

import numpy as np
import tensorflow as tf
import tf_keras

from calibrant.schemas.sections.model import ModelConfig
from calibrant.trainer_module.layers.base import Activation, Layer, Linear, Request
from calibrant.trainer_module.layers.dropout import Dropout
from calibrant.trainer_module.layers.forward import Mode, Seed, stack
from calibrant.trainer_module.layers.initialisers import Initialiser, he_normal, small_uniform
from calibrant.trainer_module.layers.operations import Convolution, Dense, Padding

Batch = dict[str, tf.Tensor]
"""Tensors that lead with the rows."""
Network = Callable[[tf.Tensor, "Method", int], tf.Tensor]
"""Takes a Keras input, the method and the number of outputs, and returns the outputs."""


class Method:
    """Supplies a network with its layers, and forms the members. One instance serves one model.

    Whatever the method, the whole model maps a batch that is stacked once per member or draw to
    outputs that are stacked in the same way.
    """

    varied_layer: ClassVar[type[Layer] | None] = None
    """The kind of layer in which members or draws differ, if they need one."""

    def __init__(self, config: ModelConfig, seed: int) -> None:
        self.config = config
        self.rng = np.random.default_rng(seed)

    # What a network asks for.

    def dense(self, units: int, activation: Activation = None) -> tf_keras.layers.Layer:
        return self.linear(Request(Dense(units), activation))

    def conv(
        self,
        filters: int,
        size: int,
        activation: Activation = None,
        *,
        stride: int = 1,
        padding: Padding = "same",
        bias: bool = True,
    ) -> tf_keras.layers.Layer:
        """Returns a convolution in as many dimensions as its input turns out to have."""
        operation = Convolution(filters, size, stride, padding)
        return self.linear(Request(operation, activation, bias, he_normal))

    def output(self, units: int, initialiser: Initialiser = small_uniform) -> tf_keras.layers.Layer:
        """Returns the last dense layer, which computes in float32 under any precision."""
        return self.linear(Request(Dense(units), initialiser=initialiser, dtype="float32"))

    def normalisation(self) -> tf_keras.layers.Layer:
        return tf_keras.layers.BatchNormalization(momentum=0.9, epsilon=1e-5)

    def dropout(self) -> tf_keras.layers.Layer:
        return Dropout(self.rng, self.config)

    # What another method changes.

    def linear(self, request: Request) -> Linear:
        return Linear(request, self.rng)

    def assemble(self, network: Network, x: tf.Tensor, outputs: int) -> tf.Tensor:
        return network(x, self, outputs)

    def copies(self, mode: Mode) -> int:
        """Returns how often the batch is stacked: once for each member or draw."""
        return 1

    @property
    def orders(self) -> int:
        """In how many independent orders the training rows are read."""
        return 1

    @property
    def summed_members(self) -> int:
        """Multiplies the mean loss, where each member is to learn as fast as it would alone."""
        return 1

    def arrange(self, batches: Sequence[Batch], seed: Seed) -> Batch:
        """Returns the stacked batch of a training step, given one batch in each order."""
        [batch] = batches
        return {name: stack(values, self.copies(Mode.TRAIN)) for name, values in batch.items()}
