"""Merging classes, and labels that are quantities."""

import numpy as np
import pytest
from scipy import stats
from tables import customers, ingested, plan_for, write

from calibrant.readers.warping import fit_warp, is_bent, log_slope, warped
from calibrant.schemas.errors import InputError

RNG = np.random.default_rng(0)
FRAME = customers().assign(grade=np.arange(600) % 5)


@pytest.fixture
def plan(tmp_path):
    def plan(label, frame=FRAME, **sections):
        return plan_for(write(frame, tmp_path / "table.csv"), label=label, **sections)

    return plan


def test_labels_are_merged_into_named_classes_and_keep_their_splits(plan):
    classes = {"well": ["0.0", 1], "ill": [2, 3, 4], "unused": 9}

    merged = plan("grade", data={"classes": classes, "positive": "ILL"})

    rows = ingested(merged)
    assert (merged.target.classes, merged.target.positive) == (("well", "ill"), "ill")
    assert rows.grade.tolist() == np.where(FRAME.grade < 2, "well", "ill").tolist()
    assert merged.target.prior[1] == pytest.approx(
        (rows.grade[rows.split == "train"] == "ill").mean()
    )
    assert rows.split.equals(ingested(plan("grade")).split)


@pytest.mark.parametrize(
    ("classes", "message"),
    [
        ({"a": [0, 1], "b": [2, 3]}, "no class for the label '4'"),
        ({"a": [0, 1, 2], "b": [2, 3, 4]}, "'2' in both 'a' and 'b'"),
        ({"a": [0, 1, 2, 3, 4]}, "only one class"),
        ({"a": [0, 1], "A": [2, 3, 4]}, "differ only in letter case"),
    ],
)
def test_a_merging_that_loses_or_doubles_a_label_is_refused(plan, classes, message):
    with pytest.raises(InputError, match=message):
        plan("grade", data={"classes": classes})


@pytest.mark.parametrize(
    ("label", "task", "found"),
    [
        ("spend", None, "regression"),
        ("grade", None, "classification"),
        ("grade", "regression", "regression"),
        ("age", "classification", "classification"),
    ],
)
def test_many_numbers_are_a_quantity_unless_the_config_says_otherwise(plan, label, task, found):
    assert plan(label, task=task).target.task == found


def test_the_labels_type_settles_the_task_too(plan):
    assert plan("age", data={"types": {"Age": "category"}}).target.task == "classification"
    assert plan("grade", data={"types": {"grade": "number"}}).target.task == "regression"


def test_a_quantity_is_read_in_any_spelling_and_only_training_rows_shape_its_warp(plan):
    clean = plan("spend")
    rows = ingested(clean)
    moved = FRAME.spend.where(rows.split == "train", FRAME.spend * 7)

    other = plan("spend", FRAME.assign(spend=[f"${value:,.2f}" for value in moved]))

    assert other.target == clean.target
    np.testing.assert_allclose(rows.spend, FRAME.spend)


@pytest.mark.parametrize(
    ("values", "data", "message"),
    [
        (FRAME.region, {}, "Regression needs numbers"),
        (FRAME.spend.where(FRAME.index != 7, np.inf), {}, "line 9, column 'y': inf is not"),
        (FRAME.spend.where(FRAME.index != 7, "lots"), {}, "line 9, column 'y': 'lots' is not a"),
        (1.7e9 + FRAME.spend, {}, "subtract what its values share"),
        (5, {}, "is 5 in every training row"),
        (FRAME.spend, {"positive": 1}, "data.positive is for classes"),
    ],
)
def test_a_quantity_that_cannot_be_learned_is_refused(plan, values, data, message):
    with pytest.raises(InputError, match=message):
        plan("y", FRAME.assign(y=values), task="regression", data=data)


@pytest.mark.parametrize(
    "values",
    [RNG.lognormal(3, 1.5, 3000), -RNG.lognormal(0, 1, 3000), RNG.standard_t(1.5, 3000)],
    ids=["right-skewed", "left-skewed", "heavy-tailed"],
)
def test_a_warp_makes_a_skewed_target_nearly_standard_normal(values):
    warp = fit_warp(values, np.ones(3000))

    assert stats.kstest(warped(values, warp), "norm").statistic < 0.03
    step = 1e-6 * warp.bend
    slope = 2 * step / (warped(values + step, warp) - warped(values - step, warp))
    np.testing.assert_allclose(log_slope(values, warp), np.log(slope), atol=1e-3)


@pytest.mark.parametrize(
    "values",
    [
        RNG.normal(1e6, 3, 500),
        RNG.uniform(size=500),
        RNG.binomial(5, 0.5, 500),
        np.arange(500) > 480,
    ],
    ids=["normal", "uniform", "grades", "nearly-constant"],
)
def test_other_targets_are_only_standardised(values):
    warp = fit_warp(values.astype(float), np.ones(500))

    assert not is_bent(warp)
    np.testing.assert_allclose(warped(values, warp), stats.zscore(values.astype(float)), atol=1e-6)
