"""Whether central predictive intervals hold the target as often as their levels say."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import stats

from calibrant.assessment.means import ALPHA, filled_blocks, mean
from calibrant.assessment.sums import Sums, Tally

LEVELS = (0.5, 0.8, 0.9, 0.95)


def coverage_tallies(cdf: np.ndarray, weights: np.ndarray) -> dict[str, Tally]:
    """Args:
    cdf: The predictive probability of a value at or below each row's target.
    """
    return {f"within/{level}": Tally(weights * (np.abs(2 * cdf - 1) <= level)) for level in LEVELS}


def largest_gap(sums: Sums) -> float:
    return max(abs(mean(sums, f"within/{level}") - level) for level in LEVELS)


@dataclass(frozen=True)
class LevelBound:
    level: float
    covered: float
    low: float
    high: float

    @property
    def proven_gap(self) -> float:
        return max(self.low - self.level, self.level - self.high, 0)

    @property
    def margin(self) -> float:
        return (self.high - self.low) / 2


def bound_levels(sums: Sums, *, slices: int) -> list[LevelBound]:
    """Returns the exact binomial (Clopper and Pearson) interval of each level's coverage.

    All levels of all slices share one chance of 5% that noise misleads. Weights and groups enter
    through the number of independent rows that would be as noisy (Korn and Graubard, 1998).
    """
    chance = ALPHA / slices / len(LEVELS) / 2
    bounds = []
    for level in LEVELS:
        covered = min(mean(sums, f"within/{level}"), 1)
        rows = _effective_rows(sums, level, chance)
        inside, outside = covered * rows, (1 - covered) * rows
        low = stats.beta.ppf(chance, inside, outside + 1) if inside else 0
        high = stats.beta.isf(chance, inside + 1, outside) if outside else 1
        bounds.append(LevelBound(level, covered, float(low), float(high)))
    return bounds


def _effective_rows(sums: Sums, level: float, chance: float) -> float:
    weights, covered = sums["weight"], mean(sums, f"within/{level}")
    rows = weights.sum() ** 2 / sums["weight_squared"].sum()
    if (blocks := filled_blocks(sums)) is None:
        return rows
    if blocks < 2:
        return 0
    squares = np.square(sums[f"within/{level}"] - covered * weights).sum() * blocks / (blocks - 1)
    if math.isclose(covered, round(covered)):
        # Blocks that all agree show no variance, and may each be one event.
        by_block = weights.sum() ** 2 / np.square(weights).sum()
    else:
        by_block = covered * (1 - covered) * weights.sum() ** 2 / squares if squares else rows
    return min(rows, by_block * (stats.norm.isf(chance) / stats.t.isf(chance, blocks - 1)) ** 2)
