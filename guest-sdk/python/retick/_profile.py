"""What players bring to a match, and what a game asks them to bring."""

from collections.abc import Sequence
from typing import Any, NamedTuple


class Profile:
    """What a player has brought. Every machine that runs the match knows all of it."""

    def __init__(self, raw: Any) -> None:
        # Their rating in this mod, if they came through the queue. A newcomer's is 25.
        self.rating: float | None = raw.rating
        # A number that those who queued together have in common.
        self.party: int | None = raw.party
        self._picks: dict[str, list[str]] = {selection.name: selection.picks for selection in raw.options}
        self._tallies: dict[str, int] = {tally.name: tally.value for tally in raw.tallies}

    def option(self, name: str) -> str:
        """Their first pick for an option, or "" if the game has no such option."""
        return next(iter(self.picks(name)), "")

    def picks(self, name: str) -> list[str]:
        """All their picks for an option."""
        return self._picks.get(name, [])

    def tally(self, name: str) -> int:
        """A number of their record, as it was when they took the seat. One that it lacks counts as 0."""
        return self._tallies.get(name, 0)


class PlayerOption(NamedTuple):
    """Something that each player picks before a match, such as a class, a role or a deck."""

    name: str
    # What players read.
    label: str
    # The names that can be picked.
    choices: Sequence[str]
    # The picks of the computer, and of someone who has made none. Everyone picks so many.
    default: Sequence[str]
    # How often one player may pick the same choice.
    copies: int = 1


class Entrant(NamedTuple):
    """A person whom the queue would put in a match."""

    # What they bring, without their record.
    profile: Profile
    # The team that the queue would give them, for even ratings.
    team: int
