"""BatchEnsemble (Wen, Tran and Ba, 2020)."""

import numpy as np
import tensorflow as tf

from calibrant.trainer_module.layers.base import Linear, Request, Role, per_channel
from calibrant.trainer_module.layers.forward import restack, unstack
from calibrant.trainer_module.layers.initialisers import fast_weights


class BatchEnsembleLinear(Linear):
    """Member m computes operation(x ⊙ r_m, W) ⊙ s_m + b_m, on copy m of a stacked batch."""

    def __init__(
        self, request: Request, rng: np.random.Generator, members: int, starts: tuple[float, float]
    ) -> None:
        """Args:
        starts: For r and for s, as `fast_weights` takes them.
        """
        super().__init__(request, rng)
        self.members = members
        self.starts = starts

    def build(self, input_shape: tf.TensorShape) -> None:
        self.declare("kernel", Role.KERNEL, self.initial_kernel(input_shape))
        channels = {"r": input_shape[-1], "s": self.operation.outputs}
        for (name, count), start in zip(channels.items(), self.starts, strict=True):
            initial = fast_weights(start)(self.rng, (self.members, count))
            self.declare(name, Role.FAST_WEIGHT, initial)
        self.declare_bias(self.members)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        return self.activation(self.by_copy(x, self.r, self.s))

    def by_copy(self, x: tf.Tensor, r: tf.Tensor, s: tf.Tensor) -> tf.Tensor:
        """Applies row i of r and s to copy i, which belongs to member i modulo the members."""
        copies = r.shape[0]
        x = unstack(x, copies)
        y = unstack(self.multiply(restack(x * per_channel(r, x))), copies)
        return restack(self.add_bias(y * per_channel(s, y)))

    def add_bias(self, y: tf.Tensor) -> tf.Tensor:
        """Takes and returns [copies, rows, ...]."""
        if not self.request.bias:
            return y
        rounds = y.shape[0] // self.members
        return y + per_channel(tf.tile(self.bias, [rounds, 1]) if rounds > 1 else self.bias, y)
