import itertools

import numpy as np
import pytest
from models import build_model, make_rows
from scipy import spatial, special, stats
from sklearn import metrics

from calibrant.schemas.sections.train import TrainConfig
from calibrant.trainer_module.layers.forward import Mode
from calibrant.trainer_module.strategies import build_strategy
from calibrant.trainer_module.validation import Validation

ROWS = make_rows(103)


def sharp_model():
    model = build_model(method="ensemble")
    model.network.set_weights([4 * each for each in model.network.get_weights()])
    return model


def expected_metrics(p, labels, weights):
    def mean(values):
        return np.average(values, weights=weights)

    pooled, rarer = p.mean(axis=0), np.bincount(labels, weights).argmin()
    confidence, correct = pooled.max(axis=1), pooled.argmax(axis=1) == labels
    gaps = np.bincount((confidence * 15).astype(int), weights * (correct - confidence))
    expected = {
        "nll": metrics.log_loss(labels, pooled, sample_weight=weights),
        "accuracy": mean(correct),
        "ece": np.abs(gaps).sum() / weights.sum(),
        "auroc": metrics.roc_auc_score(labels, pooled[:, 1], sample_weight=weights),
        "auprc": metrics.average_precision_score(
            labels == rarer, pooled[:, rarer], sample_weight=weights
        ),
    }
    by_member = {
        "nll": [metrics.log_loss(labels, each, sample_weight=weights) for each in p],
        "accuracy": [mean(each.argmax(axis=1) == labels) for each in p],
    }
    for name, values in by_member.items():
        expected[f"members/mean_{name}"] = np.mean(values)
        expected |= {f"members/{name}_{member}": value for member, value in enumerate(values)}
    by_pair = {
        "disagreement": lambda a, b: a.argmax() != b.argmax(),
        "average_kl": stats.entropy,
        "cosine_similarity": lambda a, b: 1 - spatial.distance.cosine(a, b),
    }
    for name, measure in by_pair.items():
        pairs = [mean(list(map(measure, a, b))) for a, b in itertools.combinations(p, 2)]
        expected[f"diversity/{name}"] = np.mean(pairs)
    return expected


@pytest.mark.parametrize(("replicas", "size"), [(1, 103), (1, 10), (2, 1)])
def test_metrics_match_other_libraries_whatever_the_batch_size(tf, replicas, size):
    with build_strategy(TrainConfig(replicas=replicas)).scope():
        validation = Validation(
            sharp_model(), tf.data.Dataset.from_tensor_slices(ROWS).batch(size), 0
        )
    p = special.softmax(sharp_model()(ROWS, Mode.SAMPLE).numpy().astype(float), axis=-1)

    found = validation()

    expected = expected_metrics(p, ROWS["label"], ROWS["weight"].astype(float))
    assert found.pop("ms_per_example") > 0
    for binned in ("auroc", "auprc"):
        assert found.pop(binned) == pytest.approx(expected.pop(binned), abs=0.005)
    assert found == pytest.approx(expected, rel=1e-4)
    assert found["nll"] < found["members/mean_nll"]


def test_identical_members_have_no_diversity(tf):
    logits = tf.constant(
        np.tile(np.random.default_rng(0).normal(size=(1, 7, 2)), (3, 1, 1)), "float32"
    )

    diversity = build_model().task.diversity(logits)

    np.testing.assert_allclose(list(diversity.values()), [[0] * 7, [0] * 7, [1] * 7], atol=1e-6)


def test_two_seconds_on_a_thousand_rows_are_two_milliseconds_each_and_tracing_is_not_timed(tf):
    batches, traces = tf.data.Dataset.from_tensor_slices(make_rows(1000)).batch(300), []

    def clock():
        traces.append(validation._score.experimental_get_tracing_count())
        return 2.0 * len(traces)

    validation = Validation(build_model(method="deterministic"), batches, 0, clock)

    found = validation()

    assert found["ms_per_example"] == 2
    assert traces == [1, 1]
    assert not any(name.startswith(("diversity", "members")) for name in found)
