import math

import numpy as np
import pytest
from models import build_model

from calibrant.schemas.sections.train import TrainConfig
from calibrant.trainer_module.layers.base import Role
from calibrant.trainer_module.optimizers import build_optimizer
from calibrant.trainer_module.schedules import LearningRate

pytestmark = pytest.mark.usefixtures("tf")
RATE, DECAY = 0.05, 0.01


def adam(g, m, v, t):
    m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g**2
    return RATE * math.sqrt(1 - 0.999**t) / (1 - 0.9**t) * m / (np.sqrt(v) + 1e-7), m, v


def sgd(g, m, v, t):
    m = 0.9 * m - RATE * g
    return RATE * g - 0.9 * m, m, v


def adabelief(g, m, v, t):
    g = g * min(1, (3 * np.sqrt(v.sum() / (1 - 0.99**t)) + 0.01) / np.linalg.norm(g))
    m = 0.9 * m + 0.1 * g
    v = 0.99 * v + 0.01 * (g - m) ** 2 + 1e-7
    update, rho = m / (1 - 0.9**t), 199 - 2 * t * 0.99**t / (1 - 0.99**t)
    if t > 5:
        rectifier = math.sqrt((rho - 4) * (rho - 2) * 199 / (195 * 197 * rho))
        update *= rectifier / (np.sqrt(v / (1 - 0.99**t)) + 1e-7)
    return RATE * update, m, v


@pytest.mark.parametrize("rule", [adam, sgd, adabelief])
def test_an_optimizer_follows_its_equations_and_decays_kernels_alone(rule):
    model = build_model(method="deterministic", hidden=())
    config = TrainConfig(optimizer=rule.__name__, learning_rate=RATE, weight_decay=DECAY)
    optimizer, rng = build_optimizer(model, config, 1), np.random.default_rng(0)
    variables = model.network.trainable_variables
    states = [[each.numpy().astype(float), *np.zeros((2, *each.shape))] for each in variables]

    for t in range(1, 21):
        gradients = [rng.normal(size=each.shape).astype(np.float32) for each in variables]
        optimizer.apply_gradients(zip(gradients, variables, strict=True))
        for state, gradient, decay in zip(states, gradients, (DECAY, 0), strict=True):
            update, *state[1:] = rule(gradient, *state[1:], t)
            state[0] = state[0] - update - RATE * decay * state[0]

    for variable, state in zip(variables, states, strict=True):
        np.testing.assert_allclose(variable, state[0], atol=1e-5)


@pytest.mark.parametrize("optimizer", ["adam", "sgd", "adabelief"])
def test_a_multiplier_of_two_doubles_the_update_of_fast_weights_and_no_other(optimizer):
    def updates(multiplier):
        model = build_model(method="rank1")
        config = TrainConfig(
            optimizer=optimizer, learning_rate=1, fast_weight_multiplier=multiplier
        )
        variables, before = model.network.trainable_variables, model.network.get_weights()
        build_optimizer(model, config, 1).apply_gradients([(v * 0 + 0.3, v) for v in variables])
        fast = set(map(id, model.variables_of(Role.FAST_WEIGHT)))
        return [(id(v) in fast, v.numpy() - old) for v, old in zip(variables, before, strict=True)]

    once, doubled = updates(1), updates(2)

    assert sum(is_fast for is_fast, _ in once) == 4
    for (is_fast, one), (_, two) in zip(once, doubled, strict=True):
        np.testing.assert_allclose(two, (1 + is_fast) * one, rtol=1e-3)


@pytest.mark.parametrize(
    ("schedule", "epochs", "rates"),
    [
        (
            {"kind": "piecewise", "warmup_epochs": 5},
            150,
            {0: 0, 25: 0.5, 50: 1, 499: 1, 500: 0.1, 999: 0.1, 1000: 0.01, 1329: 0.01, 1330: 0.001},
        ),
        ("exponential", 10**5, {0: 1, 400_000: 0.999995**400_000}),
        ("linear", 5000, {0: 1 / 5000, 4999: 1, 27_499: 0.5, 49_999: 0}),
        ("linear", 50, {49: 1, 274: 0.5, 499: 0}),
        ({"kind": "cosine", "warmup_epochs": 2}, 12, {10: 0.5, 20: 1, 70: 0.5, 120: 0}),
        ("constant", 3, {0: 1, 29: 1}),
    ],
    ids=["imagenet", "exponential", "linear", "short-linear", "cosine", "constant"],
)
def test_schedules_pass_through_their_known_points(schedule, epochs, rates):
    rate = LearningRate(TrainConfig(schedule=schedule, epochs=epochs, learning_rate=1), 10)

    assert {step: float(rate(step)) for step in rates} == pytest.approx(rates, rel=1e-6, abs=1e-9)
