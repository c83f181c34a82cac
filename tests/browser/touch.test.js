// Playing on a phone, with real touches.

import assert from "node:assert/strict";
import { after, before, test } from "node:test";

import { LANDSCAPE, PORTRAIT, Touchscreen, nextPictures, phone, pressesOf, settle } from "./devices.js";
import { RANGE, startBrowser, startServer, until } from "./harness.js";
import { checkLayout } from "./layout.js";
import { Tab } from "./tab.js";

const GAMES = {
  ...RANGE,
  "raid.toml": `script = "skirmish"
    players = [2]
    maps = ["raid"]
    parameters.skirmish = { start-units = 24, unit-cap = 0, base-health = 20 }`,
  "maps/raid.toml": "size = [32, 24]\nstarts = [[5, 5], [27, 5]]",
  "wide.toml": 'script = "skirmish"\nplayers = [2]\nmaps = ["ford"]',
  "long.toml": `script = "arena"
    players = [8]
    maps = ["foundry"]
    abilities = ["grapple"]
    parameters.arena.score-limit = 200`,
};

let server;
let browser;
before(async () => {
  [server, browser] = await Promise.all([startServer(GAMES, undefined, "queue.room_wait_ms = 0"), startBrowser()]);
});
after(() => Promise.all([server?.stop(), browser?.close()]));

/** Ann is on a phone, and Bob has a mouse. */
async function duel(t, variant, viewport) {
  const ann = await Tab.open(t, browser, server.url, phone(viewport));
  const bob = await Tab.open(t, browser, server.url, { viewport: { width: 640, height: 480 } });
  await ann.page.fill("#name", "Ann");
  for (const selector of ["#fill", `label:has([name=variant][value=${variant}])`, "#play"])
    await ann.page.tap(selector);
  await bob.page.uncheck("#fill");
  await bob.play("Bob", variant);
  await Promise.all([ann.score("Bob"), bob.score("Ann")]);
  return { ann, bob, screen: await Touchscreen.of(ann.page) };
}

/** Gives the function from the map to the screen, which it learns from the points that one drag sends. */
async function survey(tab, drag) {
  const { width, height } = tab.page.viewportSize();
  const from = [width / 2 - 30, height / 2 - 30];
  const known = pressesOf(tab, "select").length;
  await drag(from, [from[0] + 60, from[1] + 60]);
  const { origin, at } = await until("the drag is sent", () => pressesOf(tab, "select")[known]);
  const scale = 60 / (at[0] - origin[0]);
  return (point) => point.map((coordinate, axis) => from[axis] + (coordinate - origin[axis]) * scale);
}

/** Sends a player's army to the bottom of the map, which leaves their base open. */
async function retreat(tab) {
  const { mouse, keyboard } = tab.page;
  const onScreen = await survey(tab, async (from, to) => {
    await mouse.move(...from);
    await mouse.down();
    await mouse.move(...to);
    await mouse.up();
  });
  await keyboard.press("Space");
  await tab.page.getByText("12 selected").waitFor();
  await mouse.click(...onScreen([tab.position()[0], 22]), { button: "right" });
}

function unitsBelow(tab, y) {
  const [shapes, positions] = ["view.shape", "position"].map((name) => tab.view.tables.get(name));
  const units = [...shapes.entities].filter((_, row) => shapes.number(row, "layer") === 1);
  return units.filter((entity) => positions.number(positions.find(entity), "at", 1) > y).length;
}

for (const [orientation, viewport] of Object.entries({ portrait: PORTRAIT, landscape: LANDSCAPE })) {
  test(`arena is won with two thumbs in ${orientation}`, async (t) => {
    const { ann, bob, screen } = await duel(t, "range", viewport);
    const [, top] = ann.position();
    await screen.put(0, await screen.pointOf("#left-sticks .stick", [0, 0.6]));
    await until("Ann has moved down", () => ann.position()[1] > top + 1);
    await screen.lift(0);

    await until("Ann has won", async () => {
      if (await ann.page.isVisible("#results")) return true;
      const [dx, dy] = ann.position(bob.setup.seat).map((coordinate, axis) => coordinate - ann.position()[axis]);
      const push = [dx, dy].map((part) => (0.9 * part) / Math.hypot(dx, dy));
      await screen.put(1, await screen.pointOf("#right-sticks .stick", push));
    });
    await screen.lift(1);
    assert.equal(await ann.page.textContent("#verdict"), "Victory");
    await ann.screenshot(`touch-results-${orientation}`);
    await ann.page.tap("#to-lobby");
    await ann.page.locator("#play").waitFor();
  });

  test(`skirmish is won with a drag and a tap in ${orientation}`, async (t) => {
    const { ann, bob, screen } = await duel(t, "raid", viewport);
    await retreat(bob);
    await checkLayout(ann, "touch-skirmish", [viewport]);
    const onScreen = await survey(ann, (from, to) => screen.stroke(from, to));
    const [x, y] = ann.position();
    await screen.stroke(onScreen([x - 4.9, y - 4.9]), onScreen([x, y]), onScreen([x + 4.9, y + 4.9]));
    await ann.page.getByText("12 selected").waitFor();
    await until("Bob's army is on its way", () => unitsBelow(ann, 12) === 12);
    await screen.stroke(onScreen(ann.position(bob.setup.seat)));
    await ann.page.getByRole("heading", { name: "Victory" }).waitFor();
  });
}

