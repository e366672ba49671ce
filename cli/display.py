"""What the commands print when they are done. Users' text is never read as markup."""

import os
import re
import shlex
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from calibrant.schemas.errors import counted, listing
from calibrant.schemas.output import OutputFolder

if TYPE_CHECKING:
    from calibrant import Predictions, RunResult, Starter
    from calibrant.schemas.verdict import SliceResult

_MOST_SLICES = 40
_MOST_REASONS = 10
_STYLES = {"passed": "green", "failed": "bold red", "inconclusive": "yellow"}
_TITLES = {
    "accuracy": "accuracy",
    "rmse": "RMSE",
    "nll": "log loss",
    "ece": "ECE",
    "interval_error": "off by",
}
_LEGENDS = {
    "ece": "ECE is the calibration error.",
    "interval_error": '"off by" is the largest gap between an interval\'s level and its coverage.',
}
_REMEDIES = {
    "calibration": "Compare the failing slice's rows with the training rows. If its column is "
    "ignored, let the model read it; if its labels have changed, train on newer rows.",
    "skill": "Check the label, and add rows or columns that carry more signal.",
    "baseline": "Keep the serving model, or replace it anyway with --set gate.baseline=ignore.",
    "floor": "Improve the data or the model, or revisit gate.floors.",
    "finite": "Lower train.learning_rate.",
    "inconclusive": "Add rows to the small slices, use coarser ones, or set gate.on_inconclusive "
    "to pass.",
}
_REMEDIES["rare_events"] = _REMEDIES["calibration"]


def console(*, stderr: bool = False) -> Console:
    made = Console(stderr=stderr, highlight=False)
    if not made.is_terminal and "COLUMNS" not in os.environ:
        made.width = 120
    return made


def say(out: Console, *parts: str | tuple[str, str], whole: bool = False) -> None:
    """Prints one line, of text or of pairs of text and a style.

    Args:
        whole: Never break the line, because it is there to be copied.
    """
    styled = [(part, "") if isinstance(part, str) else part for part in parts]
    line = Text.assemble(*((_plain(text), style) for text, style in styled))
    out.print(line, soft_wrap=whole or not out.is_terminal)


def show_notes(out: Console, notes: Iterable[str]) -> None:
    for note in notes:
        say(out, ("Note: ", "yellow"), note)


def show_error(message: str) -> None:
    say(console(stderr=True), ("Error: ", "bold red"), message, whole=True)


def show_example(config: Path, how_to_get_data: str | None) -> None:
    out = console()
    say(out, f"Wrote {config}, and its data is {'not there yet' if how_to_get_data else 'ready'}.")
    if others := sorted(file.name for file in config.parent.glob("*.yaml") if file != config):
        say(out, f"Beside it are {listing(others)}.")
    if how_to_get_data:
        say(out, f"To get the data, {how_to_get_data.replace('this folder', str(config.parent))}")
    _show_next(out, [f"calibrant run {_argument(config)}"])


def show_starter(starter: "Starter") -> None:
    out, advice = console(), starter.advice
    rows = counted(advice.rows, "row") if advice.complete else f"a sample of {advice.rows:,} rows"
    say(out, f"Looked at {rows}. The task is {advice.task} of ", (advice.label, "bold"), ".")
    kinds = dict.fromkeys(column.type for column in advice.features)
    for kind in kinds:
        names = [column.name for column in advice.features if column.type == kind]
        say(out, (f"  {kind:<9}", "dim"), listing(names))
    say(out, (f"  {'slices':<9}", "dim"), listing(advice.slices) or "none proposed")
    warnings = [
        f"{name} looks like an identifier, so it is ignored." for name in advice.identifiers
    ]
    warnings += [
        f"{name} may give the label away: alone, it explains {share:.0%} of it. Add it to "
        "data.ignore unless it is known when you predict."
        for name, share in advice.leaks.items()
    ]
    show_notes(out, [*warnings, *advice.notes])
    say(out, f"Wrote {starter.path}.")
    _show_next(out, [f"calibrant run {_argument(starter.path)}"])


def show_result(result: "RunResult", *, already_said: Collection[str]) -> None:
    out = console()
    out.print()
    say(out, _training_summary(result))
    show_notes(out, (finding for finding in result.findings if finding not in already_said))
    _show_slices(out, result.slices)

    serving = f"version {Path(result.model).name} in {_short(result.model)}" if result.model else ""
    if result.status == "refused":
        kept = f"Still serving: {serving}" if serving else "No model is serving."
        say(out, ("Refused. ", "bold red"), f"Nothing was pushed. {kept}")
    elif result.status == "pushed":
        say(out, ("Pushed ", "bold green"), serving)
    else:
        say(out, ("Unchanged. ", "bold green"), f"This model is serving already: {serving}")
    for reason in result.reasons[:_MOST_REASONS]:
        say(out, f"  • {reason}")
    if more := result.reasons[_MOST_REASONS:]:
        say(out, f"  • {counted(len(more), 'more reason')}: see --json.")
    _show_next(out, list(dict.fromkeys(_next_steps(result))))
    say(out, (f"Log: {_short(result.log)}", "dim"), whole=True)


