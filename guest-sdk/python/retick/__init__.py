"""Write Retick game rules in Python.

A script is ordinary code with ordinary state. The host snapshots the interpreter's memory, so globals, collections and
suspended coroutines all roll back, save and replay by themselves.

`src/main.py` defines `rules` for an ability script, `rules` and `game` for a variant script, or `attributes` for a
scoring script. Durations are in milliseconds of match time.
"""

from . import log, random, view
from .caster import Caster
from .common import AIM, MOVE, Actor, Body, Heal, Hurt, Owner, Position, Velocity
from .data import Component, Effect, Entity, Event, Length, Named, Seat, Tick, Uint
from .game import Game, LineUp
from .rules import Query, Rules
from .scoring import Attribute, Candidate, Comparison
from .settings import Control, ControlState, Parameter
from .vec2 import Vec2
from .world import World

__all__ = [
    "AIM",
    "MOVE",
    "Actor",
    "Attribute",
    "Body",
    "Candidate",
    "Caster",
    "Comparison",
    "Component",
    "Control",
    "ControlState",
    "Effect",
    "Entity",
    "Event",
    "Game",
    "Heal",
    "Hurt",
    "Length",
    "LineUp",
    "Named",
    "Owner",
    "Parameter",
    "Position",
    "Query",
    "Rules",
    "Seat",
    "Tick",
    "Uint",
    "Vec2",
    "Velocity",
    "World",
    "log",
    "random",
    "view",
]
