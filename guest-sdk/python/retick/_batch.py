"""The fast path: the extras that a call is given, and the commands that it returns. See `wit/fast.wit`."""

import struct
from array import array
from collections.abc import Sequence
from typing import Any

from ._host import call, host

# The cases of `batch.extra` and `batch.command`.
PENDING, APPLIED, CONTROL = range(3)
SET, REMOVE, DESPAWN, POST, SETTLE, EMIT = range(6)
PASS_CONTROL, SLEEP_UNTIL_ROWS, SLEEP_UNTIL_EFFECTS, SLEEP_UNTIL_CONTROLS = 8, 10, 11, 12

# More commands than this go to the host at once, so that its limits stop an endless loop of them.
_MOST_WORDS = 1024

# By header. One that is out of date, or that this call has asked for, is None.
_extras: dict[int, list[int] | None] = {}
_commands = array("I")


def _header(kind: int, index: int) -> int:
    return kind + 256 * index


def begin_call(extras: list[int]) -> None:
    call.is_batching = True
    start = 0
    while start < len(extras):
        end = start + 2 + extras[start + 1]
        _extras[extras[start]] = extras[start + 2 : end]
        start = end


def end_call() -> list[int]:
    """Ends a call, and gives the commands that have not gone to the host yet."""
    call.is_batching = False
    _extras.clear()
    return _take_commands()


def _take_commands() -> list[int]:
    words = _commands.tolist()
    del _commands[:]
    return words


def flush() -> None:
    """Has the host carry out the commands so far, before an import that would see what they do."""
    if _commands:
        host.batch.apply(_take_commands())


def queue(kind: int, index: int, *words: int) -> None:
    # This adds nothing if one of them is no word, so an error that the script catches leaves no half command.
    _commands.fromlist([_header(kind, index), len(words), *words])
    if not call.is_batching or len(_commands) > _MOST_WORDS:
        flush()


def outdate(kind: int, index: int) -> None:
    """Notes that an extra no longer holds."""
    _extras[_header(kind, index)] = None


def pending(effect: int) -> list[int]:
    rows = _extras.get(_header(PENDING, effect))
    if rows is None:
        flush()
        return list(host.effects.pending(effect))
    return rows


def applied(effect: int) -> list[int]:
    rows = _extras.get(_header(APPLIED, effect))
    return host.effects.applied(effect) if rows is None else rows


def control_state(seat: int, control: int) -> tuple[Any, ...]:
    """Whether a seat's control is active, and the coordinates of `at` and then of `origin`."""
    if _header(CONTROL, control) not in _extras:
        queue(PASS_CONTROL, control)
        outdate(CONTROL, control)
    seats = _extras[_header(CONTROL, control)]
    # The import reports a seat that does not exist.
    if seats is None or not 0 <= 5 * seat < len(seats):
        state = host.players.control(seat, control)
        return state.active, state.at.x, state.at.y, state.origin.x, state.origin.y
    active, *points = seats[5 * seat : 5 * seat + 5]
    return bool(active), *struct.unpack("4f", struct.pack("4I", *points))


def sleep_until_controls(controls: Sequence[int]) -> None:
    """Asks not to be called until one of some controls is operated. The host can watch only the first 32."""
    if max(controls) < 32:
        queue(SLEEP_UNTIL_CONTROLS, 0, sum(1 << control for control in set(controls)))
