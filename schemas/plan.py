"""What a run has learned from the data and the serving folder before its first step."""

from calibrant.schemas.base import Frozen
from calibrant.schemas.card import Signature
from calibrant.schemas.slices import Slicing
from calibrant.schemas.table import Split, Table
from calibrant.schemas.warp import Warp


class Target(Frozen):
    """What the gate needs to know about the label."""

    task: str
    classes: tuple[str, ...]
    prior: tuple[float, ...] = ()
    """The classes' shares of the training split, which a model that knows nothing predicts."""
    positive: str | None = None
    """Set exactly when there are two classes."""
    warp: Warp | None = None

    @classmethod
    def of(cls, signature: Signature) -> "Target":
        """Returns as much as a model knows of its own label."""
        return cls(task=signature.task, classes=signature.classes, warp=signature.warp)


class Baseline(Frozen):
    """The serving model, and whether today's model can be held against it."""

    version: int
    path: str
    model_id: str
    unreadable: str | None = None
    """Why it cannot score today's rows."""
    unfair: str | None = None
    """Why it may have trained on today's evaluation rows."""

    @property
    def is_comparable(self) -> bool:
        return not (self.unreadable or self.unfair)


class Plan(Frozen):
    table: Table
    rows: dict[Split, int]
    dependent_by: tuple[str, ...]
    """Rows that agree in these columns are one group, or copies, and not independent."""
    missing: dict[str, int]
    """Missing values by column, over all rows of the files."""
    signature: Signature
    target: Target
    slicing: Slicing
    baseline: Baseline | None = None
    curated_schema: str | None = None
    """In protobuf's text format."""
    own_network: str | None = None
    """A digest of the user's file of code, if the network is theirs."""
    notes: tuple[str, ...] = ()
    """What the user should know about how the files were read."""
