"""The gate's decision, as stored with every run and every pushed model."""

from typing import Literal

from calibrant.schemas.base import Frozen, Stored
from calibrant.schemas.slices import SliceKey, slice_name

Outcome = Literal["passed", "failed", "inconclusive", "skipped"]


class Check(Frozen):
    """One question that the gate asked about one slice."""

    name: Literal["calibration", "rare_events", "skill", "baseline", "floor", "finite"]
    outcome: Outcome
    message: str
    slice: SliceKey = ()


class SliceResult(Frozen):
    key: SliceKey
    rows: int
    outcome: Outcome
    metrics: dict[str, float]
    ece_lower_bound: float | None = None
    """The calibration error that the rows prove, after allowing for noise."""
    rows_needed: int | None = None
    """For an inconclusive slice, about how many rows would tell."""

    @property
    def name(self) -> str:
        return slice_name(self.key)


class Verdict(Stored):
    FILE = "verdict.json"

    passed: bool
    reasons: tuple[str, ...]
    """Why the model was refused, or what it showed in order to pass."""
    checks: tuple[Check, ...]
    slices: tuple[SliceResult, ...]
    """All rows first, then every configured slice, empty ones too."""
    findings: tuple[str, ...] = ()
    """What ExampleValidator and the Calibrator noticed. Findings never refuse a model."""
