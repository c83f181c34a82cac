// A page takes a match over from the server's views, and goes back to them whenever it must.

import assert from "node:assert/strict";
import { after, before, test } from "node:test";

import { nextPictures } from "./devices.js";
import { RANGE, fixture, startBrowser, startServer, until } from "./harness.js";
import { Line } from "./line.js";
import { Tab } from "./tab.js";

const duel = (rest) => `script = "arena"\nplayers = [2]\nmaps = ["range"]\n${rest}`;
const loop = 'abilities = ["rogue"]\n[parameters.rogue]\nmisdeed = "loop"\nfrom = 400';

let server;
let browser;
let line;
before(async () => {
  const files = {
    ...RANGE,
    "rogue.wasm": fixture("rogue"),
    "in-step.toml": duel('net_mode = "lockstep"'),
    "loop.toml": duel(loop),
    "long.toml": 'script = "arena"\nplayers = [2]\nmaps = ["road"]',
    "maps/road.toml": 'title = "Road"\nsize = [500, 10]\nstarts = [[4, 3], [4, 7]]',
  };
  line = await Line.open();
  [server, browser] = await Promise.all([startServer(files, undefined, line.config), startBrowser()]);
  line.leadTo(server.url);
});
after(() => Promise.all([line?.close(), server?.stop(), browser?.close()]));

/** Ann is on a page that may run the match. Bob's stays on views, and so shows what the server has. */
async function seat(t, variant, prepare = async () => {}) {
  const { seats } = await server.launch(variant, 2);
  const ann = await Tab.open(t, browser, "about:blank");
  await prepare(ann.page);
  await ann.page.goto(`${line.url}#seat=${seats[0].token}`);
  const bob = await Tab.open(t, browser, `${server.url}#seat=${seats[1].token}`, { hasWorkers: false });
  await until("both see the match", () => ann.view && bob.view);
  return [ann, bob];
}

const says = (tab, text) => until(`F3 says ${text}`, async () => text.test(await tab.page.textContent("#figures")));

/** Checks that Ann's keys reach the server, and that she sees where they take her. */
async function stillPlays(ann, bob) {
  const [, from] = bob.position(0);
  const key = from > 5 ? "KeyW" : "KeyS";
  await ann.page.keyboard.down(key);
  await until("Ann has moved on the server", () => Math.abs(bob.position(0)[1] - from) > 0.5);
  await ann.page.keyboard.up(key);
  await until("her page agrees", () => !ann.held("move") && String(ann.position()) === String(bob.position(0)));
  assert.equal(
    await bob.page
      .getByText(/has left|lost|out of sync/i)
      .filter({ visible: true })
      .count(),
    0,
  );
}

/** Runs in a worker. It adds a step to each call into a script. */
async function afterEachCall(step) {
  const { Guest } = await import("/worker/runtime.js");
  const { call } = Guest.prototype;
  Guest.prototype.call = function (index) {
    call.call(this, index);
    if (step === "hang") for (;;);
    if (step === "dawdle") for (const end = performance.now() + 2; performance.now() < end;);
    if (step === "spoil") {
      // This sets the last byte to 1, and then marks every block as written.
      this.mark(0, this.size(0) - 1, this.size(0));
      this.mark(0, 0, 65536);
    }
  };
}

for (const [step, reason] of [
  ["hang", /the server: the match stopped answering/],
  // On a busy machine, one spell of work may take long enough for the first reason.
  ["dawdle", /the server: (this device is too slow|the match stopped answering)/],
  ["spoil", /the server: it went out of sync/],
]) {
  test(`a page whose scripts ${step} goes back to views, says why, and tries again`, async (t) => {
    const [ann, bob] = await seat(t, step === "hang" ? "in-step" : "range");
    await ann.predicts();
    await stillPlays(ann, bob);
    const desyncs = await server.metric("desyncs_total");
    // The worker may be ended before it answers.
    ann.page
      .workers()[0]
      .evaluate(afterEachCall, step)
      .catch(() => {});
    await says(ann, reason);
    t.diagnostic((await ann.page.textContent("#figures")).match(/the server: .*/)?.[0] ?? "");
    await stillPlays(ann, bob);
    await ann.predicts();
    await stillPlays(ann, bob);
    assert.equal((await server.metric("desyncs_total")) - desyncs, step === "spoil" ? 1 : 0);
  });
}

