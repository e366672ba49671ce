import math

import numpy as np
import pytest
from models import assert_same_weights, build_model, make_rows
from scipy import special

from calibrant.schemas.errors import InputError
from calibrant.schemas.registry import METHODS
from calibrant.schemas.sections.train import TrainConfig
from calibrant.trainer_module.layers.base import Role
from calibrant.trainer_module.layers.forward import Mode, salted
from calibrant.trainer_module.reweighting import build_reweighting
from calibrant.trainer_module.steps import Steps, pooled_nll
from calibrant.trainer_module.strategies import build_strategy
from calibrant.trainer_module.validation import Validation

ROWS = 50
PLAIN_SGD = {
    "optimizer": "sgd",
    "learning_rate": 0.5,
    "momentum": 0,
    "weight_decay": 0,
    "ema": 0,
    "kl_annealing_epochs": 0,
}


@pytest.fixture
def trainer(tf):
    """Makes `Steps` and a function that takes some, on batches of the given sizes."""

    def make(sizes=(16,), train=None, rows=None, **config):
        train = TrainConfig(**PLAIN_SGD | (train or {}))
        strategy = build_strategy(train)
        with strategy.scope():
            model = build_model(**{"prior_mean": "zero"} | config)
            steps = Steps(model, train, rows=ROWS, steps_per_epoch=1)
        data = (
            tf.data.Dataset.from_tensors(rows or make_rows(sum(sizes))).rebatch(sizes[0]).repeat()
        )
        zipped = tf.data.Dataset.zip((data,) * model.method.orders)
        batches = iter(strategy.experimental_distribute_dataset(zipped))

        def take(count):
            sums = steps.train(batches, tf.constant(count))
            return {name: (total / sums["rows"]).numpy() for name, total in sums.items()}

        return steps, take

    return make


@pytest.fixture
def without_noise(tf, monkeypatch):
    monkeypatch.setattr(tf.random, "stateless_normal", lambda shape, seed: tf.zeros(shape))


@pytest.mark.usefixtures("without_noise")
@pytest.mark.parametrize("method", METHODS)
def test_steps_on_two_replicas_equal_steps_on_one(trainer, method):
    # The second batch has one row, so one replica gets none.
    train = {"kl_annealing_epochs": 3, "ema": 0.9, "l2": 0.01, "fast_weight_multiplier": 2}
    options = {
        "method": method,
        "dropout": 1e-9,
        "input_repetition": 1,
        "prior_scale": 1,
        "reweighting": build_reweighting("minibatch", (0.6, 0.4), 16),
    }
    one, step_one = trainer((16, 1), train, **options)
    two, step_two = trainer((16, 1), train | {"replicas": 2}, **options)

    alone, mirrored = step_one(2), step_two(2)

    assert two.strategy.num_replicas_in_sync == 2
    for name, value in alone.items():
        np.testing.assert_allclose(mirrored[name], value, rtol=1e-4, atol=1e-7)
    assert_same_weights(one.model, two.model)
    for ours, theirs in zip(one.average.copies, two.average.copies, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-6)


@pytest.mark.parametrize("network", ["lenet", "wide_resnet"])
def test_a_replica_without_images_adds_nothing_to_a_step_or_to_validation(tf, trainer, network):
    rows = make_rows(1, pixels=(4, 4, 1))
    options = {"method": "deterministic", "network": network, "pixels": (4, 4, 1), "dropout": 0}
    found = []
    for replicas in (1, 2):
        train = {"replicas": replicas, "learning_rate": 0.01}
        steps, step = trainer((1,), train, rows, depth=10, width=0.1, **options)
        with steps.strategy.scope():
            validation = Validation(
                steps.model, tf.data.Dataset.from_tensor_slices(rows).batch(2), 0
            )
        nll = validation()["nll"]
        step(1)
        found.append([nll, *steps.model.network.trainable_variables])

    for alone, mirrored in zip(*found, strict=True):
        np.testing.assert_allclose(mirrored, alone, atol=1e-5)


