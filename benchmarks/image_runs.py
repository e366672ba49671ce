"""Runs the pipeline on images, and scores the model that it made on the data's own splits."""

import math
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from sklearn import metrics

import calibrant


@dataclass(frozen=True)
class Run:
    result: calibrant.RunResult
    training_seconds: float
    """Of CPU time over all threads, so that other work on the machine counts for little. NaN if
    the model came from the cache."""


def run(config: dict) -> Run:
    marks = []

    def mark(event: object) -> None:
        if event.kind in ("step_started", "step_finished") and event.step == "Trainer":
            marks.append(sum(sum(each.cpu_times()[:2]) for each in psutil.Process().children()))

    result = calibrant.run({"name": "benchmark", **config}, on_event=mark)
    return Run(result, math.nan if "Trainer" in result.cached else marks[1] - marks[0])


def predictions(result: calibrant.RunResult, images: Path) -> tuple[pd.DataFrame, float]:
    """Returns what `predict` writes, and the CPU seconds that it took. The gate need not agree."""
    model = Path(result.artifacts["Calibrator.model"], "Format-Serving")
    calibrant.load(model)  # This imports TensorFlow, which should not count.
    with tempfile.TemporaryDirectory() as scratch:
        started = time.process_time()
        output = calibrant.predict(model, images, Path(scratch, "scored.parquet")).output
        return pd.read_parquet(output), time.process_time() - started


def figures(scored: pd.DataFrame, temperature: float = 1) -> dict[str, float]:
    """Computes them with scikit-learn and NumPy. Giving the model's temperature undoes it."""
    probabilities = scored.filter(like="probability_").to_numpy(float) ** temperature
    probabilities /= probabilities.sum(axis=1, keepdims=True)
    labels = scored.filter(regex="^labels?$").to_numpy(int).ravel()
    correct, confidence = probabilities.argmax(axis=1) == labels, probabilities.max(axis=1)
    bins = np.minimum(confidence * 10, 9).astype(int)
    return {
        "accuracy": 100 * correct.mean(),
        "nll": metrics.log_loss(labels, probabilities),
        "ece": np.abs(np.bincount(bins, correct - confidence)).sum() / len(labels),
        "auc": metrics.roc_auc_score(labels, probabilities, multi_class="ovr"),
    }
