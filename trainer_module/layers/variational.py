"""Mean-field variational inference, by reparameterisation or Flipout (Wen et al., 2018)."""

import math

import numpy as np
import tensorflow as tf
import tensorflow_probability as tfp

from calibrant.schemas.sections.model import ModelConfig
from calibrant.trainer_module.layers.base import Linear, Request, Role, mirrored, per_channel
from calibrant.trainer_module.layers.forward import Seed, salted
from calibrant.trainer_module.layers.initialisers import fan_in, rho_around


class VariationalLinear(Linear):
    """The kernel is μ + σ ⊙ ε, with σ = softplus(ρ) and one ε per step. The bias is certain.

    TFP's own variational layers stay random inside a SavedModel and add their KL on every call,
    so these take TFP's distributions and divergences and do the sampling themselves.
    """

    def __init__(self, request: Request, rng: np.random.Generator, config: ModelConfig) -> None:
        super().__init__(request, rng)
        self.config = config

    def build(self, input_shape: tf.TensorShape) -> None:
        mean = self.initial_kernel(input_shape)
        start = rho_around(self.config.initial_scale, self.config.scale_jitter)
        self.declare("mean", Role.POSTERIOR_MEAN, mean)
        self.declare("rho", Role.POSTERIOR_SCALE, start(self.rng, mean.shape))
        self.declare_bias()
        self.prior_scale = self.config.prior_scale or math.sqrt(2 / fan_in(mean.shape))

    @property
    def scale(self) -> tf.Tensor:
        return tf.nn.softplus(self.rho)

    def noise(self, count: int, seed: Seed) -> tf.Tensor:
        """Returns `count` draws of ε, whose distribution is symmetric."""
        return tf.random.stateless_normal([count, *self.mean.shape], seed)

    def kl_divergence(self) -> tf.Tensor:
        return self.gaussian_kl(self.scale)

    def gaussian_kl(self, scale: tf.Tensor) -> tf.Tensor:
        """Returns the KL from N(μ, scale²) to the prior, whose mean is 0 or tied to μ."""
        offset = 0.0 if self.config.prior_mean == "tied" else tf.convert_to_tensor(self.mean)
        prior = tfp.distributions.Normal(0.0, self.prior_scale)
        return tf.reduce_sum(tfp.distributions.Normal(offset, scale).kl_divergence(prior))

    def multiply(self, x: tf.Tensor) -> tf.Tensor:
        if self.is_training:
            return self.perturbed(x, self.scale * self.noise(1, self.own_seed())[0])
        return self.operation.for_each(x, *self.current_draws())

    def perturbed(self, x: tf.Tensor, change: tf.Tensor) -> tf.Tensor:
        return self.operation(x, self.mean + change)

    def draw(self, seed: Seed) -> tuple[tf.Tensor, ...]:
        count = self.config.draws
        return (self.mean + self.scale * mirrored(self.noise(math.ceil(count / 2), seed), count),)


class FlipoutLinear(VariationalLinear):
    """operation(x, μ) + operation(x ⊙ a, σ ⊙ ε) ⊙ b, with signs a and b per row and channel."""

    def perturbed(self, x: tf.Tensor, change: tf.Tensor) -> tf.Tensor:
        def flip(values: tf.Tensor, salt: int) -> tf.Tensor:
            shape = [tf.shape(values)[0], values.shape[-1]]
            signs = tfp.random.rademacher(shape, seed=salted(self.own_seed(), salt))
            return values * per_channel(signs, values)

        return self.operation(x, self.mean) + flip(self.operation(flip(x, 1), change), 2)
