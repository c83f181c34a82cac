"""What players see and hear.

Components are drawn for as long as they exist, at the entity's position and by rising layer. Events play once, and need
no declaring. Sizes are in map units, and angles in radians.
"""

import enum
from typing import Annotated

from ._data import Component, Entity, Event, Length, Seat, Uint
from ._vec2 import Vec2

__all__ = [
    "Asset",
    "Attach",
    "Bar",
    "Beam",
    "Burst",
    "Colour",
    "Focus",
    "Form",
    "Hud",
    "Label",
    "Line",
    "Notice",
    "Only",
    "Place",
    "Popup",
    "Shake",
    "Shape",
    "Sound",
    "Sprite",
    "Theme",
    "rgb",
]

# As 0xRRGGBBAA. 0 is transparent, and draws nothing.
Colour = Uint


def rgb(colour: int, opacity: float = 1.0) -> Colour:
    """A colour from 0xRRGGBB, with an opacity from 0 to 1."""
    return colour << 8 | int(min(max(opacity, 0), 1) * 255)


class Asset:
    """An image or sound file in an `assets` folder. Declare it with `rules.assets()`, and put its `id` in rows."""

    def __init__(self, file_name: str) -> None:
        self._file_name, self.id = file_name, 0x811C9DC5
        for byte in file_name.encode():
            self.id = (self.id ^ byte) * 0x01000193 & 0xFFFFFFFF


class Form(enum.Enum):
    """The outline of a `Shape`."""

    CIRCLE = 0
    RECT = 1
    TRIANGLE = 2
    DIAMOND = 3
    CROSS = 4


class Place(enum.Enum):
    """A place on the screen."""

    TOP = 0
    BOARD = 1
    BOTTOM = 2
    CENTRE = 3


class Shape(Component, name="view.shape"):
    """A filled or outlined shape."""

    form: Form = Form.CIRCLE
    size: Vec2 = Vec2()
    angle: float = 0.0
    fill: Colour = 0
    stroke: Colour = 0
    glow: float = 0.0
    layer: int = 0


class Sprite(Component, name="view.sprite"):
    """An image."""

    image: Uint = 0
    size: Vec2 = Vec2()
    angle: float = 0.0
    tint: Colour = 0
    layer: int = 0


class Line(Component, name="view.line"):
    """A line from the entity to a point, or to `target` if that is set."""

    to: Vec2 = Vec2()
    target: Entity | None = None
    width: float = 0.0
    colour: Colour = 0
    layer: int = 0


class Label(Component, name="view.label"):
    """Text on the map."""

    text: Annotated[str, Length(32)] = ""
    offset: Vec2 = Vec2()
    size: float = 0.0
    colour: Colour = 0


class Bar(Component, name="view.bar"):
    """A gauge on the map."""

    fraction: float = 0.0
    offset: Vec2 = Vec2()
    width: float = 0.0
    colour: Colour = 0


class Attach(Component, name="view.attach"):
    """Draws this entity at another one's position."""

    to: Entity = 0
    offset: Vec2 = Vec2()


class Focus(Component, name="view.focus"):
    """Marks the entity that its owner's page centres on, with how much of the map to show, or 0 for all."""

    width: float = 0.0


class Hud(Component, name="view.hud"):
    """A value on the screen. Its entity needs no position."""

    place: Place = Place.TOP
    order: int = 0
    label: Annotated[str, Length(32)] = ""
    value: Annotated[str, Length(32)] = ""
    fraction: float = 0.0
    colour: Colour = 0


class Only(Component, name="view.only"):
    """Shows this entity to one seat alone."""

    seat: Seat = 0


class Theme(Component, name="view.theme", singleton=True):
    """The colours of the map."""

    floor: Colour = 0
    grid: Colour = 0
    wall: Colour = 0
    edge: Colour = 0


class Sound(Event, name="view.sound"):
    """Plays a sound."""

    sound: Uint = 0
    at: Vec2 = Vec2()
    volume: float = 0.0
    only: Seat | None = None


class Beam(Event, name="view.beam"):
    """Shows a line that fades."""

    from_: Vec2 = Vec2()
    to: Vec2 = Vec2()
    width: float = 0.0
    colour: Colour = 0
    millis: Uint = 0


class Burst(Event, name="view.burst"):
    """Shows a ring that spreads and fades, with sparks."""

    at: Vec2 = Vec2()
    radius: float = 0.0
    colour: Colour = 0
    sparks: Uint = 0
    millis: Uint = 0


class Popup(Event, name="view.popup"):
    """Shows text that rises from a point and fades."""

    at: Vec2 = Vec2()
    text: Annotated[str, Length(16)] = ""
    colour: Colour = 0


class Notice(Event, name="view.notice"):
    """Adds a line to the list of messages."""

    text: Annotated[str, Length(96)] = ""
    colour: Colour = 0
    only: Seat | None = None


class Shake(Event, name="view.shake"):
    """Shakes the screen."""

    strength: float = 0.0
    only: Seat | None = None
