"""One run on this machine, from its config to its entry in the history."""

import contextlib
import datetime
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

import filelock

from calibrant.pipeline.planning import make_plan
from calibrant.pipeline.worker import run_in_worker
from calibrant.schemas.card import ModelCard
from calibrant.schemas.config import Config
from calibrant.schemas.defaults import with_defaults
from calibrant.schemas.errors import CalibrantError, InputError
from calibrant.schemas.events import DataRead, Listener, StepFinished
from calibrant.schemas.output import OutputFolder, serving_version
from calibrant.schemas.plan import Plan
from calibrant.schemas.result import Push, RunResult
from calibrant.schemas.verdict import Verdict


def run_locally(config: Config, listener: Listener) -> RunResult:
    output = OutputFolder(config.output_folder)
    if set("[]*?") & set(str(output.root)):
        raise InputError(
            f"TFX takes [, ], * and ? in the output folder {output.root} for a pattern. "
            "Set output to a folder without them."
        )
    # Planning comes before the lock, so that bad input leaves no folder behind.
    serving = serving_version(output.serving)
    plan = make_plan(config)
    with _locked(output):
        if serving_version(output.serving) != serving:
            plan = make_plan(config)
        config = with_defaults(config, plan.signature)
        if not output.metadata.exists():
            # A new store numbers its artifacts from 1 again, and TFX would write among old files.
            shutil.rmtree(output.artifacts, ignore_errors=True)
        listener(
            DataRead(
                rows=plan.rows,
                features=len(plan.signature.features),
                label=plan.signature.label,
                classes=plan.target.classes,
                positive=plan.target.positive,
                image=plan.signature.image,
                notes=plan.notes,
            )
        )
        now = datetime.datetime.now(datetime.timezone.utc)
        folder = output.history / now.strftime("%Y%m%dT%H%M%S.%f")[:-3]
        folder.mkdir(parents=True)
        log, steps = folder / "run.log", {}
        with contextlib.closing(run_in_worker(config, plan, log)) as events:
            for event in events:
                listener(event)
                if isinstance(event, StepFinished):
                    steps[event.step] = event
        result = _result(config, plan, steps, log)
        result.write(folder)
    return result


@contextlib.contextmanager
def _locked(output: OutputFolder) -> Iterator[None]:
    """The system drops the lock with its process, so a killed run blocks nobody."""
    lock = filelock.FileLock(output.lock, timeout=0)
    try:
        output.root.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except filelock.Timeout as error:
        raise CalibrantError(
            f"Another run is using {output.root}. Wait for it, or set another output."
        ) from error
    except OSError as error:
        raise InputError(
            f"Cannot write to {output.root} ({error.strerror}). Set output to another folder."
        ) from error
    try:
        yield
    finally:
        lock.release()


def _result(config: Config, plan: Plan, steps: Mapping[str, StepFinished], log: Path) -> RunResult:
    artifacts = {
        f"{step}.{name}": uri
        for step, event in steps.items()
        for name, uri in event.outputs.items()
    }
    push = Push.read(artifacts["Pusher.pushed_model"])
    verdict = Verdict.read(artifacts["Gate.blessing"])
    card = ModelCard.read(Path(artifacts["Calibrator.model"], "Format-Serving"))
    return RunResult(
        status=push.status,
        model=push.model,
        reasons=verdict.reasons,
        rows=plan.rows,
        metrics=verdict.slices[0].metrics,
        seconds={step: round(event.seconds, 2) for step, event in steps.items()},
        cached=tuple(step for step, event in steps.items() if event.cached),
        slices=verdict.slices,
        checks=verdict.checks,
        findings=plan.notes + verdict.findings,
        missing=plan.missing,
        training=card.training,
        calibration=card.calibration.values if card.calibration else {},
        artifacts=artifacts,
        tensorboard=str(OutputFolder(config.output_folder).training),
        log=str(log),
        config=config,
    )
