"""Connects a script to the `scoring` world."""

from typing import Any

from .._host import bind, exported, host, required
from .._platform import load
from .._scoring import Attribute, Candidate, Comparison

bind("imports", "log")
bind("exports", "scorer")
attributes: list[Attribute] = required(load(), "attributes")()


class Scorer:
    @exported
    def attributes(self) -> list[Any]:
        wit = host.scorer
        return [wit.Attribute(each._name, each._about, wit.Operand[each._operand]) for each in attributes]

    @exported
    def rate(self, attribute: int, condition: Any, candidates: list[Any]) -> list[float]:
        wish: list[Any] = []
        if isinstance(condition, host.scorer.Condition_Number):
            wish = [Comparison(condition.value[0].value), condition.value[1]]
        elif isinstance(condition, host.scorer.Condition_Name):
            wish = [condition.value]
        games = (Candidate(**vars(game) | {"mode": game.mode.name.lower()}) for game in candidates)
        return [min(max(float(attributes[attribute]._rate(game, *wish)), 0.0), 1.0) for game in games]
