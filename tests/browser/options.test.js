// The options that a game lets each player pick in the lobby.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import path from "node:path";
import { after, before, test } from "node:test";

import { startBrowser, startServer, until } from "./harness.js";
import { checkLayout } from "./layout.js";
import { PARLOUR } from "./parlour.js";
import { Tab } from "./tab.js";

let server;
let browser;
before(async () => ([server, browser] = await Promise.all([startServer(PARLOUR), startBrowser()])));
after(() => Promise.all([server?.stop(), browser?.close()]));

const field = ({ page }, name) => page.getByRole("combobox", { name });
const deck = (tab) => field(tab, "Parlour: Deck").evaluateAll((all) => all.map(({ value }) => value).join());

test("picks are checked, remembered and brought to the match", async (t) => {
  const tab = await Tab.open(t, browser, server.url);
  const { page } = tab;
  await field(tab, "Hidden: <b>Hat</b>").waitFor();
  await page.check("[name=variant][value=parlour]");
  assert.equal(await field(tab, "Hidden").count(), 0);
  await field(tab, "Parlour: <b>Hat</b>").selectOption("crown");
  await field(tab, "Parlour: Deck 3").selectOption("ace");
  await page.click("#play");
  await page.locator("#note").getByText("Parlour: Deck can have “ace” at most 2 times.").waitFor();
  assert.equal(await page.evaluate(() => document.activeElement.ariaLabel), "Parlour: Deck 1");
  await checkLayout(tab, "options");

  await field(tab, "Parlour: Deck 1").selectOption("six");
  await page.reload();
  await until("the picks are back", async () => (await deck(tab)) === "six,ace,ace");
  await page.click("#play");
  await page.getByText("crown: six ace ace").waitFor();
});

test("someone who is led, or joins a room, has the options of every game", async (t) => {
  const [ann, bob] = [await Tab.open(t, browser, server.url), await Tab.open(t, browser, server.url)];
  await field(bob, "Parlour: <b>Hat</b>").selectOption("crown");
  await bob.page.check("[name=variant][value=arena]");
  assert.ok(!(await bob.page.isVisible("#player-options")));
  await ann.page.click("#new-party");
  await bob.page.goto("about:blank");
  await bob.page.goto(await until("there is a link", () => ann.page.inputValue("#party-link")));
  await field(bob, "Parlour: <b>Hat</b>").waitFor();
  await bob.page.click("#leave-party");
  await bob.page.getByRole("button", { name: "Join Parlour" }).first().click();
  await bob.page.getByText("crown: ace ace two").waitFor();
});

test("a pick that is no longer on offer gives way to the default", async (t) => {
  const tab = await Tab.open(t, browser, server.url);
  await field(tab, "Parlour: Deck 1").selectOption("two");
  await field(tab, "Parlour: Deck 2").selectOption("six");
  writeFileSync(path.join(server.folder, "mods/parlour.lua"), PARLOUR["parlour.lua"].replace('"six"', '"ten"'));
  await until("the pick has gone", async () => (await deck(tab)) === "two,ace,two");
  await tab.play("Ann", "parlour");
  await tab.page.getByText("cap: two ace two").waitFor();
});
