"""The traced part of the loop: many training steps in one call, and validation."""

import math
from collections.abc import Iterator

import tensorflow as tf
import tf_keras

from calibrant.schemas.sections.model import TrainConfig
from calibrant.trainer_module.layers.base import Role
from calibrant.trainer_module.layers.forward import Mode
from calibrant.trainer_module.model import Features, Model
from calibrant.trainer_module.weights import MovingAverage

Batch = dict[str, tf.Tensor]
"""A model's features, with `label` and `weight`."""


def build_optimizer(model: Model, config: TrainConfig) -> tf_keras.optimizers.Optimizer:
    rate = config.learning_rate or model.method.default_learning_rate
    optimizer = tf_keras.optimizers.AdamW(rate, config.weight_decay, jit_compile=False)
    optimizer.exclude_from_weight_decay(var_list=model.variables_of(*set(Role) - {Role.KERNEL}))
    return optimizer


class Steps:
    """Create it within the strategy's scope.

    With G rows in the global batch, N in the training split and R replicas, whose gradients are
    summed, each replica differentiates

        Σ_j w_j ℓ_j / G + β · KL / N / R

    over its own rows j. The loss ℓ_j is the members' mean negative log likelihood.
    """

    def __init__(
        self,
        model: Model,
        optimizer: tf_keras.optimizers.Optimizer,
        *,
        rows: int,
        annealing_steps: int,
        ema: float,
        seed: int,
    ) -> None:
        self.model = model
        self.optimizer = optimizer
        self.average = MovingAverage(model.network.variables, ema)
        self.strategy = tf.distribute.get_strategy()
        self._rows, self._annealing_steps, self._seed = rows, annealing_steps, seed
        optimizer.build(model.network.trainable_variables)

    @property
    def completed(self) -> int:
        return int(self.optimizer.iterations.numpy())

    @property
    def draw_seed(self) -> tuple[int, int]:
        """Every validation uses the same noise, so that epochs differ by their weights alone."""
        return (self._seed, -1)

    def kl_weight(self) -> tf.Tensor:
        step = tf.cast(self.optimizer.iterations, tf.float32)
        return tf.minimum(1.0, (step + 1) / max(self._annealing_steps, 1))

    @tf.function(autograph=False)
    def train(self, batches: Iterator[Batch], steps: tf.Tensor) -> dict[str, tf.Tensor]:
        """Takes `steps` steps, and returns the sums over them of the loss and its data term."""

        def step(done: tf.Tensor, sums: dict[str, tf.Tensor]) -> tuple[tf.Tensor, object]:
            parts = self._summed(self.strategy.run(self._step, (next(batches),)))
            self.average.update(self.optimizer.iterations)
            return done + 1, {name: total + parts[name] for name, total in sums.items()}

        start = (0, {"loss": 0.0, "nll": 0.0})
        return tf.while_loop(lambda done, _: done < steps, step, start, parallel_iterations=1)[1]

    def validate(self, batches: tf.distribute.DistributedDataset) -> dict[str, float]:
        """Returns weighted means over all rows, however they are batched."""
        totals = [self._validate_batch(batch) for batch in batches]
        sums = {name: math.fsum(float(each[name]) for each in totals) for name in totals[0]}
        weight = sums.pop("weight")
        return {name: total / weight for name, total in sums.items()}

    def _step(self, batch: Batch) -> dict[str, tf.Tensor]:
        replica = tf.distribute.get_replica_context()
        replicas = replica.num_replicas_in_sync
        rows = replica.all_reduce("SUM", tf.cast(tf.size(batch["weight"]), tf.float32))
        turn = tf.cast(self.optimizer.iterations, tf.int32) * replicas
        seed = tf.stack([self._seed, turn + replica.replica_id_in_sync_group])
        variables = self.model.network.trainable_variables
        with tf.GradientTape() as tape:
            outputs = self.model(_features(batch), Mode.TRAIN, seed)
            losses = -tf.reduce_mean(self.model.task.log_likelihood(outputs, batch["label"]), 0)
            nll = tf.reduce_sum(batch["weight"] * losses) / rows
            loss = nll + self.kl_weight() * self.model.kl_divergence() / self._rows / replicas
        self.optimizer.apply_gradients(zip(tape.gradient(loss, variables), variables, strict=True))
        return {"loss": loss, "nll": nll}

    @tf.function(autograph=False, reduce_retracing=True)
    def _validate_batch(self, batch: Batch) -> dict[str, tf.Tensor]:
        def on_replica(batch: Batch) -> dict[str, tf.Tensor]:
            task, weights = self.model.task, batch["weight"]
            outputs = self.model(_features(batch), Mode.SAMPLE, self.draw_seed)
            likelihoods = task.log_likelihood(outputs, batch["label"])
            values = {
                "nll": math.log(outputs.shape[0]) - tf.reduce_logsumexp(likelihoods, axis=0),
                "weight": tf.ones_like(weights),
                **task.metrics(outputs, batch["label"]),
            }
            return {name: tf.reduce_sum(weights * value) for name, value in values.items()}

        return self._summed(self.strategy.run(on_replica, (batch,)))

    def _summed(self, values: dict[str, tf.Tensor]) -> dict[str, tf.Tensor]:
        return {name: self.strategy.reduce("SUM", value, None) for name, value in values.items()}


def _features(batch: Batch) -> Features:
    return {name: value for name, value in batch.items() if name not in ("label", "weight")}
