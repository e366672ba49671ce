"""The linear operations that a method's layer can be given."""

import abc
from dataclasses import dataclass
from typing import Literal

import tensorflow as tf

from calibrant.trainer_module.layers.forward import restack, unstack

Padding = Literal["same", "valid"] | int


class Operation(abc.ABC):
    """Is linear in its input and in its kernel, with channels last.

    Kernels are float32, and the result has the type of the input.
    """

    outputs: int

    @abc.abstractmethod
    def kernel_shape(self, input_shape: tf.TensorShape) -> tuple[int, ...]: ...

    @abc.abstractmethod
    def __call__(self, x: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor: ...

    def for_each(self, x: tf.Tensor, kernels: tf.Tensor) -> tf.Tensor:
        """Applies kernel i to copy i of a stacked batch."""
        pairs = zip(tf.split(x, kernels.shape[0]), tf.unstack(kernels), strict=True)
        return tf.concat([self(copy, kernel) for copy, kernel in pairs], axis=0)


@dataclass(frozen=True)
class Dense(Operation):
    outputs: int

    def kernel_shape(self, input_shape: tf.TensorShape) -> tuple[int, ...]:
        return (input_shape[-1], self.outputs)

    def __call__(self, x: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
        return tf.matmul(x, tf.cast(kernel, x.dtype))

    def for_each(self, x: tf.Tensor, kernels: tf.Tensor) -> tf.Tensor:
        if x.shape.rank > 2:
            return super().for_each(x, kernels)
        return restack(self(unstack(x, kernels.shape[0]), kernels))


@dataclass(frozen=True)
class Convolution(Operation):
    """Runs over all axes between the rows and the channels: two for images, three for volumes."""

    outputs: int
    size: int
    stride: int = 1
    padding: Padding = "same"

    def kernel_shape(self, input_shape: tf.TensorShape) -> tuple[int, ...]:
        if len(input_shape) < 3:
            raise ValueError("a convolution needs images, and its input here is flat")
        return (*[self.size] * (len(input_shape) - 2), input_shape[-1], self.outputs)

    def __call__(self, x: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
        if isinstance(self.padding, int):
            x = tf.pad(x, [[0, 0], *[[self.padding] * 2] * (x.shape.rank - 2), [0, 0]])
        padding = "SAME" if self.padding == "same" else "VALID"
        return tf.nn.convolution(
            x, tf.cast(kernel, x.dtype), self.stride, padding, channels_last(x)
        )


def channels_last(x: tf.Tensor) -> str:
    """Returns the `data_format`. It is the default, but eager 3-D gradients need it spelled out."""
    return f"N{'DHW'[2 - x.shape.rank :]}C"
