// Football in a page's own peer, and maps from Tiled on its screen.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { after, before, test } from "node:test";

import { LANDSCAPE, Touchscreen, phone } from "./devices.js";
import { ROOT, startBrowser, startServer, until } from "./harness.js";
import { Line } from "./line.js";
import { Tab } from "./tab.js";

const sample = (name) => readFileSync(path.join(ROOT, "host/tests/maps/samples", name));

let server;
let browser;
let line;
before(async () => {
  const files = { "court.toml": 'script = "arena"\nplayers = [2]\nmaps = ["court"]' };
  for (const name of ["court.tmx", "stones.tsx", "stones.png", "pickup.tx"]) files[`maps/${name}`] = sample(name);
  line = await Line.open({ roundTripMs: 100 });
  [server, browser] = await Promise.all([startServer(files, undefined, line.config), startBrowser()]);
  line.leadTo(server.url);
});
after(() => Promise.all([line?.close(), server?.stop(), browser?.close()]));

/** The share of the screen that has the colour of grass. */
function grassShare() {
  const canvas = document.querySelector("#stage");
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  let count = 0;
  for (let at = 0; at < data.length; at += 4) if (data[at + 1] > 100 && data[at + 1] > 2 * data[at]) count++;
  return count / (data.length / 4);
}

function kicksOf(tab, seat) {
  const table = tab.view.tables.get("view.statistic");
  const rows = [...table.entities].map((_, row) => row);
  const row = rows.find((row) => table.number(row, "seat") === seat && table.text(row, "label") === "Kicks");
  return row === undefined ? 0 : Number(table.text(row, "value"));
}

test("a page rolls football back on a slow line, and stays in sync", async (t) => {
  const seats = [0, 0, 1, 1].map((team, seat) => {
    return `[[seat]]\nname = "Player ${seat}"\nteam = ${team}\ncomputer = ${seat % 2 === 1}`;
  });
  writeFileSync(path.join(server.folder, "football.toml"), ['variant = "football"', ...seats].join("\n"));
  const launched = JSON.parse(await server.admin("launch", "football.toml", "--json"));
  const [first, second] = launched.seats.filter(({ token }) => token);
  const ann = await Tab.open(t, browser, `${line.url}#seat=${first.token}`);
  const bob = await Tab.open(t, browser, `${server.url}#seat=${second.token}`, { hasWorkers: false });
  await until("both see the match", () => ann.view && bob.view);
  await ann.predicts();
  await until("the pitch is drawn", async () => (await ann.page.evaluate(grassShare)) > 0.2);

  // Ann's page learns of each of Bob's turns too late, and so has guessed wrong.
  let deepest = 0;
  await ann.page.keyboard.down("Space");
  for (let turn = 0; turn < 24; turn++) {
    const key = ["KeyA", "KeyW", "KeyD", "KeyA", "KeyS"][turn % 5];
    const nextTurn = ann.view.frame + 25;
    await Promise.all([bob.page.keyboard.down(key), ann.page.keyboard.down(turn % 4 === 3 ? "KeyA" : "KeyD")]);
    await until("some frames have passed", () => ann.view.frame >= nextTurn);
    await Promise.all([bob.page.keyboard.up(key), ann.page.keyboard.up("KeyA"), ann.page.keyboard.up("KeyD")]);
    const depth = (await ann.page.textContent("#figures")).match(/Rollback depth\D*(\d+)/)?.[1];
    deepest = Math.max(deepest, Number(depth ?? 0));
    if (turn === 8) await ann.screenshot("football");
  }
  t.diagnostic(`It rolled back by up to ${deepest} frames`);
  assert.ok(deepest > 0);
  assert.equal(ann.source, "worker");
  assert.equal(await server.metric("desyncs_total"), 0);
});

test("football is played with two thumbs", async (t) => {
  const { seats } = await server.launch("football", 2);
  const ann = await Tab.open(t, browser, `${server.url}#seat=${seats[0].token}`, phone(LANDSCAPE));
  await Tab.open(t, browser, `${server.url}#seat=${seats[1].token}`, { hasWorkers: false });
  await until("she sees the match", () => ann.view);
  const screen = await Touchscreen.of(ann.page);
  await screen.put(0, await screen.pointOf("#left-sticks .stick", [0.8, 0.13]));
  await screen.put(1, await screen.pointOf("[data-control=kick]"));
  await until("she has kicked the ball", () => kicksOf(ann, 0) > 0);
  await ann.screenshot("football-phone");
});

test("tiles are painted with their flips, and under image layers", async (t) => {
  const { seats } = await server.launch("court", 2);
  const tab = await Tab.open(t, browser, `${server.url}#seat=${seats[0].token}`, { hasWorkers: false });
  await Tab.open(t, browser, `${server.url}#seat=${seats[1].token}`, { hasWorkers: false });
  await until("the match is set up", () => tab.setup);
  // The grass tile is green, with a red bar along the right half of its top.
  const expected = [
    [[12, 1], "255,0,0"],
    [[3, 1], "0,160,0"],
    [[16 + 3, 16 + 1], "255,0,0"],
    [[16 + 12, 16 + 1], "0,160,0"],
    [[16 + 1, 32 + 12], "255,0,0"],
    [[16 + 12, 32 + 1], "0,160,0"],
    [[40, 24], "90,90,90"],
    [[88, 24], "90,90,90"],
  ];
  const paint = async ([assets, points]) => {
    const { Tiles } = await import("/draw/tiles.js");
    const tiles = new Tiles(assets);
    while (!tiles.isShown) await new Promise((resolve) => setTimeout(resolve, 10));
    const context = new OffscreenCanvas(96, 64).getContext("2d");
    tiles.draw(context, { scale: 16, screenX: () => 0, screenY: () => 0 });
    return points.map(([x, y]) => String(context.getImageData(x, y, 1, 1).data.slice(0, 3)));
  };
  const colours = await tab.page.evaluate(paint, [tab.setup.assets, expected.map(([point]) => point)]);
  assert.deepEqual(
    colours,
    expected.map(([, colour]) => colour),
  );
});
