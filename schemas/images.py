"""The form to which every image is brought."""

from typing import Literal

from calibrant.schemas.base import Frozen

Fit = Literal["stretch", "crop", "pad"]


class ImageShape(Frozen):
    height: int
    width: int
    channels: int
    fit: Fit = "stretch"

    @property
    def dimensions(self) -> tuple[int, int, int]:
        return (self.height, self.width, self.channels)

    @property
    def values(self) -> int:
        return self.height * self.width * self.channels

    def __str__(self) -> str:
        return f"{self.height} × {self.width} {'grey' if self.channels == 1 else 'colour'}"


def rows_at_once(most: int, image: ImageShape | None, *, values: int) -> int:
    """Returns `most`, or for images as many as hold about `values` pixel values."""
    return min(most, max(values // image.values, 1)) if image else most
