import numpy as np
import pytest
from models import assert_same_weights, build_model, make_rows
from scipy import special

from calibrant.schemas.registry import METHODS
from calibrant.schemas.sections.train import TrainConfig
from calibrant.trainer_module.layers.base import Role
from calibrant.trainer_module.layers.forward import Mode
from calibrant.trainer_module.layers.variational import VariationalLinear
from calibrant.trainer_module.steps import Steps, build_optimizer
from calibrant.trainer_module.strategies import build_strategy

ROWS = 50


@pytest.fixture
def trainer(tf):
    """Makes `Steps` and a function that takes some, on batches of the given sizes."""
    import tf_keras

    def make(sizes=(16,), replicas=1, optimizer=None, annealing_steps=0, ema=0.0, **config):
        strategy = build_strategy(TrainConfig(replicas=replicas))
        with strategy.scope():
            model = build_model(prior_mean="zero", **config)
            steps = Steps(
                model,
                optimizer(model) if optimizer else tf_keras.optimizers.SGD(0.5, jit_compile=False),
                rows=ROWS,
                annealing_steps=annealing_steps,
                ema=ema,
                seed=0,
            )
        data = tf.data.Dataset.from_tensors(make_rows(sum(sizes))).rebatch(sizes[0]).repeat()
        batches = iter(strategy.experimental_distribute_dataset(data))
        return steps, lambda count: steps.train(batches, tf.constant(count))

    return make


@pytest.fixture
def without_noise(monkeypatch):
    monkeypatch.setattr(VariationalLinear, "_flipout", lambda self, x: self.operation(x, self.mean))


@pytest.mark.usefixtures("without_noise")
@pytest.mark.parametrize("method", METHODS)
def test_steps_on_two_replicas_equal_steps_on_one(trainer, method):
    # The second batch has one row, so one replica gets none.
    options = {"sizes": (16, 1), "method": method, "dropout": 0, "annealing_steps": 3, "ema": 0.9}
    one, step_one = trainer(**options)
    two, step_two = trainer(replicas=2, **options)

    losses = [float(step(2)["loss"]) for step in (step_one, step_two)]

    assert two.strategy.num_replicas_in_sync == 2
    assert losses[1] == pytest.approx(losses[0], rel=1e-5)
    assert_same_weights(one.model, two.model)
    for ours, theirs in zip(one.average.copies, two.average.copies, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-6)


@pytest.mark.usefixtures("without_noise")
@pytest.mark.parametrize(("batch", "annealing_steps", "beta"), [(7, 0, 1), (40, 4, 0.25)])
def test_the_loss_is_the_mean_nll_plus_the_kl_over_the_training_rows(
    trainer, batch, annealing_steps, beta
):
    steps, step = trainer(
        (batch,), method="variational", dropout=0, annealing_steps=annealing_steps
    )
    rows, kl = make_rows(batch), float(steps.model.kl_divergence())
    [logits] = steps.model(rows, Mode.TRAIN).numpy()
    nll = -special.log_softmax(logits, axis=1)[np.arange(batch), rows["label"]]

    loss = float(step(1)["loss"])

    assert kl > 1
    assert loss == pytest.approx(np.mean(rows["weight"] * nll) + beta * kl / ROWS, rel=1e-5)


def test_one_call_of_many_steps_equals_many_calls_with_all_their_noise(trainer):
    one, step_one = trainer((16, 16, 5), method="variational")
    many, step_many = trainer((16, 16, 5), method="variational")

    step_one(5)
    for _ in range(5):
        step_many(1)

    assert_same_weights(one.model, many.model, atol=0)
    assert many.train.experimental_get_tracing_count() == 1


def test_every_posterior_variable_moves_and_replicas_stay_equal(trainer):
    def adamw(model):
        return build_optimizer(model, TrainConfig())

    steps, step = trainer(replicas=2, optimizer=adamw, method="variational")
    variables = steps.model.variables_of(Role.POSTERIOR_MEAN, Role.POSTERIOR_SCALE)

    for _ in range(2):
        before = [variable.numpy() for variable in variables]
        step(1)
        assert all((old != new.numpy()).all() for old, new in zip(before, variables, strict=True))

    assert len(variables) == 4
    for variable in steps.model.network.variables:
        first, second = steps.strategy.experimental_local_results(variable)
        np.testing.assert_array_equal(first, second)


@pytest.mark.usefixtures("tf")
def test_weight_decay_reaches_kernels_alone():
    model = build_model(method="batch_ensemble")
    optimizer = build_optimizer(model, TrainConfig(learning_rate=0.1, weight_decay=1))
    variables = model.network.trainable_variables
    for variable in variables:
        variable.assign(np.ones(variable.shape))

    optimizer.apply_gradients([(variable * 0, variable) for variable in variables])

    assert {round(float(v[0, 0]), 6) for v in model.variables_of(Role.KERNEL)} == {0.9}
    assert {float(v[0, 0]) for v in model.variables_of(Role.BIAS, Role.FAST_WEIGHT)} == {1}


def test_the_moving_average_follows_its_recurrence(trainer):
    steps, step = trainer(ema=0.3, method="deterministic")
    expected = steps.model.network.get_weights()[0]

    for i in range(5):
        step(1)
        decay = min(0.3, (1 + i) / (10 + i))
        expected = decay * expected + (1 - decay) * steps.model.network.get_weights()[0]

    live = steps.model.network.get_weights()[0]
    with steps.average.applied():
        np.testing.assert_allclose(steps.model.network.get_weights()[0], expected, atol=1e-6)
    np.testing.assert_array_equal(steps.model.network.get_weights()[0], live)


@pytest.mark.parametrize("replicas", [1, 2])
def test_validation_pools_probabilities_whatever_the_batch_size(tf, trainer, replicas):
    steps, _ = trainer(replicas=replicas, method="batch_ensemble")
    rows = make_rows(103)
    pooled = special.softmax(build_model()(rows, Mode.SAMPLE).numpy(), axis=-1).mean(axis=0)
    nll = np.average(-np.log(pooled[np.arange(103), rows["label"]]), weights=rows["weight"])
    accuracy = np.average(pooled.argmax(1) == rows["label"], weights=rows["weight"])

    for size in (1, 10, 103):
        batches = tf.data.Dataset.from_tensor_slices(rows).batch(size)
        metrics = steps.validate(steps.strategy.experimental_distribute_dataset(batches))

        assert metrics == pytest.approx({"nll": nll, "accuracy": accuracy}, rel=1e-5)


def test_extreme_logits_have_finite_gradients(tf):
    logits = tf.Variable([[[100.0, -100.0], [-100.0, 100.0]]])

    with tf.GradientTape() as tape:
        likelihood = build_model().task.log_likelihood(logits, tf.constant([0, 0]))

    assert likelihood.numpy().tolist() == [[0, -200]]
    assert np.isfinite(tape.gradient(likelihood, logits)).all()
