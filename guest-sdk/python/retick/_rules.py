"""Declaring a script: its systems, abilities, controls, parameters and assets."""

import collections
import inspect
import typing
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Generic, Literal, Self, TypedDict, TypeVarTuple, Unpack

from . import _batch as batch
from . import view
from ._caster import AbilitySystem, Cast, Caster, timers_of
from ._common import AIM, Actor, Body, Owner, Position, Remember, Verdict
from ._data import Component, Effect, Entity, Event
from ._host import COMPONENTS, CONTROLS, EFFECTS, EVENTS, PARAMETERS, Indexes, host
from ._settings import Control, Parameter
from ._view_rows import VIEW_EVENTS
from ._world import World

Parts = TypeVarTuple("Parts")
Components = Sequence[type[Component]]
Effects = Sequence[type[Effect]]
Runner = Callable[[list[int], list[list[int]]], list[list[int]]]


class Query(Generic[*Parts]):
    """Every entity that has all of some components, in order of creation. A system's annotation declares it.

    def drift(world: World, bodies: Query[Position, Velocity]) -> None:
        for entity, position, velocity in bodies:
            position.at += velocity.per_second * world.dt
    """

    def __init__(self, entities: list[Entity], columns: list[list[Any]]) -> None:
        self._entities, self._columns = entities, columns

    def __iter__(self) -> Iterator[tuple[Entity, *Parts]]:
        return zip(self._entities, *self._columns)

    def __len__(self) -> int:
        return len(self._entities)


class Access(TypedDict, total=False):
    """A system's place in the frame, and what it may touch. The host enforces both."""

    # `act`, unless `adjusts`, `resolves` or `drives` needs another.
    stage: Literal["setup", "input", "act", "motion", "adjust", "resolve", "react", "show"]
    # Other scripts' systems that run before it, and after it, as `SCRIPT.NAME`.
    after: list[str]
    before: list[str]
    # Read, beyond the query.
    reads: Components
    # Read now, and as a player saw them.
    rewinds: Components
    # Read, set and removed. Changes to the query's rows of these are stored.
    writes: Components
    # It creates entities, and writes these.
    spawns: Components
    # It destroys entities.
    despawns: bool
    # Asked for, through `world.post`.
    posts: Effects
    # Changed or cancelled, or else carried out by this system alone, through `world.handle`.
    adjusts: Effects
    resolves: Effects
    # Read through `world.applied`.
    observes: Effects
    # It operates the controls of computer seats.
    drives: bool
    # It reports progress and ends the match. Only in a variant script.
    referees: bool
    # It is skipped in frames in which its query has no entity,
    needs_rows: bool
    # in which it has no effect to handle or observe,
    needs_effects: bool
    # or in which no seat operates any of these.
    needs_controls: Sequence[Control]


def _has_work(access: Access, system: Any, entities: list[int]) -> bool:
    """Whether a system has all that it needs. The host may call one that has asked to sleep."""
    if access.get("needs_rows"):
        batch.queue(batch.SLEEP_UNTIL_ROWS, 0)
        if not entities:
            return False
    if access.get("needs_effects"):
        batch.queue(batch.SLEEP_UNTIL_EFFECTS, 0)
        if not any(map(batch.pending, system.handles)) and not any(map(batch.applied, system.observes)):
            return False
    if needed := access.get("needs_controls"):
        controls = [CONTROLS[control] for control in needed]
        batch.sleep_until_controls(controls)
        return any(map(host.players.operating, controls))
    return True


