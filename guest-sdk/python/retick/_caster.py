"""Abilities as coroutines, and the system that resumes them."""

import types
from collections.abc import Callable, Coroutine, Generator
from typing import Annotated, Any

from ._batch import sleep_until_controls
from ._common import AIM, Body, Owner, Position
from ._data import Component, Entity, Length, Tick
from ._host import CONTROLS, call, host
from ._settings import Control
from ._vec2 import Vec2
from ._world import World

Cast = Coroutine[Any, None, None]
# What a cast yields to wait for a frame.
_PARKED = object()


@types.coroutine
def _park() -> Generator[object, None, None]:
    yield _PARKED


def timers_of(control: Control) -> type[Component]:
    """The component from which pages draw cooldowns and channels.

    Each pair is a first tick and the tick at which it is over, so both outlive a swap of the script.
    """

    class Timers(Component, name=f"ability.{control._name}"):
        cooldown: Annotated[tuple[Tick, ...], Length(2)] = (0, 0)
        channel: Annotated[tuple[Tick, ...], Length(2)] = (0, 0)

    return Timers


class Caster(World):
    """The entity that casts an ability.

    If it is destroyed or stops being an actor, or a live swap replaces the script, the coroutine is closed, so clean up
    in `finally` or `with`. Await these methods, and not `asyncio`'s.
    """

    def __init__(self, entity: Entity, owner: Owner, control: Control, timers: type[Component]) -> None:
        """Only the SDK makes one."""
        # The entity.
        self.id = entity
        # Its seat and team, to put on what it creates.
        self.owner = owner
        self.seat = owner.seat
        self._control, self._timers = control, timers

    def position(self) -> Vec2:
        """Where it is."""
        return (self.get(self.id, Position) or Position()).at

    def aim(self) -> Vec2:
        """The way from it to the point that its player aims at now."""
        aim = self.control(self.seat, AIM)
        return aim.at - self.position() if aim.active else Vec2()

    def held(self) -> bool:
        """Whether the ability's control is active in this frame."""
        return self.control(self.seat, self._control).active

    def foes_within(self, radius: float) -> list[Entity]:
        """The bodies of other teams within `radius` of it, nearest first."""
        bodies = (found.entity for found in self.within(Body, self.position(), radius))
        return [body for body in bodies if (self.get(body, Owner) or self.owner).team != self.owner.team]

    def teleport(self, offset: Vec2) -> None:
        """Moves it by `offset`, or until it meets a wall. The ability must write `Position`."""
        start, direction = self.position(), offset.normalize_or_zero()
        radius = (self.get(self.id, Body) or Body()).radius
        wall = self.raycast(start, start + offset + direction * radius)
        self.set(self.id, Position(start + (direction * max(wall.distance - radius, 0) if wall else offset)))

    def start_cooldown(self, ms: float) -> None:
        """Keeps the ability from being cast again for so many milliseconds, from now."""
        self._set_timer("cooldown", self.tick, self.after(ms))

    async def next_frame(self) -> None:
        """Goes on in the next frame."""
        await _park()

    async def wait(self, ms: float) -> None:
        """Goes on after so many milliseconds."""
        end = self.after(ms)
        await self.wait_until(lambda: call.tick >= end)

    async def wait_until(self, ready: Callable[[], object]) -> None:
        """Goes on as soon as `ready` is true. It is asked now, and then once in each frame."""
        while not ready():
            await _park()

    async def channel(self, ms: float) -> None:
        """Like `wait`, and shows players the progress."""
        await self.channel_while(ms, lambda: True)

    async def channel_while(self, ms: float, unbroken: Callable[[], object]) -> bool:
        """Channels for as long as `unbroken` is true. Returns whether it got to the end."""
        end = self.after(ms)
        self._set_timer("channel", self.tick, end)
        try:
            while unbroken():
                if call.tick >= end:
                    return True
                await _park()
            return False
        finally:
            self._set_timer("channel", 0, 0)

    def _set_timer(self, timer: str, start: Tick, end: Tick) -> None:
        timers = self.get(self.id, self._timers) or self._timers()
        setattr(timers, timer, (start, end))
        self.set(self.id, timers)


class AbilitySystem:
    """The system of one ability. It closes the casts of lost actors, then runs the others in entity order."""

    def __init__(self, control: Control, timers: type[Component], ability: Callable[[Caster], Cast]) -> None:
        self.control, self.timers, self.ability = control, timers, ability
        self.casts: dict[Entity, Cast] = {}

    def __call__(self, actors: list[int], columns: list[list[int]]) -> list[list[int]]:
        casts, owners, seats = self.casts, columns[1], host.players.operating(CONTROLS[self.control])
        if casts:
            self.close(casts.keys() - actors)
        for entity, seat, team in zip(actors, owners[::2], owners[1::2]):
            if entity not in casts:
                if seat not in seats or call.tick < self.ready_at(entity):
                    continue
                casts[entity] = self.ability(Caster(entity, Owner(seat, team), self.control, self.timers))
            try:
                if casts[entity].send(None) is not _PARKED:
                    casts[entity].throw(TypeError("an ability can await only `me.wait`, `me.wait_until` and the like"))
            except StopIteration:
                del casts[entity]
        if casts and host.context.retiring():
            self.close(set(casts))
        if not casts:
            sleep_until_controls([CONTROLS[self.control]])
        return []

    def ready_at(self, entity: Entity) -> Tick:
        timers: Any = World().get(entity, self.timers)
        return timers.cooldown[1] if timers else 0

    def close(self, entities: set[Entity]) -> None:
        for entity in sorted(entities):
            self.casts.pop(entity).close()
