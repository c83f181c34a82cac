// A match with one page in Chromium and one in Firefox, behind a line.

import { fixture, startServer } from "./harness.js";
import { Line } from "./line.js";
import { BROWSERS, openWindow } from "./window.js";

/** Launches a match, and opens its first seats in the two browsers. */
export async function seatPages(t, conditions, variant, seats) {
  const line = await Line.open(conditions);
  const files = { "test.toml": variant, "presses.wasm": fixture("presses") };
  const server = await startServer(files, undefined, line.config);
  line.leadTo(server.url);
  const browsers = await Promise.all(Object.values(BROWSERS).map((launch) => launch()));
  const windows = await Promise.all(browsers.map((browser) => openWindow(t, browser, `${server.url}healthz`)));
  t.after(() => Promise.all(browsers.map((browser) => browser.close())));
  t.after(() => server.crash().then(server.stop));
  t.after(() => line.close());
  const launched = await server.launch("test", seats);
  const sit = async ({ page }, seat) => {
    // A small picture leaves two cores enough for everyone.
    await page.setViewport({ width: 640, height: 400 });
    await page.goto(`${line.url}#seat=${launched.seats[seat].token}`);
  };
  await Promise.all(windows.map(sit));
  return { server, launched, windows };
}

export const predicts = (window) => window.sees("#figures", "this device");