test("a hidden tab is on views until it is shown again", async (t) => {
  const [ann, bob] = await seat(t, "in-step");
  const hide = (value) => {
    Object.defineProperty(document, "hidden", { value, configurable: true });
    document.dispatchEvent(new Event("visibilitychange"));
  };
  await says(ann, /this device.*Input delay/);
  await ann.page.evaluate(hide, true);
  await says(ann, /the server: the tab was hidden/);
  await until("its worker and its peer are gone", async () => {
    return ann.page.workers().length === 0 && (await server.metric("page_peers")) === 0;
  });
  // As when someone flips through their tabs.
  for (let flip = 0; flip < 15; flip++) await ann.page.evaluate(hide, flip % 2 === 1);
  await ann.predicts();
  await stillPlays(ann, bob);
});

test("a browser that cannot compile a script stays on views", async (t) => {
  const refuse = '\nProgram.prototype.addModule = () => { throw new WebAssembly.CompileError("no tail calls"); };';
  const [ann, bob] = await seat(t, "range", (page) =>
    page.context().route("**/worker/runtime.js", async (route) => {
      const response = await route.fetch();
      await route.fulfill({ response, body: (await response.text()) + refuse });
    }),
  );
  await says(ann, /the server: .*no tail calls/);
  await ann.page.keyboard.press("F3");
  await ann.screenshot("on-views");
  await stillPlays(ann, bob);
});

test("an endless loop in a predicted frame hangs neither the tab nor the match", async (t) => {
  const [ann, bob] = await seat(t, "loop");
  await ann.predicts();
  assert.ok(ann.view.tick < 400, "the page runs the match before the loop");
  await bob.page.locator("#problems", { hasText: /fuel/ }).waitFor();
  await nextPictures(ann.page);
  await ann.predicts();
  await stillPlays(ann, bob);
});

test("datagrams take the WebSocket while UDP is blocked", async (t) => {
  const [ann, bob] = await seat(t, "range");
  await says(ann, /Datagrams byWebTransport/);
  t.after(() => (line.blocksUdp = false));
  line.blocksUdp = true;
  await says(ann, /this deviceDatagrams byWebSocket/);
  await stillPlays(ann, bob);

  await ann.page.reload();
  await says(ann, /this deviceDatagrams byWebSocket.*Rollback depth/);
  await stillPlays(ann, bob);
});

test("the module and the scripts are fetched once, and not for each match", async (t) => {
  const began = line.bytes.down;
  const [ann] = await seat(t, "range");
  await ann.predicts();
  const first = line.bytes.down - began;
  const { seats } = await server.launch("in-step", 2);
  await ann.page.goto("about:blank");
  ann.source = null;
  const before = line.bytes.down;
  await ann.page.goto(`${line.url}#seat=${seats[0].token}`);
  await Tab.open(t, browser, `${server.url}#seat=${seats[1].token}`, { hasWorkers: false });
  await ann.predicts();
  const second = line.bytes.down - before;
  t.diagnostic(`${first} bytes for the first match, and ${second} for the second`);
  assert.ok(second < 150_000, "the arena's script alone is larger");
});

test("a walking fighter does not jump when the page takes over", async (t) => {
  t.after(() => (line.conditions.roundTripMs = 0));
  line.conditions.roundTripMs = 150;
  let release;
  const released = new Promise((resolve) => (release = resolve));
  const hold = (page) => page.context().route("**/engine.bin", (route) => released.then(() => route.continue()));
  const [ann] = await seat(t, "long", hold);
  await ann.page.evaluate(async () => {
    const { Camera } = await import("/draw/camera.js");
    const { update } = Camera.prototype;
    window.path = [];
    Camera.prototype.update = function (focus, ...rest) {
      update.call(this, focus, ...rest);
      if (focus) window.path.push([performance.now(), focus.x]);
    };
  });
  await ann.page.keyboard.down("KeyD");
  await until("she walks", () => ann.position()[0] > 10);
  release();
  await ann.predicts();
  const { frame } = ann.view;
  await until("the glide is over", () => ann.view.frame > frame + 40);

  const path = (await ann.page.evaluate(() => window.path)).filter(([, x]) => x > 7);
  const speed = (path.at(-1)[1] - path[0][1]) / (path.at(-1)[0] - path[0][0]);
  // How far each picture is from where steady walking would have taken her, in milliseconds of walking.
  const leaps = path.slice(1).map(([at, x], index) => (x - path[index][1]) / speed - (at - path[index][0]));
  const worst = Math.max(...leaps);
  t.diagnostic(`the longest leap is ${worst.toFixed()} ms of walking`);
  assert.ok(worst < 120, "the page is over 200 ms ahead of the server's views");
});
