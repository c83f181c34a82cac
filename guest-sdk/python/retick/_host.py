"""The host's imports, and what is known of the current call."""

import importlib
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")

# The interfaces of `wit/`, by name. The module of each world binds its own, so that the rest loads in any world.
host: Any = SimpleNamespace()


class Call:
    # False while the script's top level runs, which is during the build.
    started = False
    in_frame = False
    # Outside a call of a system, each command goes to the host at once.
    is_batching = False
    tick = 0
    frame_ms = 0
    random: int | None = None
    # The parameters of `define`, which has no match to ask.
    parameters: list[Any] | None = None


call = Call()
# By log level, what has been printed since the last line feed.
_unfinished: dict[int, str] = {}


def print_text(level: int, text: str) -> None:
    """Logs whole lines, as the runtime never frees the bytes that it would pass to `log.print`."""
    *lines, _unfinished[level] = (_unfinished.get(level, "") + text).split("\n")
    for line in lines:
        host.log.write(host.log.Level(level), line.encode(errors="replace").decode())


def finish_lines() -> None:
    for level, text in _unfinished.items():
        if text:
            print_text(level, "\n")


class Indexes(dict[Any, int]):
    """The index in the manifest of each thing of one kind that the script declares."""

    def __init__(self, noun: str, remedy: str) -> None:
        self.noun, self.remedy = noun, remedy

    def check(self, item: Any) -> None:
        if getattr(item, "_noun", None) != self.noun:
            raise TypeError(f"`{getattr(item, '_name', item)}` is no {self.noun}")

    def __missing__(self, item: Any) -> int:
        self.check(item)
        raise LookupError(f"the {self.noun} `{item._name}` is not declared: add it with {self.remedy}")


COMPONENTS = Indexes("component", "`reads` or `writes` on the system")
EFFECTS = Indexes("effect", "`posts`, `adjusts`, `resolves` or `observes` on the system")
EVENTS = Indexes("event", "`rules.event()`")
CONTROLS = Indexes("control", "`rules.control()`")
PARAMETERS = Indexes("parameter", "`rules.parameter()`")


def bind(side: str, *interfaces: str) -> None:
    for name in interfaces:
        setattr(host, name, importlib.import_module(f"wit_world.{side}.{name}"))


def required(main: object, name: str) -> Any:
    """A function that the script has to define."""
    if not callable(getattr(main, name, None)):
        raise TypeError(f"src/main.py must define a function named `{name}`")
    return getattr(main, name)


def explain(error: BaseException) -> str:
    """An error's message, and the innermost line of the script's own code."""
    root = importlib.import_module("main").__spec__.origin.removesuffix("main.py")  # type: ignore[union-attr]
    place, trace = "", error.__traceback__
    while trace:
        if (file := trace.tb_frame.f_code.co_filename).startswith(root):
            place = f" (at src/{file.removeprefix(root)}:{trace.tb_lineno})"
        trace = trace.tb_next
    return f"{type(error).__name__}: {error}{place}"


def exported(body: Callable[P, R]) -> Callable[P, R]:
    """Makes an export's errors faults with their own words."""

    def export(*arguments: P.args, **options: P.kwargs) -> R:
        call.started = True
        try:
            return body(*arguments, **options)
        except BaseException as error:
            host.log.panic(explain(error))
            raise
        finally:
            finish_lines()

    return export
