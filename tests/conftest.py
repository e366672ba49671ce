import os
from pathlib import Path

import pytest
from hypothesis import settings

os.environ["TF_USE_LEGACY_KERAS"] = "1"
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def tf():
    """TensorFlow with two logical CPUs. Every test that runs an operation must ask for it."""
    import tensorflow

    from calibrant.schemas.sections.train import TrainConfig
    from calibrant.trainer_module.strategies import prepare_devices

    prepare_devices(TrainConfig(strategy="mirrored"))
    return tensorflow


@pytest.fixture
def public_data():
    """The folder of public data sets, which are not part of the project."""
    folder = os.environ.get("CALIBRANT_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("CALIBRANT_DATA does not name a folder of public data sets")
    return Path(folder)
