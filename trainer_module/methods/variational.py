"""A Gaussian posterior over every kernel."""

from calibrant.trainer_module.layers.base import Activation, Linear
from calibrant.trainer_module.layers.forward import Mode
from calibrant.trainer_module.layers.operations import Operation
from calibrant.trainer_module.layers.variational import VariationalLinear
from calibrant.trainer_module.methods.base import Method


class Variational(Method):
    default_dropout = 0.0  # The posterior is noise enough.

    def linear(self, operation: Operation, activation: Activation) -> Linear:
        return VariationalLinear(
            operation,
            activation,
            rng=self.rng,
            draws=self.config.draws,
            initial_scale=self.config.initial_scale,
            prior_scale=self.config.prior_scale,
            tied_mean=self.config.prior_mean == "tied",
        )

    def copies(self, mode: Mode) -> int:
        return 1 if mode is Mode.TRAIN else self.config.draws
