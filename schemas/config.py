"""The config. The docstrings of its fields become the reference page and the JSON Schema."""

from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    FiniteFloat,
    NonNegativeInt,
    PositiveInt,
    WithJsonSchema,
    model_validator,
)

from calibrant.schemas import registry
from calibrant.schemas.base import Frozen
from calibrant.schemas.errors import suggestion
from calibrant.schemas.table import MISSING, ColumnType, DateOrder, DecimalMark, Shares

MetricName = Literal[
    "nll", "brier", "accuracy", "ece", "auroc", "auprc", "coverage", "set_size", "entropy",
    "mutual_information",
]  # fmt: skip
METRICS: tuple[MetricName, ...] = get_args(MetricName)

Share = Annotated[float, Field(gt=0, lt=1)]
Positive = Annotated[FiniteFloat, Field(gt=0)]
NonNegative = Annotated[FiniteFloat, Field(ge=0)]


def _one_or_many(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


Names = Annotated[
    tuple[str, ...],
    BeforeValidator(_one_or_many, json_schema_input_type=str | list[str]),
]


def _registered(names: dict[str, str]) -> Any:
    def check(name: str) -> str:
        if name not in names:
            raise ValueError(f"{name!r} is not known. {suggestion(name, names)}")
        return name

    return Annotated[str, AfterValidator(check), WithJsonSchema({"enum": list(names)})]


TaskName = _registered(registry.TASKS)
MethodName = _registered(registry.METHODS)
NetworkName = _registered(registry.NETWORKS)


class Reading(Frozen):
    """How a file is spelled, where that cannot be told by looking at it."""

    separator: Annotated[str, Field(pattern=r"^[\t -~]$")] | None = None
    """The character between the cells of a CSV file. Found by looking when absent."""
    encoding: str | None = None
    """The text encoding of a CSV file. UTF-8, UTF-16 and Windows-1252 are found by looking."""
    decimal: DecimalMark | None = None
    """The decimal mark. Needed only where every value reads both ways, as 1,234 does."""
    date_order: DateOrder | None = None
    """Needed only where every date reads both ways, as 01/02/2024 does."""
    missing: Names = MISSING
    """Words that stand for a missing value, in any letter case. An empty cell always does."""


class DataConfig(Reading):
    """The table, and what its columns mean."""

    path: str
    """A CSV (also gzipped) or Parquet file, a folder of them or a glob, relative to the config."""
    label: str
    """The column to predict."""
    positive: str | None = None
    """Of two classes, the one whose probability the gate checks. By default it is true, yes or
    1, or else the rarer class."""
    ignore: Names = ()
    """Columns that the model must not see. They can still be sliced on."""
    types: dict[str, ColumnType] = Field(default_factory=dict)
    """Column types that replace the inferred ones."""
    id: str | None = None
    """A column that identifies a row. It decides the row's split and is not a feature."""
    group: str | None = None
    """A column, such as a patient, whose rows share a split and are not treated as independent
    by the gate. It is not a feature."""
    time: str | None = None
    """A date or number column. The newest rows become the evaluation split. It is not a
    feature."""
    weight: str | None = None
    """A column of row weights for training, calibration and the gate. It is not a feature."""
    eval_path: str | None = None
    """Files that replace the evaluation split."""
    splits: Shares = Shares()
    curated_schema: str | None = None
    """A TensorFlow Metadata schema (`.pbtxt`) to check the data against, in place of the one
    inferred from the training split."""

    @model_validator(mode="after")
    def _one_evaluation_split(self) -> "DataConfig":
        if self.time and self.eval_path:
            raise ValueError("time and eval_path each choose the evaluation rows. Keep one.")
        return self


class ModelConfig(Frozen):
    """How weights are uncertain, and the network that holds them."""

    method: MethodName = "batch_ensemble"  # type: ignore[valid-type]
    """How the model expresses what it does not know."""
    network: NetworkName = "mlp"  # type: ignore[valid-type]
    """The architecture."""
    hidden: tuple[Annotated[int, Field(ge=1, le=16384)], ...] = (128, 128)
    """The widths of the hidden layers."""
    dropout: Annotated[float, Field(ge=0, lt=1)] | None = None
    """The share of hidden units dropped in training. By default 0.2, or 0 for `variational`."""
    bins: Annotated[int, Field(ge=1, le=512)] | None = None
    """Linear pieces in the encoding of each number. By default from 4 to 96, by the table's
    size."""
    members: Annotated[int, Field(ge=2, le=128)] = 8
    """`batch_ensemble`: the number of members."""
    fast_weight_init: Annotated[FiniteFloat, Field(le=1)] = 0.5
    """`batch_ensemble`: a value v > 0 starts fast weights at +1 with probability v and at -1
    otherwise. A value v <= 0 draws them from N(1, v²)."""
    draws: Annotated[int, Field(ge=2, le=256)] = 16
    """`variational`: posterior draws frozen into the pushed model."""
    initial_scale: Positive = 0.01
    """`variational`: the posterior's standard deviation at the start."""
    prior_mean: Literal["tied", "zero"] = "tied"
    """`variational`: `tied` centres the prior on the posterior's mean, so that only the scales
    are regularised. With `zero`, small tables underfit."""
    prior_scale: Positive | None = None
    """`variational`: the prior's standard deviation. By default sqrt(2 / fan-in)."""


class TrainConfig(Frozen):
    """The training loop."""

    epochs: PositiveInt = 100
    """The most passes over the training split."""
    patience: PositiveInt | None = 5
    """Stop after this many epochs without a better validation log loss, and keep the best epoch.
    With `null`, train to the end and keep the last."""
    batch_size: PositiveInt | None = None
    """Rows per step, over all replicas. By default from 16 to 256, by the rows."""
    learning_rate: Positive | None = None
    """The step size of AdamW. By default 0.002, or 0.006 for `batch_ensemble`."""
    weight_decay: NonNegative = 0.0003
    """Decoupled decay of kernels, per unit of learning rate."""
    ema: Annotated[float, Field(ge=0, lt=1)] = 0.99
    """The decay of the moving average of weights that is validated and pushed. 0 turns it off."""
    kl_annealing_epochs: NonNegativeInt = 2
    """Epochs over which the weight of the KL term rises to 1. No earlier epoch is kept."""
    seed: Annotated[int, Field(ge=0, lt=2**31)] = 0
    """Seeds the initial weights, the order of rows and all noise. Splits do not depend on it."""
    strategy: Literal["auto", "default", "mirrored"] = "auto"
    """The distribution strategy. `auto` mirrors when there are several GPUs or `replicas`."""
    replicas: Annotated[int, Field(ge=1, le=64)] | None = None
    """Devices to mirror over: GPUs, or without any, logical CPUs. By default every GPU, or two
    logical CPUs."""
    steps_per_call: PositiveInt = 100
    """Steps that run in one call of the traced loop."""
    keep_checkpoints: PositiveInt = 5
    """How many of the checkpoints, one per epoch, are kept."""

    @model_validator(mode="after")
    def _replicas_need_mirroring(self) -> "TrainConfig":
        if self.strategy == "default" and (self.replicas or 1) > 1:
            raise ValueError("the default strategy has one replica. Use strategy: mirrored.")
        return self


class CalibrationConfig(Frozen):
    """What is fitted after training."""

    coverage: Share = 0.9
    """The share of rows whose prediction set should hold the true class."""


class Floor(Frozen):
    """A limit of your own on a reported metric."""

    metric: MetricName
    """The metric to check."""
    min: FiniteFloat | None = None
    """The lowest value that passes."""
    max: FiniteFloat | None = None
    """The highest value that passes."""
    where: Literal["overall", "every_slice"] | dict[str, str] = "overall"
    """The rows to check: all together, each slice, or one slice such as `{sex: Female}`."""

    @model_validator(mode="after")
    def _has_a_limit(self) -> "Floor":
        if self.min is None and self.max is None:
            raise ValueError("a floor needs min or max.")
        return self


def _rising(edges: tuple[float, ...]) -> tuple[float, ...]:
    if not edges or any(low >= high for low, high in pairwise(edges)):
        raise ValueError(f"cut points must rise, as in [30, 50], but are {list(edges)}.")
    return edges


class GateConfig(Frozen):
    """What a model must show before it is pushed."""

    slices: Annotated[
        tuple[Annotated[Names, Field(min_length=1)], ...], BeforeValidator(_one_or_many)
    ] = ()
    """Columns whose values are each checked. A nested list crosses its columns. Numbers and
    dates are cut at their quartiles."""
    ranges: dict[str, Annotated[tuple[FiniteFloat, ...], AfterValidator(_rising)]] = Field(
        default_factory=dict
    )
    """Your own cut points for number columns, such as `{age: [30, 50]}`. These columns are
    sliced on even if `slices` leaves them out."""
    max_calibration_error: Share = 0.05
    """A slice fails when its expected calibration error exceeds this beyond noise."""
    on_inconclusive: Literal["pass", "refuse"] = "pass"
    """What to do when a slice has too few rows to tell."""
    baseline: Literal["compare", "ignore"] = "compare"
    """Whether the model must be no worse than the one that is serving."""
    floors: tuple[Floor, ...] = ()
    """Limits of your own, such as `[{metric: auroc, min: 0.85}]`."""


class Config(Frozen):
    """A calibrant pipeline."""

    version: Annotated[int, Field(ge=1, le=1)] = 1
    """The version of this format."""
    name: Annotated[str, Field(pattern=r"^\w[\w.-]{0,62}$")]
    """Names the pipeline and its output folder: letters, digits, `_`, `.` and `-`."""
    data: DataConfig
    task: TaskName | None = None  # type: ignore[valid-type]
    """Inferred from the label when absent."""
    model: ModelConfig = ModelConfig()
    train: TrainConfig = TrainConfig()
    calibration: CalibrationConfig = CalibrationConfig()
    gate: GateConfig = GateConfig()
    output: str | None = None
    """The folder for pushed models, history and caches, relative to the config. By default
    `runs/<name>`."""

    @property
    def output_folder(self) -> Path:
        return Path(self.output or Path("runs", self.name))

    def anchored(self, folder: Path) -> "Config":
        """Returns the config with its paths made absolute, starting from `folder`."""

        def absolute(path: str | Path) -> str:
            return str((folder / Path(path).expanduser()).resolve())

        keys = ("path", "eval_path", "curated_schema")
        paths = {key: absolute(path) for key in keys if (path := getattr(self.data, key))}
        data = self.data.model_copy(update=paths)
        return self.model_copy(update={"data": data, "output": absolute(self.output_folder)})
