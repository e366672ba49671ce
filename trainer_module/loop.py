"""The one training loop: epochs, early stopping, checkpoints, TensorBoard and progress."""

import logging
import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import tensorflow as tf

from calibrant.schemas.card import Training
from calibrant.schemas.errors import CalibrantError
from calibrant.schemas.events import TrainingProgress, announce
from calibrant.schemas.sections.model import TrainConfig
from calibrant.trainer_module.model import Model
from calibrant.trainer_module.steps import Steps, build_optimizer
from calibrant.trainer_module.weights import Snapshot

_LOGGER = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrainingData:
    rows: int
    batch_size: int
    batches_from: Callable[[int], tf.data.Dataset]
    """Given an epoch, counted from 0, returns the batches of that epoch and all later ones. An
    epoch holds every row once, so its last batch may be short."""
    validation: tf.data.Dataset

    @property
    def steps_per_epoch(self) -> int:
        return math.ceil(self.rows / self.batch_size)


class Loop:
    """Trains a model, or goes on from the last whole checkpoint in `folder`.

    Create it within the strategy's scope. The epoch, the order of rows, the noise and the KL's
    weight all follow from the step count, so a resumed training equals an unbroken one.
    """

    def __init__(self, model: Model, data: TrainingData, config: TrainConfig, folder: Path) -> None:
        self._data, self._config, self._folder = data, config, folder
        # Annealing ends in time, or the pushed posterior would be that of another objective.
        annealing = min(config.kl_annealing_epochs, config.epochs) if model.has_posterior else 0
        self._first_eligible_epoch = annealing
        self.steps = Steps(
            model,
            build_optimizer(model, config),
            rows=data.rows,
            annealing_steps=annealing * data.steps_per_epoch,
            ema=config.ema,
            seed=config.seed,
        )
        self._kept = Snapshot(model.network.variables)
        self._kept_epoch = tf.Variable(0, trainable=False)
        self._kept_nll = tf.Variable(math.inf, trainable=False)
        checkpoint = tf.train.Checkpoint(
            format_version=tf.Variable(1, trainable=False),
            weights=model.network.variables,
            optimizer=list(self.steps.optimizer.variables),
            average=self.steps.average.copies,
            kept=self._kept.copies,
            kept_epoch=self._kept_epoch,
            kept_nll=self._kept_nll,
        )
        self._checkpoints = tf.train.CheckpointManager(
            checkpoint, str(folder / "checkpoints"), config.keep_checkpoints
        )
        self._validation_nll: float | None = None

    @property
    def epoch(self) -> int:
        """The number of completed epochs."""
        return self.steps.completed // self._data.steps_per_epoch

    @property
    def _learning_rate(self) -> float:
        return float(self.steps.optimizer.learning_rate.numpy())

    def run(self) -> Training:
        """Leaves the kept epoch's weights in the model."""
        self._restore()
        distribute = self.steps.strategy.experimental_distribute_dataset
        batches = iter(distribute(self._data.batches_from(self.epoch)))
        validation = distribute(self._data.validation)
        writers = {
            split: tf.summary.create_file_writer(str(self._folder / "tensorboard" / split))
            for split in ("train", "validation")
        }
        clock = _Clock()
        while not self._is_finished():
            summaries = {"train": self._train_epoch(batches, clock)}
            with self.steps.average.applied():
                summaries["validation"] = self.steps.validate(validation)
                self._validation_nll = self._require_finite(summaries["validation"]["nll"])
                self._keep_if_best(self._validation_nll)
            for split, scalars in summaries.items():
                with writers[split].as_default(self.steps.completed):
                    for name, value in scalars.items():
                        tf.summary.scalar(name, value)
                writers[split].flush()
            self._checkpoints.save(self.steps.completed)
        self._kept.apply()
        return Training(
            rows=self._data.rows,
            replicas=self.steps.strategy.num_replicas_in_sync,
            epochs=self.epoch,
            kept_epoch=int(self._kept_epoch.numpy()),
            validation_nll=float(self._kept_nll.numpy()),
        )

    def _train_epoch(self, batches: object, clock: "_Clock") -> dict[str, float]:
        steps, epoch = self._data.steps_per_epoch, self.epoch + 1
        totals = {"loss": 0.0, "nll": 0.0}
        for done in range(0, steps, self._config.steps_per_call):
            count = min(self._config.steps_per_call, steps - done)
            sums = self.steps.train(batches, tf.constant(count))
            totals = {name: total + float(sums[name]) for name, total in totals.items()}
            speed = clock.steps_per_second(count)
            announce(
                TrainingProgress(
                    step=self.steps.completed,
                    steps=self._config.epochs * steps,
                    epoch=epoch,
                    epochs=self._config.epochs,
                    loss=self._require_finite(totals["loss"] / (done + count)),
                    validation_nll=self._validation_nll,
                    steps_per_second=speed,
                    elapsed_seconds=clock.elapsed,
                )
            )
        scalars = {name: total / steps for name, total in totals.items()}
        scalars["learning_rate"] = self._learning_rate
        if self.steps.model.has_posterior:
            scalars["kl_per_row"] = float(self.steps.model.kl_divergence()) / self._data.rows
            scalars["kl_weight"] = float(self.steps.kl_weight())
        return scalars

    def _keep_if_best(self, nll: float) -> None:
        is_best = self._config.patience is None or nll < float(self._kept_nll.numpy())
        if is_best and self.epoch >= self._first_eligible_epoch:
            self._kept.take()
            self._kept_epoch.assign(self.epoch)
            self._kept_nll.assign(nll)

    def _is_finished(self) -> bool:
        kept, patience = int(self._kept_epoch.numpy()), self._config.patience
        has_stalled = kept > 0 and patience is not None and self.epoch - kept >= patience
        return has_stalled or self.epoch >= self._config.epochs

    def _restore(self) -> None:
        for path in reversed(self._checkpoints.checkpoints):
            try:
                # Reading it all first keeps a damaged file from leaving some variables changed.
                reader = tf.train.load_checkpoint(path)
                for key in reader.get_variable_to_shape_map():
                    reader.get_tensor(key)
            except (tf.errors.OpError, RuntimeError, IndexError, ValueError):
                _LOGGER.warning("Passing over the damaged checkpoint %s", path)
                continue
            self._checkpoints.checkpoint.restore(path).assert_consumed()
            _LOGGER.info("Resuming after epoch %d from %s", self.epoch, path)
            return

    def _require_finite(self, loss: float) -> float:
        if not math.isfinite(loss):
            raise CalibrantError(
                f"The loss stopped being finite by step {self.steps.completed:,}, so nothing was "
                f"pushed. Lower train.learning_rate, which is {self._learning_rate:g}."
            )
        return loss


class _Clock:
    """Measures speed from this process's own steps, and without the first call, which traces."""

    def __init__(self) -> None:
        self._started = time.perf_counter()
        self._traced: float | None = None
        self._steps = 0

    @property
    def elapsed(self) -> float:
        return time.perf_counter() - self._started

    def steps_per_second(self, new_steps: int) -> float:
        if self._traced is None:
            self._traced = self.elapsed
            return new_steps / self._traced
        self._steps += new_steps
        return self._steps / (self.elapsed - self._traced)
