"""Split-conformal thresholds."""

import math
from fractions import Fraction

import numpy as np


def rows_needed(coverage: float) -> int:
    """Returns the fewest calibration rows that give a finite threshold."""
    wanted = Fraction(str(coverage))
    return math.ceil(wanted / (1 - wanted))


def shortage(coverage: float, rows: int) -> str:
    """Says why a threshold is infinite."""
    needed = rows_needed(coverage)
    return f"{coverage:.4g} coverage needs {needed} calibration rows, and there are {rows}"


def conformal_threshold(scores: np.ndarray, *, coverage: float) -> float:
    """Returns the ⌈(n + 1) · coverage⌉-th smallest score, or infinity if there are fewer.

    A new row from the same source scores no higher with at least the probability `coverage`.
    """
    rank = math.ceil((len(scores) + 1) * Fraction(str(coverage)))  # Floats can round up a rank.
    return float(np.sort(scores)[rank - 1]) if rank <= len(scores) else math.inf
