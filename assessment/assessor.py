"""What the Calibrator, the Evaluator and the Gate need from a task."""

import abc
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pyarrow as pa

from calibrant.assessment.means import mean, mean_tallies, row_tallies
from calibrant.assessment.sums import Sums, Tally
from calibrant.schemas import registry
from calibrant.schemas.card import Calibration
from calibrant.schemas.plan import Target
from calibrant.schemas.slices import SliceKey
from calibrant.schemas.verdict import Check


@dataclass(frozen=True)
class Scored:
    """Rows with their labels and a model's outputs for them."""

    outputs: Mapping[str, np.ndarray]
    labels: pa.Array
    weights: np.ndarray


@dataclass(frozen=True)
class SliceCalibration:
    checks: tuple[Check, ...]
    ece_lower_bound: float | None = None
    rows_needed: int | None = None


class Assessor(abc.ABC):
    """Reduces a task's rows to sums, and reads metrics and checks off those."""

    constant_prediction: ClassVar[str]
    """What a model that knows only the training labels predicts, in words."""

    def __init__(self, target: Target) -> None:
        self.target = target

    @property
    @abc.abstractmethod
    def metric_names(self) -> tuple[str, ...]:
        """The metrics on which a floor can be set."""

    @abc.abstractmethod
    def calibrate(
        self, validation: Scored, calibration: Scored, *, coverage: float, reweighted: bool = False
    ) -> Calibration:
        """Fits the model's calibration variables, from its outputs before any are set.

        Args:
            reweighted: Whether classes were reweighted in training.
        """

    @abc.abstractmethod
    def log_loss(self, rows: Scored) -> np.ndarray:
        """Returns each row's negative log likelihood under the model."""

    @abc.abstractmethod
    def constant_log_loss(self, rows: Scored) -> np.ndarray:
        """Returns the same under a model that knows only the training labels."""

    @abc.abstractmethod
    def check_calibration(
        self, key: SliceKey, sums: Sums, *, limit: float, slices: int
    ) -> SliceCalibration:
        """Judges one of `slices` slices."""

    @abc.abstractmethod
    def _own_tallies(self, rows: Scored) -> dict[str, Tally]: ...

    @abc.abstractmethod
    def _own_metrics(self, sums: Sums) -> dict[str, float]: ...

    def loss_unit(self, nll: float) -> float:
        """Returns that of which the gate's tolerances on a log loss are shares."""
        return abs(nll)

    def baseline_loss(self, rows: Scored, serving: "Assessor", its_rows: Scored) -> np.ndarray:
        """Returns the serving model's log loss on the same rows, to hold this one's against."""
        return serving.log_loss(its_rows)

    def tallies(self, rows: Scored, baseline_loss: np.ndarray | None = None) -> dict[str, Tally]:
        """Args:
        baseline_loss: The serving model's log loss on the same rows.
        """
        loss, weights = self.log_loss(rows), rows.weights
        tallies = row_tallies(weights) | {"nll": Tally(weights * loss)} | self._own_tallies(rows)
        tallies |= mean_tallies("gain_over_constant", self.constant_log_loss(rows) - loss, weights)
        if baseline_loss is not None:
            tallies |= mean_tallies("loss_to_baseline", loss - baseline_loss, weights)
        return tallies

    def metrics(self, sums: Sums) -> dict[str, float]:
        """Leaves out what is not defined for these rows."""
        if not sums["weight"].any():
            return {}
        nll = mean(sums, "nll")
        metrics = {"nll": nll, **self._own_metrics(sums)}
        metrics["constant_nll"] = nll + mean(sums, "gain_over_constant")
        if "loss_to_baseline" in sums:
            metrics["baseline_nll"] = nll - mean(sums, "loss_to_baseline")
        return metrics


def assessor_for(target: Target) -> Assessor:
    return registry.load(registry.ASSESSORS, target.task)(target)
