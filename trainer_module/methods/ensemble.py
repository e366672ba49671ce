"""A deep ensemble (Lakshminarayanan, Pritzel and Blundell, 2017)."""

from collections.abc import Sequence

import tensorflow as tf

from calibrant.trainer_module.layers.forward import Mode, Seed
from calibrant.trainer_module.methods.base import Batch, Method, Network


class Ensemble(Method):
    """Whole networks that share nothing, each with its own start and its own order of rows.

    They take their steps side by side, and each gets the gradient that it would get alone. So
    early stopping can judge the ensemble, which goes on improving after its members overfit.
    """

    def assemble(self, network: Network, x: tf.Tensor, outputs: int) -> tf.Tensor:
        copies = tf.nest.flatten(tf.split(x, self.config.members))
        return tf.concat([network(copy, self, outputs) for copy in copies], axis=0)

    def copies(self, mode: Mode) -> int:
        return self.config.members

    @property
    def orders(self) -> int:
        return self.config.members

    @property
    def summed_members(self) -> int:
        return self.config.members

    def arrange(self, batches: Sequence[Batch], seed: Seed) -> Batch:
        return {name: tf.concat([batch[name] for batch in batches], 0) for name in batches[0]}
