// The main paths through the pages, in Firefox.

import { readFileSync } from "node:fs";
import path from "node:path";
import { after, before, test } from "node:test";

import { RANGE, startServer, until } from "./harness.js";
import { launchFirefox, openWindow } from "./window.js";

const GAMES = { ...RANGE, "brief.toml": 'script = "arena"\nplayers = [4]\nparameters.arena.time-limit = 2' };

let server;
let browser;
before(async () => {
  server = await startServer(GAMES, undefined, "queue.room_wait_ms = 0");
  browser = await launchFirefox();
});
after(() => Promise.all([server?.stop(), browser?.close()]));

test("two people queue, chat, reload, use a key and leave", async (t) => {
  const tabs = [];
  for (const name of ["Ann", "Bob"]) {
    const tab = await openWindow(t, browser, server.url);
    await tab.page.locator("#name").fill(name);
    for (const control of ["#fill", "[name=variant][value=range]", "#play"]) await tab.click(control);
    tabs.push(tab);
  }
  const [ann, bob] = tabs;
  await bob.sees("#hud-board", "Ann");
  await bob.page.reload();
  await bob.sees("#hud-board", "Ann");
  await bob.click("#show-chat");
  await bob.page.keyboard.type("hello\n");
  await ann.sees(".chat-log", "Bob: hello");

  // A cooldown shows only once the server has had the key.
  await until("he has dashed", async () => {
    await bob.page.keyboard.press(" ");
    return bob.page.$("[data-control=dash].cooling");
  });
  await bob.click("#leave");
  await bob.click("#leave-for-good");
  await ann.sees(".chat-log", "Bob has left the match");
});

test("a match is played to its end, and its recording is watched", async (t) => {
  const { page, click, sees } = await openWindow(t, browser, server.url);
  for (const control of ["[name=variant][value=brief]", "#play"]) await click(control);
  await sees("#rated", "Not rated");
  const link = await page.waitForSelector("#watch-again[href]");
  await page.goto(await link.evaluate((element) => element.href));
  await sees("#time", "0:01 /");
  await page.keyboard.press("End");
  await page.waitForSelector("#results", { visible: true });
});

test("an admin signs in and switches a variant off", async (t) => {
  const token = readFileSync(path.join(server.folder, "retick-data/admin-token"), "utf8").trim();
  const { click, sees } = await openWindow(t, browser, `${server.url}admin#token=${token}`);
  await click("a[href='#scripts']");
  await click("[aria-label='Switch off skirmish']");
  await sees("#outcome", "Switched variant/skirmish off");
});
