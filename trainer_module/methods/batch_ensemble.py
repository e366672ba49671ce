"""An ensemble whose members share their kernels, and differ by rank-1 factors."""

from calibrant.trainer_module.layers.base import Activation, Linear
from calibrant.trainer_module.layers.batch_ensemble import BatchEnsembleLinear
from calibrant.trainer_module.layers.forward import Mode
from calibrant.trainer_module.layers.operations import Operation
from calibrant.trainer_module.methods.base import Method


class BatchEnsemble(Method):
    default_learning_rate = 0.006  # A gradient averaged over members bears a longer step.

    def linear(self, operation: Operation, activation: Activation) -> Linear:
        return BatchEnsembleLinear(
            operation,
            activation,
            rng=self.rng,
            members=self.config.members,
            fast_weight_init=self.config.fast_weight_init,
        )

    def copies(self, mode: Mode) -> int:
        return self.config.members