test("two fingers steer the camera and give no order, and buttons choose what a tap does", async (t) => {
  const ann = await Tab.open(t, browser, server.url, phone(PORTRAIT));
  await ann.play("Ann", "wide");
  await ann.page.getByText("Drag a box round your units").waitFor();
  const screen = await Touchscreen.of(ann.page);
  const stroke = (from, to) => screen.stroke(from, to);
  const whole = await survey(ann, stroke);
  const [x, y] = await screen.pointOf("#playfield");
  const twoFingers = async (...steps) => {
    for (const [left, right] of steps) {
      await screen.put(0, [x + left, y]);
      await screen.put(1, [x + right, y]);
    }
    await screen.lift(0);
    await screen.lift(1);
  };
  await twoFingers([-30, 30], [-60, 60], [-90, 90]);
  const zoomed = await survey(ann, stroke);
  const scaleOf = (onScreen) => onScreen([1, 0])[0] - onScreen([0, 0])[0];
  assert.ok(Math.abs(scaleOf(zoomed) / scaleOf(whole) - 3) < 0.05, "a spread of three times zooms by as much");
  await twoFingers([-90, 30], [-60, 60], [-30, 90]);
  const panned = await survey(ann, stroke);
  assert.ok(Math.abs(panned([0, 0])[0] - zoomed([0, 0])[0] - 60) < 2, "the map has followed the fingers");
  assert.deepEqual([pressesOf(ann, "select").length, pressesOf(ann, "order").length], [3, 0]);

  await screen.tap("[data-control=build-guards]");
  await ann.page.getByText("Guards, to beat raiders").waitFor();
  await screen.tap("[data-control=select]");
  await screen.stroke([x, y]);
  await screen.stroke([x, y], [x + 4, y + 4]);
  await screen.stroke(await screen.pointOf("[data-control=stop]"), panned([40, 24]));
  await settle(ann);
  const click = pressesOf(ann, "select")[3];
  assert.deepEqual(click.origin, click.at, "the first tap selects");
  assert.equal(pressesOf(ann, "order").length, 1, "the second orders, though it wobbled");
  assert.deepEqual(pressesOf(ann, "stop")[0].at.map(Math.round), [40, 24], "a button can be carried to a point");

  await screen.put(0, [x, y]);
  await screen.put(0, [x + 50, y + 50]);
  await screen.cancel();
  await settle(ann);
  assert.equal(pressesOf(ann, "select").length, 4, "a drag that the system interrupts selects nothing");
});

test("clumsy fingers leave nothing held, and chat, options and leaving are in reach", async (t) => {
  const tab = await Tab.open(t, browser, server.url, phone(PORTRAIT));
  const { page } = tab;
  await tab.play("Cy", "long");
  await tab.score("Cy");
  await checkLayout(tab, "touch-arena", [
    LANDSCAPE,
    { width: 568, height: 320 },
    { width: 320, height: 568 },
    PORTRAIT,
  ]);
  await nextPictures(page);
  const screen = await Touchscreen.of(page);
  const holdBoth = async () => {
    await screen.put(0, await screen.pointOf("#left-sticks .stick", [0.9, 0]));
    await screen.put(1, await screen.pointOf("[data-control=rocket]"));
    await until("both are held", () => tab.held("move") && tab.held("rocket"));
  };
  const letsGo = async (why) => {
    await until(`${why} has let go`, () => !tab.held("move") && !tab.held("rocket"));
    await screen.put(0, [200, 200]);
    await screen.cancel();
    await settle(tab);
    assert.ok(!tab.held("move") && !tab.held("shoot"), `the fingers do nothing after ${why}`);
  };

  await holdBoth();
  await screen.put(0, [(await screen.pointOf("#left-sticks .stick"))[0], 250]);
  await screen.put(1, await screen.pointOf("#leave"));
  await until("the stick follows a thumb that has slid off", () => tab.held("move")?.at[1] === -1);
  assert.ok(tab.held("rocket") && !tab.held("shoot"));
  await screen.lift(1);
  await until("only the button is up", () => tab.held("move") && !tab.held("rocket"));
  await screen.lift(0);

  await holdBoth();
  await page.setViewportSize(LANDSCAPE);
  await letsGo("a rotation");
  await holdBoth();
  await page.evaluate(() => document.dispatchEvent(new Event("visibilitychange")));
  await letsGo("hiding the tab");

  await screen.tap("[data-control=grapple]");
  await until("an add-on's button works", () => pressesOf(tab, "grapple").length === 1);
  await page.tap("#show-chat");
  await page.keyboard.insertText("<b>hello");
  await page.locator("#match-chat").getByRole("button", { name: "Send" }).tap();
  await page.locator("#notices", { hasText: "Cy: <b>hello" }).waitFor();
  await page.tap("#show-options");
  await page.locator("#options").getByRole("button", { name: "Mute" }).tap();
  assert.equal(await page.getAttribute("#mute", "aria-pressed"), "true");
  await page.getByRole("button", { name: "Back to the game" }).tap();
  assert.ok(await page.isVisible("#left-sticks .stick"), "the taps were not taken for a mouse");
  await page.tap("#leave");
  await page.locator("#play").waitFor();
});
