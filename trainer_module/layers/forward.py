"""Tells layers what kind of forward pass they are in, without networks having to hand it on.

All noise is a pure function of a pass's seed. So a step can be repeated exactly, and a
checkpoint needs no random state beyond the step count.
"""

import contextlib
import contextvars
import enum
from collections.abc import Iterator
from dataclasses import dataclass

import tensorflow as tf


class Mode(enum.Enum):
    TRAIN = enum.auto()
    """Noise may differ from row to row."""
    SAMPLE = enum.auto()
    """The batch is stacked once per posterior draw, and the draws are made from the seed."""
    FROZEN = enum.auto()
    """The same, with the draws that `freeze` has stored."""


@dataclass
class Pass:
    mode: Mode
    seed: tf.Tensor | tuple[int, int]
    _uses: int = 0

    def next_seed(self) -> tf.Tensor:
        self._uses += 1
        return tf.random.experimental.stateless_fold_in(
            tf.convert_to_tensor(self.seed, tf.int32), self._uses, alg="philox"
        )


_CURRENT: contextvars.ContextVar[Pass] = contextvars.ContextVar("forward_pass")


@contextlib.contextmanager
def forward_pass(mode: Mode, seed: tf.Tensor | tuple[int, int] = (0, 0)) -> Iterator[None]:
    token = _CURRENT.set(Pass(mode, seed))
    try:
        yield
    finally:
        _CURRENT.reset(token)


def current_pass() -> Pass:
    """Outside a pass, as when Keras infers shapes, layers behave as in training."""
    return _CURRENT.get(Pass(Mode.TRAIN, (0, 0)))


def stack(x: tf.Tensor, copies: int) -> tf.Tensor:
    """Repeats a batch: all rows for the first copy, then all rows for the second."""
    return x if copies == 1 else tf.tile(x, [copies] + [1] * (x.shape.rank - 1))


def unstack(x: tf.Tensor, copies: int) -> tf.Tensor:
    """Turns [copies · rows, ...] into [copies, rows, ...]."""
    split = tf.reshape(x, tf.concat([[copies, tf.shape(x)[0] // copies], tf.shape(x)[1:]], 0))
    return tf.ensure_shape(split, [copies, None, *x.shape[1:]])


def restack(x: tf.Tensor) -> tf.Tensor:
    """Turns [copies, rows, ...] into [copies · rows, ...]."""
    shape = tf.shape(x)
    joined = tf.reshape(x, tf.concat([[shape[0] * shape[1]], shape[2:]], 0))
    return tf.ensure_shape(joined, [None, *x.shape[2:]])
