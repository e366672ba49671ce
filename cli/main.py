"""The commands. Each imports what it needs when it runs, so that `--help` answers at once."""

import contextlib
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

import calibrant
from calibrant.examples import EXAMPLES, how_to_get_data
from calibrant.schemas.errors import CalibrantError

REFUSED = 3
INTERRUPTED = 130
_DATA_HELP = "A CSV, Parquet, .npz or IDX file, a folder of them or of images, or a glob."

app = typer.Typer(
    help="Trains a model that knows when it doesn't know, and pushes it only if its calibration "
    "holds on every slice of the data.",
    epilog="Exit codes: 0 success, 2 bad input or config, 3 refused by the gate, 1 anything else.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Set a config key. May be repeated."),
]


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"calibrant {version('calibrant')} (TFX {version('tfx')})")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


@app.command()
def example(
    name: Annotated[str, typer.Argument(help=f"One of {', '.join(EXAMPLES)}.")],
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to write it.")],
    as_json: AsJson = False,
) -> None:
    """Write a ready example, with its config, and its data or how to get that."""
    from calibrant.cli import display

    with _reported(as_json):
        config = calibrant.example(name, folder)
    if as_json:
        _print_json({"config": config, "how_to_get_data": how_to_get_data(config)})
    else:
        display.show_example(config, how_to_get_data(config))


@app.command()
def init(
    data: Annotated[str, typer.Argument(help=_DATA_HELP)],
    label: Annotated[
        str,
        typer.Option(metavar="COLUMN", help="The column to predict. Folders and arrays need none."),
    ] = "label",
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="The config to write.")
    ] = Path("calibrant.yaml"),
    settings: Settings = None,
    as_json: AsJson = False,
) -> None:
    """Look at a table or images, and write a short, commented config."""
    from calibrant.cli import display

    # Arrow imports pandas if it can, which is a quarter of this command's time and of no use to it.
    sys.modules.setdefault("pandas", None)  # type: ignore[arg-type]
    with _reported(as_json):
        starter = calibrant.init(data, label, output, _overrides(settings))
    if as_json:
        types = {column.name: column.type for column in starter.advice.features}
        _print_json({"config": starter.path, **vars(starter.advice), "features": types})
    else:
        display.show_starter(starter)


@app.command()
def run(
    config: Annotated[Path, typer.Argument(help="The config file.")],
    settings: Settings = None,
    as_json: AsJson = False,
) -> None:
    """Train, calibrate and check a model, and push it if it passes."""
    from calibrant.cli import display, progress

    with _reported(as_json), progress.RunProgress(display.console(stderr=as_json)) as listener:
        result = calibrant.run(config, _overrides(settings), on_event=listener)
    if as_json:
        print(result.model_dump_json(indent=2))
    else:
        display.show_result(result, already_said=listener.notes)
    if result.status == "refused":
        raise typer.Exit(REFUSED)


@app.command()
def predict(
    model: Annotated[Path, typer.Argument(help="A config, a serving folder or one version.")],
    data: Annotated[str, typer.Argument(metavar="INPUT", help=_DATA_HELP)],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="A .csv or .parquet to write.")
    ],
    settings: Settings = None,
    as_json: AsJson = False,
) -> None:
    """Add predictions and their uncertainty to each row of a table, or to each image."""
    from calibrant.cli import display, quiet

    with _reported(as_json), quiet.library_logs_held_back():
        predictions = calibrant.predict(model, data, output, _overrides(settings))
    if as_json:
        _print_json(vars(predictions))
    else:
        display.show_predictions(predictions)


def _overrides(settings: list[str] | None) -> dict[str, Any]:
    from calibrant.schemas.config_file import parse_assignment

    return dict(map(parse_assignment, settings or ()))


def _print_json(content: dict[str, Any]) -> None:
    print(json.dumps(content, indent=2, default=str))


@contextlib.contextmanager
def _reported(as_json: bool) -> Iterator[None]:
    """Ends the command with one sentence, and no traceback, for any failure that is expected."""
    try:
        yield
        return
    except CalibrantError as error:
        message, code = str(error), error.exit_code
    except OSError as error:
        message, code = f"{error.filename or 'A file'}: {error.strerror or error}.", 1
    except KeyboardInterrupt:
        message, code = "Interrupted.", INTERRUPTED
    from calibrant.cli import display

    display.show_error(message)
    if as_json:
        _print_json({"status": "error", "reasons": [message]})
    raise typer.Exit(code)


def main() -> None:
    sys.exit(app(prog_name="calibrant"))
