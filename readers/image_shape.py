"""Settles the size and the channels to which all images are brought."""

import hashlib

import numpy as np

from calibrant.readers import splits
from calibrant.readers.scan import Scan
from calibrant.schemas.images import ImageShape
from calibrant.schemas.sections.data import DataConfig
from calibrant.schemas.table import Images

_LARGEST_KEPT_SIDE = 128
_USUAL_SIZE = (64, 64)


def settle_images(data: DataConfig, scan: Scan, split_of_row: np.ndarray) -> Images:
    """The default size is not a median or the like, which would move as images are added."""
    config, train = data.image, split_of_row == splits.TRAIN
    sizes = np.unique(np.stack([scan["height"][train], scan["width"][train]], axis=1), axis=0)
    is_kept = len(sizes) == 1 and sizes.max() <= _LARGEST_KEPT_SIDE
    height, width = config.size or (sizes[0].tolist() if is_kept else _USUAL_SIZE)
    is_colour = (
        scan["is_colour"][train].any() if config.colour == "auto" else config.colour == "rgb"
    )
    return Images(
        shape=ImageShape(
            height=height, width=width, channels=3 if is_colour else 1, fit=config.fit
        ),
        folder=data.image_folder,
        digest=hashlib.sha256(scan["digest"].tobytes()).hexdigest(),
    )
