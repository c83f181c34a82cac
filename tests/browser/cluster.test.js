// The page on a server of several machines: a lobby, two nodes and a real store.

import assert from "node:assert/strict";
import { mkdtempSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { test } from "node:test";

import { startBrowser, startRetick, until } from "./harness.js";
import { startStore } from "./store.js";
import { Tab } from "./tab.js";

test("a page plays on a node, through a reload, the node's death and the lobby's restart", async (t) => {
  const config = `autosave_ms = 1000\nframes.max_load_percent = 100\ncluster.store = "${await startStore(t)}"`;
  const start = async (command, folder = mkdtempSync(path.join(tmpdir(), "retick-"))) => {
    writeFileSync(path.join(folder, "retick.toml"), config);
    const started = await startRetick([...command, "--config", "retick.toml"], folder);
    t.after(() => started.crash().then(started.stop));
    return started;
  };
  const browser = await startBrowser();
  t.after(() => browser.close());
  let lobby = await start(["serve", "--listen", "0"]);
  const ann = await Tab.blank(browser);
  const viewsCome = async () => {
    const frame = ann.view?.frame ?? 0;
    await until("views come", () => ann.view?.frame > frame + 10);
  };
  const moves = async (key) => {
    await ann.page.keyboard.down(key);
    const from = ann.position();
    await until("Ann moves", () => ann.position().some((to, axis) => Math.abs(to - from[axis]) > 0.3));
    await ann.page.keyboard.up(key);
  };
  // The page is older than the node, so its policy does not let it connect there until it has loaded itself again.
  await ann.page.goto(lobby.url);
  const first = await start(["node", "--name", "first"]);
  await ann.play("Ann", "arena");
  assert.equal(await ann.score("Ann"), "0");
  assert.match(ann.errors.splice(0).join(), /Content Security Policy/);
  await ann.predicts();
  await moves("KeyS");
  const { launch, seat } = ann.setup;
  await ann.page.reload();
  await ann.score("Ann");
  await viewsCome();

  await start(["node", "--name", "second"]);
  await first.crash();
  await ann.page.locator("#offline").waitFor();
  await ann.page.locator("#notices").getByText("The match has moved to another machine").waitFor();
  await ann.page.locator("#offline").waitFor({ state: "hidden" });
  assert.deepEqual([ann.setup.launch, ann.setup.seat], [launch, seat]);
  assert.match(await lobby.admin("matches"), /second/);
  await ann.page.locator("#figures", { hasText: /this device.*WebTransport/ }).waitFor({ state: "attached" });

  await lobby.crash();
  await viewsCome();
  await moves("KeyW");
  assert.equal(await ann.page.isVisible("#offline"), false);
  lobby = await start(["serve", "--listen", new URL(lobby.url).host], lobby.folder);
  await until("Ann is back in the lobby", async () => /Ann +127\S+ +playing/.test(await lobby.admin("players")));
  await ann.page.dispatchEvent("#leave", "click");
  await until("the match is over", async () => /No match is running/.test(await lobby.admin("matches")));
  const isOutage = (error) => /WebSocket connection|ERR_CONNECTION/.test(error);
  assert.deepEqual(
    ann.errors.filter((error) => !isOutage(error)),
    [],
  );
});
