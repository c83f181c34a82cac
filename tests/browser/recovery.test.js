// The out-of-sync dialogs, the options menu and chat, for browser seats and on a peer's page.

import assert from "node:assert/strict";
import { mkdtempSync, readFileSync, readdirSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { after, before, test } from "node:test";
import { execFileSync } from "node:child_process";

import { BINARY, startBrowser, startPeer, startRetick, startServer, until } from "./harness.js";
import { Tab } from "./tab.js";

const TRIO = { "trio.toml": 'script = "skirmish"\ntitle = "Trio"\nplayers = [3]\nmaps = ["quarry"]' };

let browser;
before(async () => (browser = await startBrowser()));
after(() => browser?.close());

/** Seats a page, which drops in if the match is running. */
async function sit(t, server, name) {
  const tab = await Tab.open(t, browser, server.url);
  await tab.play(name, "trio");
  await tab.predicts();
  await until(`${name} sees the match run`, () => tab.view?.frame > 5);
  return tab;
}

/** Seats Bob, a peer that goes wrong two seconds later, and opens his page. */
async function seatOddPeer(t, server) {
  const peer = await startPeer(t, [server.url, "--variant", "trio", "--name", "Bob", "--corrupt-after", "40"]);
  return [peer, await Tab.open(t, browser, peer.url)];
}

const dialog = (tab) => tab.page.getByRole("dialog", { name: "The game is out of sync" });
const button = (tab, name) => tab.page.getByRole("button", { name });
const message = (tab, text) => tab.page.locator("#notices li", { hasText: text }).first().waitFor();

function lists(tab, expected) {
  return until(`the dialog lists ${expected}`, async () => {
    return (await dialog(tab).locator(".attendees li").allTextContents()).join(", ") === expected;
  });
}

async function playsOn(tab) {
  await dialog(tab).waitFor({ state: "hidden" });
  const { frame } = tab.view;
  await until("the match plays on", () => tab.view.frame > frame + 10);
}

test("a master saves, chats, and loads from the dialog while a peer's page waits", async (t) => {
  const server = await startServer(TRIO);
  const ann = await sit(t, server, "Ann");
  await button(ann, "Options").click();
  assert.equal(await button(ann, "Load Game").isDisabled(), true);
  await ann.screenshot("options");
  await button(ann, "Save Game").click();
  await message(ann, "Saved as number 1");

  await ann.page.locator("#stage:focus").press("Enter");
  const sent = ann.inputs.length;
  await ann.page.keyboard.type("<b>qwerasdf 123");
  await ann.screenshot("chat");
  await ann.page.keyboard.press("Enter");
  await message(ann, "Ann: <b>qwerasdf 123");
  assert.deepEqual(
    ann.inputs.slice(sent).flatMap(({ presses }) => presses),
    [],
    "typing is no input",
  );

  const [peer, bob] = await seatOddPeer(t, server);
  t.after(server.stop);
  await lists(ann, "★AnnOK, BobDesynced");
  await lists(bob, "★AnnDesynced, BobOK");
  assert.equal(ann.view.frame, bob.view.frame);
  const buttons = (tab) => dialog(tab).locator(".actions button:visible").allTextContents();
  assert.deepEqual(await buttons(ann), ["Load Game", "Continue", "Quit"]);
  assert.match((await buttons(bob)).join(), /^Quit( \(\d+\))?$/);
  assert.equal(await button(ann, "Quit").isEnabled(), true);
  await ann.page.keyboard.press("Escape");
  await ann.page.keyboard.press("Escape");

  await dialog(bob).getByLabel("Chat").fill("was it me?");
  await bob.page.keyboard.press("Enter");
  await dialog(ann).getByText("Bob: was it me?").waitFor();
  await message(ann, "Bob: was it me?");
  await Promise.all([ann.screenshot("master"), bob.screenshot("waiting")]);

  const halted = ann.view;
  await dialog(ann).getByRole("button", { name: "Load Game" }).click();
  await ann.screenshot("saves");
  assert.equal(await dialog(bob).isVisible(), true);
  await button(ann, /^Save 1/).click();
  const counting = (tab) => dialog(tab).getByText(/Loading save 1 in [1-5]…/);
  await Promise.all([counting(ann).waitFor(), counting(bob).waitFor()]);
  for (const name of ["Load Game", "Continue"]) assert.equal(await button(ann, name).isDisabled(), true);
  await Promise.all([playsOn(ann), playsOn(bob), message(bob, "Loaded save 1")]);
  for (const { view } of [ann, bob]) assert.ok(view.frame - view.tick > halted.frame - halted.tick + 30);
  assert.match(peer.log(), /wrote the report .*-seat-1\.report/);
  assert.equal(readdirSync(path.join(server.folder, "retick-data/reports")).length, 1);

  await button(bob, "Options").click();
  await bob.page.getByText("Only the master, Ann, saves and loads.").waitFor();
  await button(ann, "Options").click();
  await button(ann, "Load Game").click();
  await playsOn(ann);
  const behind = bob.view.frame - bob.view.tick;
  await button(ann, /^Save 1/).click();
  await ann.page.locator("#countdown", { hasText: "Loading save 1" }).waitFor();
  await ann.screenshot("countdown");
  await until("the save is loaded again", () => bob.view.frame - bob.view.tick > behind);
  await playsOn(bob);
  assert.equal(peer.log().match(/out of sync from/g).length, 1);
  await ann.predicts();
  assert.equal(await server.metric("desyncs_total"), 1, "her page has stayed in sync through both loads");
});

test("a browser seat waits, may quit after a while, and Continue splits the match", async (t) => {
  const server = await startServer(TRIO);
  const ann = await sit(t, server, "Ann");
  const cy = await sit(t, server, "<i>Cy");
  await cy.page.setViewportSize({ width: 360, height: 640 });
  const quit = dialog(cy).getByRole("button", { name: /^Quit/ });
  const disabledAtFirst = quit.waitFor().then(() => quit.isDisabled());
  const [, bob] = await seatOddPeer(t, server);
  t.after(server.stop);
  assert.equal(await disabledAtFirst, true);
  await lists(cy, "★AnnOK, <i>CyOK, BobDesynced");
  await dialog(cy).getByText("Waiting for Ann to decide").waitFor();
  await cy.screenshot("phone");
  assert.equal(await button(ann, "Load Game").isDisabled(), true);

  await quit.click();
  await cy.page.locator("#match").waitFor({ state: "hidden" });
  await lists(bob, "★AnnDesynced, <i>CyQuit, BobOK");
  await message(ann, "<i>Cy has left the match");

  await button(ann, "Continue").click();
  await Promise.all([message(ann, "another game: Bob"), message(bob, "another game: Ann")]);
  await Promise.all([playsOn(ann), playsOn(bob)]);
  await button(bob, "Options").click();
  await button(bob, "Save Game").click();
  await message(bob, "Saved as number 1");
});

test("when the master quits the dialog, the others can only quit", async (t) => {
  const server = await startServer(TRIO);
  const ann = await sit(t, server, "Ann");
  const [peer, bob] = await seatOddPeer(t, server);
  t.after(server.stop);
  await dialog(ann).getByRole("button", { name: "Quit" }).click();
  await lists(bob, "★AnnQuit, BobOK");
  await dialog(bob).getByText("You can only quit").waitFor();
  assert.equal(await dialog(bob).locator(".actions button:visible").count(), 1);
  await button(bob, /^Quit/).click();
  await bob.page.getByText("You have left the match").waitFor();
  assert.equal(await peer.exited, 1, "it left out of sync");
});

test("a recording that goes out of sync shows the plain box", async (t) => {
  const folder = mkdtempSync(path.join(tmpdir(), "retick-"));
  // Two plays of one launch, spliced after the first chunk of 64 frames.
  const [start, end] = [[], ["--rtt", "200"]].map((flags) => {
    execFileSync(BINARY, [..."sim skirmish --frames 128 --record a.retick --log off".split(" "), ...flags], {
      cwd: folder,
    });
    const bytes = readFileSync(path.join(folder, "a.retick"));
    const chunks = [];
    for (let at = 12; at < bytes.length; at += 16 + bytes.readUInt32LE(at)) chunks.push(at);
    return [bytes.subarray(0, chunks.at(-2)), bytes.subarray(chunks.at(-2))];
  });
  writeFileSync(path.join(folder, "a.retick"), Buffer.concat([start[0], end[1]]));
  const server = await startRetick(["replay", "a.retick", "--watch"], folder);
  const tab = await Tab.open(t, browser, server.url);
  t.after(server.stop);
  const box = tab.page.getByRole("dialog", { name: "The game is out of sync." });
  await box.waitFor();
  assert.deepEqual(await box.getByRole("button").allTextContents(), ["Continue", "Stop"]);
  await tab.screenshot("recording");
  await box.getByRole("button", { name: "Stop" }).click();
  await until("it stands at the last true frame", () => tab.view.frame === 64);
  assert.equal(await box.isVisible(), false);

  await tab.page.click("#play-pause");
  await box.getByRole("button", { name: "Continue" }).click();
  await until("it plays to the end", () => tab.view.frame === 128);
  await tab.page.getByText("what follows may not be what happened").waitFor();
});
