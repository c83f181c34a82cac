// The real server on a free loopback port, and Chromium tabs on its page.

import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { createInterface } from "node:readline";
import { setTimeout } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

import { chromium } from "playwright-core";

import { Decoder } from "../../host/web/view/decoder.js";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
export const BINARY = path.resolve(process.env.RETICK ?? path.join(ROOT, "target/debug/retick"));
/** Only a test that is failing waits this long. */
const PATIENCE_MS = 60000;
/** The servers share their compiled scripts, so that only the first is slow to start. */
const COMPILED = path.join(ROOT, "target/browser/compiled");

/** Two people in an empty room, where the first kill wins. */
export const RANGE = {
  "range.toml": 'script = "arena"\nplayers = [2]\nmaps = ["range"]\nparameters.arena.score-limit = 1',
  "maps/range.toml": 'title = "Range"\nsize = [14, 10]\nstarts = [[4, 3], [9, 5]]',
};

/**
 * @param {Record<string, string>} files the contents of a scripts folder
 * @param {string} listen
 * @param {string} config
 */
export async function startServer(files = {}, listen = "127.0.0.1:0", config = "") {
  const folder = mkdtempSync(path.join(tmpdir(), "retick-"));
  mkdirSync(path.join(folder, "mods/maps"), { recursive: true });
  for (const [name, text] of Object.entries(files)) writeFileSync(path.join(folder, "mods", name), text);
  writeFileSync(path.join(folder, "retick.toml"), config);
  for (const made of [COMPILED, path.join(folder, "retick-data")]) mkdirSync(made, { recursive: true, mode: 0o700 });
  symlinkSync(COMPILED, path.join(folder, "retick-data/compiled"));
  return startRetick(["serve", "--listen", listen, "--scripts", "mods", "--config", "retick.toml"], folder);
}

/**
 * Runs a command that prints the address of a page. Stopping it deletes the folder.
 * @param {string[]} command
 * @param {string} folder
 */
export async function startRetick(command, folder) {
  const child = spawn(BINARY, command, { cwd: folder });

  let log = "";
  child.stderr.on("data", (text) => (log += text));
  const closed = once(child, "close");
  const [url] = await Promise.race([once(createInterface(child.stdout), "line"), closed]);
  assert.match(String(url), /^http:/, log);
  const stop = () => interrupt(child, closed, folder, () => log);
  const crash = async () => {
    child.kill("SIGKILL");
    await closed;
  };
  const admin = async (...order) =>
    (await promisify(execFile)(BINARY, ["admin", "--server", url, ...order], { cwd: folder })).stdout;
  return { url, folder, stop, crash, admin };
}

/**
 * Runs `retick join` with an empty cache until the test ends.
 * @param {import("node:test").TestContext} test
 * @param {string[]} flags
 */
export async function startPeer(test, flags) {
  const folder = mkdtempSync(path.join(tmpdir(), "retick-"));
  const child = spawn(BINARY, ["join", ...flags], { cwd: folder });
  let log = "";
  child.stderr.on("data", (text) => (log += text));
  const exited = once(child, "close").then(([status]) => status);
  test.after(() => interrupt(child, exited, folder, () => log));
  const url = await Promise.race([once(createInterface(child.stdout), "line").then(([line]) => line), exited]);
  assert.match(String(url), /^http:/, log);
  return { url, exited, log: () => log };
}

/**
 * Stops a process as Ctrl-C does, and deletes its folder. One that stays fails the test, and does not hang it.
 * @param {import("node:child_process").ChildProcess} child
 * @param {Promise<unknown>} closed
 * @param {string} folder
 * @param {() => string} log
 */
async function interrupt(child, closed, folder, log) {
  child.kill("SIGINT");
  try {
    await inTime(closed, () => `retick has stopped:\n${log()}`);
  } finally {
    child.kill("SIGKILL");
  }
  rmSync(folder, { recursive: true, force: true });
}

/**
 * Waits for something that has no time limit of its own.
 * @template T
 * @param {Promise<T>} promise
 * @param {() => string} what
 */
export function inTime(promise, what) {
  const late = setTimeout(PATIENCE_MS, undefined, { ref: false });
  const giveUp = () => assert.fail(`gave up waiting until ${what()}`);
  return Promise.race([promise, late.then(giveUp)]);
}

export function startBrowser() {
  const executablePath = findBrowser("CHROMIUM", ["chromium", "chromium-browser"]);
  return chromium.launch({ executablePath, chromiumSandbox: process.getuid?.() !== 0 });
}

/**
 * @param {string} variable may hold its path
 * @param {string[]} names what it may be called on the PATH
 */
export function findBrowser(variable, names) {
  const folders = (process.env.PATH ?? "").split(path.delimiter);
  const places = names.flatMap((name) => folders.map((folder) => path.join(folder, name)));
  const found = process.env[variable] ?? places.find(existsSync);
  assert.ok(found, `these tests need \`${names[0]}\` on the PATH, or its path in ${variable}`);
  return found;
}

