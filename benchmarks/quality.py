"""The quality of the default models on public tables, through `run` and `predict`.

Usage: python benchmarks/quality.py DATA [METHOD]...

DATA holds `adult/train.csv` and `adult/test.csv` (UCI Adult with a header row), and
`bank_marketing/bank-additional.csv`. The figures are recomputed from the file that `predict`
writes, with scikit-learn.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import metrics

import calibrant


def calibration_error(probability: pd.Series, happened: pd.Series) -> float:
    """As the gate measures it: ten bins of the positive class's probability."""
    bins = np.minimum(np.floor(probability * 10), 9)
    return (happened - probability).groupby(bins).sum().abs().sum() / len(probability)


def train(
    table: Path, label: str, method: str, output: Path, **data: object
) -> calibrant.RunResult:
    return calibrant.run(
        {
            "name": "quality",
            "data": {"path": str(table), "label": label, **data},
            "model": {"method": method},
            "output": str(output),
        }
    )


def report(title: str, method: str, status: str, figures: dict) -> None:
    cells = "{nll:.4f} | {accuracy:.2%} | {ece:.4f} | {auroc:.3f}".format(**figures)
    print(f"| {title} | `{method}` | {status} | {cells} |", flush=True)


def adult(data: Path, method: str, folder: Path) -> None:
    result = train(data / "adult" / "train.csv", "income", method, folder / "adult")
    model = Path(result.artifacts["Calibrator.model"], "Format-Serving")
    calibrant.predict(result.model or model, data / "adult" / "test.csv", folder / "scored.csv")
    scored = pd.read_csv(folder / "scored.csv")
    rich, probability = scored["income"] == ">50K", scored["probability_>50K"]
    figures = {
        "nll": metrics.log_loss(rich, probability),
        "accuracy": metrics.accuracy_score(scored["income"], scored["prediction"]),
        "ece": calibration_error(probability, rich),
        "auroc": metrics.roc_auc_score(rich, probability),
    }
    report("Adult, test file", method, result.status, figures)


def bank(data: Path, method: str, folder: Path) -> None:
    table = data / "bank_marketing" / "bank-additional.csv"
    # A call's duration is known only once it is over.
    result = train(table, "y", method, folder / "bank", ignore=["duration"])
    report("Bank, evaluation split", method, result.status, result.metrics)


if __name__ == "__main__":
    print("| Data | Method | Gate | Log loss | Accuracy | ECE | AUROC |")
    print("|---|---|---|---|---|---|---|")
    for measure in (adult, bank):
        for name in sys.argv[2:] or ["batch_ensemble"]:
            with tempfile.TemporaryDirectory() as scratch:
                measure(Path(sys.argv[1]), name, Path(scratch))
