"""The components that pages draw, and the events that they play.

Generated from `guest-sdk/definitions.toml`.
"""

import enum
from typing import Annotated

from ._data import Component, Entity, Event, Length, Seat, Uint
from ._vec2 import Vec2

__all__ = [
    "Form",
    "Place",
    "Shape",
    "Sprite",
    "Line",
    "Label",
    "Bar",
    "Attach",
    "Focus",
    "Hud",
    "Only",
    "Theme",
    "Sound",
    "Beam",
    "Burst",
    "Popup",
    "Notice",
    "Shake",
]


class Form(enum.Enum):
    """The outline of a shape."""

    # A circle or an ellipse.
    CIRCLE = 0
    # A rectangle.
    RECT = 1
    # A triangle that points along the angle.
    TRIANGLE = 2
    # A rhombus.
    DIAMOND = 3
    # A plus sign.
    CROSS = 4


class Place(enum.Enum):
    """A place on the screen."""

    # A row along the top, for the clock and the like.
    TOP = 0
    # A table at the side, for scores.
    BOARD = 1
    # A row above the controls, for the player's own figures.
    BOTTOM = 2
    # Large text in the middle, for announcements.
    CENTRE = 3


class Shape(Component, name="view.shape"):
    """A filled or outlined shape."""

    # Its outline.
    form: Form = Form.CIRCLE
    # Its width and height.
    size: Vec2 = Vec2()
    # Its rotation.
    angle: float = 0.0
    # The colour inside.
    fill: Uint = 0
    # The colour of its edge.
    stroke: Uint = 0
    # How far a halo of its colour reaches.
    glow: float = 0.0
    # Higher layers cover lower ones.
    layer: int = 0


class Sprite(Component, name="view.sprite"):
    """An image, drawn over a shape of the same layer."""

    # The file.
    image: Uint = 0
    # Its width and height.
    size: Vec2 = Vec2()
    # Its rotation.
    angle: float = 0.0
    # Multiplies its colours and opacity. The default leaves it as it is.
    tint: Uint = 0
    # Higher layers cover lower ones.
    layer: int = 0


class Line(Component, name="view.line"):
    """A line from the entity to `target`, or to the point `to` if there is none."""

    # The point on the map where it ends, unless `target` is set.
    to: Vec2 = Vec2()
    # The entity where it ends.
    target: Entity | None = None
    # Its thickness.
    width: float = 0.0
    # Its colour.
    colour: Uint = 0
    # Higher layers cover lower ones.
    layer: int = 0


class Label(Component, name="view.label"):
    """Text on the map, above every layer."""

    # What it says.
    text: Annotated[str, Length(32)] = ""
    # From the entity to its centre.
    offset: Vec2 = Vec2()
    # The height of its letters.
    size: float = 0.0
    # Its colour.
    colour: Uint = 0


class Bar(Component, name="view.bar"):
    """A gauge on the map, above every layer."""

    # How full it is, from 0 to 1.
    fraction: float = 0.0
    # From the entity to its centre.
    offset: Vec2 = Vec2()
    # Its length.
    width: float = 0.0
    # The colour of the full part.
    colour: Uint = 0


class Attach(Component, name="view.attach"):
    """Draws this entity at another one's position, and not at all while that has none."""

    # The entity to follow.
    to: Entity = 0
    # From that entity to this one.
    offset: Vec2 = Vec2()


class Focus(Component, name="view.focus"):
    """Marks the entity that its owner's page centres on and points out as theirs."""

    # How much of the map's width to show, or 0 for the whole map.
    width: float = 0.0


class Hud(Component, name="view.hud"):
    """A value on the screen. Its entity needs no position."""

    # Where it goes.
    place: Place = Place.TOP
    # Lower ones come first in their place.
    order: int = 0
    # What it is.
    label: Annotated[str, Length(32)] = ""
    # What it reads.
    value: Annotated[str, Length(32)] = ""
    # Above 0, adds a gauge that is this full, up to 1.
    fraction: float = 0.0
    # Its accent.
    colour: Uint = 0


class Only(Component, name="view.only"):
    """Shows this entity to one seat alone. It is no secret, as a peer and a recording hold the whole state."""

    # The seat.
    seat: Seat = 0


class Theme(Component, name="view.theme", singleton=True):
    """The colours of the map. A transparent one leaves the page's own."""

    # The ground.
    floor: Uint = 0
    # Lines on the ground.
    grid: Uint = 0
    # The inside of walls.
    wall: Uint = 0
    # The edges of walls and of the map.
    edge: Uint = 0


class Sound(Event, name="view.sound"):
    """Plays a sound."""

    # The file.
    sound: Uint = 0
    # Where it comes from.
    at: Vec2 = Vec2()
    # From 0 to 1.
    volume: float = 0.0
    # The only seat that hears it, wherever it is.
    only: Seat | None = None


class Beam(Event, name="view.beam"):
    """Shows a line that fades."""

    # Where it starts.
    from_: Vec2 = Vec2()
    # Where it ends.
    to: Vec2 = Vec2()
    # Its thickness.
    width: float = 0.0
    # Its colour.
    colour: Uint = 0
    # How long it lasts.
    millis: Uint = 0


class Burst(Event, name="view.burst"):
    """Shows a ring that spreads and fades, with sparks."""

    # Its centre.
    at: Vec2 = Vec2()
    # How far it spreads.
    radius: float = 0.0
    # Its colour.
    colour: Uint = 0
    # The number of sparks.
    sparks: Uint = 0
    # How long it lasts.
    millis: Uint = 0


class Popup(Event, name="view.popup"):
    """Shows text that rises from a point and fades."""

    # Where it starts.
    at: Vec2 = Vec2()
    # What it says.
    text: Annotated[str, Length(16)] = ""
    # Its colour.
    colour: Uint = 0


class Notice(Event, name="view.notice"):
    """Adds a line to the list of messages."""

    # What it says.
    text: Annotated[str, Length(96)] = ""
    # Its accent.
    colour: Uint = 0
    # The only seat that sees it.
    only: Seat | None = None


class Shake(Event, name="view.shake"):
    """Shakes the screen."""

    # How far, in map units.
    strength: float = 0.0
    # The only seat that feels it.
    only: Seat | None = None


VIEW_EVENTS = (Sound, Beam, Burst, Popup, Notice, Shake)
