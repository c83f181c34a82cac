// A page in Chromium, a page in Firefox and a native peer, over a line with a round trip of 150 ms.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { writeFileSync } from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { promisify } from "node:util";

import { predicts, seatPages } from "../both-browsers.js";
import { BINARY, until } from "../harness.js";

const FRAMES = 5000;
const endless = (abilities) => `script = "arena"\nmode = "ffa"\nplayers = [3]\nmaps = ["foundry"]
abilities = ${JSON.stringify(abilities)}\nparameters.arena.score-limit = 1000`;

test("two pages and a native peer play through a swap and a reload, with no desync and no press lost", async (t) => {
  const conditions = { roundTripMs: 150, jitterMs: 20, loss: 0.03 };
  const { server, launched, windows } = await seatPages(t, conditions, endless(["presses"]), 3);
  const { matches } = await (await fetch(`${server.url}matches`)).json();
  const address = `${matches[0].address}&token=${launched.seats[2].token}`;
  const flags = ["join", address, "--frames", FRAMES, "--json", "--data", "peer"];
  const peer = promisify(execFile)(BINARY, flags, { cwd: server.folder });
  t.after(() => peer.child.kill("SIGKILL"));
  let isOver = false;
  peer.finally(() => (isOver = true)).catch(() => {});

  const pressed = [0, 0];
  const press = async (times) => {
    for (let time = 0; time < times && !isOver; time++) {
      const walk = ["w", "a", "s", "d"][time % 4];
      const act = async ({ page }, seat) => {
        await page.keyboard.down(walk);
        await page.keyboard.press("f");
        pressed[seat]++;
        await setTimeout(150);
        await page.keyboard.up(walk);
      };
      await Promise.all(windows.map(act));
    }
  };
  // Each page also shows the other's count, which it has from the server.
  const countsAgree = async () => {
    const read = () => [...document.querySelectorAll("#hud-top li")].map((item) => item.textContent);
    for (const { page } of windows) {
      await until(`the counts are ${pressed}`, async () => {
        const shown = await page.evaluate(read);
        return pressed.every((count, seat) => shown.includes(`Seat ${seat}${count}`));
      });
    }
  };

  await countsAgree();
  await press(20);
  await Promise.all(windows.map(predicts));
  await Promise.all(windows.map((window) => window.sees("#figures", "WebTransport")));

  writeFileSync(path.join(server.folder, "test.toml"), endless(["presses", "grapple"]));
  await server.admin("upload", "test.toml");
  await Promise.all([server.admin("swap", "--yes"), press(20)]);
  for (const { page } of windows) await page.waitForSelector("[data-control=grapple]");
  await countsAgree();

  for (const window of windows) {
    await window.page.reload();
    await countsAgree();
    // These fall before, during and after the page's taking over.
    await press(30);
    await predicts(window);
    await countsAgree();
  }

  await press(Infinity);
  await countsAgree();
  await Promise.all(windows.map(predicts));
  const result = JSON.parse((await peer).stdout);
  t.diagnostic(`${pressed} presses, and the native peer's ${JSON.stringify(result)}`);
  assert.ok(result.frames >= FRAMES);
  assert.equal(await server.metric("desyncs_total"), 0);
});
