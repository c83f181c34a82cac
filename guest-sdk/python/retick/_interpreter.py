"""What the interpreter is built from. It has a class for each interface that the world `interpreter` exports."""

import gc
import importlib
import pickle
from collections.abc import Callable
from typing import Any

from . import _batch as batch
from . import _modules as modules
from . import _platform as platform
from . import testing  # noqa: F401
from ._game import Game
from ._host import bind, call, explain, exported, finish_lines, host, required, stack
from ._profile import Entrant, PlayerOption, Profile
from ._rules import Rules
from ._scoring import Attribute, Candidate, Comparison

Columns = list[list[int]]

bind("imports", "batch", "context", "declarations", "effects", "entities", "files", "history", "log", "players")
bind("imports", "profiles", "referee", "secrets", "space", "test_match", "types")
bind("exports", "call_stack", "definition", "handover", "loader", "matchmaking", "scorer")
Refusal = importlib.import_module("componentize_py_types").Err

# Loading a script fills these in.
rules = Rules()
attributes: list[Attribute] = []
tests: dict[str, Callable[[], object]] = {}
main: Any = None
# The game's `divide`, from when its terms have been asked for.
divider: Any = None


def freeze() -> None:
    """Makes collections pass over all that exists now, so that they take little fuel and change few blocks."""
    gc.collect()
    gc.freeze()


class Loader:
    @exported
    def load_source(self, files: list[Any], entries: list[str], product: Any) -> Any:
        wit = host.loader
        try:
            with modules.loading({file.path: file.contents.decode() for file in files}):
                self.load([modules.run(entry) for entry in entries], product)
        except modules.NeedsBuild as needs:
            return wit.Outcome_NeedsModules(needs.modules) if needs.modules else wit.Outcome_NeedsFileSystem()
        freeze()
        return wit.Outcome_Loaded(product)

    def load(self, entries: list[Any], product: Any) -> None:
        global main
        if product is host.loader.Product.TESTS:
            for module in entries:
                for name, value in vars(module).items():
                    if name.startswith("test_") and callable(value):
                        tests[f"{module.__name__.removeprefix('tests.')}.{name}"] = value
            return
        [main] = entries
        if product is host.loader.Product.SCORING:
            attributes.extend(required(main, "attributes")())
            return
        if product is host.loader.Product.VARIANT:
            required(main, "game")
        required(main, "rules")(rules)


class CallStack:
    def frames(self) -> list[Any]:
        return [host.call_stack.Frame(*frame) for frame in stack()]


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


def game_to_wit(game: Game) -> Any:
    wit = host.definition
    converted = {
        "line_ups": [wit.LineUp(host.types.Mode[mode.upper()], list(teams)) for mode, teams in game.line_ups],
        "net_mode": wit.NetMode[game.net_mode.upper()],
        "recovery": wit.Recovery[game.recovery.upper()],
        "leave_policy": wit.LeavePolicy[game.on_leave.upper()],
        "rating_window": game.rating_window and wit.RatingWindow(*map(float, game.rating_window)),
    }
    lists = {name: list(getattr(game, name)) for name in ("maps", "abilities", "extras")}
    rest = {name: value for name, value in vars(game).items() if name not in ("on_leave", "options", "divide")}
    return wit.Game(**rest | converted | lists)


class Definition:
    def define(self, parameters: list[Any]) -> Any:
        call.parameters = parameters
        try:
            return game_to_wit(main.game())
        except Exception as error:
            raise Refusal(explain(error)) from None
        finally:
            finish_lines()


def option_to_wit(option: PlayerOption) -> Any:
    name, label, choices, default, copies = option
    # A string is a sequence too, of its letters.
    if isinstance(choices, str) or isinstance(default, str):
        raise TypeError(f"the option `{name}` needs lists of names for `choices` and `default`")
    return host.matchmaking.PlayerOption(name, label, list(choices), list(default), copies)


@exported
def ask_divider(teams: list[int], entrants: list[Any]) -> list[int] | str:
    answer = divider(teams, [Entrant(Profile(entrant.profile), entrant.team) for entrant in entrants])
    return answer if isinstance(answer, str) else [int(team) for team in answer]


class Matchmaking:
    @exported
    def get_terms(self, parameters: list[Any]) -> Any:
        global divider
        call.parameters = parameters
        game = main.game()
        divider = game.divide
        return host.matchmaking.Terms([option_to_wit(option) for option in game.options], divider is not None)

    def divide(self, teams: list[int], entrants: list[Any]) -> list[int]:
        # `exported` would take a refusal for a fault, so that is raised outside it.
        answer = ask_divider(teams, entrants)
        if isinstance(answer, str):
            raise Refusal(answer)
        return answer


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


class TestSuite:
    @exported
    def test_names(self) -> list[str]:
        return list(tests)

    @exported
    def run_test(self, test: int) -> None:
        list(tests.values())[test]()


platform.install()
modules.import_planned()
freeze()
