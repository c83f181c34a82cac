// The real server on a free loopback port, and the browsers that visit it.

import assert from "node:assert/strict";
import { execFile, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { createInterface } from "node:readline";
import { setTimeout } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

import { chromium } from "playwright-core";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
export const BINARY = path.resolve(process.env.RETICK ?? path.join(ROOT, "target/debug/retick"));
/** Only a test that is failing waits this long. */
export const PATIENCE_MS = 60000;
/** The servers share their compiled scripts, so that only the first is slow to start. */
const COMPILED = path.join(ROOT, "target/browser/compiled");

/** Two people in an empty room, where the first kill wins. */
export const RANGE = {
  "range.toml": 'script = "arena"\nplayers = [2]\nmaps = ["range"]\nparameters.arena.score-limit = 1',
  "maps/range.toml": 'title = "Range"\nsize = [14, 10]\nstarts = [[4, 3], [9, 5]]',
};

/**
 * A script of `tests/scripts`, which is built first if it must be.
 * @param {string} name
 */
export function fixture(name) {
  const build = [path.join(ROOT, "scripts/wasm-cargo"), "build", "--quiet", "--release", "--example", name];
  execFileSync("bash", build, { cwd: path.join(ROOT, "tests/scripts") });
  return readFileSync(path.join(ROOT, `scripts/target/wasm32-unknown-unknown/release/examples/${name}.wasm`));
}

/**
 * Makes a scripts folder.
 * @param {string} folder
 * @param {Record<string, string | Buffer>} files
 */
export function writeScripts(folder, files) {
  mkdirSync(path.join(folder, "maps"), { recursive: true });
  for (const [name, contents] of Object.entries(files)) {
    mkdirSync(path.dirname(path.join(folder, name)), { recursive: true });
    writeFileSync(path.join(folder, name), contents);
  }
}

/**
 * @param {Record<string, string | Buffer>} files the contents of a scripts folder
 * @param {string} listen
 * @param {string} config
 */
export async function startServer(files = {}, listen = "127.0.0.1:0", config = "") {
  const folder = mkdtempSync(path.join(tmpdir(), "retick-"));
  writeScripts(path.join(folder, "mods"), files);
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
  const launch = async (variant, people) => {
    const seats = Array.from({ length: people }, (_, seat) => `[[seat]]\nname = "Player ${seat}"\nteam = ${seat}`);
    writeFileSync(path.join(folder, "launch.toml"), [`variant = "${variant}"`, ...seats].join("\n"));
    return JSON.parse(await admin("launch", "launch.toml", "--json"));
  };
  const metric = async (name) => {
    const metrics = await (await fetch(`${url}metrics`)).text();
    return Number(metrics.match(new RegExp(`^retick_${name} (.*)$`, "m"))[1]);
  };
  return { url, folder, pid: child.pid, stop, crash, admin, launch, metric };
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

/** The headless shell is Chromium without its toolbars, which take seconds of CPU time to draw for each tab. */
export const findChromium = () => findBrowser("CHROMIUM", ["chromium-headless-shell", "chromium", "chromium-browser"]);

export function startBrowser() {
  return chromium.launch({ executablePath: findChromium(), chromiumSandbox: process.getuid?.() !== 0 });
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
