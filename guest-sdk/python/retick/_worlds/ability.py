"""Connects a script to the `ability`, `keeper` and `fast-lists` worlds."""

import pickle
from typing import Any

from .. import _batch as batch
from .._host import bind, call, exported, host, required
from .._platform import load
from .._rules import Rules

Columns = list[list[int]]

bind("imports", "context", "declarations", "effects", "entities", "history", "log", "players", "space", "types")
bind("imports", "batch")
bind("exports", "handover")
main = load()
rules = Rules()
required(main, "rules")(rules)


def run_system(system: int, tick: int, entities: list[int], columns: Columns, extras: list[int]) -> Columns:
    """Runs a system, and leaves its last commands waiting."""
    call.in_frame, call.tick, call.random = True, tick, None
    call.frame_ms = call.frame_ms or host.context.frame_ms()
    batch.begin_call(extras)
    return rules._runners[system](entities, columns)


class Systems:
    @exported
    def describe(self) -> Any:
        lists = ("component", "rewound", "effect", "event", "control", "parameter", "asset", "system")
        return host.declarations.Manifest(*(rules._lists[noun] for noun in lists))

    @exported
    def run(self, system: int, tick: int, entities: list[int], columns: Columns) -> Columns:
        written = run_system(system, tick, entities, columns, [])
        host.batch.apply(batch.end_call())
        return written


class ListCall:
    @exported
    def run_with_lists(
        self, system: int, tick: int, entities: list[int], columns: Columns, extras: list[int]
    ) -> tuple[Columns, list[int]]:
        written = run_system(system, tick, entities, columns, extras)
        return written, batch.end_call()


class Handover:
    @exported
    def save(self) -> list[Any]:
        return [
            host.handover.Item(name, shape, pickle.dumps(getattr(state, attribute)))
            for name, (state, attribute, shape) in rules._kept.items()
        ]

    @exported
    def load(self, items: list[Any]) -> None:
        for item in items:
            state, attribute, _ = rules._kept[item.name]
            setattr(state, attribute, pickle.loads(item.data))
