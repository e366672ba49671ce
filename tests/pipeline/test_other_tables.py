"""Whole runs with other methods, strategies and kinds of table."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest
from commands import bare_model
from sklearn.metrics import log_loss
from tables import config_for, customers, ingested, write

import calibrant
from calibrant.pipeline.planning import make_plan


def test_a_killed_variational_run_on_two_replicas_resumes_and_exports_its_posterior(tf, tmp_path):
    frame = customers(4000)
    frame = frame.assign(
        outcome=np.select([frame.spend > 900, frame.outcome == "left"], [10, 2], 1),
        patient=frame.index // 3,
        weight=100 * (1 + frame.index % 2),
        rare=pd.Series(1.5, frame.index[frame.joined == frame.joined.max()]),
    )
    config = config_for(
        write(frame, tmp_path / "table.parquet"),
        data={"group": "patient", "weight": "weight", "time": "joined"},
        model={"method": "variational", "hidden": [16], "bins": 12},
        train={"strategy": "mirrored", "epochs": 30, "patience": None},
        output=str(tmp_path / "out"),
    )
    (tmp_path / "calibrant.yaml").write_text(config.model_dump_json(exclude_unset=True))
    command = [sys.executable, Path(sys.executable).with_name("calibrant"), "run", tmp_path]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while not list(tmp_path.glob("out/training/*/checkpoints/checkpoint")):
            assert process.poll() is None
            time.sleep(0.05)
        workers = psutil.Process(process.pid).children(recursive=True)
        os.kill(process.pid, signal.SIGKILL)
    _, alive = psutil.wait_procs(workers, timeout=10)
    assert workers
    assert all(worker.status() == psutil.STATUS_ZOMBIE for worker in alive)
    events = []

    result = calibrant.run(config, on_event=events.append)

    assert result.status == "pushed", result.reasons
    assert min(event.epoch for event in events if event.kind == "training_progress") > 1
    assert (result.training.replicas, result.training.epochs) == (2, 30)
    rows = frame[ingested(make_plan(config)).split == "evaluation"]
    bare = bare_model(result.model, rows[["spend", "age", "region", "member", "rare"]][:20])
    np.testing.assert_allclose(bare["alone"], bare["together"], atol=1e-5)
    assert min(bare["mutual_information"]) > 0

    exported = calibrant.load(Path(result.artifacts["Trainer.model"], "Format-Serving"))
    frozen = exported.predict(rows)[["probability_1", "probability_2", "probability_10"]]
    live = sample_live(tf, result, rows, rounds=16)
    assert log_loss(rows.outcome, frozen) == pytest.approx(log_loss(rows.outcome, live), abs=0.005)
    assert result.metrics["accuracy"] == pytest.approx(
        np.average(
            frozen.to_numpy().argmax(1) == rows.outcome.rank(method="dense") - 1,
            weights=rows.weight,
        )
    )


def sample_live(tf, result, rows, rounds):
    """Averages fresh posterior draws from the last checkpoint's weights."""
    import tensorflow_transform as tft

    from calibrant.schemas.card import ModelCard
    from calibrant.trainer_module.inputs import fit_encoder, load_data
    from calibrant.trainer_module.layers.forward import Mode
    from calibrant.trainer_module.model import Model
    from calibrant.trainer_module.tasks.base import task_for

    card = ModelCard.read(result.model)
    transform = tft.TFTransformOutput(result.artifacts["Transform.transform_graph"])
    spec = transform.raw_feature_spec()
    raw = {
        c.name: tf.constant(rows[c.name].tolist(), spec[c.name].dtype)
        for c in card.signature.features
    }
    features = transform.transform_features_layer()(raw)
    records = [f"{result.artifacts['ExampleGen.examples']}/Split-train/*"]
    data = load_data(
        records, records, transform, card.signature, card.train, Path(result.log).parent, 1
    )
    encoder = fit_encoder(data, transform, card.signature, card.model)
    model = Model(task_for(card.signature), encoder, card.model, seed=1)
    [folder] = Path(result.tensorboard).glob("*/checkpoints")
    checkpoint = tf.train.Checkpoint(kept=model.network.variables)
    checkpoint.restore(tf.train.latest_checkpoint(folder)).expect_partial()
    draws = [tf.nn.softmax(model(features, Mode.SAMPLE, (9, seed))) for seed in range(rounds)]
    return np.mean(draws, axis=(0, 1), dtype=float).astype(np.float32)


def test_a_model_of_shuffled_labels_is_refused(tmp_path):
    frame = customers(3000)[["spend", "age", "outcome"]]
    shuffled = frame.assign(outcome=np.random.default_rng(0).permutation(frame.outcome))
    config = config_for(
        write(shuffled, tmp_path / "table.csv.gz"),
        model={"method": "deterministic"},
        output=str(tmp_path / "out"),
    )

    left_by_a_lost_store = tmp_path / "out/artifacts/ExampleGen/examples/1/Split-train/old.gz"
    left_by_a_lost_store.parent.mkdir(parents=True)
    left_by_a_lost_store.write_text("rows of another table")

    result = calibrant.run(config)

    assert not left_by_a_lost_store.exists()
    assert (result.status, result.model) == ("refused", None)
    assert "no better than always predicting the base rate" in result.reasons[0]
    assert not (tmp_path / "out" / "serving").exists()


@pytest.mark.usefixtures("tf")
def test_a_hundred_rows_of_categories_with_odd_names_reach_a_verdict(tmp_path):
    rng = np.random.default_rng(0)
    values = {
        "a b": "wxyz",
        "a_b": ["p q", "r\ns", "<b>"],
        "class": ["yes", "no"],
        "年龄/岁": "甲乙丙",
    }
    values |= {"label": "abcdef", "weight.kg": "uv"}
    frame = pd.DataFrame({name: rng.choice(list(each), 100) for name, each in values.items()})
    frame["the y"] = np.where(frame["a b"] < "y", "[/b]ü", "no, not")
    starter = calibrant.init(write(frame, tmp_path / "t.csv"), "the y", tmp_path / "c.yaml")

    result = calibrant.run(starter, {"train.epochs": 20, "train.replicas": 2})

    assert result.status == "pushed", result.reasons
    assert {each.outcome for each in result.slices} == {"inconclusive"}
    assert calibrant.load(starter).predict(frame).prediction.tolist() == frame["the y"].tolist()


def test_the_defaults_push_a_model_for_bank_marketing(public_data, tmp_path):
    table = public_data / "bank_marketing" / "bank-additional.csv"
    starter = calibrant.init(table, "y", tmp_path / "bank.yaml", {"data.ignore": ["duration"]})

    result = calibrant.run(starter)

    assert result.status == "pushed"
    assert result.metrics["auroc"] >= 0.70
