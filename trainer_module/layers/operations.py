"""The linear operations that a method's layer can be given."""

import abc
from dataclasses import dataclass

import tensorflow as tf

from calibrant.trainer_module.layers.forward import restack, unstack


class Operation(abc.ABC):
    """Is linear in its input and in its kernel, with channels last."""

    outputs: int

    @abc.abstractmethod
    def kernel_shape(self, inputs: int) -> tuple[int, ...]: ...

    @abc.abstractmethod
    def __call__(self, x: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor: ...

    @abc.abstractmethod
    def for_each(self, x: tf.Tensor, kernels: tf.Tensor) -> tf.Tensor:
        """Applies kernel i to copy i of a stacked batch."""


@dataclass(frozen=True)
class Dense(Operation):
    outputs: int

    def kernel_shape(self, inputs: int) -> tuple[int, ...]:
        return (inputs, self.outputs)

    def __call__(self, x: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
        return tf.matmul(x, kernel)

    def for_each(self, x: tf.Tensor, kernels: tf.Tensor) -> tf.Tensor:
        return restack(tf.matmul(unstack(x, kernels.shape[0]), kernels))
