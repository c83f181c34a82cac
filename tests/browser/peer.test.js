// A peer's own page, and the ways to a peer and to watching from the server's page.

import assert from "node:assert/strict";
import { after, before, test } from "node:test";

import { RANGE, startBrowser, startPeer, startServer, until } from "./harness.js";
import { Tab } from "./tab.js";

let server;
let browser;
before(async () => ([server, browser] = await Promise.all([startServer(RANGE), startBrowser()])));
after(() => Promise.all([server?.stop(), browser?.close()]));

test("a player on a peer's page moves, sees the figures, shoots and wins", async (t) => {
  const bob = await Tab.open(t, browser, server.url);
  await bob.page.check("#wait-for-person");
  await bob.play("Bob", "range");
  await bob.page.getByText("Waiting for another person").waitFor();
  const peer = await startPeer(t, [server.url, "--variant", "range", "--name", "Ann"]);
  const ann = await Tab.open(t, browser, peer.url);
  await ann.page.getByText("Preparing the scripts").or(ann.page.locator("#stage")).filter({ visible: true }).waitFor();
  assert.equal(await ann.score("Ann"), "0");
  assert.equal(await ann.page.isVisible("#lobby"), false);

  const [, top] = ann.position();
  await ann.page.keyboard.down("KeyS");
  await until("Ann has moved on her own page", () => ann.position()[1] > top + 1);
  await ann.page.keyboard.up("KeyS");
  await until("the server agrees on where she stopped", () => {
    const [own, served] = [ann.position(), bob.position(ann.setup.seat)];
    return !ann.held("move") && Math.hypot(own[0] - served[0], own[1] - served[1]) < 0.01;
  });

  await ann.page.keyboard.press("F3");
  const figures = /Round trip\d+ ms.*Loss\d+%.*Buffer-?\d+ frame.*Rollback depth\d+ frame/;
  await ann.page.locator("#figures", { hasText: figures }).waitFor();

  await ann.aimAt(() => ann.position(bob.setup.seat));
  await ann.page.mouse.down();
  await ann.page.getByRole("heading", { name: "Victory" }).waitFor();
  await bob.page.getByRole("heading", { name: "Defeat" }).waitFor();
  assert.equal(await peer.exited, 0, peer.log());
  assert.doesNotMatch(peer.log(), /out of sync/);
  assert.match(peer.log(), /the match is over/);
  assert.deepEqual([await ann.page.isVisible("#results"), await ann.page.isVisible("#offline")], [true, false]);
});

test("a page hands its seat to a peer, watches that match, and sees the peer leave", async (t) => {
  const tab = await Tab.open(t, browser, server.url);
  const { page } = tab;
  await tab.play("<b>Ann", "skirmish");
  await page.click("#show-native");
  const [, address] = (await page.inputValue("#native-play")).match(/^retick join "(retick:.*token=.*)"$/);
  assert.doesNotMatch(await page.inputValue("#native-watch"), /token/);
  const peer = await startPeer(t, [address]);
  await page.getByText("Your seat is now in the native client").waitFor();

  const watch = page.locator("#matches li", { hasText: "<b>Ann" }).getByRole("button", { name: "Watch" });
  await page.setViewportSize({ width: 340, height: 640 });
  await watch.waitFor();
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 340, "the list fits a phone");
  await watch.click();
  await until("the page watches", () => tab.setup.seat === null);
  tab.setup = null;
  await page.reload();
  await until("it watches again after a reload", () => tab.setup?.seat === null);

  const own = await Tab.open(t, browser, peer.url);
  await own.page.click("#show-figures");
  await own.page.locator("#figures", { hasText: /Input delay\d+ frame/ }).waitFor();
  assert.equal(own.setup.seat, 0);
  await own.leave();
  await own.page.getByText("You have left the match").waitFor();
  assert.equal(await peer.exited, 0, peer.log());
  assert.doesNotMatch(peer.log(), /out of sync/);
  await page.getByText("The match is over").waitFor();
});
