// A game's own interface: panels, picks, cropped sprites, sounds and statistics, with and without secrets.

import assert from "node:assert/strict";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { after, before, test } from "node:test";
import { setTimeout } from "node:timers/promises";

import { LANDSCAPE, PORTRAIT, nextPictures, phone, pressesOf } from "./devices.js";
import { startBrowser, startServer, until, writeScripts } from "./harness.js";
import { PARLOUR } from "./parlour.js";
import { startSite } from "./site.js";
import { Tab } from "./tab.js";

const LAPTOP = { viewport: { width: 1280, height: 720 } };
const [GREEN, BLUE] = [0x00ff00ff, 0x0000ffff];

let server;
let browser;
before(async () => ([server, browser] = await Promise.all([startServer(PARLOUR), startBrowser()])));
after(() => Promise.all([server?.stop(), browser?.close()]));

async function play(t, variant, options = LAPTOP) {
  const tab = await Tab.open(t, browser, server.url, options);
  await tab.play("Ann", variant);
  await button(tab, "Knock").waitFor();
  return tab;
}

const button = ({ page }, name) => page.getByRole("button", { name });
const focused = ({ page }) => page.evaluate(() => document.activeElement.id || document.activeElement.textContent);

/** Waits until the script has heard exactly these choices. */
async function hears({ page }, ...choices) {
  const text = page.getByRole("group", { name: "Heard" }).locator("p");
  await until(`${choices} are heard`, async () => (await text.textContent()).split(",").length >= choices.length);
  await until("something is heard", async () => (await text.textContent()) !== "Nothing");
  assert.equal(await text.textContent(), choices.join());
}

/** Where a point of the map is on screen, going by the card, which is 3 units wide with its centre at 4, 2. */
async function onScreen(tab, [mapX, mapY]) {
  await nextPictures(tab.page);
  const { x, y, width } = await button(tab, "Card").boundingBox();
  return [x + ((mapX - 2.5) * width) / 3, y + ((mapY - 0.5) * width) / 3];
}

async function colourAt(tab, point) {
  const read = ([x, y]) => {
    const { data } = document.getElementById("stage").getContext("2d").getImageData(x, y, 1, 1);
    return new DataView(data.buffer).getUint32(0);
  };
  return tab.page.evaluate(read, await onScreen(tab, point));
}

/** Runs in the page. It lists the panels that leave the window, or lie on the HUD, a pick or each other. */
function findOverlaps() {
  const boxes = (selector) =>
    [...document.querySelectorAll(selector)].filter((it) => it.checkVisibility()).map((it) => [it, boxOf(it)]);
  // A panel that scrolls is cut off by its anchor.
  const boxOf = (element) => {
    const { left, right, top, bottom } = element.getBoundingClientRect();
    const clip = (element.closest(".anchor") ?? element).getBoundingClientRect();
    return { left, right, top: Math.max(top, clip.top), bottom: Math.min(bottom, clip.bottom) };
  };
  const others = boxes(".anchor section, #picks button, .where, .hud li, #tools, #notices li, .control");
  return boxes(".anchor section").flatMap(([panel, a]) => {
    const isOn = ([other, b]) =>
      other !== panel && a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
    const flaws = others.filter(isOn).map(([other]) => `lies on ${other.ariaLabel ?? other.textContent}`);
    if (a.left < 0 || a.right > innerWidth || a.bottom > innerHeight) flaws.push("sticks out");
    return flaws.map((flaw) => `${panel.firstChild.textContent} ${flaw}`);
  });
}

