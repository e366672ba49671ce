"""Multi-input multi-output networks (Havasi et al., 2021)."""

from collections.abc import Sequence

import tensorflow as tf

from calibrant.trainer_module.layers.forward import Mode, Seed, salted
from calibrant.trainer_module.methods.base import Batch, Method, Network


class Mimo(Method):
    """One network reads a row for each member, side by side in its channels, and answers for each.

    The rows are unrelated in training, so the members become independent subnetworks. In
    prediction all get the same row, and the ensemble costs one pass.
    """

    def assemble(self, network: Network, x: tf.Tensor, outputs: int) -> tf.Tensor:
        members = self.config.members
        joined = network(tf.concat(tf.split(x, members), axis=-1), self, members * outputs)
        return tf.concat(tf.split(joined, members, axis=-1), axis=0)

    def copies(self, mode: Mode) -> int:
        return self.config.members

    @property
    def summed_members(self) -> int:
        return self.config.members

    def arrange(self, batches: Sequence[Batch], seed: Seed) -> Batch:
        """Repeats the rows q times and shuffles them. Each member then shuffles the first
        ⌊n (1 − p)⌋ of those n again, and shares the rest with the others."""
        [batch] = batches
        rows = tf.range(tf.shape(batch["weight"])[0])
        shared = _shuffled(tf.tile(rows, [self.config.batch_repetition]), seed)
        share = 1 - self.config.input_repetition + 1e-9  # Or 10 × (1 − 0.9) would round down to 0.
        own = tf.cast(tf.cast(tf.size(shared), tf.float64) * share, tf.int32)
        parts = []
        for member in range(self.config.members):
            parts += [_shuffled(shared[:own], salted(seed, member + 1)), shared[own:]]
        order = tf.concat(parts, axis=0)
        return {name: tf.gather(values, order) for name, values in batch.items()}


def _shuffled(rows: tf.Tensor, seed: Seed) -> tf.Tensor:
    return tf.gather(rows, tf.argsort(tf.random.stateless_uniform(tf.shape(rows), seed)))
