"""Dropout whose masks follow from the seed of the forward pass."""

import numpy as np
import tensorflow as tf

from calibrant.schemas.sections.model import ModelConfig
from calibrant.trainer_module.layers.base import Layer
from calibrant.trainer_module.layers.forward import Seed, restack, salted, unstack


class Dropout(Layer):
    """Regularises training, and does nothing in prediction."""

    def __init__(self, rng: np.random.Generator, config: ModelConfig) -> None:
        super().__init__(rng)
        self.config = config

    def build(self, input_shape: tf.TensorShape) -> None:
        *positions, channels = input_shape[1:]
        if self.config.dropout_mask == "channel":
            positions = [1] * len(positions)
        self.mask_shape = (*positions, channels)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        if not self.is_training or self.config.dropout == 0:
            return x
        chance = tf.random.stateless_uniform([tf.shape(x)[0], *self.mask_shape], self.own_seed())
        return x * tf.cast(self.mask(chance), x.dtype)

    def mask(self, chance: tf.Tensor) -> tf.Tensor:
        return tf.where(chance < self.config.dropout, 0.0, 1 / (1 - self.config.dropout))


class MonteCarloDropout(Dropout):
    """Stays on in prediction (Gal and Ghahramani, 2016), with one mask per draw for all rows."""

    def call(self, x: tf.Tensor) -> tf.Tensor:
        if self.is_training:
            return super().call(x)
        [masks] = self.current_draws()
        return restack(unstack(x, self.config.draws) * tf.cast(masks, x.dtype)[:, tf.newaxis])

    def draw(self, seed: Seed) -> tuple[tf.Tensor, ...]:
        """Stratifies over the draws, so that each unit is dropped in close to its fair share of
        them. Taken alone, each mask is still an ordinary one."""
        shape = (self.config.draws, *self.mask_shape)
        stratum = tf.argsort(tf.random.stateless_uniform(shape, seed), axis=0)
        within = tf.random.stateless_uniform(shape, salted(seed, 1))
        return (self.mask((tf.cast(stratum, tf.float32) + within) / self.config.draws),)