/**
 * Waits until `check` gives something true, and returns that.
 * @template T
 * @param {string} what
 * @param {() => T | Promise<T>} check
 */
export async function until(what, check) {
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await setTimeout(25)) {
    const value = await check();
    if (value) return value;
  }
  assert.fail(`gave up waiting until ${what}`);
}

/** A tab, and what has passed over its WebSocket. */
export class Tab {
  /** @type {string[]} */
  errors = [];
  setup = null;
  view = null;
  /** Every input that it sent. */
  inputs = [];
  /** Every event that it was sent. */
  events = [];

  /**
   * The tab is closed when the test ends, and must not have logged an error.
   * @param {import("node:test").TestContext} test
   * @param {import("playwright-core").Browser | import("playwright-core").BrowserContext} browser
   * @param {string} url
   * @param {import("playwright-core").BrowserContextOptions} options
   */
  static async open(test, browser, url, options = {}) {
    const page = await browser.newPage({ viewport: { width: 960, height: 540 }, ...options });
    const tab = new Tab(page);
    test.after(async () => {
      // A replay has no seat to give up, and its Leave would load another page while this one closes.
      if (!(await page.isVisible("#transport")) && (await page.isVisible("#leave"))) {
        await page.dispatchEvent("#leave", "click");
        if (await page.isVisible("#leaving")) await page.dispatchEvent("#leave-for-good", "click");
      }
      // Closing has no time limit of its own.
      await Promise.race([page.close(), setTimeout(PATIENCE_MS, undefined, { ref: false })]);
      assert.deepEqual(tab.errors, []);
    });
    await page.goto(url);
    return tab;
  }

  /** @param {import("playwright-core").Page} page */
  constructor(page) {
    this.page = page;
    page.setDefaultTimeout(PATIENCE_MS);
    page.on("pageerror", (error) => this.errors.push(error.stack));
    page.on("console", (message) => message.type() === "error" && this.errors.push(message.text()));
    page.on("websocket", (socket) => {
      let decoder;
      socket.on("framesent", ({ payload }) => payload.includes('"input"') && this.inputs.push(JSON.parse(payload)));
      socket.on("framereceived", ({ payload }) => {
        if (typeof payload !== "string") {
          const { view, events } = decoder.decode(payload);
          this.view = view;
          this.events.push(...events);
        } else if (JSON.parse(payload).type === "match") decoder = new Decoder((this.setup = JSON.parse(payload)));
      });
    });
  }

  /**
   * @param {string} name
   * @param {string} [variant]
   */
  async play(name, variant) {
    await this.page.fill("#name", name);
    if (variant) await this.page.check(`[name=variant][value=${variant}]`);
    await this.page.click("#play");
  }

  /** Leaves the match, and confirms that if other people are in it. */
  async leave() {
    await this.page.click("#leave");
    if (await this.page.isVisible("#leaving")) await this.page.click("#leave-for-good");
  }

  /**
   * Leaves a picture in the folder that `SCREENSHOTS` names, if it is set.
   * @param {string} name
   */
  async screenshot(name) {
    if (process.env.SCREENSHOTS)
      await this.page.screenshot({ path: path.join(process.env.SCREENSHOTS, `${name}.png`) });
  }

  /**
   * Waits for a line of the score board, and gives its value.
   * @param {string} name
   */
  score(name) {
    const line = this.page.locator("#hud-board li", { has: this.page.getByText(name, { exact: true }) });
    return line.locator(".value").textContent();
  }

  /**
   * Where the server says that a seat's own entity is.
   * @param {number} seat
   */
  position(seat = this.setup.seat) {
    const [focus, owners, positions] = ["view.focus", "owner", "position"].map((name) => this.view.tables.get(name));
    const entity = focus.entities.find((entity) => owners.number(owners.find(entity), "seat") === seat);
    return [0, 1].map((axis) => positions.number(positions.find(entity), "at", axis));
  }

  /**
   * The latest that the tab sent of a held control.
   * @param {string} name
   */
  held(name) {
    return this.inputs.at(-1)?.held.find(({ control }) => this.setup.controls[control].name === name);
  }

  /**
   * Moves the mouse, as a hand would, until it is over a point of the map.
   * @param {() => number[]} target
   */
  async aimAt(target) {
    const mouse = [480, 270];
    await until("the mouse is on its target", async () => {
      await this.page.mouse.move(mouse[0], mouse[1]);
      const sent = this.inputs.length;
      await until("the aim is sent", () => this.inputs.length > sent + 1 && this.held("aim"));
      const error = target().map((coordinate, axis) => coordinate - this.held("aim").at[axis]);
      error.forEach((distance, axis) => (mouse[axis] += distance * 25));
      return Math.hypot(...error) < 0.15;
    });
  }
}
