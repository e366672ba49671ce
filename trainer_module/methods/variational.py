"""A Gaussian posterior over every kernel."""

from calibrant.trainer_module.layers.base import Linear, Request
from calibrant.trainer_module.layers.forward import Mode
from calibrant.trainer_module.layers.variational import FlipoutLinear, VariationalLinear
from calibrant.trainer_module.methods.base import Method


class Variational(Method):
    varied_layer = VariationalLinear

    def linear(self, request: Request) -> Linear:
        layer = FlipoutLinear if self.config.estimator == "flipout" else VariationalLinear
        return layer(request, self.rng, self.config)

    def copies(self, mode: Mode) -> int:
        return 1 if mode is Mode.TRAIN else self.config.draws
