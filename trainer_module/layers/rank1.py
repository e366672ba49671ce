"""Rank-1 Bayesian networks (Dusenberry et al., 2020)."""

import math

import numpy as np
import tensorflow as tf
import tensorflow_probability as tfp

from calibrant.schemas.sections.model import ModelConfig
from calibrant.trainer_module.layers.base import Request, Role, mirrored, per_channel
from calibrant.trainer_module.layers.batch_ensemble import BatchEnsembleLinear
from calibrant.trainer_module.layers.forward import Seed, restack, unstack
from calibrant.trainer_module.layers.initialisers import rho_around

_LARGEST = 10.0
_PRIOR_SCALE = 0.1


def draws_per_member(config: ModelConfig) -> int:
    return math.ceil(config.draws / config.members)


class Rank1Linear(BatchEnsembleLinear):
    """BatchEnsemble with Gaussian r and s, under the prior N(1, scale²).

    In training, each row draws its own. Draws are clipped to ±10.
    """

    def __init__(
        self,
        request: Request,
        rng: np.random.Generator,
        config: ModelConfig,
        starts: tuple[float, float],
    ) -> None:
        super().__init__(request, rng, config.members, starts)
        self.config = config

    def build(self, input_shape: tf.TensorShape) -> None:
        super().build(input_shape)
        start = rho_around(self.config.initial_scale, self.config.scale_jitter)
        self.declare("r_rho", Role.POSTERIOR_SCALE, start(self.rng, tuple(self.r.shape)))
        self.declare("s_rho", Role.POSTERIOR_SCALE, start(self.rng, tuple(self.s.shape)))

    def kl_divergence(self) -> tf.Tensor:
        mean, scale = self._posterior()
        prior = tfp.distributions.Normal(1.0, self.config.prior_scale or _PRIOR_SCALE)
        return tf.reduce_sum(tfp.distributions.Normal(mean, scale).kl_divergence(prior))

    def call(self, x: tf.Tensor) -> tf.Tensor:
        if not self.is_training:
            return self.activation(self.by_copy(x, *self.current_draws()))
        mean, scale = (each[:, tf.newaxis] for each in self._posterior())
        shape = [self.members, tf.shape(x)[0] // self.members, mean.shape[-1]]
        noise = tf.random.stateless_normal(shape, self.own_seed())
        r, s = self._factors(mean + scale * noise)
        y = self.multiply(x * per_channel(r, x))
        y = unstack(y * per_channel(s, y), self.members)
        return self.activation(restack(self.add_bias(y)))

    def draw(self, seed: Seed) -> tuple[tf.Tensor, ...]:
        mean, scale = self._posterior()
        count = draws_per_member(self.config)
        noise = tf.random.stateless_normal([math.ceil(count / 2), *mean.shape], seed)
        return self._factors(mean + scale * mirrored(noise, count))

    def _posterior(self) -> tuple[tf.Tensor, tf.Tensor]:
        """Returns the mean and the scale of r and s side by side, [members, channels]."""
        rho = tf.concat([self.r_rho, self.s_rho], axis=1)
        return tf.concat([self.r, self.s], axis=1), tf.nn.softplus(rho)

    def _factors(self, drawn: tf.Tensor) -> tuple[tf.Tensor, ...]:
        clipped = tf.reshape(tf.clip_by_value(drawn, -_LARGEST, _LARGEST), [-1, drawn.shape[-1]])
        return tuple(tf.split(clipped, [self.r.shape[1], self.s.shape[1]], axis=1))
