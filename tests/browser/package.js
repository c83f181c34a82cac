// The npm package as a user gets it, and pages that use it.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import path from "node:path";
import { promisify } from "node:util";

import { PATIENCE_MS, ROOT, until } from "./harness.js";
import { serveFolder } from "./site.js";

export const PACKAGE = path.join(ROOT, "host/bindings/js");

export const TALLY = {
  "tally.lua": readFileSync(new URL("tally.lua", import.meta.url), "utf8"),
  "tally.toml": 'script = "tally"',
  "maps/tally.toml": 'title = "Tally"\nsize = [200, 8]\nstarts = [[1, 1], [2, 2]]',
};

/** It uses the package with no bundler. */
const PLAIN_PAGE = `<!doctype html>
<link rel="icon" href="data:,">
<script type="importmap">{ "imports": { "retick": "./node_modules/retick/dist/client/index.js" } }</script>
<script type="module">import * as retick from "retick"; window.retick = retick;</script>`;

/** Runs a command, and fails with all that it has printed. */
export async function run(folder, command, words, env = {}) {
  const options = { cwd: folder, env: { ...process.env, ...env }, timeout: 3 * PATIENCE_MS };
  const failed = (error) => assert.fail(`${error.message}\n${error.stdout}`);
  return (await promisify(execFile)(command, words, options).catch(failed)).stdout;
}

/** Packs the package into a folder, and gives the file's name. */
export async function pack(folder) {
  const [{ filename }] = JSON.parse(await run(PACKAGE, "npm", ["pack", "--json", "--pack-destination", folder]));
  return filename;
}

/** Copies the example's sources. */
export function copyExample(to) {
  const isSource = (file) => !["node_modules", "dist", "package-lock.json"].includes(path.basename(file));
  cpSync(path.join(PACKAGE, "example"), to, { recursive: true, filter: isSource });
}

/**
 * A project that has installed the packed package, on a static host. It lies within the repository, whose own
 * `node_modules` has Vite, Three.js and TypeScript, so it needs no registry.
 */
export async function startProject() {
  mkdirSync(path.join(ROOT, "target/browser"), { recursive: true });
  const folder = mkdtempSync(path.join(ROOT, "target/browser/project-"));
  writeFileSync(path.join(folder, "package.json"), '{ "type": "module" }');
  writeFileSync(path.join(folder, "index.html"), PLAIN_PAGE);
  await run(folder, "npm", ["install", "--offline", "--no-audit", `./${await pack(folder)}`]);
  const host = await serveFolder(folder);
  const stop = () => {
    host.stop();
    rmSync(folder, { recursive: true });
  };
  return { ...host, folder, stop };
}

/**
 * Runs in the page. It makes a client, and for each picture keeps a copy of the match that it builds from the changes
 * alone. Any difference between the two is a fault.
 */
function startClient([url, options]) {
  const client = new window.retick.Client(url, { storage: sessionStorage, ...options });
  const seen = { entities: new Set(), rows: new Map(), gone: 0, events: [], messages: [], faults: [] };
  Object.assign(window, { client, seen, picture: null });
  const expectSame = (what, ...lists) => {
    const [copy, truth] = lists.map((list) => JSON.stringify([...list].sort()));
    if (copy !== truth) seen.faults.push(`${what}: ${copy} and not ${truth}`);
  };
  const draw = () => {
    requestAnimationFrame(draw);
    const picture = window.isHidden ? null : client.update();
    window.picture = picture;
    if (!picture) return;
    if (picture.isFirst) Object.assign(seen, { entities: new Set(), rows: new Map() });
    for (const entity of picture.appeared) seen.entities.add(entity);
    for (const entity of picture.gone) seen.gone += Number(seen.entities.delete(entity));
    expectSame("entities", seen.entities, new Set(picture.columns.flatMap((column) => [...column.entities])));
    for (const column of picture.columns) {
      const rows = seen.rows.get(column.name) ?? new Map();
      const { added, changed, removed } = picture.changes(column.name);
      for (const entity of removed) rows.delete(entity);
      for (const entity of [...added, ...changed]) rows.set(entity, column.get(entity));
      seen.rows.set(column.name, rows);
      expectSame(column.name, rows, column);
    }
    seen.events.push(...picture.events);
    seen.messages.push(...picture.messages);
  };
  draw();
}

/** A page of the project, with `client`, its latest `picture`, and what it has `seen`. */
export class ClientPage {
  /** @param page Playwright's or Puppeteer's, at the project's address */
  constructor(page) {
    this.page = page;
  }

  async connect(url, options = {}) {
    await this.until(() => Boolean(window.retick));
    await this.run(startClient, [url, options]);
    return this;
  }

  run(code, argument) {
    return this.page.evaluate(code, argument);
  }

  async until(code, argument) {
    try {
      return await until(String(code), () => this.run(code, argument));
    } catch (error) {
      const state = await this.run(() => [window.client?.stage, window.client?.reason, window.client?.source]);
      throw new Error(`${error.message}; the client says ${JSON.stringify(state)}`, { cause: error });
    }
  }

  runsOn(place) {
    return this.until((place) => window.picture && window.client.source?.runsOn === place, place);
  }

  /** In `tally`, checks that holding a stick moves the seat's own walker. */
  async walks() {
    const x = () => {
      const [entity] = [...window.picture.column("owner")].find(([, { seat }]) => seat === window.picture.seat);
      return window.picture.position(entity)[0];
    };
    // The first picture may be of frame 0, before anything has been set up.
    await this.until(() => window.picture.column("owner").entities.length > 0);
    const from = await this.run(x);
    await this.run(() => window.client.controls.hold("move", [1, 0]));
    await until("the walker has moved", async () => (await this.run(x)) > from + 0.5);
    await this.run(() => window.client.controls.release("move"));
  }

  async assertNoFaults() {
    assert.deepEqual(await this.run(() => window.seen.faults.slice(0, 3)), []);
  }
}

/** Plays the example until its fighter has been moved by a key. `tab` is on its page. */
export async function playExample(tab, screenshot) {
  const { page } = tab;
  await page.fill("[name=player]", "<b>Ann</b>");
  await page.getByRole("button", { name: "Play" }).click();
  await page.locator("#scores").getByText("<b>Ann</b>: 0").waitFor();
  await page.getByText("Runs on this device").waitFor();
  // A wall may be in the way of one direction.
  const from = tab.position();
  await until("the fighter has moved", async () => {
    for (const key of ["KeyD", "KeyS", "KeyA", "KeyW"]) {
      await page.keyboard.press(key, { delay: 200 });
      if (tab.position().some((to, axis) => Math.abs(to - from[axis]) > 0.3)) return true;
    }
  });
  await page.mouse.move(500, 100);
  await page.mouse.down();
  await until("it shoots", () => tab.held("shoot") && tab.events.some(({ row }) => row.layout.name === "view.beam"));
  await tab.screenshot(screenshot);
  await page.mouse.up();
}
