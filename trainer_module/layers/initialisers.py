"""Initial values. All come from one generator per model, so no two layers or members repeat."""

import math
from collections.abc import Callable

import numpy as np
from scipy import stats

Initialiser = Callable[[np.random.Generator, tuple[int, ...]], np.ndarray]


def fan_in(shape: tuple[int, ...]) -> int:
    return math.prod(shape[:-1])


def small_uniform(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    """U(±1/√fan-in). On tables, larger starts overfit sooner."""
    bound = 1 / math.sqrt(fan_in(shape))
    return rng.uniform(-bound, bound, shape)


def he_normal(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    """Has the variance 2 / fan-in after it is cut off, as in Keras."""
    return _truncated_normal(rng, shape) * math.sqrt(2 / fan_in(shape)) / stats.truncnorm.std(-2, 2)


def normal(stddev: float) -> Initialiser:
    return lambda rng, shape: rng.normal(0, stddev, shape)


def rho_around(scale: float, jitter: float) -> Initialiser:
    """Starts ρ where softplus(ρ) is about `scale`."""
    return lambda rng, shape: math.log(math.expm1(scale)) + jitter * _truncated_normal(rng, shape)


def fast_weights(value: float) -> Initialiser:
    """A value v > 0 gives +1 with probability v and otherwise −1. Any other gives N(1, v²)."""
    if value > 0:
        return lambda rng, shape: np.where(rng.random(shape) < value, 1.0, -1.0)
    return lambda rng, shape: rng.normal(1, -value, shape)


def _truncated_normal(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    """Draws again beyond ±2, which is many times as fast as SciPy's inversion."""
    values = rng.standard_normal(shape)
    while (beyond := np.abs(values) > 2).any():
        values[beyond] = rng.standard_normal(beyond.sum())
    return values
