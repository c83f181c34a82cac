"""Runs a service as a plain process, in place of a container engine."""

import os
import re
import shutil
import signal
import socket
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

from deploy_files import REPOSITORY, Service, read_stages

PATIENCE_SECONDS = 120


def wait_until(what: str, is_true: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not is_true():
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited in vain for {what}")
        time.sleep(0.1)


class Loopback:
    """Moves the files' addresses to 127.0.0.1, and each of their ports to a free one."""

    def __init__(self) -> None:
        self.ports: dict[str, str] = {}

    def translate(self, text: str) -> str:
        text = re.sub(r"0\.0\.0\.0|play\.example|(?<=@)valkey(?=:)", "127.0.0.1", text)
        return re.sub(r"\b(745\d|6379)\b", lambda found: self.port(found[0]), text)

    def port(self, written: str) -> str:
        while written not in self.ports:
            with socket.create_server(("127.0.0.1", 0)) as listener:
                free = str(listener.getsockname()[1])
            if free not in self.ports.values():
                self.ports[written] = free
        return self.ports[written]


class Container:
    """A service's process. A folder stands in for its file system."""

    def __init__(self, service: Service, root: Path, loopback: Loopback) -> None:
        self.root = root
        self.loopback = loopback
        self.log = root.with_suffix(".log")
        self.environment = {"PATH": f"{root}/usr/local/bin:{os.environ['PATH']}"}
        self.folder = root
        self.user: int | None = None
        self.stop_signal = signal.SIGTERM
        root.mkdir()

        defaults = self.unpack_image(service) if service["image"] == "localhost/retick" else {}
        settings = defaults | {key: value for key, value in service.items() if value is not None}
        for name, value in service.get("environment", {}).items():
            self.environment[name] = self.translate(value)
        form, *check = settings["healthcheck"]["test"]
        self.health_check = check if form == "CMD" else ["sh", "-c", *check]
        self.command = settings["entrypoint"] + settings.get("command", [])
        with self.log.open("w") as log:
            self.process = self.spawn(self.command, log.fileno())

    def unpack_image(self, service: Service) -> Service:
        """Lays out the files of the last stage, and gives what it sets for a service."""
        image = read_stages()[-1]
        for copy in image.all("COPY"):
            *sources, destination = copy.split()
            target = self.root / destination.lstrip("/")
            (target if destination.endswith("/") else target.parent).mkdir(parents=True, exist_ok=True)
            if sources[0] == "--from=build":
                shutil.copy(os.environ["RETICK"], target)
                continue
            for source in sources:
                files = list(REPOSITORY.glob(source))
                assert files, f"the Containerfile copies {source}, which is not there"
                for file in files:
                    shutil.copy(file, target)
        for volume in service.get("volumes", []):
            if volume["type"] == "bind":
                shutil.copytree(volume["source"], self.root / volume["target"].lstrip("/"), dirs_exist_ok=True)
        for config in self.root.rglob("*.toml"):
            config.write_text(self.translate(config.read_text()))
        for variable in image.all("ENV"):
            name, value = variable.split("=", 1)
            self.environment[name] = self.translate(value)

        data = Path(self.translate(image.one("VOLUME")))
        data.mkdir(mode=0o700, parents=True)
        # Only root can become the image's user, who can then write in the volume alone.
        if os.geteuid() == 0:
            self.user = int(image.one("USER").split(":")[0])
            os.chown(data, self.user, self.user)
        self.folder = Path(self.translate(image.one("WORKDIR")))
        self.stop_signal = signal.Signals[image.one("STOPSIGNAL")]
        return {
            "entrypoint": image.command("ENTRYPOINT"),
            "command": image.command("CMD"),
            "healthcheck": {"test": ["CMD", *image.command("HEALTHCHECK")]},
        }

    def translate(self, text: str) -> str:
        text = self.loopback.translate(text)
        return re.sub(r"/(etc|var/lib|usr/local/bin)/retick", lambda found: f"{self.root}{found[0]}", text)

    def spawn(self, command: list[str], output: int) -> subprocess.Popen[str]:
        return subprocess.Popen(
            [self.translate(word) for word in command],
            cwd=self.folder,
            env=self.environment,
            user=self.user,
            group=self.user,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def execute(self, *command: str) -> tuple[int, str]:
        """Does what `docker exec` does, and gives the exit status and the output."""
        with self.spawn(list(command), subprocess.PIPE) as process:
            try:
                output, _ = process.communicate(timeout=PATIENCE_SECONDS)
            finally:
                process.kill()
        return process.returncode, output

    def is_healthy(self) -> bool:
        status, _ = self.execute(*self.health_check)
        return status == 0

    def wait_until_healthy(self) -> None:
        wait_until(f"{self.root.name} to be healthy", lambda: self.process.poll() is not None or self.is_healthy())
        assert self.process.poll() is None, self.log.read_text()

    def begin_stop(self) -> None:
        self.process.send_signal(self.stop_signal)

    def wait_for_clean_exit(self) -> None:
        assert self.process.wait(PATIENCE_SECONDS) == 0, self.log.read_text()

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()