test("a clumsy mouse chooses each thing once, and fires no control, while the page runs the match", async (t) => {
  const tab = await play(t, "parlour");
  const { page } = tab;
  await tab.predicts();
  assert.match(await page.getByRole("group", { name: "<b>Door</b>" }).textContent(), /<img src=x/);
  assert.equal(await page.locator("#panels :is(b, i, img)").count(), 0);

  await button(tab, "Knock").dblclick();
  await hears(tab, 1);
  await button(tab, "<i>No</i>").click({ force: true });
  // The disc lies on the card, which shows only at the corners.
  await page.mouse.dblclick(...(await onScreen(tab, [4, 2])));
  await page.mouse.click(...(await onScreen(tab, [2.65, 0.65])));
  await hears(tab, 1, 11, 10);
  await tab.screenshot("choices-laptop");
  assert.deepEqual(await page.evaluate(findOverlaps), []);

  assert.deepEqual([await colourAt(tab, [9, 2]), await colourAt(tab, [11, 2])], [BLUE, GREEN], "cropped and flipped");
  assert.deepEqual([await colourAt(tab, [4, 6]), await colourAt(tab, [12, 6])], [BLUE, GREEN], "bars in layers");
  await page.mouse.dblclick(...(await onScreen(tab, [10, 2])), { delay: 100 });
  await hears(tab, 1, 11, 10, 12);
  await button(tab, "Sprite").waitFor({ state: "detached" });
  assert.equal(pressesOf(tab, "fire").length, 0);

  await page.mouse.click(...(await onScreen(tab, [4, 2])), { button: "right" });
  await page.keyboard.press("Space");
  await until("the game has its controls", () => pressesOf(tab, "use").length * pressesOf(tab, "fire").length === 1);
  await page.reload();
  await button(tab, "Knock again").click();
  await hears(tab, 1, 11, 10, 12, 1);
});

test("a keyboard alone reaches everything, and keeps its place", async (t) => {
  const tab = await play(t, "hidden");
  const { page } = tab;
  const press = async (...keys) => {
    for (const key of keys) await page.keyboard.press(key);
  };
  await press("Tab", "Space", "Tab", "Tab", "Tab");
  await page.keyboard.down("Enter");
  await page.keyboard.down("Enter");
  await page.keyboard.up("Enter");
  await hears(tab, 10, 1);
  assert.equal(await focused(tab), "Knock again");

  await press("Tab", "Space");
  await button(tab, "Vanish").waitFor({ state: "detached" });
  assert.match(await focused(tab), /^panel-|^<b>Door/);
  await press("Space", "Tab", "Tab", "Tab", "Tab", "Enter", "Tab", "Enter");
  await page.keyboard.type("<b>e e</b>");
  await press("Enter", "Enter");
  await page.keyboard.insertText("é".repeat(31) + "😀😀");
  await press("Enter");
  await hears(tab, 10, 1, 2, "<b>e e</b>", "é".repeat(31));
  assert.deepEqual([...pressesOf(tab, "fire"), ...pressesOf(tab, "use")], []);
  assert.equal(await page.locator("#panels .left-side").getAttribute("aria-live"), "polite");
  await press("Escape");
  assert.equal(await focused(tab), "stage");
});

test("panels fit a phone either way up, and take taps", async (t) => {
  const tab = await play(t, "hidden", phone(PORTRAIT));
  const { page } = tab;
  const knock = await button(tab, "Knock").boundingBox();
  for (let tap = 0; tap < 2; tap++) await page.touchscreen.tap(knock.x + 20, knock.y + 20);
  await page.touchscreen.tap(...(await onScreen(tab, [4, 2])));
  await page.getByLabel("The word").tap();
  await page.keyboard.type("open");
  await page.locator("#panels").getByText("Send").tap();
  await hears(tab, 1, 11, "open");
  assert.equal(pressesOf(tab, "fire").length, 0);
  for (const size of [PORTRAIT, LANDSCAPE]) {
    await page.setViewportSize(size);
    for (let wait = 0; wait < 3; wait++) await nextPictures(page);
    await tab.screenshot(`choices-phone-${size.width}`);
    assert.deepEqual(await page.evaluate(findOverlaps), []);
  }
  await button(tab, "Finish").tap();
  await page.locator("#standings .statistics b").first().waitFor();
  await tab.screenshot("choices-phone-results");
});

test("a spectator sees it all, and can choose nothing", async (t) => {
  const ann = await play(t, "parlour");
  const bob = await Tab.open(t, browser, server.url, { viewport: PORTRAIT });
  await button(bob, /^Watch match/)
    .first()
    .click();
  await button(bob, "Knock").waitFor();
  for (const one of [button(bob, "Knock"), button(bob, "Disc"), bob.page.getByLabel("The word")]) {
    assert.ok(await one.isDisabled());
  }
  await button(bob, "Knock").click({ force: true });
  await button(ann, "Disc").click();
  await hears(bob, 11);
  await bob.screenshot("choices-spectator");
  assert.deepEqual(await bob.page.evaluate(findOverlaps), []);
});

