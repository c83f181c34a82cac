// Slips of the hand, lost connections and other keyboards.

import assert from "node:assert/strict";
import { after, before, test } from "node:test";

import { startBrowser, startServer, until } from "./harness.js";
import { checkLayout } from "./layout.js";
import { Tab } from "./tab.js";

const GAMES = {
  "pair.toml": 'script = "arena"\ntitle = "Pair"\nplayers = [2]\ndrop_in = false',
  "brief.toml": 'script = "arena"\nplayers = [4]\nparameters.arena.time-limit = 1',
};
const PHONE = { viewport: { width: 390, height: 760 }, isMobile: true, hasTouch: true };

let server;
let browser;
before(async () => {
  [server, browser] = await Promise.all([startServer(GAMES, undefined, "queue.room_wait_ms = 0"), startBrowser()]);
});
after(() => Promise.all([server?.stop(), browser?.close()]));

/** Queues for a game with people alone. */
async function queue(tab, name, variant = "pair") {
  await tab.page.uncheck("#fill");
  await tab.play(name, variant);
}

/** Gives a function that cuts a tab's connection, or with false lets it come back. */
async function wire({ page }) {
  let [isCut, socket] = [false, null];
  await page.routeWebSocket(/ws$/, (route) => (isCut ? route.close() : (socket = route).connectToServer()));
  await page.reload();
  return (cut) => (isCut = cut) && socket.close();
}

test("a match outlasts stray keys and a lost connection, and everyone hears who is back", async (t) => {
  const [ann, bob] = [await Tab.open(t, browser, server.url, PHONE), await Tab.open(t, browser, server.url)];
  const cut = await wire(bob);
  await queue(ann, "Ann");
  await queue(bob, "Bob");
  await Promise.all([ann.score("Bob"), bob.score("Ann")]);
  await checkLayout(bob, "match");
  for (const key of ["Escape", "Space", "Escape"]) await bob.page.keyboard.press(key);
  await bob.page.dblclick("#leave");
  await bob.page.getByText("Other people are still playing it.").waitFor();
  await bob.screenshot("leaving");
  for (const key of ["Space", "Escape"]) await bob.page.keyboard.press(key);

  await bob.page.click("#show-chat");
  cut(true);
  await bob.page.locator("#offline").waitFor();
  await bob.page.keyboard.type("brb");
  await bob.page.keyboard.press("Enter");
  await bob.page.locator(".chat-log", { hasText: "That was not sent" }).waitFor();
  assert.equal(await bob.page.inputValue("#match-chat input"), "brb");
  const heard = (tab, hasText) => tab.page.locator(".chat-log li", { hasText }).first().waitFor({ state: "attached" });
  await heard(ann, "Bob: connection lost");
  cut(false);
  await heard(ann, "Bob is back");
  await heard(bob, "The computer played for you");

  await bob.page.locator("#match-chat input").evaluate((input) => {
    for (let line = 0; line < 8; line++) {
      input.value = "again";
      input.form.requestSubmit();
    }
  });
  await heard(bob, "writing too fast");
  assert.equal(await bob.page.inputValue("#match-chat input"), "again");
});

test("the bar shows a French keyboard's letters, and no key stays down", async (t) => {
  const tab = await Tab.open(t, browser, server.url);
  await tab.play("Cy", "pair");
  await tab.score("Cy");
  const key = (type, code, key) => tab.page.dispatchEvent("#stage", type, { code, key });
  await key("keydown", "KeyW", "z");
  await key("keydown", "KeyA", "q");
  await tab.page.locator("#controls kbd", { hasText: "Z Q S D" }).waitFor();
  await until("she walks", () => tab.held("move"));
  await key("keyup", "MetaLeft", "Meta");
  await until("she stops", () => !tab.held("move"));
});

test("a ticket outlasts Escape in a field and the watching of a match", async (t) => {
  const [di, ed, flo] = await Promise.all([0, 1, 2].map(() => Tab.open(t, browser, server.url)));
  await di.play("Di", "pair");
  await queue(ed, "Ed", "arena-duel");
  await ed.page.press("#name", "Escape");
  await ed.page.dispatchEvent("#cancel", "keydown", { code: "Escape", isComposing: true });
  const watch = async () => {
    await ed.page.locator("#matches li", { hasText: "Di" }).getByRole("button").click();
    await ed.score("Di");
  };
  await watch();
  await ed.leave();
  await ed.page.locator("#cancel").waitFor();
  await watch();
  await queue(flo, "Flo", "arena-duel");
  await ed.score("Flo");
  assert.notEqual(ed.setup.seat, null);
});

test("a double click on Play Again ticks nothing beneath it", async (t) => {
  const { page } = await Tab.open(t, browser, server.url);
  await page.check("[name=variant][value=brief]");
  await page.click("#play");
  await page.dblclick("#again");
  assert.equal(await page.locator("[name=variant]:checked").count(), 1);
});

test("the form keeps what was refused or not meant, and says what does not count", async (t) => {
  const tab = await Tab.open(t, browser, server.url, PHONE);
  const { page } = tab;
  await page.click("#preferences summary");
  await page.getByLabel("player count", { exact: true }).fill("");
  await page.getByText("This wish needs a number").waitFor();

  const slider = page.getByLabel("Weight of big map", { exact: true });
  await slider.evaluate((element) => element.scrollIntoView({ block: "center" }));
  const [{ x, y }, screen] = [await slider.boundingBox(), await page.context().newCDPSession(page)];
  const touch = (type, ...touchPoints) => screen.send("Input.dispatchTouchEvent", { type, touchPoints });
  await touch("touchStart", { x: x + 20, y: y + 15 });
  for (let step = 1; step < 10; step++) await touch("touchMove", { x: x + 20, y: y + 15 + 20 * step });
  await touch("touchEnd");
  assert.equal(await slider.inputValue(), "0");

  const isRefused = () => page.locator("#lines", { hasText: "writing too fast" }).isVisible();
  await until("a line is refused", async () => {
    await page.fill("#line", "again");
    await page.press("#line", "Enter");
    return isRefused();
  });
  await until("it is back in the box", async () => (await page.inputValue("#line")) === "again");

  await page.uncheck("#fill");
  await page.getByRole("button", { name: "Join Skirmish", exact: true }).click();
  await page.getByText("You have joined a room, so no tick or wish applies.").waitFor();
  await page.click("#carry summary");
  await page.click("#cancel");
  await checkLayout(tab, "lobby");
});

test("a player outlasts the loss of the page's storage, and moves to another device by a link", async (t) => {
  const { page } = await Tab.open(t, browser, server.url);
  await page.locator("#play:enabled").waitFor();
  await page.fill("#name", "Gil");
  await page.press("#name", "Tab");
  await page.locator("#people", { hasText: "Gil" }).waitFor();
  await page.evaluate(() => [localStorage, sessionStorage].forEach((storage) => storage.clear()));
  await page.reload();
  await until("she is known by the cookie", async () => (await page.inputValue("#name")) === "Gil");

  const link = await page.inputValue("#own-link");
  await page.goto("about:blank");
  const other = await Tab.open(t, browser, link);
  await until("she is known by the link", async () => (await other.page.inputValue("#name")) === "Gil");
  assert.equal(other.page.url(), server.url);
});
