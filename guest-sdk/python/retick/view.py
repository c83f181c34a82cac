"""What players see and hear.

Components are drawn for as long as they exist, at the entity's position and by rising layer. Events play once, and need
no declaring. Sizes are in map units, and angles in radians.
"""

from ._data import Uint
from ._view_rows import *  # noqa: F403

# As 0xRRGGBBAA. 0 is transparent, and draws nothing.
Colour = Uint


def rgb(colour: int, opacity: float = 1.0) -> Colour:
    """A colour from 0xRRGGBB, with an opacity from 0 to 1."""
    return colour << 8 | int(min(max(opacity, 0), 1) * 255)


class Asset:
    """An image, sound or data file in an `assets` folder. Declare it with `rules.assets()`. Rows hold its `id`."""

    def __init__(self, file_name: str) -> None:
        self._file_name, self.id = file_name, 0x811C9DC5
        for byte in file_name.encode():
            self.id = (self.id ^ byte) * 0x01000193 & 0xFFFFFFFF
