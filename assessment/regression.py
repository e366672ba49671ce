"""Assesses predictive distributions: does a target lie within its central intervals as often as
their levels say?"""

import math

import numpy as np
from scipy import stats

from calibrant.assessment import conformal, coverage
from calibrant.assessment.assessor import Assessor, Scored, SliceCalibration
from calibrant.assessment.means import mean, row_count
from calibrant.assessment.mixtures import Mixture, fit_spread
from calibrant.assessment.sums import Sums, Tally
from calibrant.readers import warping
from calibrant.readers.cells import as_floats
from calibrant.schemas.card import Calibration
from calibrant.schemas.errors import counted
from calibrant.schemas.slices import SliceKey, slice_name
from calibrant.schemas.verdict import Check, Outcome
from calibrant.schemas.warp import Warp

_MEANS = ("mae", "coverage", "interval_width", "stddev", "epistemic_stddev")


class RegressionAssessor(Assessor):
    constant_prediction = "one distribution for all rows"

    @property
    def metric_names(self) -> tuple[str, ...]:
        return ("nll", "rmse", "interval_error", *_MEANS)

    def calibrate(
        self, validation: Scored, calibration: Scored, *, coverage: float, reweighted: bool = False
    ) -> Calibration:
        values = fit_spread(
            Mixture.served(validation.outputs), self._warped(validation), validation.weights
        )
        mixture = Mixture.served(calibration.outputs)
        scores = np.abs(self._warped(calibration) - mixture.mean) / mixture.stddev
        threshold = conformal.conformal_threshold(scores, coverage=coverage)
        notes = []
        if threshold == math.inf:
            notes.append(
                f"Every interval is unbounded: {conformal.shortage(coverage, len(scores))}."
            )
        # The model computes in float32, where a row that ties with the threshold may fall short.
        values["interval_stddevs"] = threshold * (1 + 1e-5)
        return Calibration(values=dict(values), coverage=coverage, notes=tuple(notes))

    def log_loss(self, rows: Scored) -> np.ndarray:
        return self._log_slope(rows) - Mixture.served(rows.outputs).log_density(self._warped(rows))

    def constant_log_loss(self, rows: Scored) -> np.ndarray:
        return self._log_slope(rows) - stats.norm.logpdf(self._warped(rows))

    def loss_unit(self, nll: float) -> float:
        """A density's log loss moves with the target's unit, so shares of it mean nothing. A
        hundredth of a nat is what a spread that is 1% wider costs."""
        return 1.0

    def check_calibration(
        self, key: SliceKey, sums: Sums, *, limit: float, slices: int
    ) -> SliceCalibration:
        rows, bounds = row_count(sums), coverage.bound_levels(sums, slices=slices)
        worst = max(bounds, key=lambda each: (each.proven_gap, abs(each.covered - each.level)))
        message = (
            f"On {slice_name(key)} ({counted(rows, 'row')}), {worst.covered:.1%} of the targets "
            f"lie within their {worst.level:.0%} intervals"
        )
        outcome: Outcome = "passed"
        needed = None
        if worst.proven_gap > limit:
            outcome = "failed"
            message += (
                f": off by at least {worst.proven_gap:.3f} after noise, and the limit is {limit:g}."
            )
        elif (shortfall := (max(each.margin for each in bounds) / (2 * limit)) ** 2) > 1:
            outcome, needed = "inconclusive", math.ceil(rows * shortfall)
            message += (
                f", but the rows are too few to tell. Checking the limit of {limit:g} takes "
                f"about {needed:,}."
            )
        else:
            message += f", and noise allows for that to be within the limit of {limit:g}."
        check = Check(name="calibration", outcome=outcome, message=message, slice=key)
        return SliceCalibration((check,), worst.proven_gap, needed)

    def _own_tallies(self, rows: Scored) -> dict[str, Tally]:
        outputs, targets = rows.outputs, as_floats(rows.labels)
        error = outputs["prediction"] - targets
        width = outputs["upper"].astype(float) - outputs["lower"]
        values = {
            "squared_error": error**2,
            "mae": np.abs(error),
            "coverage": (outputs["lower"] <= targets) & (targets <= outputs["upper"]),
            "interval_width": np.where(np.isinf(width), 0, width),
            "unbounded": np.isinf(width),
            "stddev": outputs["stddev"],
            "epistemic_stddev": outputs["epistemic_stddev"],
        }
        cdf = Mixture.served(outputs).cdf(self._warped(rows))
        tallies = {name: Tally(rows.weights * value) for name, value in values.items()}
        return tallies | coverage.coverage_tallies(cdf, rows.weights)

    def _own_metrics(self, sums: Sums) -> dict[str, float]:
        metrics = {
            "rmse": math.sqrt(mean(sums, "squared_error")),
            "interval_error": coverage.largest_gap(sums),
            **{name: mean(sums, name) for name in _MEANS},
        }
        if sums["unbounded"].any():
            del metrics["interval_width"]
        return metrics

    @property
    def _warp(self) -> Warp:
        assert self.target.warp
        return self.target.warp

    def _warped(self, rows: Scored) -> np.ndarray:
        return warping.warped(as_floats(rows.labels), self._warp)

    def _log_slope(self, rows: Scored) -> np.ndarray:
        return warping.log_slope(as_floats(rows.labels), self._warp)
