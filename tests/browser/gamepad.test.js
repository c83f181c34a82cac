// Playing with gamepads.

import assert from "node:assert/strict";
import { after, before, test } from "node:test";

import { FakePad, pressesOf, settle } from "./devices.js";
import { RANGE, startBrowser, startServer, until } from "./harness.js";
import { Tab } from "./tab.js";

const GAMES = {
  ...RANGE,
  "drill.toml": `script = "skirmish"
    players = [2]
    maps = ["drill"]
    parameters.skirmish = { start-units = 20, unit-cap = 0 }`,
  // The player's base is in the middle, where the cursor starts, and the computer is walled off.
  "maps/drill.toml": "size = [80, 40]\nwalls = [[66, 0, 2, 40]]\nstarts = [[40, 20], [76, 20]]",
};

let server;
let browser;
before(async () => {
  [server, browser] = await Promise.all([startServer(GAMES, undefined, "queue.room_wait_ms = 0"), startBrowser()]);
});
after(() => Promise.all([server?.stop(), browser?.close()]));

const named = (page) => page.locator("#controls [data-control] kbd").allTextContents();

test("arena is won with a gamepad, which may come and go", async (t) => {
  const [ann, bob] = [await Tab.open(t, browser, server.url), await Tab.open(t, browser, server.url)];
  const { page } = ann;
  for (const tab of [ann, bob]) await tab.page.uncheck("#fill");
  await ann.play("Ann", "range");
  await bob.play("Bob", "range");
  await ann.score("Bob");
  await FakePad.plug(page, { index: 2, id: "Wheel", mapping: "" });
  await page.getByText("does not know that gamepad's buttons").waitFor();
  const first = await FakePad.plug(page);
  assert.deepEqual(await named(page), ["Left stick", "Right stick", "RT", "LT", "RB", "LB"]);
  await ann.screenshot("gamepad-arena");

  await first.push("left", [0.12, -0.12]);
  await first.set("RT", 0.15);
  await settle(ann);
  assert.deepEqual(ann.inputs.at(-1).held, [], "drift and a resting finger do nothing");
  await first.push("left", [0, -0.575]);
  await until("half a push is half the speed", () => ann.held("move")?.at[1] === -0.5);
  await page.keyboard.down("KeyW");
  await until("the key adds to it, up to the full speed", () => ann.held("move")?.at[1] === -1);
  await page.keyboard.up("KeyW");

  await first.set("RT", 1);
  await until("she shoots", () => ann.held("shoot"));
  await page.evaluate(() => document.dispatchEvent(new Event("visibilitychange")));
  await settle(ann);
  assert.ok(!ann.held("shoot"), "a button that was held while the tab hid must be pressed again");
  await first.set("RT", 0);
  await first.set("RT", 1);
  await until("she shoots again", () => ann.held("shoot"));
  await first.unplug();
  await until("unplugging has let go", () => !ann.held("shoot") && !ann.held("move"));
  assert.equal((await named(page))[0], "W A S D");

  const pad = await FakePad.plug(page, { index: 1, id: "DualSense" });
  assert.equal((await named(page))[2], "R2");
  await pad.press("Start", "Up", "Right", "A");
  await page.getByText("Other people are still playing it.").waitFor();
  await pad.press("B");
  await page.locator("#leaving").waitFor({ state: "detached" });

  await pad.set("RT", 1);
  await until("Ann has won", async () => {
    const [dx, dy] = ann.position(bob.setup.seat).map((coordinate, axis) => coordinate - ann.position()[axis]);
    await pad.push("right", [dx / Math.hypot(dx, dy), dy / Math.hypot(dx, dy)]);
    return page.getByRole("heading", { name: "Victory" }).isVisible();
  });
  await until("the pad has reached Lobby", async () => {
    await pad.press("Right");
    return page.evaluate(() => document.activeElement.id === "to-lobby");
  });
  await pad.press("A");
  await page.locator("#play").waitFor();
});

test("a gamepad's cursor selects and orders, and its buttons steer the camera", async (t) => {
  const tab = await Tab.open(t, browser, server.url);
  const { page } = tab;
  await tab.play("Cy", "drill");
  await tab.score("Cy");
  const pad = await FakePad.plug(page);
  assert.deepEqual(await named(page), ["Hold A", "B", "X", "Y", "LB", "RB", "LT"]);

  // Stop carries the cursor's point, as every press does.
  const cursor = async () => {
    const known = pressesOf(tab, "stop").length;
    await pad.press("Y");
    return (await until("the press is sent", () => pressesOf(tab, "stop")[known])).at;
  };
  const moveUntil = async (stick, push, hasArrived) => {
    await pad.push(stick, push);
    await until("the cursor has arrived", async () => hasArrived(await cursor()));
    await pad.push(stick, [0, 0]);
  };
  await moveUntil("left", [-0.6, -0.6], ([x, y]) => x < 34 && y < 14);
  await pad.set("A", 1);
  await moveUntil("left", [0.6, 0.6], ([x, y]) => x > 46 && y > 26);
  await tab.screenshot("gamepad-skirmish");
  await pad.set("A", 0);
  await page.getByText("10 selected").waitFor();
  await pad.press("B");
  await page.getByText("Stand on a site to take it").waitFor();
  assert.deepEqual(pressesOf(tab, "order")[0].at, pressesOf(tab, "select")[0].at);

  // Only a map that is zoomed in has room to pan.
  const [before] = await cursor();
  await pad.set("Up", 1);
  await moveUntil("right", [-1, 0], ([x]) => x < before - 8);
  await pad.set("Up", 0);

  await pad.set("A", 1);
  await pad.unplug();
  await settle(tab);
  assert.equal(pressesOf(tab, "select").length, 1, "a drag ends with its pad, and selects nothing");
});