def test_l2_that_would_reach_no_weight_is_refused(trainer):
    with pytest.raises(InputError, match=r"train\.l2 has no effect"):
        trainer(train={"l2": 1, "l2_on": "kernel"}, method="variational")


def row_losses(logits, rows):
    return -special.log_softmax(logits, axis=-1)[..., np.arange(len(rows["label"])), rows["label"]]


@pytest.mark.usefixtures("without_noise")
@pytest.mark.parametrize(("batch", "annealing", "beta"), [(7, 0, 1), (40, 4, 0.25)])
def test_the_loss_is_the_mean_nll_plus_the_kl_over_the_training_rows(
    trainer, batch, annealing, beta
):
    steps, step = trainer(
        (batch,), {"kl_annealing_epochs": annealing}, method="variational", dropout=0
    )
    rows, kl = make_rows(batch), float(steps.model.kl_divergence())
    nll = row_losses(steps.model(rows, Mode.TRAIN).numpy(), rows)

    loss = step(1)["loss"]

    assert kl > 1
    assert loss == pytest.approx(np.mean(rows["weight"] * nll) + beta * kl / ROWS, rel=1e-5)


@pytest.mark.parametrize(
    ("method", "factor"), [("batch_ensemble", 1), ("mimo", 3), ("ensemble", 3)]
)
def test_members_losses_are_averaged_or_summed(trainer, method, factor):
    steps, step = trainer(method=method, dropout=0, input_repetition=1)
    rows = make_rows(16)
    nll = np.mean(rows["weight"] * row_losses(steps.model(rows, Mode.TRAIN).numpy(), rows))

    figures = step(1)

    assert (figures["nll"], figures["loss"]) == pytest.approx((nll, factor * nll), rel=1e-5)


def test_an_ensemble_member_learns_as_it_would_alone(trainer):
    train = {"l2": 0.01, "momentum": 0.9}
    together, step_together = trainer(train=train, method="ensemble", dropout=0)
    alone, step_alone = trainer(train=train, method="deterministic", dropout=0)

    step_together(5), step_alone(5)

    # The first member takes the same initial values from the seed.
    for ours, theirs in zip(
        *(s.model(make_rows(9), Mode.SAMPLE) for s in (together, alone)), strict=False
    ):
        np.testing.assert_allclose(ours, theirs, atol=1e-5)


@pytest.mark.parametrize(
    ("method", "l2_on", "count"),
    [
        ("deterministic", ["kernel", "bias", "normalisation"], 25),
        ("batch_ensemble", ["kernel", "bias", "normalisation"], 25),
        ("variational", ["kernel", "bias", "normalisation"], 15),
        ("mimo", ["kernel", "bias"], 11),
    ],
)
def test_l2_covers_the_declared_roles_and_has_no_half(tf, method, l2_on, count):
    model = build_model(method=method, network="wide_resnet", depth=10, pixels=(4, 4, 1))
    steps = Steps(model, TrainConfig(l2=0.5, l2_on=l2_on, ema=0), rows=1, steps_per_epoch=1)
    for variable in model.network.trainable_variables:
        variable.assign(np.full(variable.shape, variable.shape.num_elements() ** -0.5))

    assert float(steps.l2()) == pytest.approx(0.5 * count, rel=1e-3)


def test_several_samples_average_probabilities_and_count_the_kl_once(tf, trainer):
    steps, step = trainer(train={"samples": 3}, method="radial", dropout=0, initial_scale=3)
    rows, kl = make_rows(16), float(steps.model.kl_divergence())
    logits = [steps.model(rows, Mode.TRAIN, salted((0, 0), sample << 16))[0] for sample in range(3)]
    likelihoods = np.exp(-row_losses(np.stack(logits), rows))

    loss = step(1)["loss"]

    assert likelihoods.std(axis=0).mean() > 0.05
    expected = -np.mean(rows["weight"] * np.log(likelihoods.mean(axis=0))) + kl / ROWS
    assert loss == pytest.approx(expected, rel=1e-5)
    assert pooled_nll(tf.math.log([[0.9], [0.1]])).numpy() == pytest.approx([math.log(2)])


