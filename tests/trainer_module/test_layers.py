import numpy as np
import pytest
from models import build_model, make_rows

from calibrant.schemas.registry import METHODS
from calibrant.trainer_module.layers.batch_ensemble import BatchEnsembleLinear
from calibrant.trainer_module.layers.forward import Mode, forward_pass
from calibrant.trainer_module.layers.operations import Dense
from calibrant.trainer_module.layers.table_encoder import TableEncoder, choose_pieces
from calibrant.trainer_module.layers.variational import VariationalLinear

pytestmark = pytest.mark.usefixtures("tf")
X = np.random.default_rng(0).normal(size=(5, 4)).astype(np.float32)


def variational(draws=4, initial_scale=0.3, prior_scale=None):
    rng = np.random.default_rng(0)
    layer = VariationalLinear(
        Dense(3), None, rng=rng, draws=draws, initial_scale=initial_scale, prior_scale=prior_scale
    )
    layer(X)
    return layer, layer.mean.numpy(), np.log1p(np.exp(layer.rho.numpy()))


@pytest.mark.parametrize("start", [0.5, -0.5])
def test_a_batch_ensemble_member_is_a_plain_layer_with_a_rank_one_factor(start):
    rng = np.random.default_rng(0)
    layer = BatchEnsembleLinear(
        Dense(3), None, rng=rng, members=2, input_init=start, output_init=start
    )
    layer(np.tile(X, (2, 1)))
    layer.bias.assign(rng.normal(size=(2, 3)))
    kernel, r, s, bias = layer.get_weights()

    outputs = layer(np.tile(X, (2, 1))).numpy().reshape(2, 5, 3)

    for m in range(2):
        np.testing.assert_allclose(
            outputs[m], X @ (kernel * np.outer(r[m], s[m])) + bias[m], atol=1e-6
        )


@pytest.mark.parametrize(("prior_scale", "s"), [(None, np.sqrt(2 / 4)), (0.1, 0.1)])
def test_the_kl_has_its_closed_form_however_often_the_layer_is_called(prior_scale, s):
    layer, mean, scale = variational(prior_scale=prior_scale)
    layer(X)

    expected = np.sum(np.log(s / scale) + (scale**2 + mean**2) / (2 * s**2) - 0.5)
    assert float(layer.kl_divergence()) == pytest.approx(expected, rel=1e-5)


def test_a_tied_prior_leaves_the_means_free(tf):
    layer, _, scale = variational(prior_scale=0.1)
    layer.tied_mean = True

    with tf.GradientTape() as tape:
        kl = layer.kl_divergence()

    assert float(kl) == pytest.approx(np.sum(np.log(0.1 / scale) + scale**2 / 0.02 - 0.5), rel=1e-5)
    assert not tape.gradient(kl, layer.mean).numpy().any()


def test_flipout_has_the_posteriors_moments_and_decorrelates_equal_rows(tf):
    layer, mean, scale = variational()

    def twice(seed):
        with forward_pass(Mode.TRAIN, tf.stack([seed, 0])):
            return layer(tf.constant(X[[0, 0]]))

    outputs = tf.function(
        lambda: tf.map_fn(twice, tf.range(4000), tf.float32), autograph=False
    )().numpy()

    np.testing.assert_allclose(outputs[:, 0].mean(0), X[0] @ mean, atol=0.02)
    np.testing.assert_allclose(outputs[:, 0].var(0), X[0] ** 2 @ scale**2, rtol=0.1)
    assert abs(np.corrcoef(outputs[:, 0, 0], outputs[:, 1, 0])[0, 1]) < 0.05


def test_frozen_draws_have_the_posteriors_moments():
    layer, mean, scale = variational(draws=4000)

    layer.freeze((0, 0))

    np.testing.assert_allclose(layer.frozen.numpy().mean(0), mean, atol=1e-5)
    np.testing.assert_allclose(layer.frozen.numpy().std(0), scale, rtol=0.06)


def test_the_table_encoder_ramps_numbers_and_marks_known_tokens(tf):
    features = {
        "positions": tf.constant([[0.0], [0.625]]),
        "tokens": tf.constant([[2, 0], [-1, 1]]),
    }

    encoded = TableEncoder(pieces=(4,), vocabulary=3)(features).numpy()

    assert encoded[:, :3].tolist() == [[1, 0, 1], [0, 1, 0]]
    assert (encoded[:, 3:] + 0.5).tolist() == [[0, 0, 0, 0], [1, 1, 0.5, 0]]


def test_repeated_values_get_a_piece_each_and_other_numbers_only_a_few():
    rng = np.random.default_rng(0)
    positions = np.stack([rng.random(900), rng.integers(0, 30, 900) / 29, np.zeros(900)], axis=1)

    assert choose_pieces(positions, rows=900, bins=6) == (6, 29, 1)
    assert choose_pieces(positions[:100], rows=100, bins=None) == (4, 4, 1)


@pytest.mark.parametrize("method", METHODS)
def test_a_frozen_model_is_the_validated_one_and_treats_each_row_alone(method):
    model, rows = build_model(method=method, initial_scale=0.3), make_rows(6)
    sampled = model(rows, Mode.SAMPLE, (5, 7)).numpy()

    model.freeze((5, 7))

    np.testing.assert_allclose(model(rows, Mode.FROZEN), sampled, atol=1e-6)
    alone = model({name: values[4:5] for name, values in rows.items()}, Mode.FROZEN)
    np.testing.assert_allclose(alone, sampled[:, 4:5], atol=1e-6)
    assert (sampled.std(axis=0).max() > 0) == (method != "deterministic")
