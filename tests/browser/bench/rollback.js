// The browser's side of `browser_vs_native`, given a recording and a number of frames. For each count on its standard
// input, it rolls back so many times in a worker, and prints the milliseconds and the checksum.

import { copyFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { createInterface } from "node:readline";

import { startBrowser } from "../harness.js";
import { startSite } from "../site.js";

const [recording, frames] = process.argv.slice(2);
const WORKER = `
  import { RollbackBench } from "./worker/engine/engine.js";
  import { download, loadEngine } from "./worker/load.js";

  await loadEngine();
  const bytes = await (await download("recording")).arrayBuffer();
  const bench = new RollbackBench(new Uint8Array(bytes), ${frames});
  onmessage = ({ data: times }) => {
    const began = performance.now();
    const checksum = bench.run(times);
    postMessage(performance.now() - began + " " + checksum);
  };
  postMessage("ready");`;

const site = await startSite(["arena"]);
const browser = await startBrowser();
try {
  copyFileSync(recording, path.join(site.folder, "recording"));
  writeFileSync(path.join(site.folder, "bench.js"), WORKER);
  const page = await browser.newPage();
  await page.goto(site.url);
  await page.evaluate(() => {
    window.worker = new Worker("bench.js", { type: "module" });
    window.answer = () => new Promise((resolve) => (window.worker.onmessage = ({ data }) => resolve(data)));
    return window.answer();
  });
  const ask = (times) => {
    window.worker.postMessage(times);
    return window.answer();
  };
  for await (const line of createInterface(process.stdin)) console.log(await page.evaluate(ask, Number(line)));
} finally {
  await browser.close();
  site.stop();
}