@pytest.mark.parametrize(("mode", "batch"), [("constant", 50), ("minibatch", 50), ("minibatch", 5)])
def test_reweighting_evens_the_classes_out_and_its_correction_restores_them(trainer, mode, batch):
    labels = np.random.default_rng(0).permutation(np.arange(5000) < 1000).astype(np.int64)
    rows = {"pixels": np.zeros((5000, 1), "f"), "label": labels, "weight": np.ones(5000, "f")}
    options = {"method": "deterministic", "hidden": (), "pixels": (1,)}
    reweighting = build_reweighting(mode, (0.8, 0.2), batch)
    steps, step = trainer(
        (batch,), {"learning_rate": 0.02, "ema": 0.999}, rows, reweighting=reweighting, **options
    )

    step(3000)

    with steps.average.applied():
        learned = special.softmax(steps.model.forward(rows["pixels"][:1], Mode.SAMPLE, (0, 0))[0])
        corrected = special.softmax(steps.model(rows, Mode.SAMPLE)[0, 0])
    # A third of the batches of 5 have no positive row.
    assert learned[1] == pytest.approx(0.5 if batch == 50 else 0.402, abs=0.02)
    assert corrected[1] == pytest.approx(0.2, abs=0.015)


def test_one_call_of_many_steps_equals_many_calls_with_all_their_noise(trainer):
    one, step_one = trainer((16, 16, 5), {"schedule": "cosine", "epochs": 5}, method="variational")
    many, step_many = trainer(
        (16, 16, 5), {"schedule": "cosine", "epochs": 5}, method="variational"
    )

    step_one(5)
    for _ in range(5):
        step_many(1)

    assert_same_weights(one.model, many.model, atol=0)
    assert many.train.experimental_get_tracing_count() == 1


@pytest.mark.parametrize("optimizer", ["adam", "adabelief"])
def test_every_posterior_variable_moves_and_replicas_stay_equal(trainer, optimizer):
    steps, step = trainer(train={"replicas": 2, "optimizer": optimizer}, method="variational")
    variables = steps.model.variables_of(Role.POSTERIOR_MEAN, Role.POSTERIOR_SCALE)

    for _ in range(2):
        before = [variable.numpy() for variable in variables]
        step(1)
        assert all((old != new.numpy()).all() for old, new in zip(before, variables, strict=True))

    assert len(variables) == 4
    for variable in steps.model.network.variables:
        first, second = steps.strategy.experimental_local_results(variable)
        np.testing.assert_array_equal(first, second)


def test_the_reported_gradients_are_those_that_were_applied(trainer):
    steps, step = trainer(method="deterministic")
    before = steps.model.network.get_weights()

    reported = step(1)["gradients"]

    moves = zip(before, steps.model.network.get_weights(), strict=True)
    np.testing.assert_allclose(reported, [np.abs(a - b).mean() / 0.5 for a, b in moves], rtol=1e-4)


def test_the_moving_average_follows_its_recurrence(trainer):
    steps, step = trainer(train={"ema": 0.3}, method="deterministic")
    expected = steps.model.network.get_weights()[0]

    for i in range(5):
        step(1)
        decay = min(0.3, (1 + i) / (10 + i))
        expected = decay * expected + (1 - decay) * steps.model.network.get_weights()[0]

    live = steps.model.network.get_weights()[0]
    with steps.average.applied():
        np.testing.assert_allclose(steps.model.network.get_weights()[0], expected, atol=1e-6)
    np.testing.assert_array_equal(steps.model.network.get_weights()[0], live)


def test_extreme_logits_have_finite_gradients(tf):
    logits = tf.Variable([[[100.0, -100.0], [-100.0, 100.0]]] * 2)

    with tf.GradientTape() as tape:
        loss = pooled_nll(build_model().task.log_likelihood(logits, tf.constant([0, 0])))

    assert loss.numpy() == pytest.approx([0, 200])
    assert np.isfinite(tape.gradient(loss, logits)).all()
