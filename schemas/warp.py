"""The monotone transform through which a regression target is modelled."""

import math

from calibrant.schemas.base import Frozen


class Warp(Frozen):
    """u = (asinh((y − origin) / bend) − mean) / stddev.

    It is linear within about `bend` of the origin and logarithmic beyond, so it mends skew and
    heavy tails. Unlike a logarithm or a power, it maps all numbers to all numbers, and a Gaussian
    in u has a closed-form mean and variance in y. A very large bend only standardises.
    """

    origin: float
    bend: float
    mean: float
    stddev: float

    @property
    def log_unit(self) -> float:
        """log(dy/du) at the origin. Elsewhere, add log cosh(mean + stddev · u)."""
        return math.log(self.bend * self.stddev)
