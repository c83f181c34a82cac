// Invite codes, private rooms and party chat keep to those whom they are for.

import assert from "node:assert/strict";
import { after, before, test } from "node:test";

import { inTime, startBrowser, startServer, until } from "./harness.js";
import { Tab } from "./tab.js";

let browser;
before(async () => (browser = await startBrowser()));
after(() => browser?.close());

const BRIEF = { "brief.toml": 'script = "arena"\ntitle = "Brief"\nplayers = [4]\nparameters.arena.time-limit = 1' };

test("a recording is watched and downloaded by a player who gave the code, and by nobody else", async (t) => {
  const server = await startServer(BRIEF);
  await server.admin("invite", "sesame");
  const tab = await Tab.open(t, browser, `${server.url}#invite=sesame`);
  t.after(server.stop);
  await tab.play("Ann", "brief");
  await tab.page.getByRole("link", { name: "Watch this match" }).click();
  await tab.page.locator("#transport").waitFor();
  await tab.page.context().clearCookies();
  await tab.page.reload();
  await until("it plays", async () => Number(await tab.page.inputValue("#seek")) > 10);
  const [download] = await Promise.all([tab.page.waitForEvent("download"), tab.page.click("#download")]);
  assert.equal(await inTime(download.failure(), () => "the download has ended"), null);

  const stranger = await Tab.blank(browser);
  await stranger.page.goto(tab.page.url());
  await stranger.page.getByText("This server is private").waitFor();
  assert.equal(stranger.setup, null);
});

test("the admin's link keeps the code out of every request, and a link with a query still works", async (t) => {
  const server = await startServer();
  await server.admin("invite", "sesame");
  const admin = await Tab.open(t, browser, (await server.admin("page")).trim());
  await admin.page.getByRole("link", { name: "Players" }).click();
  const state = await admin.page.locator("#invite-state", { hasText: "http" }).textContent();
  const links = [state.match(/http\S+/)[0], `${server.url}?invite=sesame`];
  for (const [requestsWithCode, link] of links.entries()) {
    const tab = await Tab.open(t, browser, "about:blank");
    const sent = [];
    tab.page.on("request", (request) => sent.push(`${request.url().split("#")[0]} ${request.headers().referer}`));
    await tab.page.goto(link);
    await tab.page.locator("#play:enabled").waitFor();
    assert.equal(sent.filter((line) => line.includes("sesame")).length, requestsWithCode);
  }
  t.after(server.stop);
});

test("a private room's recording is watched by its player, and is not there for a stranger", async (t) => {
  const server = await startServer(BRIEF);
  const [ann, stranger] = await Promise.all([0, 1].map(() => Tab.open(t, browser, server.url)));
  t.after(server.stop);
  await ann.page.locator("#play:enabled").waitFor();
  await ann.page.click("#new-room");
  await ann.page.locator("#party").waitFor();
  await ann.play("Ann", "brief");
  await ann.page.getByRole("link", { name: "Watch this match" }).click();
  await until("it plays", async () => Number(await ann.page.inputValue("#seek")) > 10);

  await stranger.page.goto(ann.page.url());
  await stranger.page.getByText("There is no such recording here").waitFor();
  assert.equal(stranger.setup, null);
});

test("a line for the party stays unsent when its writer is removed", async (t) => {
  const server = await startServer();
  const [ann, cy] = await Promise.all([0, 1].map(() => Tab.open(t, browser, server.url)));
  await ann.page.locator("#play:enabled").waitFor();
  await ann.page.click("#new-party");
  await ann.page.locator("#party").waitFor();
  const bob = await Tab.open(t, browser, await ann.page.inputValue("#party-link"));
  t.after(server.stop);
  await bob.page.selectOption("#audience", "party");
  await bob.page.fill("#line", "our secret");
  await ann.page.getByRole("button", { name: /^Remove/ }).click();
  await bob.page.locator("#no-party").waitFor();
  await bob.page.press("#line", "Enter");
  await bob.page.getByText("That was not sent").waitFor();
  assert.equal(await bob.page.inputValue("#line"), "our secret");
  await bob.screenshot("party-line-unsent");

  await bob.page.selectOption("#audience", "all");
  await bob.page.fill("#line", "hello");
  await bob.page.press("#line", "Enter");
  await cy.page.locator("#lines", { hasText: "hello" }).waitFor();
  assert.doesNotMatch(await cy.page.textContent("#lines"), /secret/);
});
