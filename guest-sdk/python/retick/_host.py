"""The host's imports, and what is known of the current call."""

import importlib
import os
import sys
from collections.abc import Callable
from types import FrameType, SimpleNamespace
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")

# The interfaces of `wit/`, by name. `_interpreter.py` binds them.
host: Any = SimpleNamespace()


class Call:
    # False while the interpreter is being built.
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


# A call's file, line and function.
Frame = tuple[str, int, str]

# The stack of the error that has ended a call.
_failed_stack: list[Frame] = []


def _frame(frame: FrameType, line: int | None) -> Frame:
    code = frame.f_code
    # Where the interpreter's own build has run the script, componentize-py has called its folder `/0`.
    file = "src/" + code.co_filename[3:] if code.co_filename.startswith("/0/") else code.co_filename
    return (file, line or code.co_firstlineno, "" if code.co_name.startswith("<") else code.co_name)


def _stack_of(error: BaseException) -> list[Frame]:
    """The calls that an error has come out of, innermost first."""
    frames = []
    trace = error.__traceback__
    while trace:
        frames.append(_frame(trace.tb_frame, trace.tb_lineno))
        trace = trace.tb_next
    if isinstance(error, SyntaxError) and error.filename and error.lineno:
        frames.append((error.filename, error.lineno, ""))
    return frames[::-1]


def _message_of(error: BaseException) -> str:
    text = error.msg if isinstance(error, SyntaxError) else str(error)
    return f"{type(error).__name__}: {text}".removesuffix(": ").encode(errors="replace").decode()


def stack() -> list[Frame]:
    """After a trap, the calls that were under way, innermost first."""
    if _failed_stack:
        return _failed_stack
    # The trap has cut them short, so Python takes them for the callers of this one.
    frames = []
    frame: FrameType | None = sys._getframe()
    while frame:
        frames.append(_frame(frame, frame.f_lineno))
        frame = frame.f_back
    return frames


def explain(error: BaseException) -> str:
    """An error's message, and the innermost line of the script's own code."""
    places = (f" (at {file}:{line})" for file, line, _ in _stack_of(error) if file.startswith("src/"))
    return _message_of(error) + next(places, "")


def exported(body: Callable[P, R]) -> Callable[P, R]:
    """Makes an export's errors faults with their own words."""

    def export(*arguments: P.args, **options: P.kwargs) -> R:
        call.started = True
        try:
            return body(*arguments, **options)
        except BaseException as error:
            _failed_stack[:] = _stack_of(error)
            finish_lines()
            host.log.panic(_message_of(error))
            # Raising it further would also print a traceback, mostly of the SDK's own calls.
            os.abort()
        finally:
            finish_lines()

    return export
