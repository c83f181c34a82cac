// Replays recordings in the worker of an exported site.
//
// A replay stops at the first frame whose checksum differs, so one that comes to its end has passed them all.

import assert from "node:assert/strict";
import { copyFileSync, readdirSync } from "node:fs";
import path from "node:path";

import { inTime } from "./harness.js";
import { openWindow } from "./window.js";

/** Runs in the page. It seeks to the end of a recording, and gives the state in which the playback comes to rest. */
async function seekToEnd(url) {
  const { WorkerLink } = await import(new URL("client/worker-link.js", location.href).href);
  return new Promise((resolve) => {
    const link = new WorkerLink({
      loaded() {
        link.order({ type: "replay", url });
        link.send({ type: "replay", number: 1, seek: 2 ** 31 });
      },
      reply(reply) {
        if (reply.type !== "playback" || reply.order !== 1 || reply.seeking !== null) return;
        link.close();
        resolve(reply);
      },
      view() {},
      stopped: (reason) => resolve({ flaw: reason }),
    });
  });
}

export function replay(site, page, file) {
  copyFileSync(file, path.join(site.folder, "current"));
  return inTime(page.evaluate(seekToEnd, `${site.url}current`), () => `${file} has been replayed`);
}

export async function assertReplays(t, browser, site, files) {
  assert.ok(files.length > 0);
  const { page } = await openWindow(t, browser, site.url);
  for (const file of files) {
    const { flaw, frame, end } = await replay(site, page, file);
    assert.equal(flaw, null, file);
    assert.ok(frame === end && end >= 20, `${file} stops at ${frame} of ${end}`);
  }
}

export function recordingsIn(folder) {
  const names = readdirSync(folder, { recursive: true }).filter((name) => name.endsWith(".retick"));
  return names.map((name) => path.join(folder, name));
}
