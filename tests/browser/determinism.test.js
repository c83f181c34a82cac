// Recordings that the host wrote give the recorded checksum of every frame in the page, in both browsers.

import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { copyFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { after, before, describe, test } from "node:test";

import { BINARY, ROOT, fixture } from "./harness.js";
import { assertReplays, recordingsIn, replay } from "./replayer.js";
import { startSite } from "./site.js";
import { BROWSERS, openWindow } from "./window.js";

const RELEASES = path.join(ROOT, "host/tests/releases");
/** Traps, and each of the host's limits. */
const MISDEEDS = ["panic", "loop", "recurse", "hoard", "call", "spawn", "write"];

let site;
/** The recordings that this file makes, by their names. */
const made = {};

before(async () => {
  site = await startSite(["arena"]);
  const mods = path.join(site.folder, "mods");
  mkdirSync(mods);
  for (const name of ["lanes", "rogue", "stateful"]) writeFileSync(path.join(mods, `${name}.wasm`), fixture(name));
  const record = (variant, frames, text) => {
    if (text) writeFileSync(path.join(mods, `${variant}.toml`), text);
    const file = (made[variant] = path.join(site.folder, `${variant}.retick`));
    const flags = `--players 2 --bots 1 --frames ${frames} --log off`.split(" ");
    // A match with a fault ends with a status of 1.
    const { status, stderr } = spawnSync(BINARY, ["sim", variant, "--scripts", mods, "--record", file, ...flags]);
    assert.ok(status <= 1 && existsSync(file), String(stderr));
  };
  record("arena", 1500);
  record("skirmish-horde", 150);
  record("simd", 100, 'script = "arena"\nabilities = ["lanes"]');
  record("arena-mines", 600);
  for (const language of ["lua", "js"]) {
    copyFileSync(
      path.join(ROOT, `scripts/examples/${language}/ability.${language}`),
      path.join(mods, `${language}.${language}`),
    );
    record(`blink-${language}`, 400, `script = "arena"\nabilities = ["${language}"]`);
  }
  record("private-state", 200, 'script = "stateful"\nplayers = [2]\nmaps = ["foundry"]');
  for (const misdeed of MISDEEDS) {
    record(misdeed, 20, `script = "arena"\nabilities = ["rogue"]\nparameters.rogue.misdeed = "${misdeed}"`);
  }
});
after(() => site?.stop());

for (const [name, launch] of Object.entries(BROWSERS)) {
  describe(name, () => {
    let browser;
    before(async () => (browser = await launch()));
    after(() => browser?.close());

    test("each release's recordings replay, in Rust, C, JavaScript, Python and Go", (t) =>
      assertReplays(t, browser, site, recordingsIn(RELEASES)));

    test("today's games replay, and so do Lua, JavaScript, relaxed SIMD and faults", (t) =>
      assertReplays(t, browser, site, Object.values(made)));

    test("it ends on the host's checksum, and a planted difference is caught", async (t) => {
      const { page } = await openWindow(t, browser, site.url);
      const host = JSON.parse(execFileSync(BINARY, ["replay", made.arena, "--json", "--log", "off"]));
      const { frame, checksum } = await replay(site, page, made.arena);
      assert.deepEqual([frame, checksum], [host.frames, host.checksum]);

      const runtime = path.join(site.folder, "worker/runtime.js");
      const source = readFileSync(runtime, "utf8");
      t.after(() => writeFileSync(runtime, source));
      // After the 5,000th call, one bit of the script's memory is wrong.
      const plant = `
        const { call } = Guest.prototype;
        let calls = 0;
        Guest.prototype.call = function (index) {
          call.call(this, index);
          if (++calls !== 5000) return;
          const last = this.size(0) - 1;
          this.mark(0, last, last + 1);
          this.mark(0, 0, 65536);
        };`;
      writeFileSync(runtime, source + plant);
      const planted = await replay(site, (await openWindow(t, browser, site.url)).page, made.arena);
      assert.match(planted.flaw, /does not give the recorded checksum/);
      assert.ok(planted.frame > 10 && planted.frame < host.frames);
    });
  });
}
