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
    "Anchor",
    "Shape",
    "Sprite",
    "Crop",
    "Line",
    "Label",
    "Bar",
    "Layer",
    "Attach",
    "Focus",
    "Hud",
    "Panel",
    "Button",
    "TextBox",
    "Pick",
    "Statistic",
    "Loop",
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


class Anchor(enum.Enum):
    """A part of the screen that holds panels."""

    # The middle.
    MIDDLE = 0
    # The left side.
    LEFT_SIDE = 1
    # The right side.
    RIGHT_SIDE = 2
    # Along the bottom.
    LOWER_EDGE = 3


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


class Crop(Component, name="view.crop"):
    """Says which part of its image the entity's sprite shows, and how."""

    # The part's top left corner, in pixels of the image.
    corner: Vec2 = Vec2()
    # Its width and height in pixels, or 0, 0 for the whole image.
    size: Vec2 = Vec2()
    # Whether left and right change places.
    flip_x: bool = False
    # Whether top and bottom change places.
    flip_y: bool = False
    # Whether its pixels stay sharp when they are enlarged.
    crisp: bool = False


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
    """Text on the map, above every layer unless its entity has a `view.layer`."""

    # What it says.
    text: Annotated[str, Length(32)] = ""
    # From the entity to its centre.
    offset: Vec2 = Vec2()
    # The height of its letters.
    size: float = 0.0
    # Its colour.
    colour: Uint = 0


class Bar(Component, name="view.bar"):
    """A gauge on the map, above every layer unless its entity has a `view.layer`."""

    # How full it is, from 0 to 1.
    fraction: float = 0.0
    # From the entity to its centre.
    offset: Vec2 = Vec2()
    # Its length.
    width: float = 0.0
    # The colour of the full part.
    colour: Uint = 0


class Layer(Component, name="view.layer"):
    """Puts the entity's label and bar in a layer, over that layer's sprites."""

    # Higher layers cover lower ones.
    layer: int = 0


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


class Panel(Component, name="view.panel"):
    """A box on the screen with wrapped text, which can hold buttons and text boxes."""

    # Where it goes.
    anchor: Anchor = Anchor.MIDDLE
    # Lower ones come first at their anchor.
    order: int = 0
    # Its heading.
    title: Annotated[str, Length(48)] = ""
    # What it says.
    text: Annotated[str, Length(400)] = ""
    # Its accent.
    colour: Uint = 0


class Button(Component, name="view.button"):
    """A button on a panel. Pressing it sends a `retick.choice`."""

    # The panel.
    panel: Entity = 0
    # Comes back in the choice. Lower ones come first on the panel.
    index: Uint = 0
    # What it says.
    label: Annotated[str, Length(96)] = ""
    # Its accent.
    colour: Uint = 0
    # Whether it is shown as out of use.
    disabled: bool = False


class TextBox(Component, name="view.text-box"):
    """A line on a panel in which a player types up to 64 bytes. Enter sends a `retick.choice`."""

    # The panel.
    panel: Entity = 0
    # Comes back in the choice. Lower ones come first on the panel.
    index: Uint = 0
    # What it asks for.
    label: Annotated[str, Length(48)] = ""


class Pick(Component, name="view.pick"):
    """Lets players pick the entity by its shape or sprite, which sends a `retick.choice`."""

    # Comes back in the choice.
    index: Uint = 0
    # What a screen reader says.
    label: Annotated[str, Length(48)] = ""


class Statistic(Component, name="view.statistic"):
    """A figure beside a player's name on the results screen."""

    # Whose it is.
    seat: Seat = 0
    # Lower ones come first.
    order: int = 0
    # What it is.
    label: Annotated[str, Length(32)] = ""
    # What it reads.
    value: Annotated[str, Length(32)] = ""


class Loop(Component, name="view.loop"):
    """Plays a sound over and over. It fades and pans with the entity's position, if that has one."""

    # The file.
    sound: Uint = 0
    # From 0 to 1.
    volume: float = 0.0


class Only(Component, name="view.only"):
    """Shows this entity to one seat alone. Every peer still knows it: for a secret, use `retick.secret`."""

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
