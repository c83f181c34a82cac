"""What the docs promise of Retick on Windows, tried under Wine."""

import json
import shutil
import stat
import tempfile
import unittest
from pathlib import Path

from programs import (
    BUILT,
    LINUX,
    REPOSITORY,
    WINDOWS,
    WINE,
    Background,
    Command,
    ConsoleEvent,
    WindowsServer,
    answer,
    run,
    wait_until,
)

RELEASES = REPOSITORY / "host/tests/releases"
ROGUE = REPOSITORY / "scripts/target/wasm32-unknown-unknown/release/examples/rogue.wasm"
# Servers share this, as an unoptimised one takes long to compile the built-in games.
COMPILED = BUILT / "compiled"

CONFIG = "autosave_ms = 1000\nqueue.room_wait_ms = 0\n"
DUEL = 'script = "arena"\nplayers = [2]\nabilities = ["herald"]\nparameters.arena.score-limit = 100\n'
HERALD = """local rt = require("retick")
local function announce(world)
  if world.tick % 60 == 0 then print("the herald says WORD") end
end
return { rules = function(rules) rules:system("announce", {}, announce) end }
"""


class Case(unittest.TestCase):
    """Gives each test a folder whose name is as awkward as users' are."""

    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory())) / "Zoë's games"
        (self.folder / "mods").mkdir(parents=True)
        self.save("retick.toml", CONFIG)

    def save(self, name: str, text: str) -> None:
        """Writes a file in place, as Notepad does."""
        (self.folder / name).write_text(text, encoding="utf-8-sig", newline="\r\n")

    def start(self, name: str, command: Command) -> Background:
        started = Background(name, command, self.folder)
        self.addCleanup(started.kill)
        return started


class Determinism(Case):
    def assert_same_on_both(self, *words: str) -> None:
        here, there = (answer([*system, *words], self.folder) for system in (LINUX, WINDOWS))
        self.assertRegex(here["checksum"], "^[0-9a-f]{16}$")
        for key in ("frames", "checksum", "faults"):
            self.assertEqual(here[key], there[key], words)

    def test_the_recordings_of_every_release_verify(self) -> None:
        recordings = sorted(RELEASES.rglob("*.retick"))
        self.assertGreater(len(recordings), 10)
        for recording in recordings:
            with self.subTest(recording.name):
                replayed = answer([*WINDOWS, "replay", f"Z:{recording}".replace("/", "\\")], self.folder)
                self.assertGreater(replayed["frames"], 0)
                self.assertEqual((replayed["desync_frame"], replayed["truncated"]), (None, False))

    def test_each_game_rolls_back_to_the_checksum_that_linux_gives(self) -> None:
        for variant in ("arena-mines", "bluff", "football", "skirmish"):
            self.assert_same_on_both("sim", variant, "--frames", "300", "--seed", "5", "--rollback", "2")

    def test_traps_and_limits_are_faults_of_the_script(self) -> None:
        shutil.copy(ROGUE, self.folder / "mods")
        for misdeed in ("panic", "loop", "recurse", "hoard"):
            variant = f'script = "arena"\nabilities = ["rogue"]\nparameters.rogue.misdeed = "{misdeed}"'
            self.save("mods/test.toml", variant)
            played = answer([*WINDOWS, "sim", "test", "--scripts", "mods", "--frames", "20"], self.folder)
            self.assertEqual((played["frames"], len(played["faults"])), (20, 1), misdeed)


class Modding(Case):
    def test_a_lua_project_is_made_tested_and_packed_as_on_linux(self) -> None:
        self.assertEqual(run([*WINDOWS, "new", "mods\\leap", "--lang", "lua"], self.folder).returncode, 0)
        self.assertEqual(run([*WINDOWS, "test", "mods\\leap"], self.folder).returncode, 0)
        for name, system in (("windows", WINDOWS), ("linux", LINUX)):
            answer([*system, "pack", "mods/leap", "--output", f"{name}.rtpack"], self.folder)
        self.assertEqual((self.folder / "windows.rtpack").read_bytes(), (self.folder / "linux.rtpack").read_bytes())


