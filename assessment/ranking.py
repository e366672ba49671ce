"""AUROC and average precision from histograms, which merge by addition where ranks do not."""

import numpy as np
from scipy import special

from calibrant.assessment.sums import Sums, Tally

_BINS = 2048
_LOGIT_RANGE = 12.0


def ranking_tallies(
    probability: np.ndarray, positive: np.ndarray, weights: np.ndarray
) -> dict[str, Tally]:
    """Bins are even in the logit, so that rare events are told apart as well as common ones."""
    logit = np.nan_to_num(special.logit(probability)).clip(-_LOGIT_RANGE, _LOGIT_RANGE)
    bins = ((logit / _LOGIT_RANGE + 1) / 2 * (_BINS - 1)).round().astype(int)
    return {
        "ranks/positive": Tally(weights * positive, bins, _BINS, by_block=False),
        "ranks/negative": Tally(weights * ~positive, bins, _BINS, by_block=False),
    }


def ranking_metrics(sums: Sums) -> dict[str, float]:
    """Returns nothing if one class is absent, since neither metric is then defined."""
    positive, negative = (sums[f"ranks/{name}"][0, ::-1] for name in ("positive", "negative"))
    if not positive.any() or not negative.any():
        return {}
    found = np.cumsum(positive)
    precision = found[positive > 0] / (found + np.cumsum(negative))[positive > 0]
    return {
        "auroc": float(negative @ (found - positive / 2) / (positive.sum() * negative.sum())),
        "auprc": float(positive[positive > 0] @ precision / positive.sum()),
    }
