// The store of a server of several machines.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import path from "node:path";

import { until } from "./harness.js";

/** A port of the loopback that was free a moment ago. */
export async function freePort() {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address();
  await once(probe.close(), "close");
  return port;
}

/** Valkey if there is one on the PATH, and else Redis. It gives the address. */
export async function startStore(t) {
  const port = await freePort();
  const folders = process.env.PATH.split(path.delimiter);
  const places = ["valkey-server", "redis-server"].flatMap((name) => folders.map((folder) => path.join(folder, name)));
  assert.ok(places.some(existsSync), "this test needs valkey-server or redis-server on the PATH");
  const child = spawn(places.find(existsSync), ["--bind", "127.0.0.1", "--port", port, "--save", ""], {
    cwd: tmpdir(),
  });
  t.after(() => child.kill("SIGKILL"));
  let log = "";
  child.stdout.on("data", (text) => (log += text));
  await until("the store is up", () => log.includes("Ready to accept"));
  return `redis://127.0.0.1:${port}`;
}
