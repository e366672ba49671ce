"""Puts given probabilities through the gate, as the Evaluator would a model's."""

import numpy as np
import pyarrow as pa

from calibrant.assessment.assessor import Scored, assessor_for
from calibrant.assessment.gate import decide
from calibrant.assessment.sums import merge, total, total_by_part
from calibrant.schemas.plan import Target
from calibrant.schemas.sections.gate import GateConfig
from calibrant.schemas.slices import OVERALL


def scored(probabilities, labels, weights=None):
    """Takes the positive class's probabilities, or a column for each class."""
    if probabilities.ndim == 1:
        probabilities = np.stack([1 - probabilities, probabilities], axis=1)
    outputs = {
        "probabilities": probabilities,
        "prediction_set": probabilities > 0.2,
        "entropy": np.zeros(len(labels)),
        "mutual_information": np.zeros(len(labels)),
    }
    names = pa.array(np.asarray(labels, np.int64)).cast(pa.string())
    return Scored(outputs, names, np.ones(len(labels)) if weights is None else weights)


def assessor_of(rows):
    count = rows.outputs["probabilities"].shape[1]
    prior = np.nanmean(rows.outputs["probabilities"], axis=0)
    return assessor_for(
        Target(
            task="classification",
            classes=tuple(map(str, range(count))),
            prior=tuple(prior),
            positive="1" if count == 2 else None,
        )
    )


def sums_of(rows, blocks=None):
    return total(assessor_of(rows).tallies(rows), blocks)


def verdict_on(rows, parts=None, *, blocks=None, baseline=None, baseline_loss=None, **gate):
    assessor = assessor_of(rows)
    parts = np.zeros(len(rows.weights), int) if parts is None else parts
    by_part = total_by_part(assessor.tallies(rows, baseline_loss), parts, blocks)
    sums = {OVERALL: merge(by_part.values())}
    if len(by_part) > 1:
        sums |= {(("part", str(part)),): each for part, each in by_part.items()}
    return decide(assessor, sums, GateConfig(**gate), baseline=baseline)


def outcomes(verdict, name):
    return [check.outcome for check in verdict.checks if check.name == name]
