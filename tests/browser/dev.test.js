// `retick dev` on a real Rust project and on a lone Lua file: saves, errors, faults and time travel.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { tmpdir } from "node:os";
import path from "node:path";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";

import { BINARY, ROOT, startBrowser, startRetick, until } from "./harness.js";
import { checkLayout } from "./layout.js";
import { Tab } from "./tab.js";

/** The first build compiles the SDK. */
const FIRST_BUILD_MS = 600000;

/**
 * A script that adds to a count whenever F is pressed.
 * @param {string} amount Rust
 */
const counter = (amount) => `use retick_sdk::prelude::*;

const KEY: Control = Control::press("count").keys(&["KeyF"]);

#[derive(Component, Default)]
struct Tally {
    total: u32,
}

retick_sdk::ability!(rules);

fn rules(rules: &mut Rules) {
    rules.ability(KEY, count).writes::<Tally>();
}

async fn count(me: Caster) {
    let total = me.get::<Tally>(me.id()).unwrap_or_default().total + ${amount};
    me.set(me.id(), Tally { total });
    log::info!("<b>total {total}</b>");
}
`;

/** Presses F until the page shows this. A fighter may be dead, or the round not yet begun. */
const pressUntil = (page, text) =>
  until(`${text} is shown`, async () => {
    await page.locator("#stage").press("f");
    await setTimeout(400);
    return (await page.textContent(".news")).includes(text);
  });

test("each save is swapped in, and the past can be looked at and replayed under it", async (t) => {
  const tools = execFileSync("./wasm-cargo", ["--bin-folder"], { cwd: path.join(ROOT, "scripts"), encoding: "utf8" });
  process.env.PATH = tools.trim() + path.delimiter + process.env.PATH;
  const folder = mkdtempSync(path.join(tmpdir(), "retick-"));
  execFileSync(BINARY, ["new", "counter", "--lang", "rust"], { cwd: folder, stdio: "pipe" });
  execFileSync(path.join(ROOT, "tests/seed-rust-project"), ["counter"], { cwd: folder });
  const save = (text, file = "src/lib.rs") => writeFileSync(path.join(folder, "counter", file), text);
  // Long frames leave a slow machine time to act within the part that is replayed.
  const variant = `${readFileSync(path.join(folder, "counter/variants/counter.toml"), "utf8")}frame_ms = 40\n`;
  save(variant, "variants/counter.toml");
  save(counter("oops"));

  const server = await startRetick(["dev", "counter", "--listen", "127.0.0.1:0", "--players", "2"], folder);
  const browser = await startBrowser();
  const tab = await Tab.open(t, browser, server.url, { viewport: { width: 1280, height: 720 } });
  const { page } = tab;
  t.after(() => browser.close());
  t.after(server.stop);
  const sees = (selector, hasText, timeout) => page.locator(selector, { hasText }).waitFor({ timeout });
  const press = (name) => page.getByRole("button", { name, exact: true }).click();
  const state = async () => (await fetch(`${server.url}state`)).json();
  const tally = () => page.locator("#dev-components h3:text-is('tally') + dl dd");

  await sees("#dev-troubles", "cannot find value `oops`", FIRST_BUILD_MS);
  await sees("#dev-troubles", "src/lib.rs:17");
  await tab.screenshot("dev-error");
  save(counter("1"));
  await sees("#dev-status", "Build 1: the match has begun");
  await pressUntil(page, "<b>total");
  await press("Pause");
  await until("it has paused", async () => (await state()).pace === "paused");
  const { end } = (await state()).match;
  await checkLayout(tab, "dev");

  await page.click(".inspector summary");
  await page.fill(".inspector input", "tally");
  await sees(".inspector p", "1 in all");
  await page.selectOption("#dev-entities", { index: 0 });
  const total = Number(await tally().textContent());
  assert.ok(total >= 1);

  await page.press("#dev-entities", "F9");
  await sees("#dev-frame", `frame ${end - 1}, −0.04 s`);
  await press("Step");
  await sees("#dev-frame", new RegExp(`^frame ${end}$`));
  await page.locator("#dev-seek").press("Home");
  await tally().waitFor({ state: "detached" });
  await page.locator("#dev-seek").press("End");
  assert.equal(Number(await tally().textContent()), total);

  // The same presses, counted by other code.
  await page.selectOption("#dev-seconds", "30");
  await page.check("#dev-on-save");
  save(counter("100"));
  await tally()
    .filter({ hasText: new RegExp(`^${100 * total}$`) })
    .waitFor();
  await until("the replay has ended", async () => (await state()).pace === "paused");
  assert.equal((await state()).match.frame, end);
  await tab.screenshot("dev-replayed");
  await page.uncheck("#dev-on-save");
  const chosen = await page.textContent("#dev-components h2");
  await page.fill(".inspector input", "position");
  await page.mouse.click(640, 360);
  await until("a click has chosen another", async () => (await page.textContent("#dev-components h2")) !== chosen);

  await press("Play");
  // An editor empties a file and then writes it. The build that began in between does not count.
  save("");
  await until("it builds", async () => {
    const { news } = await state();
    return news.building || news.error;
  });
  save(counter('"x".parse::<u32>().expect("a number")'));
  await sees("#dev-status", "Build 3: the new code is swapped in");
  await pressUntil(page, "A script faulted");
  assert.equal((await state()).news.builds, 3);
  await sees("#dev-troubles strong", "src/lib.rs:17");
  await sees("#dev-troubles mark", '"x".parse');
  await tab.screenshot("dev-fault");
  assert.equal((await state()).pace, "stopped");

  save(counter("1000"));
  await sees("#dev-status", /Build 4: the new code is swapped in, [\d.]+ s after the save/);
  await pressUntil(page, "<b>total 1");
  assert.ok((await state()).match.frame > end);
  save(variant.replace("40", "20"), "variants/counter.toml");
  await sees("#dev-status", "a new match has begun");

  // Another site may neither steer it nor read its source code.
  for (const headers of [{ Origin: "http://elsewhere.test" }, { Host: "elsewhere.test" }]) {
    const response = await new Promise((resolve) => request(`${server.url}state`, { headers }, resolve).end());
    assert.equal(response.resume().statusCode, 403);
  }
});

