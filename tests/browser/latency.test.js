// Both games from a browser seat, over a line with a round trip of 150 ms.

import assert from "node:assert/strict";
import { after, before, test } from "node:test";

import { Timeline } from "../../host/web/client/timeline.js";
import { startBrowser, startServer, until } from "./harness.js";
import { Line } from "./line.js";
import { Tab } from "./tab.js";

const ROUND_TRIP_MS = 150;
const FRAME_MS = 16;
/** How far back the arena judges a shot. */
const REWIND_FRAMES = Math.floor(220 / FRAME_MS);

const FILES = {
  "gallery.toml": 'script = "arena"\nplayers = [2]\nmaps = ["gallery"]',
  "maps/gallery.toml": 'title = "Gallery"\nsize = [16, 14]\nstarts = [[3, 7], [12, 7]]',
  "drill.toml": 'script = "skirmish"\nplayers = [2]\nmaps = ["plain"]\nparameters.skirmish.start-units = 20',
  "maps/plain.toml": 'title = "Plain"\nsize = [160, 70]\nstarts = [[20, 35], [140, 35]]',
};

let server;
let browser;
let line;
before(async () => {
  line = await Line.open({ roundTripMs: ROUND_TRIP_MS });
  [server, browser] = await Promise.all([startServer(FILES, undefined, line.config), startBrowser()]);
  line.leadTo(server.url);
});
after(() => Promise.all([line?.close(), server?.stop(), browser?.close()]));

/**
 * A second person, on a bare socket with no delay, who walks up and down.
 * @param {import("node:test").TestContext} t
 */
async function pacer(t) {
  const tab = await Tab.blank(browser);
  await tab.page.goto(`${server.url}healthz`);
  await tab.page.evaluate(() => {
    const socket = new WebSocket(`ws://${location.host}/ws`);
    window.say = (request) => socket.send(JSON.stringify(request));
    socket.onopen = () => window.say({ type: "play", name: "Bob", variant: "gallery", never_alone: true });
    socket.onmessage = ({ data }) => typeof data !== "string" && window.say({ type: "ack" });
  });
  let way = 0;
  const timer = setInterval(() => {
    if (!tab.view?.tables.get("view.focus").length) return;
    const [, y] = tab.position();
    const next = y > 12 ? -1 : y < 2 ? 1 : way || 1;
    if (next === way) return;
    const held = [{ control: tab.setup.controls.findIndex(({ name }) => name === "move"), at: [0, (way = next)] }];
    tab.page.evaluate((held) => window.say({ type: "input", held, presses: [], seen: 0 }), held).catch(() => {});
  }, 20);
  t.after(async () => {
    clearInterval(timer);
    await tab.page.evaluate(() => window.say({ type: "leave" }));
    await tab.page.close();
  });
  return tab;
}

/**
 * Runs in the page. It watches where the canvas draws the two fighters, and clicks on the other one
 * just after a picture in which it is passing the middle of the room, where it has walked straight for longest.
 * @param {boolean} onTheRight
 */
function clickWhereDrawn(onTheRight) {
  return new Promise((resolve) => {
    const canvas = document.getElementById("stage");
    const context = canvas.getContext("2d");
    context.drawImage = (...values) => {
      CanvasRenderingContext2D.prototype.drawImage.apply(context, values);
      // Only sprites are drawn about the origin of a transform.
      const { e: clientX, f: clientY } = context.getTransform();
      if (values[1] !== -values[3] / 2 || clientX > innerWidth / 2 !== onTheRight) return;
      if (Math.abs(clientY - innerHeight * 0.46) > 25) return;
      delete context.drawImage;
      queueMicrotask(() => {
        for (const type of ["mousedown", "mouseup"]) {
          canvas.dispatchEvent(new MouseEvent(type, { clientX, clientY, bubbles: true }));
        }
        resolve();
      });
    };
  });
}

test("the frame that a page names as seen is within the rewind limit when its shot runs", () => {
  let seed = 1;
  const jitter = () => ((seed = (seed * 48271) % 2147483647) / 2147483647) * 5;
  const timeline = new Timeline(FRAME_MS);
  // The view of a frame is sent as the frame before it runs.
  let [frame, arrival] = [1, ROUND_TRIP_MS / 2];
  for (let now = 0; now < 20000; now += 1000 / 60) {
    for (; arrival <= now; arrival = ((frame += 2) - 1) * FRAME_MS + ROUND_TRIP_MS / 2 + jitter()) {
      timeline.add({ frame, tick: frame, tables: new Map() }, [], arrival);
    }
    timeline.advance(now);
    const runsAt = Math.ceil((now + ROUND_TRIP_MS / 2 + jitter()) / FRAME_MS);
    const behind = runsAt - Math.round(timeline.playhead);
    if (now > 2000) assert.ok(behind <= REWIND_FRAMES, `${behind} frames behind at ${now}`);
  }
});

