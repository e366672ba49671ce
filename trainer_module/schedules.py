"""The learning rate as a function of the step."""

import math

import tensorflow as tf
import tf_keras

from calibrant.schemas.sections.train import TrainConfig

_LINEAR_WARMUP = 0.1


class LearningRate(tf_keras.optimizers.schedules.LearningRateSchedule):
    """After i steps, in the fractional epoch e, the rate is η₀ e / W while e < W, and then η₀ times

    constant      1
    piecewise     ratio ^ (the boundaries that are at most e)
    exponential   decay ^ i
    linear        1 − x, where x runs from 0 after the warm-up to 1 at the end
    cosine        (1 + cos πx) / 2

    `linear` counts the step being taken, as the recipe that goes with AdaBelief does.
    """

    def __init__(self, config: TrainConfig, steps_per_epoch: int) -> None:
        self._config, self._steps_per_epoch = config, steps_per_epoch

    def __call__(self, step: tf.Tensor) -> tf.Tensor:
        config, schedule = self._config, self._config.schedule
        is_linear = schedule.kind == "linear"
        step = tf.cast(step, tf.float64) + is_linear  # In float32, 0.999995 is 0.1% off in its log.
        epoch = step / self._steps_per_epoch
        warmup = schedule.warmup_epochs
        if warmup is None:
            warmup = _LINEAR_WARMUP * config.epochs if is_linear else 0
        factor = self._after_warmup(step, epoch, warmup)
        if warmup:
            factor = tf.where(epoch < warmup, epoch / warmup, factor)
        return tf.cast(config.learning_rate * factor, tf.float32)

    def _after_warmup(self, step: tf.Tensor, epoch: tf.Tensor, warmup: float) -> tf.Tensor:
        epochs, schedule = self._config.epochs, self._config.schedule
        done = (epoch - warmup) / (epochs - warmup) if epochs > warmup else 0 * epoch
        match schedule.kind:
            case "constant":
                return tf.ones_like(step)
            case "piecewise":
                drops = [b * epochs // schedule.nominal_epochs for b in schedule.boundaries]
                passed = tf.cast(tf.constant(drops, tf.float64) <= epoch, tf.float64)
                return schedule.ratio ** tf.reduce_sum(passed)
            case "exponential":
                return schedule.decay**step
            case "linear":
                return tf.nn.relu(1 - done)
            case "cosine":
                return (1 + tf.cos(math.pi * done)) / 2
