"""Radial Bayesian networks (Farquhar, Osborne and Gal, 2020)."""

import math

import numpy as np
import tensorflow as tf

from calibrant.trainer_module.layers.forward import Seed, salted
from calibrant.trainer_module.layers.variational import VariationalLinear


class RadialLinear(VariationalLinear):
    """The kernel is μ + σ ⊙ r ε / ‖ε‖, with one standard normal r and the norm over all D entries.

    A Gaussian's draws all lie about √D standard deviations from its mean. These stay near it.
    """

    def noise(self, count: int, seed: Seed) -> tf.Tensor:
        direction = tf.reshape(super().noise(count, seed), [count, -1])
        radius = tf.random.stateless_normal([count, 1], salted(seed, 1))
        return tf.reshape(radius * tf.math.l2_normalize(direction, 1), [count, *self.mean.shape])

    def kl_divergence(self) -> tf.Tensor:
        """Each entry has the variance σ² / D, and the prior sees only means and variances. So the
        KL is that of the Gaussian with the same moments, plus the difference of the entropies,
        which is a constant."""
        entries = self.mean.shape.num_elements()
        gaussian_entropy = entries / 2 * math.log(2 * math.pi * math.e / entries)
        surplus = gaussian_entropy - _radial_entropy(entries)
        return self.gaussian_kl(self.scale / math.sqrt(entries)) + surplus


def _radial_entropy(entries: int) -> float:
    """For r ε / ‖ε‖, it is that of |r|, plus the sphere's log area, plus (D − 1) E log |r|."""
    radius = math.log(math.pi * math.e / 2) / 2
    sphere = math.log(2) + entries / 2 * math.log(math.pi) - math.lgamma(entries / 2)
    return radius + sphere - (entries - 1) * (np.euler_gamma + math.log(2)) / 2
