"""What a system can do in a frame."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple, TypeVar

from . import _batch as batch
from ._common import Secret
from ._data import Component, Effect, Entity, Event, Seat, Tick
from ._host import COMPONENTS, CONTROLS, EFFECTS, EVENTS, call, host
from ._profile import Profile
from ._settings import Control, ControlState
from ._vec2 import Vec2, f32
from .view import Asset

C = TypeVar("C", bound=Component)
E = TypeVar("E", bound=Effect)

# The entity that holds the singletons.
_MATCH = 1


class Rect(NamedTuple):
    """An area, by its top left and bottom right corners."""

    min: Vec2
    max: Vec2


class Marker(NamedTuple):
    """A named point on the map. Several may share a name."""

    name: str
    at: Vec2


class Map(NamedTuple):
    """A map as its file describes it."""

    name: str
    # The bottom right corner. The top left is 0, 0.
    size: Vec2
    walls: list[Rect]
    # Where players may begin, at least one for each seat.
    starts: list[Vec2]
    # By team. Empty if the map has too few.
    start_boxes: list[Rect]
    markers: list[Marker]


class Hit(NamedTuple):
    """Where a ray was stopped."""

    at: Vec2
    # The unit vector out of the surface, or zero if the ray began inside it.
    normal: Vec2
    distance: float


class Neighbour(NamedTuple):
    """An entity found by distance, and its position."""

    entity: Entity
    at: Vec2


class Player(NamedTuple):
    """Who is in a seat."""

    seat: Seat
    name: str
    team: int
    # Whether scripts are to drive its controls.
    computer: bool
    # Set from the frame on which a person leaves until one joins.
    left: Literal["quit", "lost"] | None


def _point(raw: Any) -> Vec2:
    return Vec2(raw.x, raw.y)


def _wit(point: Vec2) -> Any:
    return host.types.Vec2(point.x, point.y)


def _row(component: type[C], words: list[int] | None) -> C | None:
    return None if words is None else component._load(words, 1)[0]


def _column(component: type[C], ids: list[int], words: list[int]) -> list[tuple[Entity, C]]:
    return list(zip(ids, component._load(words, len(ids))))


@functools.cache
def _map() -> Map:
    raw = host.space.get_terrain()
    walls, boxes = ([Rect(_point(r.min), _point(r.max)) for r in rects] for rects in (raw.walls, raw.start_boxes))
    markers = [Marker(marker.name, _point(marker.at)) for marker in raw.markers]
    return Map(raw.name, _point(raw.size), walls, [_point(start) for start in raw.starts], boxes, markers)


class World:
    """The match, as the running system sees it. Rows are copies: `set` stores a change.

    Everything that a system touches must be declared with it; anything else is a fault.
    """

    @property
    def tick(self) -> Tick:
        """The current frame, counted from 0."""
        return call.tick

    @property
    def dt(self) -> float:
        """The length of a frame in seconds."""
        return f32(call.frame_ms / 1000)

    @property
    def retiring(self) -> bool:
        """Whether this is the script's last frame, because a live swap replaces or removes it."""
        return bool(host.context.retiring())

    @property
    def map(self) -> Map:
        """The map of this match."""
        return _map()

    def after(self, ms: float) -> Tick:
        """The first tick by which so many milliseconds have passed."""
        return call.tick + math.ceil(ms / call.frame_ms)

    def get(self, entity: Entity, component: type[C]) -> C | None:
        """An entity's component."""
        batch.flush()
        return _row(component, host.entities.get(entity, COMPONENTS[component]))

    def has(self, entity: Entity, component: type[Component]) -> bool:
        """Whether an entity has a component."""
        batch.flush()
        return host.entities.get(entity, COMPONENTS[component]) is not None

    def all(self, component: type[C]) -> list[tuple[Entity, C]]:
        """Every entity that had a component when the system began, in order of creation."""
        return _column(component, *host.entities.all(COMPONENTS[component]))

    def get_seen(self, seat: Seat, entity: Entity, component: type[C]) -> C | None:
        """An entity's component in the frame that a seat's player was seeing. The system declares it in `rewinds`."""
        return _row(component, host.history.get_seen(seat, entity, COMPONENTS[component]))

    def all_seen(self, seat: Seat, component: type[C]) -> list[tuple[Entity, C]]:
        """Every entity that had a component in that frame. Some may be gone by now."""
        return _column(component, *host.history.all_seen(seat, COMPONENTS[component]))

    def set(self, entity: Entity, *components: Component) -> None:
        """Gives an entity components, in place of any that it had."""
        for component in components:
            batch.queue(batch.SET, COMPONENTS[type(component)], entity, *component._store([component]))

    def update(self, entity: Entity, component: type[C], change: Callable[[C], object]) -> None:
        """Changes an entity's component, if it has it."""
        if (row := self.get(entity, component)) is not None:
            change(row)
            self.set(entity, row)

    def remove(self, entity: Entity, component: type[Component]) -> None:
        """Takes a component from an entity, if it has it."""
        batch.queue(batch.REMOVE, COMPONENTS[component], entity)

    def single(self, component: type[C]) -> C:
        """A singleton component."""
        if not component._options["singleton"] or (row := self.get(_MATCH, component)) is None:
            raise TypeError(f"`{component._name}` is not a singleton")
        return row

    def set_single(self, component: Component) -> None:
        """Replaces a singleton component."""
        if not component._options["singleton"]:
            raise TypeError(f"`{component._name}` is not a singleton")
        self.set(_MATCH, component)

    def spawn(self, *components: Component) -> Entity:
        """Creates an entity with these components."""
        # A command for an entity that does not exist yet must do nothing.
        batch.flush()
        entity: Entity = host.entities.spawn()
        self.set(entity, *components)
        return entity

    def despawn(self, entity: Entity) -> None:
        """Destroys an entity at the end of the frame."""
        batch.queue(batch.DESPAWN, 0, entity)

    def exists(self, entity: Entity) -> bool:
        """Whether an entity exists."""
        return bool(host.entities.exists(entity))

    def post(self, effect: Effect) -> None:
        """Asks for an effect. From the `adjust` stage on, it waits for the next frame."""
        batch.queue(batch.POST, EFFECTS[type(effect)], *effect._store([effect]))

    def handle(self, effect: type[E], handle: Callable[[E], bool | None]) -> None:
        """Goes through the pending effects, oldest first, in a system that adjusts or resolves them.

        `handle` changes one, or returns False to cancel it.
        """
        if pending := batch.pending(EFFECTS[effect]):
            kept = [row for row in effect._load(pending) if handle(row) is not False]
            batch.queue(batch.SETTLE, EFFECTS[effect], *effect._store(kept))
            batch.outdate(batch.PENDING, EFFECTS[effect])

    def applied(self, effect: type[E]) -> list[E]:
        """What the latest `resolve` stage applied of an effect."""
        return effect._load(batch.applied(EFFECTS[effect]))

    def emit(self, event: Event) -> None:
        """Shows or plays something once."""
        batch.queue(batch.EMIT, EVENTS[type(event)], *event._store([event]))

    def emit_secretly(self, event: Event, secret: Secret) -> None:
        """Shows or plays something once, to those alone whom a secret names, as in `Secret(seats={0})`.

        Some system of the script must declare `Secret`, which keeps the match on the server.
        """
        # It has no command, and must not overtake the events that wait in the batch.
        batch.flush()
        host.secrets.emit_secretly(EVENTS[type(event)], event._store([event]), Secret._store([secret]))

    def read_file(self, file: Asset) -> bytes:
        """The contents of a data file that `rules.assets()` has declared."""
        return bytes(host.files.read_file(file._file_name))

    def raycast(self, start: Vec2, end: Vec2) -> Hit | None:
        """The first wall or edge of the map on the line from `start` to `end`."""
        hit = host.space.raycast(_wit(start), _wit(end))
        return None if hit is None else Hit(_point(hit.at), _point(hit.normal), hit.distance)

    def within(self, component: type[Component], centre: Vec2, radius: float) -> list[Neighbour]:
        """The entities with a component within `radius` of `centre`, nearest first. It must read `Position` too."""
        return self.nearest(component, centre, radius, 2**32 - 1)

    def nearest(self, component: type[Component], centre: Vec2, radius: float, count: int) -> list[Neighbour]:
        """The first `count` of those that `within` gives."""
        found = host.space.within(_wit(centre), float(radius), COMPONENTS[component], count)
        return [Neighbour(each.entity, _point(each.at)) for each in found]

    def players(self) -> list[Player]:
        """Who is in each seat."""
        roster = enumerate(host.players.roster())
        return [Player(seat, p.name, p.team, p.computer, p.left and p.left.name.lower()) for seat, p in roster]

    def profile(self, seat: Seat) -> Profile:
        """What the latest player to take a seat has brought: their options, rating, party and record."""
        return Profile(host.profiles.get_profile(seat))

    def control(self, seat: Seat, control: Control) -> ControlState:
        """A seat's control in this frame."""
        active, at_x, at_y, origin_x, origin_y = batch.control_state(seat, CONTROLS[control])
        return ControlState(active, Vec2(at_x, at_y), Vec2(origin_x, origin_y))

    def drive(self, seat: Seat, control: Control, state: ControlState = ControlState(True)) -> None:
        """Operates a control of a computer seat for this frame. A person's seat is left alone."""
        raw = host.players.ControlState(bool(state.active), _wit(state.at), _wit(state.origin))
        host.players.drive(seat, CONTROLS[control], raw)
        batch.outdate(batch.CONTROL, CONTROLS[control])

    def progress(self, fraction: float) -> None:
        """Reports how much of the match has been played, from 0 to 1."""
        host.referee.progress(float(fraction))

    def finish(self, ranks: Sequence[int]) -> None:
        """Ends the match with each team's rank: 0 for the winners, and equal for a tie."""
        host.referee.finish([int(rank) for rank in ranks])
