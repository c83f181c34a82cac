"""Connects a script to the `ability` and `keeper` worlds."""

import pickle
from typing import Any

from .._host import bind, call, exported, host, required
from .._platform import load
from .._rules import Rules

bind("imports", "context", "declarations", "effects", "entities", "history", "log", "players", "space", "types")
bind("exports", "handover")
main = load()
rules = Rules()
required(main, "rules")(rules)


class Systems:
    @exported
    def describe(self) -> Any:
        lists = ("component", "rewound", "effect", "event", "control", "parameter", "asset", "system")
        return host.declarations.Manifest(*(rules._lists[noun] for noun in lists))

    @exported
    def run(self, system: int, tick: int, entities: list[int], columns: list[list[int]]) -> list[list[int]]:
        call.in_frame, call.tick, call.random = True, tick, None
        call.frame_ms = call.frame_ms or host.context.frame_ms()
        return rules._runners[system](entities, columns)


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
