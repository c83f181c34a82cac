"""Unit tests, which `retick test` runs.

A test is a function whose name begins with `test_`, in a file in the project's `tests`. It fails if it raises, as
`assert` does. Each runs in an interpreter of its own.
"""

import math
from collections.abc import Sequence
from typing import Any, Self, TypeVar

from ._common import Actor, Body, Owner, Position
from ._data import Component, Effect, Entity, Event, Seat, Tick
from ._host import host
from ._settings import Control, Parameter
from ._vec2 import Vec2
from ._world import Rect

__all__ = ["TestMatch"]

C = TypeVar("C", bound=Component)
E = TypeVar("E", bound=Effect)
V = TypeVar("V", bound=Event)

_FRAME_MS = 16
# The entity that holds the singletons.
_MATCH = 1


def _point(point: Vec2) -> Any:
    return host.types.Vec2(point.x, point.y)


def _name(item: Control | Parameter[Any] | str) -> str:
    return item if isinstance(item, str) else item._name


class TestMatch:
    """A real match of the project's script and no other. Making one ends any earlier one.

    It has two seats on teams of their own, 16 ms frames and an empty map of 40 by 40. Nothing moves or loses health
    unless the script makes it.
    """

    def __init__(self) -> None:
        host.test_match.start()
        self._teams = [0, 1]

    def seats(self, teams: Sequence[int]) -> Self:
        """Replaces the seats with one person on each of these teams. This and the next seven precede the first step."""
        self._teams = list(teams)
        host.test_match.seats(self._teams)
        return self

    def computer(self, seat: Seat) -> Self:
        """Gives a seat to the computer, so that the script can drive it."""
        host.test_match.computer(seat)
        return self

    def seed(self, seed: int) -> Self:
        """Sets where the random numbers come from."""
        host.test_match.seed(seed)
        return self

    def parameter(self, parameter: Parameter[Any] | str, value: bool | float | str) -> Self:
        """Sets a parameter, as a variant file would."""
        case = {bool: "Flag", int: "Integer", float: "Number", str: "Text"}[type(value)]
        host.test_match.parameter(_name(parameter), getattr(host.types, f"Value_{case}")(value))
        return self

    def pick(self, seat: Seat, name: str, picks: Sequence[str]) -> Self:
        """Sets what a seat's player has picked for an option. A test match has no game, and so no default picks."""
        host.test_match.pick(seat, name, list(picks))
        return self

    def tally(self, seat: Seat, name: str, value: int) -> Self:
        """Sets a number in the record of a seat's player."""
        host.test_match.tally(seat, name, value)
        return self

    def wall(self, wall: Rect) -> Self:
        """Adds a wall to the map."""
        host.test_match.wall(host.types.Rect(_point(wall.min), _point(wall.max)))
        return self

    def marker(self, name: str, at: Vec2) -> Self:
        """Adds a marker to the map."""
        host.test_match.marker(name, _point(at))
        return self

    def spawn(self) -> Entity:
        """Creates an entity without components."""
        return int(host.test_match.spawn())

    def actor(self, seat: Seat, at: Vec2) -> Entity:
        """Creates an `Actor` of a seat, with a `Position`, an `Owner` and a `Body` of radius 0.5."""
        entity = self.spawn()
        for component in (Actor(), Position(at), Owner(seat, self._teams[seat]), Body(0.5)):
            self.set(entity, component)
        return entity

    def set(self, entity: Entity, component: Component) -> Self:
        """Gives an entity a component, whether or not the script declares it."""
        host.test_match.set(entity, component._name, component._store([component]))
        return self

    def set_single(self, component: Component) -> Self:
        """Replaces a singleton component."""
        return self.set(_MATCH, component)

    def remove(self, entity: Entity, component: type[Component]) -> Self:
        """Takes a component from an entity."""
        host.test_match.remove(entity, component._name)
        return self

    def post(self, effect: Effect) -> Self:
        """Posts an effect for the next frame, as another script would."""
        host.test_match.post(effect._name, effect._store([effect]))
        return self

    def operate(
        self, seat: Seat, control: Control | str, *, active: bool = True, at: Vec2 = Vec2(), origin: Vec2 = Vec2()
    ) -> Self:
        """Operates a control. A press or a drag lasts for one frame, and the others until they are changed."""
        host.test_match.operate(seat, _name(control), host.players.ControlState(active, _point(at), _point(origin)))
        return self

    def step(self) -> Self:
        """Runs one frame."""
        host.test_match.step(1)
        return self

    def run_for(self, ms: float) -> Self:
        """Runs as many frames as it takes for so many milliseconds to pass."""
        host.test_match.step(math.ceil(ms / _FRAME_MS))
        return self

    def tick(self) -> Tick:
        """The frame that the next step will run."""
        return int(host.test_match.tick())

    def exists(self, entity: Entity) -> bool:
        """Whether an entity exists."""
        return bool(host.test_match.exists(entity))

    def get(self, entity: Entity, component: type[C]) -> C | None:
        """An entity's component."""
        words = host.test_match.get(entity, component._name)
        return None if words is None else component._load(words, 1)[0]

    def single(self, component: type[C]) -> C:
        """A singleton component that the script declares."""
        row = self.get(_MATCH, component)
        if row is None:
            raise LookupError("the script declares no such singleton")
        return row

    def all(self, component: type[C]) -> list[tuple[Entity, C]]:
        """Every entity that has a component, in order of creation."""
        entities, words = host.test_match.all(component._name)
        return list(zip(entities, component._load(words, len(entities))))

    def applied(self, effect: type[E]) -> list[E]:
        """All that has been applied of an effect since the match began."""
        return effect._load(host.test_match.applied(effect._name))

    def events(self, event: type[V]) -> list[V]:
        """Every event of a kind since the match began."""
        return event._load(host.test_match.events(event._name))

    def log(self) -> list[str]:
        """Every line that the script has logged."""
        return list(host.test_match.log())

    def progress(self) -> float:
        """What the script last reported."""
        return float(host.test_match.progress())

    def ranks(self) -> list[int] | None:
        """Each team's rank, if the script has ended the match."""
        ranks: list[int] | None = host.test_match.ranks()
        return ranks
