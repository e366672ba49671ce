import numpy as np
import pytest
from models import make_rows

from calibrant.schemas.sections.train import TrainConfig
from calibrant.trainer_module.inputs import training_data


@pytest.fixture
def epochs(tf):
    rows = make_rows(50, pixels=(4, 4, 1)) | {"label": np.arange(50)}
    chunks = tf.data.Dataset.from_tensor_slices(rows).batch(20)

    def epochs(first=0, order=0, name="label", **config):
        data = training_data(chunks, chunks, TrainConfig(batch_size=16, **config))
        batches = [batch[name] for batch in data.batches_from(first, order).take(8)]
        return np.split(np.concatenate(batches), 2)

    return epochs


def test_each_epoch_order_and_seed_has_every_row_once_in_an_order_of_its_own(epochs):
    orders = [*epochs(), *epochs(order=1), *epochs(seed=1), *epochs(seed=1, order=1)]

    assert all(sorted(order) == list(range(50)) for order in orders)
    assert len({tuple(order) for order in orders}) == 8
    assert all(len(set(order[:16] // 20)) > 1 for order in orders), "Rows stay in their chunks."


def test_starting_at_a_later_epoch_repeats_its_order_and_its_augmentation(epochs):
    options = {"name": "pixels", "order": 1, "augment": {"rotate": 30}}

    (_, second), (resumed, _) = epochs(**options), epochs(first=1, **options)

    np.testing.assert_array_equal(resumed, second)
    assert np.abs(second - epochs(name="pixels", order=1)[1]).mean() > 0.1
