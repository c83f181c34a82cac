// Watching recordings in the page.

import assert from "node:assert/strict";
import { readFileSync, readdirSync, writeFileSync } from "node:fs";
import path from "node:path";
import { after, before, test } from "node:test";

import { startBrowser, startRetick, startServer, until } from "./harness.js";
import { checkLayout } from "./layout.js";
import { Tab } from "./tab.js";

/** A match that is over in four seconds. */
const BRIEF = { "brief.toml": 'script = "arena"\ntitle = "Brief"\nplayers = [4]\nparameters.arena.time-limit = 4' };

let browser;
before(async () => (browser = await startBrowser()));
after(() => browser?.close());

/**
 * Waits until the views and the bar have both come to rest at a frame.
 * @param {Tab} tab
 * @param {number} frame
 */
function standsAt(tab, frame) {
  return until(`the recording stands at frame ${frame}`, async () => {
    const [shown, button] = [await tab.page.inputValue("#seek"), await tab.page.textContent("#play-pause")];
    return tab.view?.frame === frame && Number(shown) === frame && button === "Play";
  });
}

test("a match is watched from its results, steered, listed and downloaded", async (t) => {
  const server = await startServer(BRIEF);
  // The player stays on views, so that they can be compared with what the watcher's own page makes.
  const player = await Tab.open(t, browser, server.url, { hasWorkers: false });
  await player.play("<b>Ann", "brief");
  await until("the match has run for a while", () => player.view?.frame > 150);
  const live = player.view;
  const link = await player.page.getByRole("link", { name: "Watch this match" }).evaluate(({ href }) => href);
  const tab = await Tab.open(t, browser, link);
  t.after(server.stop);
  const { page } = tab;
  await page.locator("#transport").waitFor();
  await until("it plays by itself", async () => Number(await page.inputValue("#seek")) > 10);
  assert.deepEqual([tab.setup.seat, tab.source], [null, "worker"]);

  await page.keyboard.press("Space");
  const end = Number(await page.getAttribute("#seek", "max"));
  await page.keyboard.press("Home");
  await standsAt(tab, 0);
  tab.events = [];
  await page.keyboard.press("End");
  await standsAt(tab, end);
  await page.locator("#results").waitFor();
  await page.keyboard.press("ArrowLeft");
  await standsAt(tab, Math.round(end - 5000 / 16));
  await page.locator("#seek").fill(String(live.frame + 1));
  await page.keyboard.press(",");
  await standsAt(tab, live.frame);
  const isPublic = (entity) => live.tables.get("view.only").find(entity) < 0;
  for (const [name, table] of live.tables) {
    const [shown, hasSecrets] = [tab.view.tables.get(name), !table.entities.every(isPublic)];
    if (hasSecrets) assert.deepEqual(shown.entities, table.entities.filter(isPublic), `the public part of ${name}`);
    else assert.deepEqual(shown, table, "it shows just what the player was sent");
  }
  assert.deepEqual(tab.events, [], "nothing that was skipped is played");
  await page.locator("#results").waitFor({ state: "hidden" });
  assert.equal(await tab.score("<b>Ann"), "0");

  await page.keyboard.press("ArrowUp");
  await until("the speed has doubled", async () => (await page.inputValue("#speed")) === "2");
  await page.selectOption("#speed", "8");
  await checkLayout(tab, "replay");
  await page.press("#speed", "Space");
  await standsAt(tab, end);
  assert.ok(tab.events.length > 0);

  await page.click("#to-lobby");
  const row = page.locator("#recording-list li");
  assert.match(await row.locator(".what").textContent(), /^Brief<b>Ann · 4 seats/);
  assert.equal(await row.locator(".length").textContent(), `0:0${Math.floor((end * 16) / 1000)}`);
  const [download] = await Promise.all([page.waitForEvent("download"), row.getByText("Download").click()]);
  const file = path.join(server.folder, "retick-data/recordings", download.suggestedFilename());
  assert.deepEqual(readFileSync(await download.path()), readFileSync(file));

  writeFileSync(file, "not a match");
  await row.getByRole("link", { name: "Watch" }).click();
  await page.getByText("This is not a Retick recording.").waitFor();
});

test("a recording is shown on both sides of a swap that adds things to draw", async (t) => {
  const server = await startServer({ "plain.toml": 'script = "arena"' });
  const tab = await Tab.open(t, browser, server.url);
  t.after(server.stop);
  const { page } = tab;
  await tab.play("Ann", "plain");
  await until("the match has run for a while", () => tab.view?.frame > 30);
  writeFileSync(path.join(server.folder, "plain.toml"), 'script = "arena"\nabilities = ["grapple"]');
  await server.admin("upload", "plain.toml");
  await server.admin("swap", "--yes");
  await page.mouse.move(300, 200);
  const hooked = await until("a hook is thrown", async () => {
    await page.keyboard.press("KeyQ");
    return tab.view.tables.get("ability.grapple")?.length > 0 && tab.view.frame;
  });

  await page.click("#leave");
  await page.locator("#recording-list").getByRole("link", { name: "Watch" }).click();
  await until("it plays by itself", async () => Number(await page.inputValue("#seek")) > 10);
  await page.keyboard.press(",");
  for (const frame of [hooked, 5, hooked]) {
    await page.locator("#seek").fill(String(frame));
    await standsAt(tab, frame);
  }
  await tab.screenshot("replay-swapped");
});

test("the recording of a server that was killed plays up to the cut, and goes on after a lost connection", async (t) => {
  const server = await startServer();
  t.after(server.crash);
  const player = await Tab.open(t, browser, server.url);
  await player.play("Ann");
  await until("the match has run for a while", () => player.view?.frame > 200);
  await server.crash();
  await player.page.goto("about:blank");
  player.errors = [];

  const [name] = readdirSync(path.join(server.folder, "retick-data/recordings"));
  const command = ["replay", `retick-data/recordings/${name}`, "--watch"];
  let single = await startRetick(command, server.folder);
  // The server plays it for a browser that cannot.
  const tab = await Tab.open(t, browser, single.url, { hasWorkers: false });
  t.after(() => single.stop());
  await tab.page.getByText("The recording was cut short").waitFor();
  const end = Number(await tab.page.getAttribute("#seek", "max"));
  assert.ok(end + 64 > player.view.frame, `it ends at ${end}, and the player saw ${player.view.frame}`);
  await standsAt(tab, end);
  await tab.score("Ann");
  assert.ok(await tab.page.isHidden("#leave"), "there is no lobby to go to");

  await tab.page.locator("#seek").fill("100");
  await standsAt(tab, 100);
  await single.crash();
  await tab.page.locator("#offline").waitFor();
  tab.view = null;
  single = await startRetick([...command, "--listen", new URL(single.url).host], server.folder);
  await standsAt(tab, 100);
  // While the server was gone, the page tried its socket and its list.
  tab.errors = tab.errors.filter((error) => !/^WebSocket connection|ERR_CONNECTION_REFUSED/.test(error));
});
