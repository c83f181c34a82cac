"""What games and add-ons agree on. A game that uses these works with add-ons that do.

Generated from `guest-sdk/definitions.toml`.
"""

from ._data import Component, Effect, Entity, Seat, Uint
from ._settings import Control
from ._vec2 import Vec2

# Where a player wants to go.
MOVE = Control(
    "move",
    "stick",
    label="Move",
    keys=["KeyW", "KeyA", "KeyS", "KeyD", "ArrowUp", "ArrowLeft", "ArrowDown", "ArrowRight"],
)

# The point that a player aims at.
AIM = Control(
    "aim",
    "pointer",
    label="Aim",
    keys=[],
)


class Position(Component, name="position"):
    """Where an entity is. The host searches by it, and pages draw at it."""

    # In map units, from the top left corner.
    at: Vec2 = Vec2()


class Velocity(Component, name="velocity"):
    """How fast an entity moves. The game's systems in the `motion` stage act on it."""

    # In map units.
    per_second: Vec2 = Vec2()


class Owner(Component, name="owner"):
    """Whose an entity is."""

    # The seat.
    seat: Seat = 0
    # That seat's team.
    team: Uint = 0


class Actor(Component, name="actor"):
    """Marks an entity that casts its owner's abilities. Taking it away cancels its casts."""


class Body(Component, name="body"):
    """Makes an entity a circle that can be hit."""

    # In map units.
    radius: float = 0.0


class Hurt(Effect, name="hurt"):
    """Damage. As applied, `amount` is what the target really lost, and one that did nothing is left out."""

    # Who gets the credit: the actor, rather than its missile.
    source: Entity
    # Who is hurt.
    target: Entity
    # How much.
    amount: Uint


class Heal(Effect, name="heal"):
    """Healing. As applied, `amount` is what the target really gained, and one that did nothing is left out."""

    # Who gets the credit.
    source: Entity
    # Who is healed.
    target: Entity
    # How much.
    amount: Uint
