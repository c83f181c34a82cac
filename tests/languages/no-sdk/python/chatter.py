"""An ability script with no SDK. Now and then, its one system prints the time and a random number."""

import os
import time

from wit_world import exports
from wit_world.imports import declarations, players


class Systems(exports.Systems):
    def describe(self) -> declarations.Manifest:
        system = declarations.System(
            name="chatter",
            stage=declarations.Stage.ACT,
            after=[],
            before=[],
            columns=[],
            reads=[],
            writes=[],
            posts=[],
            handles=[],
            observes=[],
            powers=declarations.Powers(0),
        )
        return declarations.Manifest(
            components=[], rewound=[], effects=[], events=[], controls=[], parameters=[], assets=[], systems=[system]
        )

    def run(self, system: int, tick: int, entities: list[int], columns: list[list[int]]) -> list[list[int]]:
        seats = len(players.roster())
        if tick % 100 == 10:
            print(time.time_ns() // 1_000_000, seats, os.urandom(4).hex(), flush=True)
        return []
