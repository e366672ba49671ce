"""`calibrant.run`."""

from collections.abc import Mapping
from typing import Any

from calibrant.schemas.config_file import ConfigSource, load_config
from calibrant.schemas.events import Listener
from calibrant.schemas.result import RunResult


def run(
    config: ConfigSource,
    overrides: Mapping[str, Any] | None = None,
    *,
    on_event: Listener | None = None,
) -> RunResult:
    """Trains, calibrates and checks a model, and pushes it if the gate passes it.

    A refusal is a result, not an error: look at `status` and `reasons`.

    Args:
        config: A YAML file, a mapping with the same content, or a `Config`.
        overrides: Values by dotted key, such as `{"train.epochs": 5}`.
        on_event: Is called as steps start and finish and as training goes on. The `kind` of
            the event says which.

    Raises:
        InputError: The config or the data is wrong. Nothing has been trained.
        CalibrantError: A step failed, or another run holds the output folder.
    """
    validated = load_config(config, overrides)
    from calibrant.pipeline.local import run_locally  # A wrong config need not wait for Arrow.

    return run_locally(validated, on_event or (lambda event: None))
