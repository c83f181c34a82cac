"""Reads the Containerfile, the Compose file and their guide."""

import json
import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

REPOSITORY = Path(__file__).resolve().parents[2]

Service = dict[str, Any]


@dataclass
class Stage:
    """One stage of the Containerfile: each instruction's name, and the rest of its line."""

    instructions: list[tuple[str, str]]

    def all(self, name: str) -> list[str]:
        return [rest for found, rest in self.instructions if found == name]

    def one(self, name: str) -> str:
        [rest] = self.all(name)
        return rest

    def command(self, name: str) -> list[str]:
        """The words of an instruction in the JSON form. The other form would start a shell."""
        rest = self.one(name)
        words: list[str] = json.loads(rest[rest.index("[") :])
        return words


def read_stages() -> list[Stage]:
    text = (REPOSITORY / "deploy/Containerfile").read_text()
    stages: list[Stage] = []
    for line in text.replace("\\\n", "").splitlines():
        if not line or line.startswith("#"):
            continue
        name, rest = line.split(maxsplit=1)
        if name == "FROM":
            stages.append(Stage([]))
        stages[-1].instructions.append((name, rest))
    return stages


def read_compose(folder: Path) -> dict[str, Any]:
    """The project in a folder, as Compose itself understands it. That needs no engine."""
    # Without the caller's variables, which would take priority over the folder's `.env`.
    environment = {"PATH": os.environ["PATH"], "HOME": str(folder)}
    command = ["docker-compose", "config", "--format", "json"]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=60)
    if done.returncode != 0:
        raise ValueError(done.stderr)
    # The output is a Compose file again, in which a dollar sign is doubled.
    project: dict[str, Any] = json.loads(done.stdout.replace("$$", "$"))
    return project


def guide_block(language: str) -> str:
    """The guide's only block of code in a language."""
    guide = (REPOSITORY / "docs/admins/containers.md").read_text()
    [block] = re.findall(rf"```{language}\n(.*?)```", guide, re.DOTALL)
    return str(block)
