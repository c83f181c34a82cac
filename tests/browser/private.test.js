// The recordings of a server that asks for an invite code.

import assert from "node:assert/strict";
import { test } from "node:test";

import { Tab, startBrowser, startServer, until } from "./harness.js";

const BRIEF = { "brief.toml": 'script = "arena"\ntitle = "Brief"\nplayers = [4]\nparameters.arena.time-limit = 1' };

test("a recording is watched and downloaded by a player who gave the code, and by nobody else", async (t) => {
  const [server, browser] = await Promise.all([startServer(BRIEF), startBrowser()]);
  await server.admin("invite", "sesame");
  const [tab, stranger] = [
    await Tab.open(t, browser, `${server.url}?invite=sesame`),
    await Tab.open(t, browser, server.url),
  ];
  t.after(() => Promise.all([server.stop(), browser.close()]));
  await tab.play("Ann", "brief");
  await tab.page.getByRole("link", { name: "Watch this match" }).click();
  await tab.page.context().clearCookies();
  await tab.page.reload();
  await until("it plays", async () => Number(await tab.page.inputValue("#seek")) > 10);
  const [download] = await Promise.all([tab.page.waitForEvent("download"), tab.page.click("#download")]);
  assert.equal(await download.failure(), null);

  await stranger.page.goto(tab.page.url());
  await stranger.page.getByText("This server is private").waitFor();
  assert.equal(stranger.setup, null);
  stranger.errors = stranger.errors.filter((error) => !/403|closed before the connection/.test(error));
});
