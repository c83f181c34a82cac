// The lobby: wishes, the waiting room, parties, the ready check, and a peer's copy of it all.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import path from "node:path";
import { after, before, test } from "node:test";

import { startBrowser, startPeer, startRetick, startServer, until } from "./harness.js";
import { Tab } from "./tab.js";

const GAMES = {
  "trio.toml": 'script = "arena"\ntitle = "Trio"\nmode = "ffa"\nplayers = [3]',
  "brief.toml": 'script = "arena"\nmode = "1v1"\nranked = true\nparameters.arena.time-limit = 2',
};
const PROMPT = "queue.hold_ms = 0\nqueue.room_wait_ms = 0\n";

let server;
let browser;
before(async () => ([server, browser] = await Promise.all([startServer(GAMES, undefined, PROMPT), startBrowser()])));
after(() => Promise.all([server?.stop(), browser?.close()]));

/** Fills in a name, a deadline of three hours and some sliders. */
async function wish({ page }, name, weights) {
  await page.fill("#name", name);
  await page.selectOption("#deadline", "3 hours");
  await page.click("#preferences summary");
  for (const [attribute, weight] of Object.entries(weights)) {
    await page.getByLabel(`Weight of ${attribute}`, { exact: true }).fill(String(weight));
  }
}

/** How one tab shows someone in the waiting room: the stronger of red and green, and the cue beside it. */
async function colour({ page }, name) {
  const row = page.locator("#people li[style]", { hasText: name });
  // A row that has just been replaced has no style.
  const read = () => row.locator(".name").evaluate((element) => getComputedStyle(element).color);
  const style = await until("the row has a colour", read);
  const [red, green] = style.match(/\d+/g).map(Number);
  return `${red > green + 50 ? "red" : green > red + 50 ? "green" : "neither"}, ${await row.locator(".doing").textContent()}`;
}

test("three players with different sliders see the right colours, chat, and land in one match", async (t) => {
  const markup = "<img src=x><b>Cy";
  const [ann, bob, cy] = await Promise.all([0, 1, 2].map(() => Tab.open(t, browser, server.url)));
  await wish(ann, "Ann", { "big map": 10, FFA: 1 });
  await wish(bob, "Bob", { "big map": 8 });
  await wish(cy, markup, { "big map": -10, "small map": 10 });
  await bob.page.getByLabel("player count", { exact: true }).fill("3");
  await bob.page.getByLabel("Comparison of player count").selectOption("exactly");
  await bob.page.getByLabel("Whether player count is a must").selectOption("Require");
  for (const tab of [ann, bob, cy]) await tab.page.check("[name=variant][value=trio]");
  for (const tab of [ann, bob, cy]) await tab.page.click("#play");

  assert.deepEqual([await colour(ann, "Bob"), await colour(bob, "Ann")], Array(2).fill("green, great match"));
  assert.deepEqual([await colour(ann, "Cy"), await colour(cy, "Bob")], Array(2).fill("red, opposite"));
  await ann.page.locator("#standing", { hasText: /needs 1 more player.*of your 11 points.*Trio, FFA of 3/s }).waitFor();
  await ann.page.locator("#rooms .candidate", { hasText: /Trio.*2 of 3.*Ann \(guest\)/ }).waitFor();

  await cy.page.fill("#line", "<script>alert(1)</script> fine");
  await cy.page.keyboard.press("Enter");
  await ann.page.locator("#lines p", { hasText: `${markup} <script>alert(1)</script> fine` }).waitFor();
  assert.equal(await ann.page.locator("#lobby :is(img, b, script)").count(), 0);
  await bob.page.getByRole("button", { name: `Ignore ${markup}` }).click();
  await until("Bob no longer sees the line", async () => (await bob.page.locator("#lines p").count()) === 0);

  await cy.page.reload();
  await cy.page.locator("#cancel").waitFor();
  assert.equal(await cy.page.getByLabel("Weight of small map").inputValue(), "10", "wishes are remembered");
  await cy.page.click("#clear-wishes");
  for (const tab of [ann, bob, cy]) await tab.score(markup);
  assert.equal(new Set([ann, bob, cy].map((tab) => tab.setup.launch)).size, 1);
  assert.match(await ann.page.title(), /Your match is starting/);
});

