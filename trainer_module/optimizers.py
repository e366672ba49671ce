"""Adam, Nesterov SGD and AdaBelief, with decoupled weight decay and faster fast weights."""

from collections.abc import Sequence
from typing import Any

import tensorflow as tf
from tf_keras.optimizers import SGD, Adam, Optimizer

from calibrant.schemas.sections.train import TrainConfig
from calibrant.trainer_module.layers.base import Role
from calibrant.trainer_module.model import Model
from calibrant.trainer_module.schedules import LearningRate


def build_optimizer(model: Model, config: TrainConfig, steps_per_epoch: int) -> Optimizer:
    kind, own = {
        "adam": (_Adam, {"beta_1": config.momentum}),
        "sgd": (_Sgd, {"momentum": config.momentum, "nesterov": True}),
        "adabelief": (_AdaBelief, {"beta_1": config.momentum}),
    }[config.optimizer]
    optimizer = kind(
        learning_rate=LearningRate(config, steps_per_epoch),
        weight_decay=config.weight_decay or None,
        jit_compile=False,
        **own,
    )
    kernels = set(map(id, model.variables_of(Role.KERNEL)))
    others = [each for each in model.network.trainable_variables if id(each) not in kernels]
    optimizer.exclude_from_weight_decay(var_list=others)
    optimizer.multiply_updates(model.variables_of(Role.FAST_WEIGHT), config.fast_weight_multiplier)
    return optimizer


class AdaBelief(Optimizer):
    """Rectified AdaBelief (Zhuang et al., 2020), with each gradient clipped by its own history.

    In step t, counted from 1:

        g ← g, cut to the norm 3 √(Σ v / (1 − β₂ᵗ)) + 0.01
        m ← β₁ m + (1 − β₁) g
        v ← β₂ v + (1 − β₂) (g − m)² + ε
        w ← w − η r m̂ / (√v̂ + ε)

    where hats undo the bias of starting at 0, and r is the rectifier of RAdam (Liu et al., 2020).
    While v rests on too few steps for r to be defined, the update is η m̂.
    """

    def __init__(
        self,
        learning_rate: Any,
        beta_1: float = 0.9,
        beta_2: float = 0.99,
        epsilon: float = 1e-7,
        **options: Any,
    ) -> None:
        super().__init__(name="AdaBelief", **options)
        self._learning_rate = self._build_learning_rate(learning_rate)
        self.beta_1, self.beta_2, self.epsilon = beta_1, beta_2, epsilon

    def build(self, var_list: Sequence[tf.Variable]) -> None:
        super().build(var_list)
        if not getattr(self, "_built", False):
            self._means = [self.add_variable_from_reference(each, "m") for each in var_list]
            self._variances = [self.add_variable_from_reference(each, "v") for each in var_list]
            self._built = True

    def update_step(self, gradient: tf.Tensor, variable: tf.Variable) -> None:
        index = self._index_dict[self._var_key(variable)]
        m, v = self._means[index], self._variances[index]
        # The rectifier is a small difference of large numbers.
        t = tf.cast(self.iterations + 1, tf.float64)
        longest = 2 / (1 - self.beta_2) - 1
        length = longest - 2 * t * self.beta_2**t / (1 - self.beta_2**t)
        squared = (length - 4) * (length - 2) * longest / ((longest - 4) * (longest - 2) * length)
        rectifier, m_bias, v_bias = (
            tf.cast(each, tf.float32)
            for each in (tf.sqrt(tf.nn.relu(squared)), 1 - self.beta_1**t, 1 - self.beta_2**t)
        )

        limit = 3 * tf.sqrt(tf.reduce_sum(v) / v_bias) + 0.01
        gradient = tf.clip_by_norm(tf.convert_to_tensor(gradient), limit)
        m.assign(self.beta_1 * m + (1 - self.beta_1) * gradient)
        v.assign(self.beta_2 * v + (1 - self.beta_2) * tf.square(gradient - m) + self.epsilon)
        adaptive = rectifier / (tf.sqrt(v / v_bias) + self.epsilon)
        variable.assign_sub(self.learning_rate * tf.where(length < 5, 1.0, adaptive) * m / m_bias)


class _MultipliedUpdates(Optimizer):
    """Multiplies some variables' updates. A factor on their gradients would cancel under Adam."""

    def multiply_updates(self, variables: Sequence[tf.Variable], factor: float) -> None:
        self._factor = factor
        self._multiplied = frozenset(map(self._var_key, variables if factor != 1 else ()))

    def update_step(self, gradient: tf.Tensor, variable: tf.Variable) -> None:
        if self._var_key(variable) not in self._multiplied:
            super().update_step(gradient, variable)
            return
        before = tf.identity(variable)
        super().update_step(gradient, variable)
        variable.assign(before + self._factor * (variable - before))


class _Adam(_MultipliedUpdates, Adam):
    pass


class _Sgd(_MultipliedUpdates, SGD):
    pass


class _AdaBelief(_MultipliedUpdates, AdaBelief):
    pass
