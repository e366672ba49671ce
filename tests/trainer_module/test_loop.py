import logging

import pytest
from models import assert_same_weights, build_model, training_data
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from calibrant.schemas.errors import CalibrantError
from calibrant.schemas.sections.train import TrainConfig
from calibrant.trainer_module.loop import Loop
from calibrant.trainer_module.strategies import build_strategy


@pytest.fixture
def train(tf, tmp_path):
    def train(folder, method="variational", **options):
        config = TrainConfig(**{"patience": None, "kl_annealing_epochs": 2, **options})
        with build_strategy(config).scope():
            model = build_model(method=method)
            loop = Loop(model, training_data(tf), config, tmp_path / folder)
        return model, tf.autograph.experimental.do_not_convert(loop.run)(), loop

    return train


def curve(tf, folder, tag):
    events = EventAccumulator(str(folder), {"tensors": 0}).Reload().Tensors(tag)
    return [float(tf.make_ndarray(event.tensor_proto)) for event in events]


@pytest.mark.parametrize("replicas", [1, 2])
def test_a_resumed_training_equals_an_unbroken_one(train, tmp_path, replicas, caplog):
    unbroken, *_ = train("unbroken", epochs=5, replicas=replicas)
    train("resumed", epochs=3, replicas=replicas)
    [newest] = (tmp_path / "resumed" / "checkpoints").glob("ckpt-12.data-*")
    newest.write_bytes(newest.read_bytes()[:100])

    with caplog.at_level(logging.INFO, "calibrant"):
        resumed, training, _ = train("resumed", epochs=5, replicas=replicas)

    assert "Resuming after epoch 2" in caplog.text
    assert (training.epochs, training.replicas) == (5, replicas)
    assert_same_weights(resumed, unbroken, atol=0)


def test_training_stops_early_and_keeps_its_best_epoch(tf, train, tmp_path):
    _, training, loop = train("run", "deterministic", patience=3, learning_rate=0.1, ema=0)

    losses = curve(tf, tmp_path / "run" / "tensorboard" / "validation", "nll")
    assert len(losses) == training.epochs == training.kept_epoch + 3 < 100
    assert losses[training.kept_epoch - 1] == min(losses) == training.validation_nll
    assert loop.steps.validate(training_data(tf).validation)["nll"] == pytest.approx(min(losses))
    assert len(list((tmp_path / "run" / "checkpoints").glob("*.index"))) == min(5, training.epochs)


def test_annealing_ends_within_a_short_training_and_no_earlier_epoch_is_kept(tf, train, tmp_path):
    _, training, _ = train("run", epochs=4, kl_annealing_epochs=200, patience=1)

    weights = curve(tf, tmp_path / "run" / "tensorboard" / "train", "kl_weight")
    assert weights == [5 / 16, 9 / 16, 13 / 16, 1]
    assert training.kept_epoch == 4


def test_progress_comes_after_each_call_which_ends_with_its_epoch(train, caplog):
    with caplog.at_level(logging.INFO, "calibrant.events"):
        train("run", "deterministic", epochs=2, steps_per_call=3)

    events = [record.event for record in caplog.records if hasattr(record, "event")]
    assert [(event.epoch, event.step) for event in events] == [(1, 3), (1, 4), (2, 7), (2, 8)]
    assert events[0].remaining_seconds > events[-1].remaining_seconds == 0


def test_a_loss_that_is_not_finite_ends_the_training_with_advice(train):
    with pytest.raises(CalibrantError, match=r"Lower train\.learning_rate"):
        train("run", "deterministic", learning_rate=1e30)
