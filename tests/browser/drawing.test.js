// The page against a mock socket, for rows and controls that no shipped game makes.

import assert from "node:assert/strict";
import { after, before, test } from "node:test";

import { startBrowser, startServer, until } from "./harness.js";
import { Tab } from "./tab.js";

const schema = (name, fields) => ({
  name,
  fields: Object.entries(fields).map(([name, [kind, words = 1]]) => ({ name, kind, words })),
});
const [UINT, FLOAT, POINT] = [["uint"], ["float"], ["float", 2]];
const SETUP = {
  type: "match",
  seat: 0,
  title: "Mock",
  frameMs: 16,
  map: { title: "Square", size: [100, 100], walls: [] },
  controls: [
    { name: "select", kind: "drag", label: "Select", keys: ["MouseLeft"] },
    { name: "order", kind: "press", label: "<b>Order</b>", keys: ["MouseLeft"] },
  ],
  components: [
    schema("position", { at: POINT }),
    schema("view.shape", { fill: UINT, size: POINT, glow: FLOAT }),
    schema("view.attach", { to: ["entity"] }),
    schema("view.only", { seat: UINT }),
    schema("view.sprite", { image: UINT, size: POINT }),
    schema("view.hud", { place: UINT, label: FLOAT }),
  ],
  events: [schema("view.burst", { at: POINT, radius: FLOAT, sparks: UINT, millis: UINT })],
  assets: [],
};
const STATUS = {
  type: "status",
  players: [],
  ranks: null,
  faults: ["<i>x</i> trapped"],
  figures: [],
  lines: [],
  recovery: { master: null, saves: [], halt: null, countdown: null },
};
const [RED, GREEN, NAN, HUGE] = [0xff0000ff, 0x00ff00ff, -(2 ** 31), 2 ** 31 - 1];
const units = (...numbers) => numbers.map((number) => number * 256);

/** A first view, from the rows of each column by entity, and events. */
function firstView(columns, events = []) {
  const signed = (word) => ((word << 1) ^ (word >> 31)) >>> 0;
  const encoded = columns.flatMap((rows, index) => {
    const entities = Object.keys(rows).map(Number);
    const words = rows[entities[0]].flatMap((_, word) => entities.map((entity) => signed(rows[entity][word])));
    const gaps = entities.map((entity, row) => entity - (entities[row - 1] ?? 0));
    return [index + 1, 0, entities.length, ...gaps, words.length, 0, ...words, 0];
  });
  const varint = (number) => (number < 128 ? [number] : [(number & 127) | 128, ...varint(number >>> 7)]);
  return Buffer.from([1, 1, ...encoded, 0, ...events.flatMap((words) => [0, 0, ...words.map(signed)])].flatMap(varint));
}

let server;
let browser;
before(async () => ([server, browser] = await Promise.all([startServer(), startBrowser()])));
after(() => Promise.all([server?.stop(), browser?.close()]));

/** A tab that is shown one view. The map is 376 pixels square, with its centre at 480, 248. */
async function show(t, view) {
  const { page } = await Tab.open(t, browser, "about:blank", { deviceScaleFactor: 2 });
  const presses = [];
  await page.routeWebSocket("**/ws", (socket) => {
    socket.onMessage((text) => {
      const request = JSON.parse(text);
      if (request.type === "ping") socket.send(JSON.stringify({ type: "pong", at: request.at }));
      presses.push(...(request.presses ?? []));
    });
    socket.send(JSON.stringify(SETUP));
    socket.send(JSON.stringify(STATUS));
    socket.send(view);
  });
  await page.goto(server.url);
  const colourAt = (x, y) =>
    page.evaluate(
      ([x, y]) =>
        new DataView(document.querySelector("#stage").getContext("2d").getImageData(x, y, 1, 1).data.buffer).getUint32(
          0,
        ),
      [2 * (480 + (x - 50) * 3.76), 2 * (248 + (y - 50) * 3.76)],
    );
  return { page, presses, colourAt };
}

test("sound rows are drawn among broken ones", async (t) => {
  const disc = (colour) => [colour, ...units(10, 10), 0];
  const view = firstView(
    [
      {
        2: units(50, 50),
        3: [NAN, NAN],
        4: [HUGE, -HUGE],
        5: units(20, 20),
        7: units(20, 80),
        9: units(80, 80),
      },
      {
        2: disc(0),
        3: disc(RED),
        4: [RED, HUGE, HUGE, HUGE],
        5: disc(RED),
        7: [RED, NAN, -256, NAN],
        8: disc(GREEN),
        9: disc(GREEN),
      },
      { 5: [10], 8: [2], 10: [5] },
      { 9: [0] },
      { 2: [12345, ...units(5, 5)] },
      { 2: [99, NAN], 3: [1, 0] },
    ],
    [
      [NAN, NAN, HUGE, -1, -1],
      [0, 0, -256, -1, 0],
    ],
  );
  const { page, colourAt } = await show(t, view);
  await until("the attached shape is drawn", async () => (await colourAt(50, 50)) === GREEN);
  assert.equal(await colourAt(80, 80), GREEN, "what is for this seat only");
  for (const [x, y] of [
    [20, 20],
    [20, 80],
  ])
    assert.notEqual(await colourAt(x, y), RED, `at ${x}, ${y}`);
  assert.deepEqual(await page.locator("#problems li").allTextContents(), [
    "Left click is taken by Select, so <b>Order</b> is on Q instead.",
    "<i>x</i> trapped",
  ]);
});

test("a drag, a click, the wheel and a middle drag work in map units", async (t) => {
  const { page, presses, colourAt } = await show(
    t,
    firstView([{ 2: units(50, 50) }, { 2: [GREEN, ...units(4, 4), 0] }]),
  );
  await until("the match is drawn", async () => (await colourAt(50, 50)) === GREEN);
  const drag = async (from, to, button) => {
    await page.mouse.move(...from);
    await page.mouse.down({ button });
    await page.mouse.move(...to);
    await page.mouse.up({ button });
  };
  const floor = await colourAt(60, 60);
  await page.mouse.move(480, 248);
  await page.mouse.down();
  await page.mouse.move(574, 342);
  await until("the rubber band is drawn", async () => (await colourAt(60, 60)) !== floor);
  await page.mouse.up();
  await drag([386, 248], [386, 248], "left");
  await page.keyboard.press("KeyQ");
  await until("three presses are sent", () => presses.length === 3);
  assert.deepEqual(presses, [
    { control: 0, at: [75, 75], origin: [50, 50] },
    { control: 0, at: [25, 50], origin: [25, 50] },
    { control: 1, at: [25, 50] },
  ]);

  await page.mouse.move(480, 248);
  await page.mouse.wheel(0, -2000);
  await until("the disc has grown", async () => (await colourAt(56, 50)) === GREEN);
  await drag([480, 248], [180, 248], "middle");
  await page.keyboard.press("KeyQ");
  await until("the press is sent", () => presses.length === 4);
  assert.ok(Math.abs(presses[3].at[0] - 50) < 0.01, "the map moved with the mouse");
});
