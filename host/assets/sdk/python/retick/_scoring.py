"""Scoring scripts: what players can wish for, and how far a game grants each wish."""

import enum
from collections.abc import Callable
from typing import NamedTuple

from ._game import Mode


class Candidate(NamedTuple):
    """A game that the queue could start."""

    variant_name: str
    mod_name: str
    mode: Mode
    players: int
    map_name: str
    # In lower case.
    map_tags: list[str]


class Comparison(enum.Enum):
    """How a game's number must relate to a wish's."""

    LESS = 0
    AT_MOST = 1
    EQUAL = 2
    AT_LEAST = 3
    GREATER = 4

    def holds(self, actual: float, wished: float) -> bool:
        """Whether a game's number relates to the wished one in this way."""
        return (actual < wished, actual <= wished, actual == wished, actual >= wished, actual > wished)[self.value]


class Attribute:
    """Something about a game that players can wish for. A scoring script's `attributes` function returns a list.

    `rate` says how far a game grants the wish: True or False, or 0 to 1 for partial points.
    """

    def __init__(self, name: str, about: str, operand: str, rate: Callable[..., float]) -> None:
        """Use one of the static methods."""
        self._name, self._about, self._operand, self._rate = name, about, operand, rate

    @staticmethod
    def plain(name: str, about: str, rate: Callable[[Candidate], float]) -> "Attribute":
        """One that is wished for by its name alone."""
        return Attribute(name, about, "NONE", rate)

    @staticmethod
    def number(name: str, about: str, rate: Callable[[Candidate, Comparison, float], float]) -> "Attribute":
        """One that is compared with a number."""
        return Attribute(name, about, "NUMBER", rate)

    @staticmethod
    def map(name: str, about: str, rate: Callable[[Candidate, str], float]) -> "Attribute":
        """One that names a map."""
        return Attribute(name, about, "MAP_NAME", rate)

    @staticmethod
    def mod_name(name: str, about: str, rate: Callable[[Candidate, str], float]) -> "Attribute":
        """One that names a mod."""
        return Attribute(name, about, "MOD_NAME", rate)
