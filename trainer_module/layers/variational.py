"""Mean-field variational inference, with Flipout (Wen et al., 2018) in training."""

import math

import numpy as np
import tensorflow as tf
import tensorflow_probability as tfp

from calibrant.trainer_module.layers.base import Activation, Linear, Role, per_channel
from calibrant.trainer_module.layers.forward import Mode, current_pass
from calibrant.trainer_module.layers.operations import Operation


class VariationalLinear(Linear):
    """Each kernel entry is N(μ, σ²), with σ = softplus(ρ). The bias is certain.

    TFP's own Flipout layers stay random inside a SavedModel and add their KL on every call, so
    this layer takes TFP's distributions and divergences and does the sampling itself.
    """

    def __init__(
        self,
        operation: Operation,
        activation: Activation,
        *,
        rng: np.random.Generator,
        draws: int,
        initial_scale: float,
        prior_scale: float | None,
        tied_mean: bool = False,
    ) -> None:
        super().__init__(operation, activation, rng=rng)
        self.draws = draws
        self.initial_scale = initial_scale
        self.prior_scale = prior_scale
        self.tied_mean = tied_mean

    def build(self, input_shape: tf.TensorShape) -> None:
        mean = self.initial_kernel(input_shape)
        rho = math.log(math.expm1(self.initial_scale))
        self.declare("mean", Role.POSTERIOR_MEAN, mean)
        self.declare("rho", Role.POSTERIOR_SCALE, self.rng.normal(rho, 0.1, mean.shape))
        self.declare("bias", Role.BIAS, np.zeros(self.operation.outputs))
        self.prior_scale = self.prior_scale or math.sqrt(2 / math.prod(mean.shape[:-1]))

    def posterior(self) -> tfp.distributions.Normal:
        return tfp.distributions.Normal(tf.convert_to_tensor(self.mean), tf.nn.softplus(self.rho))

    def kl_divergence(self) -> tf.Tensor:
        posterior = self.posterior()
        prior = tfp.distributions.Normal(posterior.loc if self.tied_mean else 0.0, self.prior_scale)
        return tf.reduce_sum(tfp.distributions.kl_divergence(posterior, prior))

    def linear(self, x: tf.Tensor) -> tf.Tensor:
        this_pass = current_pass()
        if this_pass.mode is Mode.TRAIN:
            return self._flipout(x) + self.bias
        kernels = (
            self.frozen if this_pass.mode is Mode.FROZEN else self._draw(this_pass.next_seed())
        )
        return self.operation.for_each(x, kernels) + self.bias

    def freeze(self, seed: tf.Tensor) -> None:
        self.frozen = tf.Variable(self._draw(seed), trainable=False, name="draws")

    def _draw(self, seed: tf.Tensor) -> tf.Tensor:
        """Pairs each draw with its mirror image about μ, which cancels the first-order noise of
        their average. Sixteen such draws predict like many more independent ones."""
        half = self.posterior().sample((self.draws + 1) // 2, seed=seed)
        return tf.concat([half, 2 * self.mean - half], axis=0)[: self.draws]

    def _flipout(self, x: tf.Tensor) -> tf.Tensor:
        """operation(x, μ) + operation(x ⊙ a, σ ⊙ ε) ⊙ b, with signs a, b per row and channel."""
        seed = current_pass().next_seed
        noise = self.posterior().sample(seed=seed()) - self.mean

        def flip(values: tf.Tensor) -> tf.Tensor:
            shape = [tf.shape(values)[0], values.shape[-1]]
            return values * per_channel(tfp.random.rademacher(shape, seed=seed()), values)

        return self.operation(x, self.mean) + flip(self.operation(flip(x), noise))