class Serving(Case):
    def setUp(self) -> None:
        super().setUp()
        self.data = self.folder / "retick-data"
        self.save("mods/duel.toml", DUEL)
        self.save("mods/herald.lua", HERALD.replace("WORD", "one"))

    def serve(self, listen: str = "127.0.0.1:0", shares_compiled_code: bool = True) -> WindowsServer:
        if shares_compiled_code and not self.data.exists():
            COMPILED.mkdir(exist_ok=True)
            self.data.mkdir()
            (self.data / "compiled").symlink_to(COMPILED)
        server = WindowsServer(self.folder, listen)
        self.addCleanup(server.kill)
        server.address()
        return server

    def start_duel(self, server: WindowsServer) -> list[Background]:
        """A peer on each system, once they play each other."""
        flags = ["--variant", "duel", "--people-only", "--deadline", "600", "--frames", "1000000", "--json"]
        peers = [
            self.start(name, [*system, "join", f"http://{server.address()}", "--name", name, "--data", name, *flags])
            for name, system in (("windows", WINDOWS), ("linux", LINUX))
        ]
        for peer in peers:
            peer.wait_for("INFO playing")
        server.wait_for("the herald says one")
        return peers

    def end_duel(self, server: WindowsServer, peers: list[Background]) -> None:
        [match] = server.admin("matches")["matches"]
        server.admin("end", match["name"])
        for peer in peers:
            played = json.loads(peer.wait_for_clean_exit())
            self.assertGreater(played["frames"], 0)
            self.assertIsNone(played["desync_frame"])

    def assert_recording_is_whole(self) -> None:
        [recording] = (self.data / "recordings").iterdir()
        replayed = answer([*LINUX, "replay", recording], self.folder)
        self.assertEqual((replayed["desync_frame"], replayed["truncated"], replayed["faults"]), (None, False, []))

    def test_peers_of_both_systems_stay_in_sync_through_a_reload_of_lua(self) -> None:
        server = self.serve()
        peers = self.start_duel(server)
        self.save("mods/herald.lua", HERALD.replace("WORD", "two"))
        wait_until("the file is reloaded", lambda: '"number": 2' in json.dumps(server.admin("files", "herald")))
        server.admin("swap", "--yes")
        server.wait_for("the herald says two")
        self.end_duel(server, peers)
        server.send(ConsoleEvent.CTRL_C)
        server.wait_for_clean_exit()
        self.assert_recording_is_whole()

    def test_a_match_goes_on_in_its_recording_after_a_crash_and_holds_up_a_drain(self) -> None:
        server = self.serve()
        address = server.address()
        peers = self.start_duel(server)
        wait_until("there is a save", lambda: any(self.data.glob("saves/*/*.save")))
        server.kill()
        server = self.serve(address)
        server.wait_for("duel was resumed at frame")
        for peer in peers:
            wait_until("the peer is back", lambda: peer.log.read_text().count("INFO playing") > 1)
        server.send(ConsoleEvent.CTRL_BREAK)
        server.wait_for("draining")
        self.end_duel(server, peers)
        server.wait_for_clean_exit()
        self.assert_recording_is_whole()

    def test_closing_the_console_finishes_the_recordings(self) -> None:
        server = self.serve()
        self.start_duel(server)
        server.send(ConsoleEvent.CLOSE)
        server.wait_for_clean_exit()
        self.assert_recording_is_whole()

    def test_a_data_folder_is_for_one_server_and_its_backup_restores(self) -> None:
        server = self.serve()
        server.admin("backup", "first.backup")
        for words in (["serve", "--listen", "127.0.0.1:0"], ["admin", "restore", "first.backup"]):
            refused = run([*WINDOWS, *words], self.folder)
            self.assertEqual(refused.returncode, 2)
            self.assertIn("is using this data folder", refused.stderr)
        server.admin("off", "duel")
        server.send(ConsoleEvent.CTRL_C)
        server.wait_for_clean_exit()

        self.assertEqual(run([*WINDOWS, "admin", "restore", "first.backup"], self.folder).returncode, 0)
        self.serve().wait_for("bluff, duel, football")

    def test_secrets_are_for_their_owner(self) -> None:
        # Wine passes a folder's access on even when it is told not to.
        self.folder.chmod(0o700)
        self.serve(shares_compiled_code=False)
        self.assertEqual(run([*WINDOWS, "admin", "backup", "data.backup"], self.folder).returncode, 0)
        secrets = [self.data / name for name in (".", "admin-token", "identity.pem", "retick.db", "retick.db-wal")]
        # It turns a list of who has access into the permissions of Unix, with administrators as the group.
        for secret in (*secrets, self.folder / "data.backup"):
            self.assertEqual(secret.stat().st_mode & stat.S_IRWXO, 0, secret)
        self.assertNotEqual((self.data / "lock").stat().st_mode & stat.S_IRWXO, 0, "Wine hides every file")


class CLibrary(Case):
    def test_its_tests_pass_against_a_server_on_linux(self) -> None:
        mods = REPOSITORY / "host/bindings/c/tests/mods"
        server = self.start("server", [*LINUX, "serve", "--scripts", mods, "--listen", "127.0.0.1:0"])
        server.wait_for("http://")
        url = server.output.read_text().strip()
        for program, arguments in (("c-tests-shared.exe", [url]), ("c-tests-static.exe", [])):
            tested = run([WINE, BUILT / "helpers" / program, f"Z:{mods}", f"Z:{BUILT}", *arguments], self.folder)
            self.assertEqual(tested.returncode, 0, tested.stdout + tested.stderr)
            self.assertRegex(tested.stdout, r"[1-9]\d* passed, 0 failed")
