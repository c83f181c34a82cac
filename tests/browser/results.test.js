// The results screen: how a match counted, after a forfeit, a reload or a server that was away.

import assert from "node:assert/strict";
import { after, before, test } from "node:test";

import { startBrowser, startServer } from "./harness.js";
import { checkLayout } from "./layout.js";
import { Tab } from "./tab.js";

const GAMES = {
  "duel.toml": 'script = "arena"\ntitle = "Duel"\nmode = "1v1"\nranked = true',
  "brief.toml": 'script = "arena"\ntitle = "Brief"\nplayers = [4]\nparameters.arena.time-limit = 1',
};
const PHONE = { viewport: { width: 360, height: 640 }, isMobile: true, hasTouch: true };

let server;
let browser;
before(async () => {
  const config = "reconnect_ms = 2000\nqueue.hold_ms = 0\nqueue.room_wait_ms = 0\n";
  [server, browser] = await Promise.all([startServer(GAMES, undefined, config), startBrowser()]);
});
after(() => Promise.all([server?.stop(), browser?.close()]));

/** Two people in a rated duel. The first is on a phone. */
async function duel(t, names) {
  const tabs = [await Tab.open(t, browser, server.url, PHONE), await Tab.open(t, browser, server.url)];
  for (const [index, tab] of tabs.entries()) {
    await tab.page.uncheck("#fill");
    await tab.play(names[index], "duel");
  }
  for (const tab of tabs) await tab.page.getByRole("button", { name: "Forfeit" }).waitFor();
  return tabs;
}

/** Waits until the results are up with each of these texts. */
async function sees({ page }, ...texts) {
  for (const text of texts) await page.locator("#results").getByText(text).first().waitFor();
}

test("a forfeit is a rated win at once, which the winner may play on from, and a reload keeps it", async (t) => {
  const [ann, bob] = await duel(t, ["Ann", "Bob"]);
  await bob.leave();
  await sees(ann, "Victory", "forfeited", "This match was rated.", "Your rating in arena: 25 → 27.6");
  await bob.page.getByText("Your last match, Duel: forfeited. Your rating in arena: 25 → 22.4").waitFor();
  await ann.page.getByRole("button", { name: "Keep Playing" }).click({ trial: true });
  await Promise.all([ann.screenshot("results-forfeit-phone"), bob.screenshot("results-forfeit-lobby")]);

  await ann.page.getByRole("button", { name: "Keep Playing" }).click();
  await ann.page.locator("#results").waitFor({ state: "hidden" });
  await ann.page.reload();
  await sees(ann, "Victory", "Your rating in arena: 25 → 27.6", "Keep Playing");
  await ann.page.click("#to-lobby");
  await ann.page.reload();
  await ann.page.locator("#play:enabled").waitFor();
  assert.equal(await ann.page.textContent("#note"), "");
});

test("a player who was away for too long finds the results when they come back", async (t) => {
  const [cy, di] = await duel(t, ["Cy", "Di"]);
  await di.page.goto("about:blank");
  await sees(cy, "Victory");
  await di.page.goto(server.url);
  await sees(di, "Forfeited", "This match was rated.", "Your rating in arena: 25 → 22.4");
});

test("the results say why a match was not rated, and outlast a reload after it has closed", async (t) => {
  const ed = await Tab.open(t, browser, server.url);
  await ed.play("Ed", "brief");
  await sees(ed, "Not rated: this game is not ranked.", "Watch this match");
  await ed.page.reload();
  await sees(ed, "Not rated: this game is not ranked.", "Watch this match");
  await ed.page.locator("#again").click({ trial: true });
  await ed.screenshot("results-reloaded");
  await ed.page.click("#again");
  await ed.page.locator("#match:not(.bare) #stage").waitFor();
});

test("the leaderboard and a player's own matches follow each result", async (t) => {
  const [flo, gus] = await duel(t, ["<b>Flo</b>", "Gus"]);
  await gus.leave();
  const shows = (tab, selector, hasText) => tab.page.locator(selector, { hasText }).waitFor();
  await gus.page.dblclick("#leaderboard summary");
  await gus.page.click("#history summary");
  await shows(gus, "#leaders .you", /Gus \(you\).*22\.4 ±/);
  await shows(gus, "#leaders tr", /^1<b>Flo<\/b>/);
  await shows(gus, "#own-matches li", /Forfeited.*Duel on.*25 → 22\.4.*with <b>Flo<\/b>/);
  await gus.page.locator("#history").scrollIntoViewIfNeeded();
  await checkLayout(gus, "past");

  await flo.page.click("#to-lobby");
  for (const tab of [flo, gus]) await tab.page.click("#play");
  await flo.page.getByRole("button", { name: "Forfeit" }).waitFor();
  await flo.leave();
  await gus.page.click("#to-lobby");
  await shows(gus, "#own-matches li:first-child", /^Won/);
  assert.equal(await gus.page.locator("#own-matches li").count(), 2);
});
