// Playing the built-in game with a real keyboard and mouse.

import assert from "node:assert/strict";
import { after, before, test } from "node:test";

import { RANGE, startBrowser, startServer, until } from "./harness.js";
import { Tab } from "./tab.js";

let server;
let browser;
before(async () => ([server, browser] = await Promise.all([startServer(RANGE), startBrowser()])));
after(() => Promise.all([server?.stop(), browser?.close()]));

test("a player presses Play, moves, shoots, scores, wins and plays again", async (t) => {
  const [ann, bob] = [await Tab.open(t, browser, server.url), await Tab.open(t, browser, server.url)];
  await ann.page.check("#wait-for-person");
  await ann.play("Ann", "range");
  await ann.page.getByText("Waiting for another person").waitFor();
  await bob.play("Bob", "range");
  assert.equal(await ann.score("Ann"), "0");

  const [, top] = ann.position();
  await ann.page.keyboard.down("KeyS");
  await until("Ann has moved down", () => ann.position()[1] > top + 1);
  await ann.page.evaluate(() => dispatchEvent(new Event("blur")));
  await until("losing focus has released the key", () => !ann.held("move"));
  await ann.page.keyboard.up("KeyS");

  await ann.aimAt(() => ann.position(bob.setup.seat));
  await ann.page.mouse.down();
  await until("Ann has scored", async () => (await ann.score("Ann")) === "1");
  await ann.page.mouse.up();
  assert.equal(await ann.score("Bob"), "0");

  await ann.page.getByRole("heading", { name: "Victory" }).waitFor();
  await bob.page.getByRole("heading", { name: "Defeat" }).waitFor();
  assert.deepEqual(await bob.page.locator("#standings .name").allTextContents(), ["Ann", "Bob"]);
  for (const tab of [ann, bob]) await tab.page.click("#again");
  await until("the scores are back to 0", async () => (await ann.score("Ann")) === "0");
  assert.equal(await ann.page.textContent("#match-map"), "Range", "it is the same game again");
});

test("a second tab joins the same match, markup stays text, and a reload keeps the seat", async (t) => {
  const markup = "<img src=x><b>Bo";
  const first = await Tab.open(t, browser, server.url);
  await first.page.locator("#play:enabled").waitFor();
  await first.page.keyboard.press("Enter");
  await first.page.locator("#hud-board li").first().waitFor();
  assert.equal(await first.page.textContent("#match-title"), "Arena");

  const second = await Tab.open(t, browser, server.url);
  await second.play(markup);
  await first.score(markup);
  assert.equal(await first.page.locator("#match :is(img, b)").count(), 0);
  assert.deepEqual([first.setup.seat, second.setup.seat], [0, 1]);

  second.setup = null;
  await second.page.reload();
  await second.score(markup);
  assert.equal(second.setup.seat, 1);
  await second.leave();
  await second.page.locator("#play").waitFor();
});

test("an add-on's control appears with its key and its cooldown", async (t) => {
  const { page } = await Tab.open(t, browser, server.url);
  await page.check("[name=variant][value=arena-hooks]");
  await page.click("#preferences summary");
  await page.getByLabel("map", { exact: true }).selectOption("canyon");
  await page.getByLabel("Weight of map", { exact: true }).fill("7");
  await page.dblclick("#play");
  const grapple = page.locator("[data-control=grapple]");
  assert.equal(await grapple.locator(".label").textContent(), "Grapple");
  assert.equal(await grapple.locator("kbd").textContent(), "Q");
  assert.equal(await page.textContent("#match-map"), "Canyon");
  await page.mouse.move(500, 200);
  await until("the grapple cools down", async () => {
    await page.keyboard.press("KeyQ");
    return (await grapple.getAttribute("class")).includes("cooling");
  });
  await page.keyboard.press("F3");
  await page.locator("#figures", { hasText: /Round trip\d+ ms.*Server frame/ }).waitFor();
});

test("sounds play until they are muted", async (t) => {
  const tab = await Tab.open(t, browser, server.url);
  const { page } = tab;
  await page.evaluate(() => {
    const { start } = AudioBufferSourceNode.prototype;
    window.sounds = 0;
    AudioBufferSourceNode.prototype.start = function () {
      window.sounds++;
      start.call(this);
    };
  });
  const sounds = () => page.evaluate(() => window.sounds);
  await tab.play("Ann", "range");
  await until("a sound plays", sounds);
  await page.click("#mute");
  const [heard, frame] = [await sounds(), tab.view.frame];
  await page.mouse.move(300, 300);
  await page.mouse.down();
  await until("more shots have been fired", () => tab.view.frame > frame + 120);
  assert.equal(await sounds(), heard);
});

test("the lobby fits a phone", async (t) => {
  const { page } = await Tab.open(t, browser, server.url, { viewport: { width: 340, height: 640 } });
  await page.click("#preferences summary");
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 340);
  const play = await page.locator("#play").boundingBox();
  assert.ok(play.y + play.height <= 640, "Play needs no scrolling");
});

test("a lost server is reported, and the page finds it again", async (t) => {
  let own = await startServer();
  t.after(() => own.stop());
  const tab = await Tab.open(t, browser, own.url);
  await tab.play("Ann");
  await tab.score("Ann");
  await own.stop();
  await tab.page.locator("#offline").waitFor();
  own = await startServer({}, new URL(own.url).host);
  await tab.page.locator("#offline").waitFor({ state: "hidden" });
  await tab.page.click("#play");
  await tab.page.locator("#stage").waitFor();
  tab.errors = tab.errors.filter((error) => !error.startsWith("WebSocket connection"));
});