class Rules:
    """Collects what a script declares. Within a stage, its systems run in the order that they are added."""

    def __init__(self) -> None:
        self._lists: dict[str, list[Any]] = collections.defaultdict(list)
        self._runners: list[Runner] = []
        # By item name: its owner, its attribute and its shape.
        self._kept: dict[str, tuple[object, str, str]] = {}
        for event in VIEW_EVENTS:
            self.event(event)

    def system(
        self,
        name: str,
        system: Callable[[World], None] | Callable[[World, Any], None],
        **access: Unpack[Access],
    ) -> None:
        """Adds a system, which runs once in every frame. It takes the `World`, and perhaps a `Query`."""
        if inspect.iscoroutinefunction(system):
            raise TypeError(f"the system `{name}` is async, which only an ability may be")
        second = list(inspect.signature(system, eval_str=True).parameters.values())[1:]
        if second and typing.get_origin(second[0].annotation) is not Query:
            raise TypeError(f"the system `{name}` needs an annotation such as `{second[0].name}: Query[Position]`")
        query = typing.get_args(second[0].annotation) if second else ()
        written, world, body = access.get("writes", ()), World(), typing.cast(Callable[..., None], system)

        def run(entities: list[int], words: list[list[int]]) -> list[list[int]]:
            columns = [component._load(column, len(entities)) for component, column in zip(query, words)]
            body(world, Query(entities, columns)) if query else body(world)
            return [component._store(rows) for component, rows in zip(query, columns) if component in written]

        self._add(name, access, [(component, component in written) for component in query], run)

    def ability(self, control: Control, cast: Callable[[Caster], Cast], **access: Unpack[Access]) -> None:
        """Adds an ability: a system, named after its control, that runs an async function.

        It starts for each `Actor` whose seat operates the control while it is neither casting it nor cooling down. It
        may read `Position`, `Owner`, `Body` and `Actor`.
        """
        if inspect.isfunction(cast) and cast.__name__ != "<lambda>" and not inspect.iscoroutinefunction(cast):
            raise TypeError(f"the ability `{cast.__name__}` must be an `async def`")
        timers = timers_of(control)
        self.control(AIM).control(control)
        access["reads"] = [Position, Body, *access.get("reads", ())]
        access["writes"] = [timers, *access.get("writes", ())]
        self._add(control._name, access, [(Actor, False), (Owner, False)], AbilitySystem(control, timers, cast))

    def control(self, control: Control) -> Self:
        """Declares a control. Players see them in the order that they are declared."""
        self._intern(control, CONTROLS)
        return self

    def parameter(self, parameter: Parameter[Any]) -> Self:
        """Declares a parameter."""
        self._intern(parameter, PARAMETERS)
        return self

    def assets(self, *assets: view.Asset) -> Self:
        """Declares images, sounds and data files."""
        self._lists["asset"] += [asset._file_name for asset in assets]
        return self

    def event(self, event: type[Event]) -> Self:
        """Declares a cosmetic event of your own. Those of `view` need no declaring."""
        self._intern(event, EVENTS)
        return self

    def keep(self, name: str, state: object) -> Self:
        """Declares private state that the script's next version takes over in a live swap, attribute by attribute.

        One that is new, or whose initial value has another type, starts afresh. Values are pickled.
        """
        if not hasattr(state, "__dict__"):
            raise TypeError(f"`{name}` must be an object with attributes, such as a dataclass without slots")
        for attribute, value in vars(state).items():
            self._kept[f"{name}.{attribute}"] = (state, attribute, f"pickle {type(value).__name__}")
        return self

    def _intern(self, item: Any, indexes: Indexes) -> int:
        indexes.check(item)
        if item not in indexes:
            indexes[item] = len(indexes)
            self._lists[indexes.noun].append(item._declaration())
            # A script hears verdicts in order to change records.
            if item is Verdict:
                self.event(Remember)
        return indexes[item]

    def _add(self, name: str, access: Any, columns: list[tuple[Any, bool]], runner: Runner) -> None:
        if stray := access.keys() - Access.__optional_keys__:
            known = ", ".join(sorted(Access.__optional_keys__))
            raise TypeError(f"the system `{name}` has the option `{min(stray)}`; there are: {known}")
        if isinstance(access.get("after"), str) or isinstance(access.get("before"), str):
            raise TypeError(f"the system `{name}` needs lists of names for `after` and `before`")

        def listed(indexes: Indexes, *keys: str) -> list[int]:
            return [self._intern(item, indexes) for key in keys for item in access.get(key, ())]

        wit = host.declarations
        stages = {"adjusts": "adjust", "resolves": "resolve", "drives": "input"}
        stage = access.get("stage") or next((stages[key] for key in stages if access.get(key)), "act")
        powers = ["spawns" in access, *(access.get(key) for key in ("despawns", "drives", "referees"))]
        self._lists["rewound"] += listed(COMPONENTS, "rewinds")
        system = wit.System(
            name=name,
            stage=wit.Stage[stage.upper()],
            after=list(access.get("after", ())),
            before=list(access.get("before", ())),
            columns=[wit.Column(self._intern(component, COMPONENTS), write) for component, write in columns],
            reads=listed(COMPONENTS, "reads", "rewinds"),
            writes=listed(COMPONENTS, "writes", "spawns"),
            posts=listed(EFFECTS, "posts"),
            handles=listed(EFFECTS, "adjusts", "resolves"),
            observes=listed(EFFECTS, "observes"),
            powers=wit.Powers(sum(bool(power) << bit for bit, power in enumerate(powers))),
        )
        self._lists["system"].append(system)
        for control in access.get("needs_controls", ()):
            self.control(control)

        def run(entities: list[int], words: list[list[int]]) -> list[list[int]]:
            if _has_work(access, system, entities):
                return runner(entities, words)
            return [rows for rows, (_, is_written) in zip(words, columns) if is_written]

        self._runners.append(run)
