"""Write Retick game rules in Python.

A script is ordinary code with ordinary state. The host snapshots the interpreter's memory, so globals, collections and
suspended coroutines all roll back, save and replay by themselves.

`src/main.py` defines `rules` for an ability script, `rules` and `game` for a variant script, or `attributes` for a
scoring script. Durations are in milliseconds of match time. Names that begin with `_` are the SDK's own.
"""

from . import log, physics, random, view
from ._caster import Caster
from ._common import (
    AIM,
    MOVE,
    Actor,
    Body,
    Choice,
    Ending,
    Heal,
    Hurt,
    Owner,
    Position,
    Remember,
    Secret,
    Update,
    Velocity,
    Verdict,
)
from ._data import Component, Effect, Entity, Event, Length, Named, Seat, SmallSet, Tick, Uint
from ._game import Game, LineUp, Mode
from ._profile import Entrant, PlayerOption, Profile
from ._rules import Access, Query, Rules
from ._scoring import Attribute, Candidate, Comparison
from ._settings import Control, ControlState, Parameter
from ._vec2 import Vec2
from ._world import Hit, Map, Marker, Neighbour, Player, Rect, World

__all__ = [
    "AIM",
    "MOVE",
    "Access",
    "Actor",
    "Attribute",
    "Body",
    "Candidate",
    "Caster",
    "Choice",
    "Comparison",
    "Component",
    "Control",
    "ControlState",
    "Effect",
    "Ending",
    "Entity",
    "Entrant",
    "Event",
    "Game",
    "Heal",
    "Hit",
    "Hurt",
    "Length",
    "LineUp",
    "Map",
    "Marker",
    "Mode",
    "Named",
    "Neighbour",
    "Owner",
    "Parameter",
    "Player",
    "PlayerOption",
    "Position",
    "Profile",
    "Query",
    "Rect",
    "Remember",
    "Rules",
    "Seat",
    "Secret",
    "SmallSet",
    "Tick",
    "Uint",
    "Update",
    "Vec2",
    "Velocity",
    "Verdict",
    "World",
    "log",
    "physics",
    "random",
    "view",
]
