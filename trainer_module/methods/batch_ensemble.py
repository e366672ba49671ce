"""An ensemble whose members share their kernels, and differ by rank-1 factors."""

from calibrant.trainer_module.layers.base import Activation, Linear
from calibrant.trainer_module.layers.batch_ensemble import BatchEnsembleLinear
from calibrant.trainer_module.layers.forward import Mode
from calibrant.trainer_module.layers.operations import Operation
from calibrant.trainer_module.methods.base import Method


class BatchEnsemble(Method):
    default_learning_rate = 0.003  # A gradient averaged over members bears a longer step.
    _has_layers = False

    def linear(self, operation: Operation, activation: Activation) -> Linear:
        input_init = output_init = self.config.fast_weight_init
        if input_init is None or output_init is None:  # As in TabM.
            input_init, output_init = (1.0 if self._has_layers else 0.5), 1.0
        self._has_layers = True
        return BatchEnsembleLinear(
            operation,
            activation,
            rng=self.rng,
            members=self.config.members,
            input_init=input_init,
            output_init=output_init,
        )

    def copies(self, mode: Mode) -> int:
        return self.config.members
