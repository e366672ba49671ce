"""How often the gate refuses simulated models whose true calibration is known.

Usage: python benchmarks/gate_power.py [TRIALS]

There are 30 slices, with 50 to 10,000 rows in geometric steps. The true probability is drawn from
Beta(1.2, 2.5) × (1 − gap), and the model predicts it plus the gap.
"""

import sys
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from calibrant.assessment.assessor import Scored, assessor_for
from calibrant.assessment.gate import decide
from calibrant.assessment.sums import merge, total_by_part
from calibrant.schemas.plan import Target
from calibrant.schemas.sections.gate import GateConfig
from calibrant.schemas.slices import OVERALL


@dataclass(frozen=True)
class Case:
    title: str
    gap: float = 0.0
    rows: int | None = None
    """The size of the one slice that is off. None if all are."""
    rare: bool = False
    """Whether risks lie near 2%, and the slice that is off has three times the predicted risk."""


CASES = {
    "perfect": Case("Perfect model"),
    "all_off": Case("Every slice off by 0.04", 0.04),
    "large_off": Case("One slice of 3,000 rows off by 0.10", 0.10, 3000),
    "small_off": Case("One slice of 300 rows off by 0.20", 0.20, 300),
    "medium_off": Case("One slice of 1,000 rows off by 0.10", 0.10, 1000),
    "rare_perfect": Case("Risks near 2%, perfect model", rare=True),
    "rare_tripled": Case("Risks near 2%, tripled in one slice of 2,800 rows", rows=2800, rare=True),
}


def trial(case: Case, rng: np.random.Generator) -> tuple[bool, bool]:
    """Returns whether the gate refuses, and whether a flat limit of 0.05 on the ECE would."""
    sizes = np.geomspace(50, 10_000, 30).round().astype(int)
    off = np.ones(30, bool)
    if case.rows:
        off = np.arange(30) == np.abs(sizes - case.rows).argmin()
        sizes[off] = case.rows
    parts = np.repeat(np.arange(30), sizes)
    if case.rare:
        predicted = rng.beta(4, 196, len(parts))
        truth = predicted * np.where(off[parts] & bool(case.rows), 3, 1)
    else:
        gap = case.gap * off[parts]
        truth = rng.beta(1.2, 2.5, len(parts)) * (1 - gap)
        predicted = truth + gap

    probabilities = np.stack([1 - predicted, predicted], axis=1)
    unused = np.zeros(len(parts))
    outputs = {"probabilities": probabilities, "prediction_set": probabilities > 0.2}
    rows = Scored(
        outputs | {"entropy": unused, "mutual_information": unused},
        pa.array(["no", "yes"]).take(pa.array((rng.random(len(parts)) < truth).astype(int))),
        np.ones(len(parts)),
    )
    prior = (1 - truth.mean(), truth.mean())
    assessor = assessor_for(
        Target(task="classification", classes=("no", "yes"), prior=prior, positive="yes")
    )
    by_part = total_by_part(assessor.tallies(rows), parts)
    sums = {(("slice", str(part)),): each for part, each in by_part.items()}
    verdict = decide(assessor, {OVERALL: merge(sums.values())} | sums, GateConfig())
    return not verdict.passed, any(each.metrics["ece"] > 0.05 for each in verdict.slices)


def refusal_rates(case: Case, trials: int) -> np.ndarray:
    rng = np.random.default_rng(0)
    return np.mean([trial(case, rng) for _ in range(trials)], axis=0)


if __name__ == "__main__":
    print("| Case | A flat limit refuses | The gate refuses |\n|---|---|---|")
    for each in CASES.values():
        gate, flat = refusal_rates(each, int(sys.argv[1]) if sys.argv[1:] else 300)
        print(f"| {each.title} | {flat:.1%} | {gate:.1%} |", flush=True)
