"""Settles the size and the channels to which all images are brought."""

import numpy as np

from calibrant.readers.scan import Scan
from calibrant.schemas.images import ImageShape
from calibrant.schemas.sections.data import ImageConfig

_LARGEST_KEPT_SIDE = 128
_USUAL_SIZE = (64, 64)


def settle_shape(
    config: ImageConfig, scan: Scan, train: np.ndarray, earlier: ImageShape | None
) -> tuple[ImageShape, list[str]]:
    """Returns the shape, and notes for the user.

    Args:
        train: Marks the training rows.
        earlier: The serving model's shape. It is kept, so that one odd new image changes nothing.
    """
    sides = np.stack([scan["height"][train], scan["width"][train]], axis=1)
    sizes, counts = np.unique(sides, axis=0, return_counts=True)
    notes = []
    if size := config.size or (earlier and earlier.dimensions[:2]):
        height, width = size
    elif len(sizes) == 1 and sizes.max() <= _LARGEST_KEPT_SIDE:
        height, width = sizes[0].tolist()
    else:
        height, width = _USUAL_SIZE
        commonest = "{} × {}".format(*sizes[counts.argmax()])
        notes.append(
            f"Images are resized to {height} × {width}, since they are large or differ in size "
            f"({counts.max() / counts.sum():.1%} are {commonest}). data.image.size sets another."
        )
    seen = earlier.channels if earlier else 3 if scan["is_colour"][train].any() else 1
    channels = {"auto": seen, "grey": 1, "rgb": 3}[config.colour]
    return ImageShape(height=height, width=width, channels=channels, fit=config.fit), notes
