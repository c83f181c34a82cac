// Chat that only a player's team gets.

import assert from "node:assert/strict";
import { test } from "node:test";

import { startBrowser, startServer, until } from "./harness.js";
import { Tab } from "./tab.js";

test("a line for the team reaches the team as text, and not the other side", async (t) => {
  const games = { "odd.toml": 'script = "skirmish"\nparameters.skirmish.line-ups = "2v1"' };
  const [server, browser] = await Promise.all([startServer(games), startBrowser()]);
  const tabs = [];
  for (const name of ["Ann", "Bob", "Cy"]) {
    const tab = await Tab.open(t, browser, server.url, { viewport: { width: 390, height: 700 } });
    await tab.page.uncheck("#fill");
    await tab.play(name, "odd");
    tabs.push(tab);
  }
  t.after(() => Promise.all([server.stop(), browser.close()]));
  const hasTeam = (tab) => tab.page.locator("#match-chat select").evaluate((select) => !select.hidden);
  const withTeam = async () => (await Promise.all(tabs.map(hasTeam))).flatMap((has, at) => (has ? [tabs[at]] : []));
  await until("two have a team", async () => (await withTeam()).length === 2);
  const [speaker, friend] = await withTeam();
  const foe = tabs.find((tab) => tab !== speaker && tab !== friend);
  const { keyboard } = speaker.page;

  await speaker.page.press("#stage", "Shift+Enter");
  await keyboard.type("<i>go");
  // What was begun for the team stays the team's, however the box is opened again.
  await keyboard.press("Escape");
  await keyboard.press("Enter");
  await keyboard.press("End");
  await keyboard.type(" left</i>");
  await keyboard.press("Enter");
  await keyboard.press("Enter");
  await keyboard.type("good luck");
  await keyboard.press("Enter");

  const heard = async ({ page }) => {
    await page.locator(".chat-log li", { hasText: "good luck" }).waitFor({ state: "attached" });
    return page.locator(".chat-log .line-team").allTextContents();
  };
  for (const tab of [speaker, friend]) assert.match((await heard(tab)).join(), /^Team \w+: <i>go left<\/i>$/);
  assert.deepEqual(await heard(foe), []);
  assert.ok(!(await foe.page.content()).includes("go left"));
  await friend.page.press("#stage", "Shift+Enter");
  await friend.screenshot("team-chat");
});
