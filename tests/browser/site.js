// An exported game on a plain static host.

import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import path from "node:path";

import { BINARY } from "./harness.js";

const PREFIX = "/games/some%20one/12345/";
/** A browser needs these three. The host knows no other type, and sends no other header. */
const TYPES = { ".html": "text/html", ".js": "text/javascript", ".css": "text/css" };

/**
 * Exports a variant, and serves it from a folder deep in a site.
 * @param {string[]} flags of `retick export`
 */
export async function startSite(flags) {
  const folder = mkdtempSync(path.join(tmpdir(), "retick-"));
  execFileSync(BINARY, ["export", ...flags, "--output", folder, "--log", "off"]);
  const host = await serveFolder(folder);
  const stop = () => {
    host.stop();
    rmSync(folder, { recursive: true });
  };
  return { url: host.url, folder, stop };
}

/**
 * Serves a folder as the plainest of static hosts would.
 * @param {string} folder
 */
export async function serveFolder(folder) {
  const server = createServer(async (request, response) => {
    const { pathname } = new URL(request.url, "http://host");
    const name = pathname.slice(PREFIX.length) || "index.html";
    const file = pathname.startsWith(PREFIX) && (await readFile(path.join(folder, name)).catch(() => null));
    if (!file) return response.writeHead(404).end();
    response.writeHead(200, { "Content-Type": TYPES[path.extname(name)] ?? "application/octet-stream" }).end(file);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const stop = () => {
    server.close();
    server.closeAllConnections();
  };
  const origin = `http://127.0.0.1:${server.address().port}`;
  return { url: origin + PREFIX, origin, stop };
}
