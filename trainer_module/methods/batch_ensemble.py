"""An ensemble whose members share their kernels, and differ by rank-1 factors."""

from calibrant.trainer_module.layers.base import Linear, Request
from calibrant.trainer_module.layers.batch_ensemble import BatchEnsembleLinear
from calibrant.trainer_module.layers.forward import Mode
from calibrant.trainer_module.methods.base import Method


class BatchEnsemble(Method):
    varied_layer = BatchEnsembleLinear
    _has_layers = False

    def linear(self, request: Request) -> Linear:
        return BatchEnsembleLinear(request, self.rng, self.config.members, self.next_starts())

    def copies(self, mode: Mode) -> int:
        return self.config.members

    def next_starts(self) -> tuple[float, float]:
        """Returns how the next layer's fast weights start, on its inputs and on its outputs."""
        is_first, self._has_layers = not self._has_layers, True
        if (value := self.config.fast_weight_init) is not None:
            return value, value
        return (0.5 if is_first else 1.0), 1.0  # As in TabM.
