"""The game that a variant script offers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from ._profile import Entrant, PlayerOption

# How the seats are divided.
Mode = Literal["duel", "teams", "ffa"]


class LineUp(NamedTuple):
    """One way to fill a game."""

    mode: Mode
    # The number of seats on each team.
    teams: Sequence[int]


@dataclass(kw_only=True)
class Game:
    """What a variant script's `game` function returns. It may read parameters, and raises if they make no game."""

    # What its variants have in common, for players who wish for a mod by name.
    mod_name: str
    # The name that players see.
    title: str
    # One line that tells players what to do.
    about: str
    # Of several with the same size, the first is the usual one.
    line_ups: Sequence[LineUp]
    maps: Sequence[str]
    # Ability scripts that it needs.
    abilities: Sequence[str] = ()
    # The length of a frame, 1 to 250.
    frame_ms: int = 16
    # How machines keep in step.
    net_mode: Literal["lockstep", "rollback"] = "rollback"
    # Whether a peer draws everything as predicted.
    predict_all: bool = False
    # How far back `get_seen` reaches.
    rewind_ms: int = 220
    # What happens when machines fall out of step, and when a person leaves.
    recovery: Literal["resync", "ask"] = "resync"
    on_leave: Literal["computer", "remove"] = "computer"
    # Whether a person may take over a computer seat.
    drop_in: bool = False
    # Whether its results change ratings.
    ranked: bool = False
    # Words for what sets it apart, which players can ask to have on or off.
    extras: Sequence[str] = ()
    # How far apart ratings may be at first, and how much further after each minute in the queue.
    rating_window: tuple[float, float] | None = None
    # What each player picks before a match. There are at most 8.
    options: Sequence[PlayerOption] = ()
    # Has the queue ask for the teams of a group that it has matched. It gets the number of seats on each team, and
    # returns each entrant's team, or what the group lacks, for its players to read. The computer takes the seats that
    # are left. A party must stay on one team, unless every team has one seat, and the same question must get the same
    # answer.
    divide: Callable[[list[int], list[Entrant]], Sequence[int] | str] | None = None
