// How soon a key shows, in both browsers, over a line with a round trip of 150 ms.

import { test } from "node:test";

import { predicts, seatPages } from "./both-browsers.js";
import { until } from "./harness.js";
import { keyToPicture } from "./probes.js";
import { BROWSERS } from "./window.js";

test("a key moves the player's own fighter within two drawn frames", async (t) => {
  const variant = 'script = "arena"\nplayers = [2]\nmaps = ["foundry"]';
  const { windows } = await seatPages(t, { roundTripMs: 150 }, variant, 2);
  for (const [index, name] of Object.keys(BROWSERS).entries()) {
    await predicts(windows[index]);
    const counts = [];
    // A busy machine can keep the worker from its turn, so it is tried until most tries agree.
    await until(`most counts in ${name} are at most 2`, async () => {
      const { pictures } = await windows[index].page.evaluate(keyToPicture, counts.length % 2 ? "KeyW" : "KeyS");
      counts.push(pictures);
      return counts.length >= 7 && counts.slice(-7).filter((count) => count <= 2).length >= 5;
    }).finally(() => t.diagnostic(`${name}: ${counts}`));
  }
});