async function shootAWalker(t, hasWorkers) {
  const [ann, bob] = [await Tab.open(t, browser, line.url, { hasWorkers }), await pacer(t)];
  await ann.page.check("#wait-for-person");
  await ann.play("Ann", "gallery");
  await ann.score("Bob");
  if (hasWorkers) await ann.predicts();
  await until("Bob has crossed the room", () => bob.view && bob.position()[1] > 11);
  const onTheRight = bob.position()[0] > 8;
  const shoot = ann.setup.controls.findIndex(({ name }) => name === "shoot");
  const health = () => {
    const [bars, owners] = ["view.bar", "owner"].map((name) => bob.view.tables.get(name));
    const row = bars.entities.findIndex((entity) => owners.number(owners.find(entity), "seat") === bob.setup.seat);
    return bars.number(row, "fraction");
  };

  // Judged in the present, each would pass more than a unit behind a body whose radius is half of one.
  // A busy machine can show a picture that is too old to be judged as seen, and only such a shot may miss.
  for (let [hits, shots] = [0, 1]; hits < 3; shots++) {
    const before = health();
    [ann.inputs, ann.events] = [[], []];
    await ann.page.evaluate(clickWhereDrawn, onTheRight);
    const beam = await until("the shot is seen", () => ann.events.find(({ row }) => row.layout.name === "view.beam"));
    await until("its damage is seen", () => bob.view.frame > beam.frame + 10);
    const { seen } = ann.inputs.find(({ held }) => held.some(({ control }) => control === shoot));
    const [behind, hit] = [beam.frame - 1 - seen, health() < before];
    t.diagnostic(`shot ${shots} ran ${behind} frames after its picture, and ${hit ? "hit" : "missed"}`);
    assert.ok(shots < 40);
    // A page's own peer names the frame of the other fighters, which is not known here.
    if (!hasWorkers) {
      assert.ok(behind * FRAME_MS >= ROUND_TRIP_MS - FRAME_MS, "the line delays it");
      assert.ok(hit || behind > REWIND_FRAMES + 2, `a miss from ${behind} frames behind`);
    }
    hits += Number(hit);
  }

  const [, top] = ann.position();
  await ann.page.keyboard.down("KeyS");
  await until("Ann has moved down", () => ann.position()[1] > top + 2);
}

test("on views, a shot at where a walking target is drawn hits it", (t) => shootAWalker(t, false));
test("so it does on a page that predicts", (t) => shootAWalker(t, true));

test("in a skirmish a player selects an army with a box and orders it about", async (t) => {
  const tab = await Tab.open(t, browser, line.url);
  const { mouse } = tab.page;
  await tab.play("Ann", "drill");
  await tab.score("Ann");
  const table = (name) => tab.view.tables.get(name);
  const selected = () =>
    [...table("view.shape").entities].filter((entity, row) => {
      const owner = table("owner").find(entity);
      const own = owner >= 0 && table("owner").number(owner, "seat") === tab.setup.seat;
      return own && table("view.shape").number(row, "stroke") >>> 8 === 0xffffff;
    });
  const place = (entity) => [0, 1].map((axis) => table("position").number(table("position").find(entity), "at", axis));
  assert.deepEqual(selected(), []);

  const [from, to] = [
    [40, 70],
    [920, 430],
  ];
  await mouse.move(...from);
  await mouse.down();
  await mouse.move(...to);
  await mouse.up();
  const army = await until("the army is selected", () => selected().length >= 10 && selected());
  const box = tab.inputs.flatMap(({ presses }) => presses).at(-1);
  const scale = (to[0] - from[0]) / (box.at[0] - box.origin[0]);

  const [x, y] = place(army[0]);
  for (const goal of [
    [x, y - 14],
    [x + Math.sign(x - 80) * 12, y - 14],
  ]) {
    await mouse.click(...goal.map((at, axis) => from[axis] + (at - box.origin[axis]) * scale), { button: "right" });
    const near = (entity) => Math.hypot(...place(entity).map((at, axis) => at - goal[axis])) < 5;
    await until(`the army is at ${goal}`, () => army.filter(near).length > army.length / 2);
  }
});