/**
 * The same in Lua.
 * @param {string} amount Lua
 */
const luaCounter = (amount) => `local rt = require("retick")
local total = 0

local function add()
  total = total + ${amount}
end

local function count(me)
  add()
  print("<b>total " .. total .. "</b>")
end

function rules(rules)
  rules:ability(rt.Control("count", "press", { keys = { "KeyF" } }), {}, count)
end
`;

test("a lone Lua file plays, and its mistakes are shown with their source and stack", async (t) => {
  const folder = mkdtempSync(path.join(tmpdir(), "retick-"));
  const save = (text) => writeFileSync(path.join(folder, "counter.lua"), text);
  save(luaCounter("+"));
  const server = await startRetick(["dev", "counter.lua", "--listen", "127.0.0.1:0", "--players", "2"], folder);
  const browser = await startBrowser();
  const tab = await Tab.open(t, browser, server.url, { viewport: { width: 1280, height: 720 } });
  t.after(() => browser.close());
  t.after(server.stop);
  const sees = (selector, hasText) => tab.page.locator(selector, { hasText }).waitFor();

  await sees("#dev-troubles", "counter.lua:5");
  await sees("#dev-troubles", "total = total + +");
  await tab.screenshot("dev-lua-error");
  save(luaCounter("7"));
  await pressUntil(tab.page, "<b>total 7</b>");

  save(luaCounter("#missing"));
  await sees("#dev-status", "Build 2: the new code is swapped in");
  await pressUntil(tab.page, "A script faulted");
  await sees("#dev-troubles mark", "total = total + #missing");
  await sees("#dev-troubles pre", /at counter.lua:5, in add\s+at counter.lua:9/);
  await tab.screenshot("dev-lua-fault");

  save(luaCounter("100"));
  await pressUntil(tab.page, "<b>total 100</b>");
});
