// Measures the bytes that a browser seat costs, on loopback: `npm run cost`. It takes about two minutes.

import { setTimeout } from "node:timers/promises";

import { Decoder } from "../../host/web/view/decoder.js";
import { startBrowser, startServer, until } from "./harness.js";
import { openLine } from "./line.js";

const ROUND_TRIP_MS = 150;
/** In the match's own time, so that a slow machine measures the same part of it. */
const [FROM_S, TO_S] = [10, 30];

/** @param {number} units */
function skirmish(units) {
  const parameters = [`start-units = ${units}`, `unit-cap = ${units}`, "batch = 15", "base-health = 60000"];
  return `script = "skirmish"\nplayers = [4]\nmaps = ["steppe"]\n[parameters.skirmish]\n${parameters.join("\n")}`;
}

/** @type {Record<string, string>} */
const VARIANTS = {
  "arena-8": 'script = "arena"\nmode = "ffa"\nplayers = [8]\nmaps = ["foundry"]\nparameters.arena.score-limit = 100',
  "skirmish-200": skirmish(200),
  "skirmish-5000": skirmish(5000),
};

/**
 * Plays as a busy person would: the mouse never rests, and keys and buttons are used often.
 * @param {import("playwright-core").Page} page
 * @param {number} step
 */
async function fidget(page, step) {
  await page.mouse.move(480 + 200 * Math.cos(step / 90), 270 + 150 * Math.sin(step / 90));
  if (step % 30 === 0) {
    const keys = ["KeyW", "KeyA", "KeyS", "KeyD"];
    await page.keyboard.up(keys[(step / 30 + 3) % 4]);
    await page.keyboard.down(keys[(step / 30) % 4]);
    await page.keyboard.press("Space");
    await page.mouse.down({ button: "right" });
    await page.mouse.up({ button: "right" });
  }
  await setTimeout(4);
}

/**
 * @param {import("playwright-core").Browser} browser
 * @param {string} url
 * @param {string} variant
 * @returns {Promise<Record<string, number>>}
 */
async function measure(browser, url, variant) {
  const line = await openLine(url, ROUND_TRIP_MS);
  const page = await browser.newPage({ viewport: { width: 960, height: 540 } });
  const now = { seconds: 0, views: 0, entities: 0 };
  page.on("websocket", (socket) => {
    let decoder, setup;
    socket.on("framereceived", ({ payload }) => {
      if (typeof payload !== "string") {
        const { frame, tables } = decoder.decode(payload).view;
        const entities = tables.get("position").length;
        Object.assign(now, { seconds: (frame * setup.frameMs) / 1000, views: now.views + 1, entities });
      } else if (JSON.parse(payload).type === "match") decoder = new Decoder((setup = JSON.parse(payload)));
    });
  });
  try {
    await page.goto(line.url);
    await page.check(`[name=variant][value=${variant}]`);
    await page.click("#play");
    await until("the match has begun", () => now.views > 0);
    let step = 0;
    /** @param {number} seconds */
    const playUntil = async (seconds) => {
      let over = false;
      const reached = until(`${seconds} s have been played`, () => now.seconds >= seconds).finally(() => (over = true));
      const play = async () => {
        while (!over) await fidget(page, step++);
      };
      await Promise.all([reached, play()]);
      return { ...now, ...line.bytes };
    };
    const [before, after] = [await playUntil(FROM_S), await playUntil(TO_S)];
    await page.dispatchEvent("#leave", "click");
    /** @param {keyof typeof after} key */
    const rate = (key) => Math.round((after[key] - before[key]) / (after.seconds - before.seconds));
    const [toPage, fromPage, views] = [rate("toPage"), rate("fromPage"), rate("views")];
    return { "to page, B/s": toPage, "from page, B/s": fromPage, "views/s": views, entities: after.entities };
  } finally {
    await setTimeout(ROUND_TRIP_MS);
    await page.close();
    line.close();
  }
}

const files = Object.fromEntries(Object.entries(VARIANTS).map(([name, text]) => [`${name}.toml`, text]));
const server = await startServer(files);
try {
  const browser = await startBrowser();
  /** @type {Record<string, Record<string, number>>} */
  const figures = {};
  try {
    for (const variant of Object.keys(VARIANTS)) figures[variant] = await measure(browser, server.url, variant);
  } finally {
    await browser.close();
  }
  console.table(figures);
} finally {
  await server.stop();
}
