// Commanding an army with a real mouse.

import assert from "node:assert/strict";
import { after, before, test } from "node:test";

import { Camera } from "../../host/web/draw/camera.js";
import { startBrowser, startServer, until } from "./harness.js";
import { Tab } from "./tab.js";

/** Twenty units a side and no more, with the computer walled off so that nothing else moves them. */
const DRILL = {
  "drill.toml": `script = "skirmish"
    players = [2]
    maps = ["drill"]
    parameters.skirmish = { start-units = 40, unit-cap = 0 }`,
  "maps/drill.toml": "size = [60, 30]\nwalls = [[40, 0, 2, 30]]\nstarts = [[10, 10], [50, 15]]",
};

let server;
let browser;
before(async () => ([server, browser] = await Promise.all([startServer(DRILL), startBrowser()])));
after(() => Promise.all([server?.stop(), browser?.close()]));

/** The units on the player's side of the wall, as the tab was last told of them. Units alone are on layer 1. */
function army(tab) {
  const [shapes, positions] = ["view.shape", "position"].map((name) => tab.view.tables.get(name));
  const unit = (entity, row) => ({
    entity,
    layer: shapes.number(row, "layer"),
    edged: shapes.number(row, "stroke") !== 0,
    at: [0, 1].map((axis) => positions.number(positions.find(entity), "at", axis)),
  });
  return [...shapes.entities].map(unit).filter(({ layer, at }) => layer === 1 && at[0] < 40);
}

test("a player drags a box, gives an order, and the units in the box go", async (t) => {
  const tab = await Tab.open(t, browser, server.url);
  const { page } = tab;
  await tab.play("Ann", "drill");
  await page.getByText("Drag a box round your units").waitFor();
  const camera = Object.assign(new Camera(tab.setup.map.size), page.viewportSize());
  camera.update(null, null, 0);
  const onScreen = ([x, y]) => [camera.screenX(x), camera.screenY(y)];

  // The box's edge goes in the widest gap between units, so that a pixel either way changes nothing.
  const start = army(tab);
  assert.equal(start.length, 20);
  const xs = start.map(({ at }) => at[0]).sort((a, b) => a - b);
  const widest = [...xs.keys()].slice(5, 15).sort((a, b) => xs[b] - xs[b - 1] - (xs[a] - xs[a - 1]))[0];
  const edge = (xs[widest] + xs[widest - 1]) / 2;
  const boxed = start.filter(({ at }) => at[0] > edge).map(({ entity }) => entity);

  await page.mouse.move(...onScreen([edge, 4]));
  await page.mouse.down();
  await page.mouse.move(...onScreen([20, 17]), { steps: 4 });
  await page.mouse.up();
  await page.getByText(`${boxed.length} selected`).waitFor();
  const edged = army(tab).filter((unit) => unit.edged);
  assert.deepEqual(
    edged.map(({ entity }) => entity),
    boxed,
  );

  const goal = [28, 20];
  await page.mouse.click(...onScreen(goal), { button: "right" });
  const arrived = ({ at }) => Math.hypot(at[0] - goal[0], at[1] - goal[1]) < 4;
  await until("the selection has arrived", () => army(tab).filter(arrived).length === boxed.length);
  const others = (units) => units.filter(({ entity }) => !boxed.includes(entity));
  assert.deepEqual(others(army(tab)), others(start));

  await page.keyboard.press("Digit3");
  await page.getByText("Guards, to beat raiders").waitFor();
});
