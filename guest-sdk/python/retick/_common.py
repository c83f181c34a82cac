"""What games and add-ons agree on. A game that uses these works with add-ons that do.

Generated from `guest-sdk/definitions.toml`.
"""

import enum
from typing import Annotated

from ._data import Component, Effect, Entity, Event, Length, Seat, SmallSet, Uint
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


class Ending(enum.Enum):
    """How a match has ended for one person."""

    # It was stopped, or the server cut them off.
    UNDECIDED = 0
    # Their team alone came first.
    WON = 1
    # It came first with another.
    DREW = 2
    # It did not come first.
    LOST = 3
    # They left before the end.
    FORFEITED = 4


class Update(enum.Enum):
    """A change that can be made to a record whatever other matches have done to it."""

    # Adds the amount.
    ADD = 0
    # Keeps the greater of the number and the amount.
    RAISE = 1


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


class Secret(Component, name="retick.secret"):
    """Hides an entity from all but these seats and teams. Declaring it keeps the match on the server."""

    # The seats that see it.
    seats: SmallSet = frozenset()
    # The teams that see it.
    teams: SmallSet = frozenset()


class Choice(Effect, name="retick.choice"):
    """What a player has chosen. The host posts it, and so can a script for a computer player."""

    # The button, text box or entity that was chosen, or none.
    source: Entity
    # Who chose.
    seat: Seat
    # The `index` of what was chosen.
    index: Uint
    # What was typed.
    text: Annotated[str, Length(64)] = ""


class Verdict(Effect, name="retick.verdict"):
    """How the match has ended for one person. The host posts one for each, in the closing frame."""

    # None.
    source: Entity
    # Tells apart those who have had one seat.
    person: Uint
    # The seat that they had.
    seat: Seat
    # How it ended for them.
    ending: Ending


class Remember(Event, name="retick.remember"):
    """Changes a number in a person's record. Only a frame with verdicts may emit it."""

    # As in their verdict.
    person: Uint = 0
    # The number's name.
    name: Annotated[str, Length(32)] = ""
    # What is done to it.
    update: Update = Update.ADD
    # By or to how much.
    amount: int = 0
