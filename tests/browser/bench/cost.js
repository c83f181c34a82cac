// The parts of `cargo bench --bench browser` that need a server. The argument names one.

import { spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";

import { BINARY, startBrowser, startServer, until } from "../harness.js";
import { Line } from "../line.js";
import { keyToPicture } from "../probes.js";

const ROUND_TRIP_MS = 150;
/** Each measurement waits for this long after the match has begun, and then lasts for the second. */
const [SETTLE_S, MEASURE_S] = [3, 10];
const KINDS = { predicting: true, "on views": false };
const FILES = { "pair.toml": 'script = "arena"\nplayers = [2]\nmaps = ["foundry"]' };

/** Runs some work with a server of its own, which is behind a line. */
async function withServer(roundTripMs, work) {
  const line = await Line.open({ roundTripMs });
  const server = await startServer(FILES, undefined, line.config);
  line.leadTo(server.url);
  const browser = await startBrowser();
  try {
    return await work({ server, line, browser });
  } finally {
    await browser.close();
    line.close();
    await server.crash();
    await server.stop();
  }
}

/** Opens a page. It is not a `Tab`, whose listening would be a large part of the cost. */
async function visit(browser, url, predicts) {
  const page = await browser.newPage({ viewport: { width: 960, height: 540 } });
  if (!predicts) await page.addInitScript("delete window.Worker");
  await page.goto(url);
  return page;
}

function runs(page, predicts) {
  const place = predicts ? "this device" : "the server";
  return until(`the match runs on ${place}`, async () => (await page.textContent("#figures")).includes(place));
}

async function playHorde({ line, browser }, predicts) {
  const page = await visit(browser, line.url, predicts);
  await page.check("[name=variant][value=skirmish-horde]");
  await page.click("#play");
  await runs(page, predicts);
  return page;
}

/** The bytes a second to the player, and the server's share of a core. */
async function cost({ server, line }) {
  const cpuSeconds = () => {
    const fields = readFileSync(`/proc/${server.pid}/stat`, "utf8").split(" ");
    // The time in user mode and in the kernel, in hundredths of a second.
    return (Number(fields[13]) + Number(fields[14])) / 100;
  };
  await setTimeout(SETTLE_S * 1000);
  const [bytes, cpu] = [line.bytes.down, cpuSeconds()];
  await setTimeout(MEASURE_S * 1000);
  return { bytes: (line.bytes.down - bytes) / MEASURE_S, cpu: (cpuSeconds() - cpu) / MEASURE_S };
}

async function browserBytes() {
  const costs = {};
  for (const [kind, predicts] of Object.entries(KINDS)) {
    costs[kind] = await withServer(ROUND_TRIP_MS, async (setting) => {
      const page = await playHorde(setting, predicts);
      const measured = await cost(setting);
      await runs(page, predicts);
      return measured;
    });
  }
  costs.native = await withServer(ROUND_TRIP_MS, async (setting) => {
    const flags = ["join", setting.line.url, "--variant", "skirmish-horde", "--frames", "1000"];
    const peer = spawn(BINARY, flags, { cwd: setting.server.folder, stdio: "ignore" });
    await until("the peer has joined", () => setting.server.metric("peers"));
    await setTimeout(SETTLE_S * 1000);
    return cost(setting).finally(() => peer.kill("SIGKILL"));
  });
  for (const [kind, { bytes, cpu }] of Object.entries(costs)) {
    console.log(`browser_bytes: ${kind} ${bytes.toFixed()} B/s, server ${(cpu * 100).toFixed(1)}% of a core`);
  }
  console.log(`ratio browser_bytes ${(costs.predicting.bytes / costs.native.bytes).toFixed(2)}`);
}

async function keyTimes() {
  for (const roundTripMs of [0, ROUND_TRIP_MS]) {
    await withServer(roundTripMs, async ({ server, line, browser }) => {
      const { seats } = await server.launch("pair", 2);
      const kinds = Object.entries(KINDS);
      const open = ([, predicts], seat) => visit(browser, `${line.url}#seat=${seats[seat].token}`, predicts);
      const pages = await Promise.all(kinds.map(open));
      for (const [seat, [kind, predicts]] of kinds.entries()) {
        await runs(pages[seat], predicts);
        const times = [];
        for (let time = 0; time < 11; time++) {
          times.push((await pages[seat].evaluate(keyToPicture, time % 2 ? "KeyW" : "KeyS")).ms);
        }
        const median = times.sort((a, b) => a - b)[5];
        console.log(`key_to_picture: ${kind} at ${roundTripMs} ms, ${median.toFixed()} ms`);
      }
    });
  }
}

async function pictureRates() {
  const count = (seconds) =>
    new Promise((resolve) => {
      const end = performance.now() + seconds * 1000;
      const next = (pictures) =>
        performance.now() < end ? requestAnimationFrame(() => next(pictures + 1)) : resolve(pictures);
      next(0);
    });
  for (const [kind, predicts] of Object.entries(KINDS)) {
    await withServer(0, async (setting) => {
      const page = await playHorde(setting, predicts);
      const session = await page.context().newCDPSession(page);
      for (const rate of [1, 4]) {
        await session.send("Emulation.setCPUThrottlingRate", { rate });
        const pictures = (await page.evaluate(count, MEASURE_S / 2)) / (MEASURE_S / 2);
        await runs(page, predicts);
        console.log(`picture_rate: ${kind}, throttled ${rate} times, ${pictures.toFixed()} a second`);
      }
    });
  }
}

const PARTS = { browser_bytes: browserBytes, key_to_picture: keyTimes, picture_rate: pictureRates };
await PARTS[process.argv[2]]();
