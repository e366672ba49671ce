"""The layer that every method's layer extends, and the roles of variables."""

import enum
import math
from collections.abc import Callable

import numpy as np
import tensorflow as tf
import tf_keras

from calibrant.trainer_module.layers.operations import Operation

Activation = Callable[[tf.Tensor], tf.Tensor] | str | None


class Role(enum.Enum):
    """What a variable is for. Nothing selects variables by their names."""

    KERNEL = enum.auto()
    BIAS = enum.auto()
    FAST_WEIGHT = enum.auto()
    POSTERIOR_MEAN = enum.auto()
    POSTERIOR_SCALE = enum.auto()


class Linear(tf_keras.layers.Layer):
    """activation(operation(x, kernel) + bias), with one certain kernel."""

    def __init__(
        self, operation: Operation, activation: Activation, *, rng: np.random.Generator
    ) -> None:
        """Args:
        rng: Shared by a model's layers, so that no two start with the same values.
        """
        super().__init__()
        self.operation = operation
        self.activation = tf_keras.activations.get(activation)
        self.rng = rng
        self.roles: dict[str, Role] = {}
        """By the attribute that holds the variable."""

    def build(self, input_shape: tf.TensorShape) -> None:
        self.declare("kernel", Role.KERNEL, self.initial_kernel(input_shape))
        self.declare("bias", Role.BIAS, np.zeros(self.operation.outputs))

    def call(self, x: tf.Tensor) -> tf.Tensor:
        return self.activation(self.linear(x))

    def linear(self, x: tf.Tensor) -> tf.Tensor:
        return self.operation(x, self.kernel) + self.bias

    def kl_divergence(self) -> tf.Tensor | None:
        """Returns the whole KL from posterior to prior. The loop divides it by the rows."""
        return None

    def freeze(self, seed: tf.Tensor) -> None:
        """Stores the draws that `Mode.FROZEN` uses."""

    def declare(self, attribute: str, role: Role, initial: np.ndarray) -> None:
        variable = self.add_weight(
            attribute, initial.shape, initializer=lambda _, dtype: tf.constant(initial, dtype)
        )
        setattr(self, attribute, variable)
        self.roles[attribute] = role

    def initial_kernel(self, input_shape: tf.TensorShape) -> np.ndarray:
        """Draws from U(±1/√fan-in). On tables, larger starts overfit sooner."""
        shape = self.operation.kernel_shape(input_shape[-1])
        bound = 1 / math.sqrt(math.prod(shape[:-1]))
        return self.rng.uniform(-bound, bound, shape)


def per_channel(values: tf.Tensor, like: tf.Tensor) -> tf.Tensor:
    """Shapes [n, channels] to broadcast over the middle axes of `like`, [n, ..., channels]."""
    return values[(slice(None),) + (tf.newaxis,) * (like.shape.rank - 2)]
