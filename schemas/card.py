"""What a SavedModel says about itself, in `assets.extra/calibrant.json`."""

from calibrant.schemas.base import Frozen, Stored
from calibrant.schemas.sections.model import ModelConfig, TrainConfig
from calibrant.schemas.table import Column, Spelling, SplitRule


class Signature(Frozen):
    """What a model reads and what it predicts."""

    task: str
    features: tuple[Column, ...]
    missing: tuple[str, ...]
    label: str
    classes: tuple[str, ...]
    """In the order of the model's probabilities."""
    weight: str | None = None


class Training(Frozen):
    """How training went."""

    rows: int
    replicas: int
    epochs: int
    kept_epoch: int
    validation_nll: float


class Calibration(Frozen):
    """What the Calibrator fitted."""

    values: dict[str, float]
    """By the name of the model's variable."""
    coverage: float
    notes: tuple[str, ...] = ()


class ModelCard(Stored):
    FILE = "assets.extra/calibrant.json"

    model_id: str
    """A digest of the weights, the signature, the calibration and the code that exports them."""
    signature: Signature
    model: ModelConfig
    train: TrainConfig
    training: Training
    split: SplitRule
    spelling: Spelling
    """How the training files wrote numbers and dates, for files to predict that do not show it."""
    calibration: Calibration | None = None
