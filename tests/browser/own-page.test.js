// What `http.page` and `http.allowed_origins` let through, and what they do not. It needs no browser.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import path from "node:path";
import { text } from "node:stream/consumers";
import { after, before, test } from "node:test";

import { BINARY, startServer } from "./harness.js";

const FRIEND = "https://game.example";
const FILES = {
  "../site/index.html": "home",
  "../site/main.js": "mine",
  "../site/assets/two words.wasm": "bundled",
  "../site/help/index.html": "help",
  "../site/plain/file.txt": "plain",
  "../site/.env": "SECRET",
  "../site/.git/config": "SECRET",
  "../outside.txt": "SECRET",
};

let server;
before(async () => {
  server = await startServer(FILES, undefined, `[http]\npage = "site"\nallowed_origins = "HTTPS://Game.Example:443/"`);
  symlinkSync("../outside.txt", path.join(server.folder, "site/out.txt"));
  symlinkSync(".env", path.join(server.folder, "site/in.txt"));
});
after(() => server?.stop());

/** Unlike `fetch`, this sends the path as it is. */
async function ask(path, headers = {}, method = "GET") {
  const [response] = await once(request(server.url, { path, headers, method }).end(), "response");
  return { status: response.statusCode, headers: response.headers, body: await text(response) };
}

test("the folder's files take the place of the page, and are fetched again only once they change", async () => {
  for (const [path, body, type] of [
    ["/", "home", "text/html; charset=utf-8"],
    ["/main.js?v=2", "mine", "text/javascript; charset=utf-8"],
    ["/assets/two%20words.wasm", "bundled", "application/wasm"],
    ["/help/", "help", "text/html; charset=utf-8"],
    ["/healthz", "ok\n", "text/plain; charset=utf-8"],
  ]) {
    const answer = await ask(path);
    assert.deepEqual([answer.status, answer.body, answer.headers["content-type"]], [200, body, type]);
  }
  const { headers } = await ask("/main.js");
  assert.match(headers["content-security-policy"], /frame-ancestors 'self'/);
  assert.equal((await ask("/main.js", { "If-None-Match": headers.etag })).status, 304);
  writeFileSync(path.join(server.folder, "site/main.js"), "newer");
  assert.equal((await ask("/main.js", { "If-None-Match": headers.etag })).body, "newer");
});

test("nothing hidden or outside the folder is served, and no folder is listed", async () => {
  const outside = path.join(server.folder, "outside.txt");
  const paths = [
    ...["/.env", "/%2eenv", "/.git/config", "/in.txt", "/out.txt", "/plain", "/plain/", "/dom.js", "/main.js%00"],
    ...["/../outside.txt", "/%2e%2e/outside.txt", "/help/..%2f..%2foutside.txt", "/..%5coutside.txt"],
    ...[`/${outside}`, `/${encodeURIComponent(outside)}`, "/built-in/../../../Cargo.toml", "/built-in/index.html"],
  ];
  for (const path of paths) assert.equal((await ask(path)).status, 404, path);
});

test("an allowed origin may use the players' routes, and never the admin's", async () => {
  const allowed = (answer) => answer.headers["access-control-allow-origin"];
  for (const path of ["/matches", "/leaderboard", "/recordings", "/healthz", "/assets/two%20words.wasm"]) {
    const answer = await ask(path, { Origin: FRIEND });
    assert.deepEqual([answer.status, allowed(answer), answer.headers.vary], [200, FRIEND, "origin"], path);
    assert.equal((await ask(path)).headers.vary, "origin");
    for (const origin of ["http://game.example", `${FRIEND}.test`, "null"]) {
      const refused = await ask(path, { Origin: origin });
      assert.deepEqual([refused.status, allowed(refused)], [403, undefined], `${origin} at ${path}`);
    }
  }
  const preflight = await ask("/history", { Origin: FRIEND }, "OPTIONS");
  assert.match(preflight.headers["access-control-allow-headers"], /retick-key/);
  assert.equal(preflight.headers["access-control-allow-credentials"], undefined);

  const token = readFileSync(path.join(server.folder, "retick-data/admin-token"), "utf8").trim();
  const Authorization = `Bearer ${token}`;
  assert.equal((await ask("/admin/api/lobby", { Authorization })).status, 200);
  for (const path of ["/admin/api/lobby", "/admin/index.html", "/metrics", "/key"]) {
    for (const method of ["GET", "POST", "OPTIONS"]) {
      const answer = await ask(path, { Origin: FRIEND, Authorization }, method);
      assert.deepEqual([answer.status, allowed(answer)], [403, undefined], `${method} ${path}`);
    }
  }
});

test("a folder with no page, or with the server's secrets, is refused at the start", () => {
  const assertRefused = (config, cause, flags = ["--listen", "0"]) => {
    writeFileSync(path.join(server.folder, "bad.toml"), config);
    const options = { cwd: server.folder, encoding: "utf8", timeout: 20000 };
    const { status, stderr } = spawnSync(BINARY, ["serve", "--config", "bad.toml", ...flags], options);
    assert.equal(status, 2, stderr);
    assert.match(stderr, cause);
  };
  assertRefused('http.page = "absent"', /absent.index\.html: `http.page` must name a folder that has this file/);
  assertRefused('http.page = "absent"', /must name a folder/, ["--check"]);
  assertRefused('http.page = "."', /would publish the config file/);
  assertRefused('http.page = "site"\ndata = "site/new/data"', /would publish the data folder/);
  assertRefused('http = { page = "site", certificate = "c.pem", key = "site/k.pem" }', /publish the certificate's key/);
  assertRefused('\nhttp.allowed_origins = ["*"]', /bad\.toml:2: `\*` has a wildcard/);
});
