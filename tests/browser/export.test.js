// An exported game, on a static host that knows nothing of Retick.

import assert from "node:assert/strict";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { after, before, test } from "node:test";

import { FakePad, PORTRAIT, nextPictures, phone } from "./devices.js";
import { RANGE, startBrowser, until, writeScripts } from "./harness.js";
import { checkLayout } from "./layout.js";
import { startSite } from "./site.js";
import { Tab } from "./tab.js";
import { launchFirefox, openWindow } from "./window.js";

let browser;
let arena;
let range;
before(async () => {
  const mods = mkdtempSync(path.join(tmpdir(), "retick-"));
  writeScripts(mods, RANGE);
  range = await startSite(["range", "--scripts", mods]);
  rmSync(mods, { recursive: true });
  arena = await startSite(["arena"]);
  browser = await startBrowser();
});
after(() => Promise.all([arena?.stop(), range?.stop(), browser?.close()]));

test("one person plays the computer, pauses, and goes back to a menu that remembers", async (t) => {
  const tab = await Tab.open(t, browser, arena.url);
  const { page } = tab;
  await page.selectOption("#solo-map", "Foundry");
  await checkLayout(tab, "export-menu");
  await page.dblclick("#solo-play");
  assert.equal(await tab.score("You"), "0");
  assert.equal(page.workers().length, 1);
  const computer = String(tab.position(1));
  await until("the computer moves", () => String(tab.position(1)) !== computer);
  await tab.screenshot("export-match");

  await page.click("#show-options");
  await tab.screenshot("export-options");
  await until("the match waits", async () => {
    const { frame } = tab.view;
    for (let wait = 0; wait < 5; wait++) await nextPictures(page);
    return tab.view.frame === frame;
  });
  const { frame } = tab.view;
  await page.keyboard.press("Escape");
  await until("it goes on", () => tab.view.frame > frame + 10);

  await page.click("#leave");
  await page.reload();
  await page.locator("#solo-form").waitFor();
  assert.equal(await page.inputValue("#solo-map"), "Foundry");
});

test("two people share a keyboard and a gamepad, and play again", async (t) => {
  const tab = await Tab.open(t, browser, range.url);
  const { page } = tab;
  await page.selectOption("#solo-people", "2");
  await page.click("#solo-play");
  await tab.score("Player 2");
  const pad = await FakePad.plug(page);
  await page.getByText("Player 2 has a gamepad").waitFor();

  const [first, second] = [tab.position(0), tab.position(1)];
  await pad.push("left", [0, 1]);
  await until("the second has moved", () => tab.position(1)[1] > second[1] + 1);
  await pad.push("left", [0, 0]);
  assert.deepEqual(tab.position(0), first);
  await tab.screenshot("export-shared");

  await pad.unplug();
  await tab.aimAt(() => tab.position(1));
  await page.mouse.down();
  await page.locator("#results", { hasText: "Player 1" }).waitFor();
  await page.mouse.up();
  await tab.screenshot("export-results");
  await page.click("#again");
  await page.locator("#results").waitFor({ state: "hidden" });
  await until("the score is back to 0", async () => (await tab.score("Player 1")) === "0");
});

test("a phone gets touch controls, and a file that fails to come is named", async (t) => {
  const tab = await Tab.open(t, browser, arena.url, phone(PORTRAIT));
  const { page } = tab;
  await page.context().route("**/files/*", (route) => route.fulfill({ status: 503 }));
  await page.tap("#solo-play");
  await page.getByText(/The game has stopped: .*files.* could not be fetched \(status 503\)/).waitFor();
  await tab.screenshot("export-failed");
  tab.errors = tab.errors.filter((error) => !error.includes("503"));
  await page.context().unrouteAll();
  await page.tap("#solo-play");
  await page.locator("body[data-device=touch] #stage").waitFor();
  await until("it runs", () => tab.view?.frame > 20);
  await tab.screenshot("export-phone");
});

test("it plays in Firefox", async (t) => {
  const firefox = await launchFirefox();
  const { page, click, sees } = await openWindow(t, firefox, arena.url);
  t.after(() => firefox.close());
  await click("#solo-play");
  await sees("#hud-board", "You");
  await until("a dash is cooling down", async () => {
    await page.keyboard.press(" ");
    return page.$("[data-control=dash].cooling");
  });
});
