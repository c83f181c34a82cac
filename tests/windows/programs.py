"""Retick for Windows under Wine, and Retick for Linux to compare it with."""

import json
import os
import shutil
import subprocess
import time
from collections.abc import Callable
from enum import IntEnum
from pathlib import Path
from typing import Any

REPOSITORY = Path(__file__).resolve().parents[2]
BUILT = REPOSITORY / "target/windows"
WINE = REPOSITORY / "tests/windows/wine"
WINDOWS_BINARY = BUILT / "x86_64-pc-windows-gnu/debug/retick.exe"
# Only a test that is failing waits this long.
PATIENCE_SECONDS = 180

Command = list[str | Path]
WINDOWS: Command = [WINE, WINDOWS_BINARY]
LINUX: Command = [os.environ["RETICK"]]


class ConsoleEvent(IntEnum):
    CTRL_C = 0
    CTRL_BREAK = 1
    CLOSE = 2


def run(command: Command, folder: Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=PATIENCE_SECONDS
    )


def answer(command: Command, folder: Path) -> Any:
    """What a command prints with `--json`."""
    ended = run([*command, "--json"], folder)
    assert ended.returncode == 0, f"{command} ended with {ended.returncode}: {ended.stderr}"
    return json.loads(ended.stdout)


def wait_until(what: str, is_true: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not is_true():
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.1)


class Background:
    """A command that runs beside the test, and prints to two files with its name."""

    def __init__(self, name: str, command: Command, folder: Path) -> None:
        self.output = folder / f"{name}.out"
        self.log = folder / f"{name}.log"
        with self.output.open("w") as output, self.log.open("w") as log:
            self.process = subprocess.Popen(command, cwd=folder, stdin=subprocess.DEVNULL, stdout=output, stderr=log)

    def wait_for(self, text: str) -> None:
        """Waits until it has printed or logged some text."""

        def has_printed() -> bool:
            has_ended = self.process.poll() is not None
            printed = self.output.read_text() + self.log.read_text()
            assert text in printed or not has_ended, f"it has ended without `{text}`: {printed}"
            return text in printed

        wait_until(f"{self.log.stem} prints `{text}`", has_printed)

    def wait_for_clean_exit(self) -> str:
        assert self.process.wait(PATIENCE_SECONDS) == 0, self.log.read_text()
        return self.output.read_text()

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()


class WindowsServer(Background):
    """`retick serve` under Wine, with the `mods` and the `retick.toml` of a folder."""

    # It has a name of its own, by which `send_event` tells it from the peers.
    PROGRAM = "server.exe"

    def __init__(self, folder: Path, listen: str = "127.0.0.1:0") -> None:
        self.folder = folder
        if not (folder / self.PROGRAM).exists():
            shutil.copy(WINDOWS_BINARY, folder / self.PROGRAM)
        flags = ["--scripts", "mods", "--config", "retick.toml", "--listen", listen]
        super().__init__("server", [WINE, self.PROGRAM, "serve", *flags], folder)

    def address(self) -> str:
        self.wait_for("http://")
        return self.output.read_text().split("/")[2]

    def admin(self, *order: str) -> Any:
        return answer([*WINDOWS, "admin", "--server", f"http://{self.address()}", *order], self.folder)

    def send(self, event: ConsoleEvent) -> None:
        sent = run([WINE, BUILT / "helpers/send_event.exe", self.PROGRAM, str(event.value)], self.folder)
        assert sent.returncode == 0, sent.stderr
