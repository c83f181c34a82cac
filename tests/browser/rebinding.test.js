// Changing keys and buttons.

import assert from "node:assert/strict";
import { after, before, test } from "node:test";

import { FakePad, pressesOf, settle } from "./devices.js";
import { startBrowser, startServer, until } from "./harness.js";
import { Tab } from "./tab.js";

const GAMES = {
  "one.toml": 'script = "arena"\ntitle = "One"\nplayers = [2]\nabilities = ["grapple"]',
  "two.toml": 'script = "arena"\ntitle = "Two"\nplayers = [2]',
};
const DEFAULTS = ["W A S D", "Mouse", "Left click", "Right click", "Space", "E", "Q"];

let server;
let browser;
before(async () => {
  [server, browser] = await Promise.all([startServer(GAMES, undefined, "queue.room_wait_ms = 0"), startBrowser()]);
});
after(() => Promise.all([server?.stop(), browser?.close()]));

async function barShows(page, expected) {
  const shown = () => page.locator("#controls [data-control] kbd").allTextContents();
  await until(`the bar shows ${expected}`, async () => String(await shown()) === String(expected));
}

async function openControls(page) {
  await page.click("#show-options");
  await page.getByRole("button", { name: "Controls" }).click();
}

test("keys and buttons are changed, swapped, and remembered for each game", async (t) => {
  const tab = await Tab.open(t, browser, server.url);
  const { page } = tab;
  const choose = (name) => page.getByRole("button", { name }).first().click();
  const says = (hasText) => page.locator("#rebinding .news", { hasText }).waitFor();
  await tab.play("Ann", "one");
  await barShows(page, DEFAULTS);
  await openControls(page);

  // The second half of a double click must not be taken for the new key.
  await page.getByRole("button", { name: "Move up, key: W" }).dblclick();
  await page.keyboard.press("F3");
  await says("F3 is kept for the page");
  await page.keyboard.press("KeyI");
  await choose("Heal, key: E");
  await page.keyboard.press("Space");
  await says("Heal is on Space. Dash had that, and is on E instead.");
  await choose("Rocket, key: Right click");
  await page.mouse.down();
  await page.mouse.up();
  await says("Shoot had that, and is on Right click instead.");
  await choose("Grapple, key: Q");
  await page.keyboard.press("Escape");
  await choose("Grapple, key: Q");
  await choose("Clear");
  const pad = await FakePad.plug(page);
  await choose("Dash, gamepad: RB");
  await tab.screenshot("rebinding");
  await pad.press("A");
  await says("Dash is on A. Grapple had that, and is on RB instead.");
  await pad.press("B");
  await page.locator("#rebinding").waitFor({ state: "hidden" });
  await settle(tab);
  const reached = tab.inputs.filter(({ held, presses }) => presses.length > 0 || held.length > 1);
  assert.deepEqual(reached, [], "nothing but the aim reached the game");

  await page.reload();
  await barShows(page, ["I A S D", "Mouse", "Right click", "Left click", "E", "Space", "No key"]);
  for (const key of ["KeyQ", "Space"]) await page.keyboard.press(key);
  await page.keyboard.down("KeyI");
  await page.mouse.move(400, 250);
  await page.mouse.down({ button: "right" });
  await until("the new keys work", () => tab.held("move")?.at[1] === -1 && tab.held("shoot"));
  await page.mouse.up({ button: "right" });
  await page.keyboard.up("KeyI");
  const again = await FakePad.plug(page);
  await again.press("A");
  await again.unplug();
  await settle(tab);
  const counts = ["heal", "dash", "grapple"].map((name) => pressesOf(tab, name).length);
  assert.deepEqual(counts, [1, 1, 0]);

  await tab.leave();
  await page.uncheck("[name=variant][value=one]");
  await tab.play("Ann", "two");
  await barShows(page, DEFAULTS.slice(0, -1));
});

test("what is damaged in the stored controls gives way to the defaults, and a reset forgets the rest", async (t) => {
  const tab = await Tab.open(t, browser, server.url);
  const { page } = tab;
  await tab.play("Bob", "one");
  await tab.score("Bob");
  const load = async (text) => {
    await page.evaluate((text) => localStorage.setItem("retick.controls.One", text), text);
    await page.reload();
  };
  await load('{"keys":{"dash"');
  await barShows(page, DEFAULTS);

  // Only the choice for Dash is sound. It takes the key of Grapple, which gets a spare one.
  const keys = { move: [1], shoot: ["Escape"], rocket: ["<b>"], dash: ["KeyQ"], heal: ["KeyQ"], gone: ["KeyE"] };
  await load(JSON.stringify({ keys, buttons: { shoot: "Start", rocket: 7, dash: "X", heal: "X" } }));
  await barShows(page, ["W A S D", "Mouse", "Left click", "Right click", "Q", "E", "R"]);
  await FakePad.plug(page);
  await barShows(page, ["Left stick", "Right stick", "RT", "LT", "X", "RB", "LB"]);

  await openControls(page);
  await page.getByRole("button", { name: "Reset to defaults" }).click();
  await barShows(page, ["Left stick", "Right stick", "RT", "LT", "RB", "LB", "A"]);
  await page.reload();
  await barShows(page, DEFAULTS);
});
