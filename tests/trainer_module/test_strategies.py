import json
import os
import socket
import subprocess
import sys
from pathlib import Path
from unittest import mock

import models
import numpy as np
import pytest

from calibrant.schemas.errors import InputError
from calibrant.schemas.sections.train import TrainConfig
from calibrant.trainer_module.strategies import build_strategy


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return f"localhost:{server.getsockname()[1]}"


@pytest.mark.slow
def test_two_workers_take_the_steps_of_one_and_only_the_chief_keeps_files(tmp_path):
    cluster = {"worker": [free_address(), free_address()]}
    places = {
        f"worker{i}": {"cluster": cluster, "task": {"type": "worker", "index": i}} for i in (0, 1)
    }
    script = Path(models.__file__).with_name("one_worker.py")
    processes = [
        subprocess.Popen(
            [sys.executable, script, tmp_path / name, tmp_path / f"{name}.npz"],
            env=os.environ | {"TF_CONFIG": json.dumps(place)},
        )
        for name, place in (places | {"alone": {}}).items()
    ]
    try:
        assert [process.wait(300) for process in processes] == [0, 0, 0]
    finally:
        for process in processes:
            process.kill()

    for name in places:
        for key, values in np.load(tmp_path / "alone.npz").items():
            np.testing.assert_allclose(np.load(tmp_path / f"{name}.npz")[key], values, atol=1e-6)
    assert list((tmp_path / "worker0" / "checkpoints").glob("*.index"))
    assert not (tmp_path / "worker1").exists()


@pytest.fixture
def tpu(tf, monkeypatch):
    tpu = mock.Mock()
    monkeypatch.setattr(tf.distribute.cluster_resolver, "TPUClusterResolver", tpu.resolve)
    monkeypatch.setattr(tf.config, "experimental_connect_to_cluster", tpu.connect)
    monkeypatch.setattr(tf.tpu.experimental, "initialize_tpu_system", tpu.initialise)
    monkeypatch.setattr(tf.distribute, "TPUStrategy", tpu.strategy)
    return tpu


def test_a_tpu_is_resolved_connected_and_initialised_before_its_strategy(tpu):
    build_strategy(TrainConfig(strategy="tpu", tpu="mine"))

    resolver = tpu.resolve.return_value
    after = (mock.call.connect, mock.call.initialise, mock.call.strategy)
    assert tpu.mock_calls == [mock.call.resolve("mine"), *(call(resolver) for call in after)]


def test_a_tpu_that_does_not_start_is_named(tpu):
    tpu.initialise.side_effect = RuntimeError("No TPU devices\nand more")

    with pytest.raises(InputError, match=r"'local' \(No TPU devices\)\. Correct train\.tpu"):
        build_strategy(TrainConfig(strategy="tpu"))
