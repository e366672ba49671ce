"""A radial posterior over every kernel."""

from calibrant.trainer_module.layers.base import Linear, Request
from calibrant.trainer_module.layers.radial import RadialLinear
from calibrant.trainer_module.methods.variational import Variational


class Radial(Variational):
    def linear(self, request: Request) -> Linear:
        return RadialLinear(request, self.rng, self.config)