test("two tabs of one browser are two players, who meet in a private room by its link", async (t) => {
  const context = await browser.newContext({ viewport: { width: 1280, height: 720 } });
  const host = await Tab.open(t, context, server.url);
  await host.page.locator("#play:enabled").waitFor();
  for (const id of ["name", "play", "line"]) {
    const isOnTop = (element) => {
      const { x, y, width, height } = element.getBoundingClientRect();
      return document.elementFromPoint(x + width / 2, y + height - 1) === element;
    };
    assert.ok(await host.page.locator(`#${id}`).evaluate(isOnTop), `#${id} needs no scrolling`);
  }
  await host.page.click("#new-room");
  await host.page.locator("#party").waitFor();
  const guest = await Tab.open(t, context, await host.page.inputValue("#party-link"));
  await guest.page.locator("#members li").nth(1).waitFor();
  await host.play("Di", "brief");
  await host.page.getByText(/Waiting for Guest \d+ to press Play/).waitFor();
  await guest.play("di");
  await host.score("di 2");
  await guest.score("Di");
});

test("a ready check is answered by keyboard, a ranked result changes the rating, and a kill keeps the wait", async (t) => {
  let own = await startServer(GAMES, undefined, `${PROMPT}queue.ready_check_ms = 60000`);
  const [ann, bob] = await Promise.all([0, 1].map(() => Tab.open(t, browser, own.url))).finally(() =>
    t.after(() => own.stop()),
  );
  for (const [tab, name] of [
    [ann, "Ann"],
    [bob, "Bob"],
  ]) {
    await wish(tab, name, { "1v1": 5 });
    await tab.page.check("[name=variant][value=brief]");
  }
  await ann.page.click("#play");
  await ann.page.locator("#facts", { hasText: /Waited0:0[3-9]/ }).waitFor();
  await own.crash();
  await ann.page.locator("#offline").waitFor();
  const flags = ["--listen", new URL(own.url).host, "--scripts", "mods", "--config", "retick.toml"];
  own = await startRetick(["serve", ...flags], own.folder);
  await ann.page.locator("#play:enabled").waitFor({ state: "attached" });
  await ann.page.locator("#standing").waitFor();
  assert.doesNotMatch(await ann.page.textContent("#facts"), /Waited0:0[0-2]/);

  await bob.page.click("#play");
  for (const { page } of [ann, bob]) {
    await page.locator("#check").waitFor();
    await until("Enter has accepted", () => page.keyboard.press("Enter").then(() => page.isHidden("#check")));
  }
  await ann.page.locator("#rating", { hasText: /Your rating in arena: 25 → / }).waitFor();
  for (const tab of [ann, bob])
    tab.errors = tab.errors.filter((error) => !/^WebSocket connection|ERR_CONNECTION/.test(error));
});

test("a peer's page shows the lobby, plays the match that is found, and queues again", async (t) => {
  const peer = await startPeer(t, [server.url]);
  const tab = await Tab.open(t, browser, peer.url);
  await tab.play("Eve", "brief");
  await tab.page.locator("body.peer #stage").waitFor();
  await tab.score("Eve");
  const first = tab.setup.launch;
  await tab.page.click("#again");
  await until("another match has begun", () => tab.setup.launch !== first);
  await tab.score("Eve");
  await tab.page.locator("#leave:visible, #to-lobby:visible").last().click();
  await until(
    "the lobby remembers her",
    async () => tab.page.url() === peer.url && (await tab.page.inputValue("#name")) === "Eve",
  );
  // The peer stops before the tab closes, and a lobby that has just loaded is still fetching from it.
  await tab.page.goto("about:blank");
});

test("an invite code is asked for, a link opens a seat that was launched by hand, and a kick ends it", async (t) => {
  writeFileSync(
    path.join(server.folder, "game.toml"),
    'variant = "arena"\n[[seat]]\nname = "Flo"\n[[seat]]\ncomputer = true',
  );
  await server.admin("invite", "sesame");
  t.after(() => server.admin("invite", "--off"));
  const [link] = (await server.admin("launch", "game.toml")).match(/http\S*#seat=\w+/);
  const tab = await Tab.open(t, browser, link);
  for (const [code, reason] of [
    ["barley", "asks for an invite code"],
    ["Sesame", "not this server's invite code"],
  ]) {
    await tab.page.getByText(reason).waitFor();
    await tab.page.fill("#invite", code);
    await tab.page.keyboard.press("Enter");
  }
  await tab.score("Flo");
  await server.admin("kick", await tab.page.getAttribute("#name", "placeholder"));
  await tab.page.getByText("An admin has removed you").waitFor();
  await tab.page.click("#enter");
  await tab.page.locator("#play:enabled").waitFor();
});