test("the sound of the set-up waits for its file, and a loop lasts as long as it should", async (t) => {
  const tab = await Tab.open(t, browser, "about:blank", LAPTOP);
  const { page } = tab;
  await page.addInitScript(() => {
    const { start, stop } = AudioBufferSourceNode.prototype;
    const { decodeAudioData } = BaseAudioContext.prototype;
    window.sounds = [];
    const noting = (verb, original) =>
      function (...values) {
        window.sounds.push(`${verb} ${Math.round(this.buffer.duration) === 1 ? "chime" : "hum"}`);
        original.apply(this, values);
      };
    Object.assign(AudioBufferSourceNode.prototype, { start: noting("start", start), stop: noting("stop", stop) });
    BaseAudioContext.prototype.decodeAudioData = async function (bytes) {
      await new Promise((done) => window.setTimeout(done, 1200));
      return decodeAudioData.call(this, bytes);
    };
  });
  const sounds = async (...expected) => {
    await page.waitForFunction((count) => window.sounds.length >= count, expected.length);
    assert.deepEqual((await page.evaluate(() => window.sounds.splice(0))).sort(), expected);
  };
  await page.goto(server.url);
  await tab.play("Ann", "parlour");
  await sounds("start chime", "start hum");
  await tab.predicts();
  await page.click("#mute");
  await sounds("stop hum");
  await page.click("#mute");
  await sounds("start hum");
  await button(tab, "Hush").click();
  await sounds("stop hum");

  await tab.leave();
  await page.click("#play");
  await sounds("start chime", "start hum");
  await tab.leave();
  await sounds("stop hum");
});

test("a match with secrets stays on the server, and its rematch has its own statistics and recording", async (t) => {
  const tab = await play(t, "hidden");
  const { page } = tab;
  await page.keyboard.press("F3");
  await page.getByText("the server: this game has secrets").waitFor();
  await page.keyboard.press("F3");
  assert.equal(page.workers().length, 0);
  assert.ok(!(await page.isVisible("#show-native")));
  await page.click("#show-options");
  assert.equal(await button(tab, /Save Game|Load Game/).count(), 0);
  await page.keyboard.press("Escape");

  const statistics = () => page.locator("#standings .statistics > *").allTextContents();
  const finish = async () => {
    await button(tab, "Finish").click();
    await until("the statistics are shown", async () => (await page.isVisible("#results")) && (await statistics())[0]);
    await page.locator("#watch-again[href]").waitFor();
    return page.getAttribute("#watch-again", "href");
  };
  const first = await finish();
  assert.ok(!(await button(tab, "Knock").isVisible()));
  await page.reload();
  await page.locator("#results").waitFor();
  assert.deepEqual(await statistics(), ["Coins 3", "<b>Heard</b> 1", "Coins 0"]);
  await tab.screenshot("choices-results");

  await page.locator("#watch-again[href]").waitFor();
  await page.click("#again");
  await button(tab, "Knock").click();
  // Recordings are told apart by their times, which are in whole seconds.
  await setTimeout(4000);
  const second = await finish();
  assert.notEqual(second, first);
  assert.deepEqual(await statistics(), ["Coins 3", "<b>Heard</b> 2", "Coins 0"]);
  await page.click("#watch-again");
  await hears(tab, 1);
  assert.ok(await button(tab, "Knock").isDisabled());
  await tab.screenshot("choices-replay");
});

test("an export of a game with secrets seats one person, who can choose", async (t) => {
  const mods = mkdtempSync(path.join(tmpdir(), "retick-"));
  writeScripts(mods, PARLOUR);
  const site = await startSite(["hidden", "--scripts", mods]);
  rmSync(mods, { recursive: true });
  const tab = await Tab.open(t, browser, site.url, LAPTOP);
  t.after(site.stop);
  await tab.page.locator("#solo-form").waitFor();
  assert.deepEqual(await tab.page.locator("#solo-people option").allTextContents(), ["1"]);
  await tab.page.click("#solo-play");
  await button(tab, "Knock").dblclick();
  await button(tab, "Disc").click();
  await hears(tab, 1, 11);
});
