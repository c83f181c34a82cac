"""Connects a script to the `variant` world."""

import importlib
from typing import Any

from .._game import Game
from .._host import bind, call, explain, finish_lines, host, required
from .ability import Handover, ListCall, Systems, main

__all__ = ["Definition", "Handover", "ListCall", "Systems"]

bind("imports", "referee")
bind("exports", "definition")
Refusal = importlib.import_module("componentize_py_types").Err
describe = required(main, "game")


def to_wit(game: Game) -> Any:
    wit = host.definition
    converted = {
        "line_ups": [wit.LineUp(host.types.Mode[mode.upper()], list(teams)) for mode, teams in game.line_ups],
        "net_mode": wit.NetMode[game.net_mode.upper()],
        "recovery": wit.Recovery[game.recovery.upper()],
        "leave_policy": wit.LeavePolicy[game.on_leave.upper()],
        "rating_window": game.rating_window and wit.RatingWindow(*map(float, game.rating_window)),
    }
    lists = {name: list(getattr(game, name)) for name in ("maps", "abilities", "extras")}
    rest = {name: value for name, value in vars(game).items() if name != "on_leave"}
    return wit.Game(**rest | converted | lists)


class Definition:
    def define(self, parameters: list[Any]) -> Any:
        call.started, call.parameters = True, parameters
        try:
            return to_wit(describe())
        except Exception as error:
            raise Refusal(explain(error)) from None
        finally:
            finish_lines()
