"""What deploy/Containerfile, deploy/compose.yaml and their guide promise."""

import graphlib
import json
import os
import re
import secrets
import shutil
import subprocess
import tempfile
import tomllib
import unittest
from pathlib import Path
from typing import Any

from deploy_files import REPOSITORY, Service, guide_block, read_compose, read_stages
from stand_in import PATIENCE_SECONDS, Container, Loopback, wait_until


class Case(unittest.TestCase):
    """Gives each test a copy of the Compose file, with a password beside it."""

    def setUp(self) -> None:
        # The image's user has to read what is written here.
        os.umask(0o022)
        self.work = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.work.chmod(0o755)
        self.deploy = self.work / "deploy"
        self.deploy.mkdir()
        shutil.copy(REPOSITORY / "deploy/compose.yaml", self.deploy)
        self.password = secrets.token_hex(32)
        (self.deploy / ".env").write_text(f"VALKEY_PASSWORD={self.password}\n")


class Files(Case):
    def test_there_is_no_default_password(self) -> None:
        (self.deploy / ".env").write_text("")
        with self.assertRaisesRegex(ValueError, "VALKEY_PASSWORD.*put a password in deploy/.env"):
            read_compose(self.deploy)

    def test_valkey_is_private_and_nothing_is_public_by_default(self) -> None:
        project = read_compose(self.deploy)
        valkey = project["services"]["valkey"]
        self.assertNotIn("ports", valkey)
        self.assertEqual(list(valkey["networks"]), ["store"])
        self.assertTrue(project["networks"]["store"]["internal"])
        for service in project["services"].values():
            self.assertIn("store", service["networks"])
            self.assertNotIn(self.password, str([service["entrypoint"], service["command"]]))
            for port in service.get("ports", []):
                self.assertEqual(port["host_ip"], "127.0.0.1")

    def test_each_server_has_its_own_port_and_volume(self) -> None:
        image = read_stages()[-1]
        config = tomllib.loads((REPOSITORY / "deploy/container.toml").read_text())
        self.assertEqual(config["data"], image.one("VOLUME"))
        services = read_compose(self.deploy)["services"]
        del services["valkey"]
        for name, service in services.items():
            command = service["command"] or []
            listen = command[command.index("--listen") + 1] if command else config["listen"]
            host, port = listen.split(":")
            # A published port does not lead to the container's loopback.
            self.assertEqual(host, "0.0.0.0")
            published = [f"{each['published']}:{each['target']}/{each['protocol']}" for each in service["ports"]]
            self.assertEqual(published, [f"{port}:{port}/tcp", f"{port}:{port}/udp"])
            # On loopback, a check of another service's port would pass too.
            check = service["healthcheck"]["test"] if command else image.command("HEALTHCHECK")
            self.assertIn(f":{port}/", check[-1])
            [volume] = service["volumes"]
            self.assertEqual([volume["source"], volume["target"]], [name, config["data"]])

    def test_a_node_has_the_time_to_drain(self) -> None:
        config = tomllib.loads((REPOSITORY / "deploy/container.toml").read_text())
        for name, service in read_compose(self.deploy)["services"].items():
            if name.startswith("node"):
                minutes = int(service["stop_grace_period"].removesuffix("m0s"))
                self.assertGreater(minutes * 60_000, config["drain_ms"])

    def test_the_build_stage_gets_a_whole_workspace_and_its_compiler(self) -> None:
        stage = read_stages()[0]
        source = self.work / "source"
        source.mkdir()
        patterns = (REPOSITORY / "deploy/Containerfile.dockerignore").read_text()
        ignored = shutil.ignore_patterns(*re.findall(r"^\*\*/(.*)", patterns, re.MULTILINE))
        for copy in stage.all("COPY"):
            *names, destination = copy.split()
            for name in names:
                if (REPOSITORY / name).is_dir():
                    shutil.copytree(REPOSITORY / name, source / destination, symlinks=True, ignore=ignored)
                else:
                    shutil.copy(REPOSITORY / name, source / destination)
        # The binary embeds files through links, which lead out of `host`.
        self.assertEqual([path for path in source.rglob("*") if not path.exists()], [])

        command = ["cargo", "metadata", "--no-deps", "--offline", "--format-version", "1"]
        metadata = json.loads(subprocess.check_output(command, cwd=source, timeout=PATIENCE_SECONDS))
        [package] = [package for package in metadata["packages"] if package["name"] == "retick"]
        self.assertIn(f"/rust:{package['rust_version']}-", stage.one("FROM"))


