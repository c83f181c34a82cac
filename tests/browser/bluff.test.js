// The built-in card game, played against the computer.

import assert from "node:assert/strict";
import { after, before, test } from "node:test";

import { LANDSCAPE, PORTRAIT, phone } from "./devices.js";
import { startBrowser, startServer, until } from "./harness.js";
import { Tab } from "./tab.js";

/** Two seats, and a time limit that ends the match after a few turns. */
const SHORT = { "short.toml": 'script = "bluff"\nplayers = [2]\nparameters.bluff.minutes = 0.4' };

let server;
let browser;
before(async () => ([server, browser] = await Promise.all([startServer(SHORT), startBrowser()])));
after(() => Promise.all([server?.stop(), browser?.close()]));

const button = ({ page }, name) => page.getByRole("button", { name });
const faces = (tab) => tab.view.tables.get("view.label").entities.length;

/** Presses a button, and waits until the game has moved on. */
async function press(tab, name) {
  await button(tab, name).click();
  await button(tab, name).waitFor({ state: "detached" });
}

/** Claims that the first card of the hand is the number that is due. */
async function playOneCard(tab) {
  await tab.page.locator("#picks button").first().click();
  await press(tab, /^Claim one/);
}

test("a person plays to the end by clicking, and is sent no other hand", async (t) => {
  const tab = await Tab.open(t, browser, server.url, { viewport: { width: 1280, height: 720 } });
  const { page } = tab;
  await tab.play("Ann", "short");
  await button(tab, "Pick 1 to 3 cards").waitFor();
  assert.equal(await page.locator("#picks button").count(), 8);
  assert.equal(faces(tab), 8 + 1, "their own hand, and the pile");
  assert.equal(await tab.score("Ann"), "8 · ★0");
  await tab.screenshot("bluff-hand");

  await playOneCard(tab);
  await button(tab, "Call the bluff").waitFor();
  await tab.screenshot("bluff-doubt");
  await press(tab, "Call the bluff");
  await page.getByText(/takes the pile of/).waitFor();
  await tab.screenshot("bluff-reveal");

  await until("the match is over", async () => {
    if (await button(tab, "Pick 1 to 3 cards").isVisible()) await playOneCard(tab);
    if (await button(tab, "Believe it").isVisible()) await press(tab, "Believe it");
    return page.getByText("Catches").first().isVisible();
  });
  await tab.screenshot("bluff-results");

  const hasWon = await page.getByText("Victory").isVisible();
  await button(tab, "Play Again").click();
  await button(tab, "Pick 1 to 3 cards").waitFor();
  assert.equal(await tab.score("Ann"), `8 · ★${Number(hasWon)}`);
  t.diagnostic(hasWon ? "a win was remembered" : "the person did not win");
});

test("a phone has room for the hand and the buttons, either way up", async (t) => {
  const tab = await Tab.open(t, browser, server.url, phone(PORTRAIT));
  const { page } = tab;
  await tab.play("Bob", "bluff");
  await page.locator("#picks button").last().tap();
  await button(tab, /^Claim one/).waitFor();
  for (const size of [PORTRAIT, LANDSCAPE]) {
    await page.setViewportSize(size);
    // A trial fails if something else would take the tap.
    for (const card of await page.locator("#picks button").all()) await card.tap({ trial: true });
    await button(tab, /^Claim one/).tap({ trial: true });
    await tab.screenshot(`bluff-phone-${size.width}`);
  }
});
