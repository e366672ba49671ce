"""BatchEnsemble (Wen, Tran and Ba, 2020)."""

import numpy as np
import tensorflow as tf

from calibrant.trainer_module.layers.base import Activation, Linear, Role, per_channel
from calibrant.trainer_module.layers.forward import restack, unstack
from calibrant.trainer_module.layers.operations import Operation


class BatchEnsembleLinear(Linear):
    """Member m computes operation(x ⊙ r_m, W) ⊙ s_m + b_m, on copy m of a stacked batch."""

    def __init__(
        self,
        operation: Operation,
        activation: Activation,
        *,
        rng: np.random.Generator,
        members: int,
        input_init: float,
        output_init: float,
    ) -> None:
        """Args:
        input_init: A value v > 0 starts r at +1 with probability v, and otherwise at −1. A
            value v ≤ 0 draws it from N(1, v²).
        output_init: The same for s.
        """
        super().__init__(operation, activation, rng=rng)
        self.members = members
        self.input_init, self.output_init = input_init, output_init

    def build(self, input_shape: tf.TensorShape) -> None:
        outputs = self.operation.outputs
        self.declare("kernel", Role.KERNEL, self.initial_kernel(input_shape))
        self.declare("input_scale", Role.FAST_WEIGHT, self._start(self.input_init, input_shape[-1]))
        self.declare("output_scale", Role.FAST_WEIGHT, self._start(self.output_init, outputs))
        self.declare("bias", Role.BIAS, np.zeros((self.members, outputs)))

    def linear(self, x: tf.Tensor) -> tf.Tensor:
        x = unstack(x, self.members)
        x = restack(x * per_channel(self.input_scale, x))
        y = unstack(self.operation(x, self.kernel), self.members)
        return restack(y * per_channel(self.output_scale, y) + per_channel(self.bias, y))

    def _start(self, value: float, channels: int) -> np.ndarray:
        shape = (self.members, channels)
        if value > 0:
            return np.where(self.rng.random(shape) < value, 1.0, -1.0)
        return self.rng.normal(1, -value, shape)
