// The npm package on a cluster, in Firefox, on a private server, and as the guide says to run its example.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { after, before, test } from "node:test";

import { startBrowser, startRetick, startServer, until, writeScripts } from "../harness.js";
import { ClientPage, TALLY, copyExample, pack, playExample, run, startProject } from "../package.js";
import { freePort, startStore } from "../store.js";
import { Tab } from "../tab.js";
import { launchFirefox, openWindow } from "../window.js";

/* global client, picture */

const SMALL = { viewport: { width: 640, height: 400 } };

let project;
let browser;
let allowed;
before(async () => {
  [project, browser] = await Promise.all([startProject(), startBrowser()]);
  allowed = `http.allowed_origins = ["${project.origin}"]`;
});
after(() => Promise.all([project?.stop(), browser?.close()]));

test("a client of another origin follows its match from node to node", async (t) => {
  const config = `frames.max_load_percent = 100\nautosave_ms = 1000\ncluster.store = "${await startStore(t)}"`;
  const start = async (command, more = "") => {
    const folder = mkdtempSync(path.join(tmpdir(), "retick-"));
    writeScripts(path.join(folder, "mods"), TALLY);
    writeFileSync(path.join(folder, "retick.toml"), `${config}\n${more}`);
    const started = await startRetick([...command, "--config", "retick.toml"], folder);
    t.after(() => started.crash().then(started.stop));
    return started;
  };
  const lobby = await start(["serve", "--listen", "0", "--scripts", "mods"], allowed);
  const first = await start(["node", "--name", "first"]);
  const { page } = await Tab.blank(browser);
  t.after(() => page.close());
  await page.goto(project.url);
  const ann = await new ClientPage(page).connect(lobby.url);
  await ann.run(() => client.play({ name: "Ann", variants: ["tally"] }));
  await ann.until(() => client.source?.usesWebTransport);
  await ann.walks();

  await start(["node", "--name", "second"]);
  await first.crash();
  await ann.until(() => !client.isOnline);
  await ann.until(() => client.isOnline && client.source.runsOn === "device" && picture);
  assert.match(await lobby.admin("matches"), /second/);
  await ann.walks();
  assert.equal(await ann.run(() => picture.column("tally.walker").entities.length), 2);
  await ann.assertNoFaults();
  await ann.run(() => client.leave());
  await until("the match is over", async () => /No match is running/.test(await lobby.admin("matches")));
});

test("Firefox enters a private server by a link, accepts a ready check, and runs the match", async (t) => {
  const server = await startServer(TALLY, undefined, `${allowed}\nqueue.ready_check_ms = 20000`);
  t.after(server.stop);
  await server.admin("invite", "sesame");
  const firefox = await launchFirefox();
  const windows = [await openWindow(t, firefox, project.url), await openWindow(t, firefox, project.url)];
  t.after(() => firefox.close());
  const [bob, ann] = windows.map(({ page }) => new ClientPage(page));

  await bob.connect(server.url);
  assert.match(await bob.until(() => client.stage === "closed" && client.reason), /invite|private/);
  await bob.connect(server.url, { invite: "sesame", viewsOnly: true });
  await ann.connect(`${server.url}#invite=sesame`);
  for (const page of [ann, bob]) await page.run(() => client.play({ variants: ["tally"], never_alone: true }));
  await ann.runsOn("device");
  await ann.walks();
  await ann.assertNoFaults();
  assert.match(await bob.until(() => client.source?.reason), /only for views/);
});

test("the example, built by Vite, plays from its own origin, which may fetch the match's assets", async (t) => {
  const server = await startServer({}, undefined, allowed);
  t.after(server.stop);
  const folder = path.join(project.folder, "example");
  copyExample(folder);
  await run(folder, "npm", ["run", "build"], { VITE_SERVER: server.url });
  const tab = await Tab.open(t, browser, `${project.url}example/dist/index.html`, SMALL);
  await playExample(tab, "example");

  // In the player's own tab it would give up their seat to watch, and so end the match.
  const { page } = await Tab.open(t, browser, project.url);
  const watcher = await new ClientPage(page).connect(server.url, { viewsOnly: true });
  await watcher.until(() => client.matches.length > 0);
  await watcher.run(() => client.watch(client.matches[0].name));
  const url = await watcher.until(() => picture?.assets.find(({ name }) => name === "arena-fighter.svg").url);
  assert.match(await watcher.run(async (url) => (await fetch(url)).text(), url), /<svg/);
  await Promise.all([page, tab.page].map((open) => open.goto("about:blank")));
});

test("the example installs outside the repository, and plays from Vite's own server", async (t) => {
  const folder = mkdtempSync(path.join(tmpdir(), "retick-"));
  t.after(() => rmSync(folder, { recursive: true }));
  const example = path.join(folder, "example");
  await pack(folder);
  copyExample(example);
  await run(example, "npm", ["install", "--no-audit"]);

  const port = await freePort();
  const origin = `http://127.0.0.1:${port}`;
  const server = await startServer({}, undefined, `http.allowed_origins = "${origin}"`);
  t.after(server.stop);
  const flags = ["node_modules/vite/bin/vite.js", "--host", "127.0.0.1", "--port", port];
  const vite = spawn(process.execPath, flags, { cwd: example, env: { ...process.env, VITE_SERVER: server.url } });
  t.after(() => vite.kill("SIGKILL"));
  await until("Vite is up", () => fetch(origin).catch(() => false));
  const tab = await Tab.open(t, browser, origin, SMALL);
  await playExample(tab, "example-dev");
  await tab.page.goto("about:blank");
});
