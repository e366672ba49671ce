"""Assesses class probabilities.

With two classes, the positive class's probability is checked against the label being positive.
With more, the top class's probability is checked against that class being right.
"""

import math
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from calibrant.assessment import conformal, reliability
from calibrant.assessment.assessor import Assessor, Scored, SliceCalibration
from calibrant.assessment.means import mean, row_count
from calibrant.assessment.ranking import ranking_metrics, ranking_tallies
from calibrant.assessment.sums import Sums, Tally
from calibrant.assessment.temperature import fit_temperature, fit_temperature_and_bias, scale
from calibrant.readers.class_labels import class_codes
from calibrant.schemas.card import Calibration, CalibrationValues
from calibrant.schemas.errors import counted
from calibrant.schemas.slices import SliceKey, slice_name
from calibrant.schemas.verdict import Check, Outcome

LEAST_PROBABILITY = 1e-7
"""Bounds one row's log loss, also for a class that the model has never seen."""
RATIO_RANGE = (0.8, 1.25)
_MEANS = ("accuracy", "brier", "coverage", "set_size", "entropy", "mutual_information")


class ClassificationAssessor(Assessor):
    constant_prediction = "the base rate"

    @property
    def metric_names(self) -> tuple[str, ...]:
        ranking = () if self.target.positive is None else ("auroc", "auprc")
        return ("nll", "ece", *ranking, *_MEANS)

    def calibrate(
        self, validation: Scored, calibration: Scored, *, coverage: float, reweighted: bool = False
    ) -> Calibration:
        rows = _log_probabilities(validation), self._codes(validation), validation.weights
        if reweighted:
            temperature, bias = fit_temperature_and_bias(*rows)
        else:
            temperature, bias = fit_temperature(*rows), np.zeros(len(self.target.classes))
        probabilities = np.exp(scale(_log_probabilities(calibration), temperature, bias))
        scores = 1 - _of_label(probabilities, self._codes(calibration))
        threshold = conformal.conformal_threshold(scores, coverage=coverage)
        notes = []
        if threshold == math.inf:
            why = conformal.shortage(coverage, len(scores))
            notes.append(f"Every prediction set holds all classes: {why}.")
        # The model compares in float32, where a row that ties with the threshold may fall short.
        least = max(1 - threshold, 0) * (1 - 1e-5)
        values: CalibrationValues = {"temperature": temperature, "least_probability_in_set": least}
        if reweighted:
            values["class_bias"] = tuple(bias.tolist())
        return Calibration(values=values, coverage=coverage, notes=tuple(notes))

    def log_loss(self, rows: Scored) -> np.ndarray:
        return _loss(_of_label(rows.outputs["probabilities"], self._codes(rows)))

    def constant_log_loss(self, rows: Scored) -> np.ndarray:
        return _loss(np.append(self.target.prior, 0)[self._codes(rows)])

    def check_calibration(
        self, key: SliceKey, sums: Sums, *, limit: float, slices: int
    ) -> SliceCalibration:
        rows, bound = row_count(sums), reliability.bound_error(sums, slices=slices)
        where = f"{slice_name(key)} ({counted(rows, 'row')})"
        outcome: Outcome = "passed"
        needed = None
        message = f"The calibration error on {where} is {bound.estimate:.3f}"
        if bound.lower > limit:
            outcome = "failed"
            message += f", at least {bound.lower:.3f} after noise, and the limit is {limit:g}."
        elif bound.allowance == math.inf:
            outcome = "inconclusive"
            message = f"The calibration on {where} cannot be told from a single group."
        elif (shortfall := bound.times_too_few(2 * limit)) > 1:
            outcome = "inconclusive"
            needed = math.ceil(rows * shortfall)
            message += (
                f", but the rows are too few to tell. Checking the limit of {limit:g} takes "
                f"about {needed:,}."
            )
        else:
            message += f", and noise allows for it to be within the limit of {limit:g}."
        checks = [Check(name="calibration", outcome=outcome, message=message, slice=key)]

        for event, counts in self._counted_events(sums):
            ratio = reliability.bound_ratio(counts, slices=slices)
            low, high = RATIO_RANGE
            if ratio.lower > high or ratio.upper < low:
                message = (
                    f"On {where}, the model expects {ratio.expected:,.1f} of {event!r} and there "
                    f"are {ratio.observed:,.0f}: a ratio of {ratio.lower:.2f} to "
                    f"{ratio.upper:.2f}, outside the limits {low} to {high}."
                )
                checks.append(
                    Check(name="rare_events", outcome="failed", message=message, slice=key)
                )
        return SliceCalibration(tuple(checks), bound.lower, needed)

    def baseline_loss(self, rows: Scored, serving: Assessor, its_rows: Scored) -> np.ndarray:
        """Lends the serving model this one's probabilities for the classes that it lacks.

        Otherwise its loss on a few rows of a new class would hide any regression on the rest.
        """
        is_known = class_codes(pa.array(self.target.classes), serving.target.classes) >= 0
        left_to_known = 1 - rows.outputs["probabilities"][:, ~is_known].sum(axis=1, dtype=float)
        return np.where(
            class_codes(rows.labels, serving.target.classes) >= 0,
            serving.log_loss(its_rows) + _loss(left_to_known),
            self.log_loss(rows),
        )

    def _counted_events(self, sums: Sums) -> Iterator[tuple[str, Sums]]:
        """Yields the positive class, and the other one too if that is the rarer."""
        if self.target.positive is not None:
            yield self.target.positive, sums
            rarer = self.target.classes[int(np.argmin(self.target.prior))]
            if rarer != self.target.positive:
                yield rarer, reliability.of_opposite_event(sums)

    def _own_tallies(self, rows: Scored) -> dict[str, Tally]:
        probabilities, codes = rows.outputs["probabilities"].astype(float), self._codes(rows)
        correct = probabilities.argmax(axis=1) == codes
        values = {
            "accuracy": correct,
            "brier": np.square(probabilities).sum(axis=1) - 2 * _of_label(probabilities, codes) + 1,
            "coverage": _of_label(rows.outputs["prediction_set"], codes),
            "set_size": rows.outputs["prediction_set"].sum(axis=1),
            "entropy": rows.outputs["entropy"],
            "mutual_information": rows.outputs["mutual_information"],
        }
        if self.target.positive is None:
            tallies = reliability.reliability_tallies(
                probabilities.max(axis=1), correct, rows.weights
            )
        else:
            index = self.target.classes.index(self.target.positive)
            event = probabilities[:, index], codes == index, rows.weights
            tallies = reliability.reliability_tallies(*event) | ranking_tallies(*event)
            values["brier"] = np.square(event[0] - event[1])
        return tallies | {name: Tally(rows.weights * value) for name, value in values.items()}

    def _own_metrics(self, sums: Sums) -> dict[str, float]:
        ranking = {} if self.target.positive is None else ranking_metrics(sums)
        return {"ece": reliability.ece(sums), **ranking, **{n: mean(sums, n) for n in _MEANS}}

    def _codes(self, rows: Scored) -> np.ndarray:
        return class_codes(rows.labels, self.target.classes)


def _of_label(table: np.ndarray, codes: np.ndarray) -> np.ndarray:
    return np.where(codes < 0, 0.0, table[np.arange(len(codes)), codes].astype(float))


def _loss(probability: np.ndarray) -> np.ndarray:
    return -np.log(np.maximum(probability, LEAST_PROBABILITY))


def _log_probabilities(rows: Scored) -> np.ndarray:
    smallest = np.finfo(np.float32).tiny
    return np.log(np.maximum(rows.outputs["probabilities"], smallest).astype(float))