def show_predictions(predictions: "Predictions") -> None:
    out = console()
    show_notes(out, predictions.notes)
    names = [name for name in predictions.preview[0] if not name.startswith("probability_")]
    table = _table("row", *names)
    for number, row in enumerate(predictions.preview, start=1):
        cells = (_figure(v) if isinstance(v := row[name], float) else str(v) for name in names)
        table.add_row(str(number), *(Text(_plain(cell)) for cell in cells))
    out.print(table)
    say(
        out,
        f"Wrote {counted(predictions.rows, 'row')} to {predictions.output}, ",
        f"scored by {_short(predictions.model)}.",
    )


def _training_summary(result: "RunResult") -> str:
    model, training = result.config.model, result.training
    network = model.own_network[1] if model.own_network else model.network
    parts = [f"{model.method}, {network}: kept epoch {training.kept_epoch} of {training.epochs}"]
    parts += [
        f"{n} {result.calibration[n]:.2f}"
        for n in ("temperature", "spread")
        if n in result.calibration
    ]
    if (disagreement := training.validation.get("diversity/disagreement")) is not None:
        parts.append(f"members disagree on {disagreement:.1%} of rows")
    return f"{', '.join(parts)}."


def _show_slices(out: Console, slices: Sequence["SliceResult"]) -> None:
    overall, *rest = slices
    urgency = ["failed", "inconclusive", "passed"]
    by_urgency = sorted(rest, key=lambda each: (urgency.index(each.outcome), -each.rows))
    hidden = {each.key for each in by_urgency[_MOST_SLICES:]}
    metrics = [name for name in _TITLES if name in overall.metrics]
    table = _table("slice", "rows", *map(_TITLES.__getitem__, metrics), "at least", "verdict")
    for each in (each for each in slices if each.key not in hidden):
        figures = [*(each.metrics.get(name) for name in metrics), each.ece_lower_bound]
        verdict: str = each.outcome
        if each.outcome == "inconclusive":
            verdict = f"needs ~{each.rows_needed:,}" if each.rows_needed else "inconclusive"
        table.add_row(
            Text(_plain(each.name)),
            f"{each.rows:,}",
            *("-" if figure is None else _figure(figure) for figure in figures),
            Text(verdict if each.rows else "empty", _STYLES[each.outcome]),
        )
    out.print(table)
    legend = "".join(sentence for name, sentence in _LEGENDS.items() if name in metrics)
    legend += ' The gate limits "at least", its bound after noise.'
    if any(each.rows_needed for each in slices):
        legend += " A slice that needs more rows is inconclusive."
    if hidden:
        legend += f" {counted(len(hidden), 'more slice')}: see --json."
    say(out, (legend, "dim"))
    out.print()


def _next_steps(result: "RunResult") -> Iterator[str]:
    if result.status == "refused":
        failed = [_REMEDIES[check.name] for check in result.checks if check.outcome == "failed"]
        yield from failed or [_REMEDIES["inconclusive"]]
    else:
        serving = OutputFolder(result.config.output_folder).serving
        yield f"calibrant predict {_argument(serving)} INPUT -o scored.csv"
        if len(result.slices) == 1:
            yield "No slice was checked. Name the columns that matter in gate.slices."
    yield f"tensorboard --logdir {_argument(result.tensorboard)}"


def _show_next(out: Console, steps: Sequence[str]) -> None:
    out.print()
    say(out, ("Next:", "bold"))
    for step in steps:
        say(out, f"  {step}", whole=step.startswith(("calibrant ", "tensorboard ")))


def _table(first: str, *others: str) -> Table:
    columns = [Column(Text(name), justify="right", no_wrap=True) for name in others]
    return Table(
        Column(first, overflow="fold"),
        *columns,
        box=box.SIMPLE_HEAD,
        pad_edge=False,
        padding=(0, 1, 0, 0),
    )


def _figure(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3f}"


def _short(path: str | Path) -> str:
    path = Path(path)
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def _argument(path: str | Path) -> str:
    return shlex.quote(_short(path))


def _plain(text: str) -> str:
    """Keeps a cell's control characters from steering the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)
