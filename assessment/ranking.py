"""AUROC and average precision from histograms, which merge by addition where ranks do not."""

import numpy as np
from scipy import special

from calibrant.assessment.sums import Sums, Tally

BINS = 2048
LOGIT_RANGE = 12.0


def ranking_tallies(
    probability: np.ndarray, positive: np.ndarray, weights: np.ndarray
) -> dict[str, Tally]:
    """Bins are even in the logit, so that rare events are told apart as well as common ones."""
    logit = np.nan_to_num(special.logit(probability)).clip(-LOGIT_RANGE, LOGIT_RANGE)
    bins = ((logit / LOGIT_RANGE + 1) / 2 * (BINS - 1)).round().astype(int)
    return {
        "ranks/positive": Tally(weights * positive, bins, BINS, by_block=False),
        "ranks/negative": Tally(weights * ~positive, bins, BINS, by_block=False),
    }


def ranking_metrics(sums: Sums) -> dict[str, float]:
    return ranking_of_histograms(sums["ranks/positive"][0], sums["ranks/negative"][0])


def ranking_of_histograms(positive: np.ndarray, negative: np.ndarray) -> dict[str, float]:
    """Returns nothing if one class is absent, since neither metric is then defined."""
    positive, negative = positive[::-1], negative[::-1]
    if not positive.any() or not negative.any():
        return {}
    found = np.cumsum(positive)
    precision = found[positive > 0] / (found + np.cumsum(negative))[positive > 0]
    return {
        "auroc": float(negative @ (found - positive / 2) / (positive.sum() * negative.sum())),
        "auprc": float(positive[positive > 0] @ precision / positive.sum()),
    }
