// A script from each of today's SDKs and toolchains gives the host's checksums in the page.

import path from "node:path";
import { test } from "node:test";

import { ROOT } from "../harness.js";
import { assertReplays, recordingsIn } from "../replayer.js";
import { startSite } from "../site.js";
import { BROWSERS } from "../window.js";

/** `tests/run languages` leaves them here. */
const RECORDINGS = path.join(ROOT, "target/languages/recordings");

for (const [name, launch] of Object.entries(BROWSERS)) {
  test(`their recordings replay in ${name}`, async (t) => {
    const [site, browser] = await Promise.all([startSite(["arena"]), launch()]);
    await assertReplays(t, browser, site, recordingsIn(RECORDINGS)).finally(() => {
      t.after(() => Promise.all([site.stop(), browser.close()]));
    });
  });
}
