"""Makes Python's own output, clocks and random numbers those of the match."""

import builtins
import datetime
import io
import os
import random
import sys
import time
from collections.abc import Callable
from typing import Any, Self

from ._host import call, print_text
from ._modules import NeedsBuild
from .random import below, bits

# `time.time` reads the start of the year 2000 at tick 0.
EPOCH_MS = 946_684_800_000


class Log(io.TextIOBase):
    def __init__(self, level: int, during_build: Any) -> None:
        self.level, self.during_build = level, during_build

    def write(self, text: str) -> int:
        if call.started:
            print_text(self.level, text)
        else:
            self.during_build.write(text)
            self.during_build.flush()
        return len(text)


class Date(datetime.date):
    @classmethod
    def today(cls) -> Self:
        return cls.fromtimestamp(time.time())


class Datetime(datetime.datetime, Date):
    @classmethod
    def now(cls, tz: datetime.tzinfo | None = None) -> Self:
        return cls.fromtimestamp(time.time(), tz)

    @classmethod
    def utcnow(cls) -> Self:
        return cls.now()


class MatchRandom(random.Random):
    """Draws from the match's seed, unless the script gives one of its own."""

    def seed(self, a: Any = None, version: int = 2) -> None:
        self.seeded = a is not None
        super().seed(a if self.seeded else 0, version)

    def random(self) -> float:
        return super().random() if self.seeded else self.getrandbits(53) / (1 << 53)

    def getrandbits(self, k: int, /) -> int:
        if self.seeded:
            return super().getrandbits(k)
        return sum(bits() << shift for shift in range(0, k, 32)) & (1 << k) - 1


def refused(original: Callable[..., Any], message: str, *, is_for_files: bool = False) -> Callable[..., Any]:
    """A function that works only during the build."""

    def function(*arguments: Any, **options: Any) -> Any:
        if is_for_files and NeedsBuild.is_possible:
            raise NeedsBuild([])
        if call.started:
            raise OSError(message)
        return original(*arguments, **options)

    return function


def replace(owner: object, **attributes: object) -> None:
    for name, value in attributes.items():
        setattr(owner, name, value)


def clock(name: str, start_ms: int) -> None:
    setattr(time, name, lambda: (start_ms + call.tick * call.frame_ms) / 1000)
    setattr(time, f"{name}_ns", lambda: (start_ms + call.tick * call.frame_ms) * 1_000_000)


def calendar(name: str) -> None:
    convert = getattr(time, name)
    setattr(time, name, lambda seconds=None: convert(time.time() if seconds is None else seconds))


def urandom(size: int) -> bytes:
    return bytes(below(256) for _ in range(size))


def install() -> None:
    clock("time", EPOCH_MS)
    for name in ("monotonic", "perf_counter", "process_time"):
        clock(name, 0)
    for name in ("gmtime", "localtime", "ctime"):
        calendar(name)
    strftime = time.strftime
    replace(time, strftime=lambda pattern, when=None: strftime(pattern, when or time.gmtime()))
    replace(time, sleep=refused(time.sleep, "a script cannot sleep: use `await me.wait(ms)` or `world.after(ms)`"))
    replace(datetime, datetime=Datetime, date=Date)

    shared = MatchRandom()
    replace(random, **{name: getattr(shared, name) for name in random.__all__ if hasattr(shared, name)})
    replace(random, Random=MatchRandom, _urandom=urandom)
    replace(os, urandom=urandom)

    replace(sys, stdout=Log(1, sys.stdout), stderr=Log(2, sys.stderr))
    no_files = "a script has no files: read this one at the top of src/main.py, or use a `Parameter`"
    for owner, names in [(builtins, "open"), (io, "open"), (os, "access getcwd listdir lstat open scandir stat")]:
        for name in names.split():
            setattr(owner, name, refused(getattr(owner, name), no_files, is_for_files=True))

    # Python's own C code opens a file to quote the line of a syntax error, and that would trap.
    def refuse_opening(event: str, _: object) -> None:
        if event == "open" and call.started:
            raise OSError(no_files)

    sys.addaudithook(refuse_opening)
