import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats
from scoring import assessor_of, scored, sums_of
from sklearn import metrics

from calibrant.assessment import means, reliability
from calibrant.assessment.sums import merge, total, total_by_part


@pytest.fixture
def sample():
    rng = np.random.default_rng(0)
    truth = rng.beta(1.2, 2.5, 4000)
    return truth**1.3, rng.random(4000) < truth, rng.uniform(0.2, 3, 4000)


def plain_ece(probability, happened, weights):
    gaps = [
        abs(np.sum((weights * (happened - probability))[np.floor(probability * 10) == b]))
        for b in range(10)
    ]
    return sum(gaps) / weights.sum()


@pytest.mark.parametrize("weighted", [False, True])
def test_metrics_of_two_classes_match_scikit_learn(sample, weighted):
    p, y, w = sample
    w = w if weighted else np.ones_like(w)
    rows = scored(p, y, w)

    ours = assessor_of(rows).metrics(sums_of(rows))

    assert ours["nll"] == pytest.approx(metrics.log_loss(y, p, sample_weight=w))
    assert ours["brier"] == pytest.approx(metrics.brier_score_loss(y, p, sample_weight=w))
    assert ours["accuracy"] == pytest.approx(metrics.accuracy_score(y, p > 0.5, sample_weight=w))
    assert ours["ece"] == pytest.approx(plain_ece(p, y, w))
    assert ours["auroc"] == pytest.approx(metrics.roc_auc_score(y, p, sample_weight=w), abs=1e-4)
    precision = metrics.average_precision_score(y, p, sample_weight=w)
    assert ours["auprc"] == pytest.approx(precision, abs=1e-3)


def test_metrics_of_more_classes_check_the_top_class():
    rng = np.random.default_rng(0)
    p, y = special.softmax(rng.normal(size=(500, 4)), axis=1), rng.integers(0, 4, 500)
    rows = scored(p, y)

    ours = assessor_of(rows).metrics(sums_of(rows))

    assert ours["nll"] == pytest.approx(metrics.log_loss(y, p))
    assert ours["ece"] == pytest.approx(plain_ece(p.max(1), p.argmax(1) == y, np.ones(500)))
    assert ours["brier"] == pytest.approx(np.square(p - np.eye(4)[y]).sum(1).mean())
    assert ours["coverage"] == pytest.approx(np.mean(p[np.arange(500), y] > 0.2))
    assert "auroc" not in ours


def test_a_class_that_the_model_lacks_counts_as_a_miss():
    rows = scored(np.array([0.1, 0.9]), [0, 7])

    assert assessor_of(rows).log_loss(rows) == pytest.approx([-math.log(0.9), -math.log(1e-7)])


@given(st.lists(st.integers(0, 4), min_size=30, max_size=30))
def test_sums_do_not_depend_on_how_rows_are_batched(batches):
    rng = np.random.default_rng(0)
    rows, blocks = scored(rng.random(30), rng.integers(0, 2, 30)), rng.integers(0, 64, 30)
    tallies = assessor_of(rows).tallies(rows)

    merged = merge(total_by_part(tallies, np.array(batches), blocks).values())

    for name, table in total(tallies, blocks).items():
        np.testing.assert_allclose(merged[name], table, atol=1e-12)


def test_the_margin_of_a_mean_is_students():
    values, ones = np.random.default_rng(0).normal(0.3, 2, 25), np.ones(25)

    estimate = means.estimate(
        total(means.row_tallies(ones) | means.mean_tallies("d", values, ones)), "d"
    )

    interval = stats.ttest_1samp(values, 0, alternative="greater").confidence_interval(0.95)
    assert estimate.mean - estimate.margin == pytest.approx(interval.low)


def test_copies_of_a_row_count_once_when_they_share_a_block():
    values, ones = np.random.default_rng(0).normal(size=20), np.ones(200)
    tallies = means.row_tallies(ones) | means.mean_tallies("d", np.repeat(values, 10), ones)

    estimate = means.estimate(total(tallies, np.repeat(np.arange(20), 10)), "d")

    assert estimate.margin == pytest.approx(stats.t.ppf(0.95, 19) * stats.sem(values))


def test_the_noise_allowance_matches_a_simulation():
    rng = np.random.default_rng(0)
    p, ones = rng.random(3000), np.ones(3000)
    errors = [plain_ece(p, rng.random(3000) < p, ones) for _ in range(400)]

    bound = reliability.bound_error(sums_of(scored(p, rng.random(3000) < p)), slices=1)

    assert bound.allowance == pytest.approx(np.quantile(errors, 0.95), rel=0.08)


def test_the_ratio_interval_is_the_exact_poisson_one():
    rows = scored(np.full(1000, 0.02), np.arange(1000) < 31)

    ratio = reliability.bound_ratio(sums_of(rows), slices=5)

    assert stats.poisson.sf(30, 20 * ratio.lower) == pytest.approx(0.005)
    assert stats.poisson.cdf(31, 20 * ratio.upper) == pytest.approx(0.005)
