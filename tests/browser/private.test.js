// The recordings of a server that asks for an invite code.

import assert from "node:assert/strict";
import { after, before, test } from "node:test";

import { Tab, inTime, startBrowser, startServer, until } from "./harness.js";

let browser;
before(async () => (browser = await startBrowser()));
after(() => browser?.close());

const BRIEF = { "brief.toml": 'script = "arena"\ntitle = "Brief"\nplayers = [4]\nparameters.arena.time-limit = 1' };

test("a recording is watched and downloaded by a player who gave the code, and by nobody else", async (t) => {
  const server = await startServer(BRIEF);
  await server.admin("invite", "sesame");
  const tab = await Tab.open(t, browser, `${server.url}?invite=sesame`);
  t.after(server.stop);
  await tab.play("Ann", "brief");
  await tab.page.getByRole("link", { name: "Watch this match" }).click();
  await tab.page.locator("#transport").waitFor();
  await tab.page.context().clearCookies();
  await tab.page.reload();
  await until("it plays", async () => Number(await tab.page.inputValue("#seek")) > 10);
  const [download] = await Promise.all([tab.page.waitForEvent("download"), tab.page.click("#download")]);
  assert.equal(await inTime(download.failure(), () => "the download has ended"), null);

  const stranger = new Tab(await browser.newPage());
  await stranger.page.goto(tab.page.url());
  await stranger.page.getByText("This server is private").waitFor();
  assert.equal(stranger.setup, null);
});
