"""A BatchEnsemble with a Gaussian posterior over each member's rank-1 factors."""

from calibrant.trainer_module.layers.base import Linear, Request
from calibrant.trainer_module.layers.forward import Mode
from calibrant.trainer_module.layers.rank1 import Rank1Linear, draws_per_member
from calibrant.trainer_module.methods.batch_ensemble import BatchEnsemble


class Rank1(BatchEnsemble):
    def linear(self, request: Request) -> Linear:
        return Rank1Linear(request, self.rng, self.config, self.next_starts())

    def copies(self, mode: Mode) -> int:
        return self.config.members * (1 if mode is Mode.TRAIN else draws_per_member(self.config))
