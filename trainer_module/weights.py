"""Second copies of a model's weights: a snapshot, and a moving average."""

import contextlib
from collections.abc import Iterator, Sequence

import tensorflow as tf


class Snapshot:
    """Create it within the strategy's scope, and use it across replicas."""

    def __init__(self, live: Sequence[tf.Variable]) -> None:
        self._live = list(live)
        self.copies = [tf.Variable(tf.identity(variable), trainable=False) for variable in live]

    def take(self) -> None:
        for copy, variable in zip(self.copies, self._live, strict=True):
            copy.assign(variable)

    def apply(self) -> None:
        for copy, variable in zip(self.copies, self._live, strict=True):
            variable.assign(copy)


class MovingAverage(Snapshot):
    """After each step, e ← d e + (1 − d) w. With a decay of 0 it holds nothing and does nothing.

    It covers the moving statistics of normalisation too, so that they fit the averaged weights.
    """

    def __init__(self, live: Sequence[tf.Variable], decay: float) -> None:
        super().__init__(live if decay else [])
        self._decay = decay

    def update(self, completed_steps: tf.Tensor) -> None:
        # d = min(decay, (1 + i) / (10 + i)) in step i, or a short run would keep its start.
        steps = tf.cast(completed_steps, tf.float32)
        decay = tf.minimum(self._decay, steps / (9 + steps))
        for average, variable in zip(self.copies, self._live, strict=True):
            average.assign_sub((1 - decay) * (average - variable))

    @contextlib.contextmanager
    def applied(self) -> Iterator[None]:
        """Puts the average in the model for a while."""
        saved = [tf.identity(variable) for variable in self._live]
        self.apply()
        try:
            yield
        finally:
            for variable, value in zip(self._live, saved, strict=True):
                variable.assign(value)