class Running(Case):
    def setUp(self) -> None:
        super().setUp()
        self.loopback = Loopback()
        self.containers: dict[str, Container] = {}

    def start(self, services: dict[str, Service]) -> None:
        """Does what `docker compose up --wait` does."""
        needs = {name: service.get("depends_on", {}) for name, service in services.items()}
        for name in graphlib.TopologicalSorter(needs).static_order():
            container = Container(services[name], self.work / name, self.loopback)
            self.addCleanup(container.kill)
            self.containers[name] = container
            container.wait_until_healthy()

    def stop(self) -> None:
        for container in reversed(self.containers.values()):
            container.begin_stop()
            container.wait_for_clean_exit()
            self.assertFalse(container.is_healthy())
            self.assertNotIn(self.password, container.log.read_text())

    def admin(self, *words: str) -> Any:
        status, output = self.containers["lobby"].execute("retick", "admin", "--json", *words)
        self.assertEqual(status, 0, output)
        return json.loads(output)

    def join(self, url: str, frames: int, *flags: str) -> subprocess.Popen[bytes]:
        command = [os.environ["RETICK"], "join", self.loopback.translate(url), "--variant", "arena", "--json"]
        command += ["--frames", str(frames), "--log", "warn", *flags]
        peer = self.enterContext(subprocess.Popen(command, cwd=self.work, stdout=subprocess.PIPE))
        self.addCleanup(peer.kill)
        return peer

    def assert_plays(self, peer: subprocess.Popen[bytes], frames: int) -> None:
        output, _ = peer.communicate(timeout=PATIENCE_SECONDS)
        self.assertEqual(peer.returncode, 0)
        summary = json.loads(output)
        self.assertIsNone(summary["desync_frame"])
        self.assertGreaterEqual(summary["frames"], frames)

    def nodes(self) -> Any:
        return self.admin("nodes")["cluster"]["nodes"]

    def busy_nodes(self) -> list[str]:
        return [node["name"] for node in self.nodes() if node["matches"]]

    def test_the_image_alone_is_a_server(self) -> None:
        self.start({"lobby": {"image": "localhost/retick"}})
        self.assert_plays(self.join("http://127.0.0.1:7450", 60), 60)
        self.admin("backup", "monday.backup")
        self.assertTrue((self.work / "lobby/var/lib/retick/monday.backup").is_file())
        self.stop()

    def test_a_node_that_is_stopped_finishes_its_match(self) -> None:
        self.start(read_compose(self.deploy)["services"])
        _, answer = self.containers["valkey"].execute("env", "-u", "REDISCLI_AUTH", "valkey-cli", "-p", "6379", "ping")
        self.assertIn("NOAUTH", answer)
        wait_until("both nodes", lambda: len(self.nodes()) == 2)

        peer = self.join("http://127.0.0.1:7450", 400)
        wait_until("a match on a node", self.busy_nodes)
        node = self.containers[self.busy_nodes()[0]]
        metrics = [word.replace("healthz", "metrics") for word in node.health_check]
        wait_until("the peer to reach its node", lambda: "retick_peers 1" in node.execute(*metrics)[1])
        node.begin_stop()
        wait_until("the drain", lambda: not node.is_healthy())
        self.assertIsNone(node.process.poll(), "the node has left its match")
        self.assert_plays(peer, 400)
        node.wait_for_clean_exit()
        self.stop()

    def test_the_guides_public_set_up_plays_over_https(self) -> None:
        config = self.deploy / "config"
        config.mkdir()
        (config / "retick.toml").write_text(guide_block("toml"))
        (self.deploy / "compose.override.yaml").write_text(guide_block("yaml"))
        with (self.deploy / ".env").open("a") as variables:
            variables.write(guide_block("ini"))
        request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -keyout privkey.pem -out fullchain.pem"
        subprocess.run(request.split(), cwd=config, check=True, capture_output=True)
        (config / "privkey.pem").chmod(0o644)

        self.start(read_compose(self.deploy)["services"])
        self.assert_plays(self.join("https://play.example:7450", 60, "--trust", str(config / "fullchain.pem")), 60)
        self.assertEqual([node["trouble"] for node in self.nodes()], [None, None])
        self.stop()
