// The npm package, packed and installed, on a page of another origin than its server's.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { after, before, test } from "node:test";

import { BINARY, startBrowser, startServer, until } from "./harness.js";
import { ClientPage, PACKAGE, TALLY, copyExample, playExample, run, startProject } from "./package.js";
import { serveFolder } from "./site.js";
import { Tab } from "./tab.js";

/* global client, picture, seen */

const FILES = { ...TALLY, "short.toml": 'script = "bluff"\nplayers = [2]\nparameters.bluff.minutes = 0.15' };
const SMALL = { viewport: { width: 640, height: 400 } };

let project;
let server;
let browser;
before(async () => {
  [project, browser] = await Promise.all([startProject(), startBrowser()]);
  const config = `http.allowed_origins = ["${project.origin}"]\nqueue.deadline_ms = 0\nqueue.room_wait_ms = 0`;
  server = await startServer(FILES, undefined, config);
});
after(() => Promise.all([project?.stop(), server?.stop(), browser?.close()]));

async function open(t, options = {}, url = server.url) {
  const tab = await Tab.open(t, browser, project.url, options);
  return new ClientPage(tab.page).connect(url);
}

test("a client reads a game's own rows, and each event once, while it changes between views and its peer", async (t) => {
  const ann = await open(t);
  // This comes before the socket is open. Each test has its own names, as an earlier player may still hold theirs.
  await ann.run(() => client.play({ name: "Anna", variants: ["tally"] }));
  const walker = () => [...picture.column("tally.walker")][picture.seat][1];
  const expected = { tinyStep: Math.fround(1e-7), jumps: -1, hasJumped: false, motto: "<é>" };

  await ann.runsOn("device");
  await ann.walks();
  assert.deepEqual(await ann.run(walker), expected);
  await ann.run(() => client.controls.press("jump"));
  await ann.until(() =>
    picture.column("tally.walker").number(picture.column("owner").entities[picture.seat], "hasJumped"),
  );

  const [worker] = ann.page.workers();
  worker.evaluate("for (;;);").catch(() => {});
  await ann.runsOn("server");
  assert.match(await ann.run(() => client.source.reason), /stopped answering/);
  await ann.walks();
  assert.deepEqual(await ann.run(walker), { ...expected, jumps: 0, hasJumped: true });

  const { events, gone } = await ann.run(() => ({ events: seen.events, gone: seen.gone }));
  const ticks = events.map(({ fields }) => fields.tick);
  assert.ok(ticks.length > 60 && gone > 3, `${ticks.length} events, and ${gone} entities gone`);
  assert.equal(new Set(ticks).size, ticks.length, "an event came twice");
  t.diagnostic(`${Math.max(...ticks) - ticks[0] + 1 - ticks.length} events were skipped by the changes`);
  assert.deepEqual([events[0].name, events[0].fields.far], ["tally.beat", [1e30, -0.1].map(Math.fround)]);
  const [all, each] = await ann.run(() => {
    const { entities, at } = picture.positions();
    return [[...at], [...entities].flatMap((entity) => picture.position(entity).map(Math.fround))];
  });
  assert.deepEqual([all.length, all], [4, each]);
  await ann.assertNoFaults();

  const { id, seat } = await ann.run(() => ({ id: client.player.id, seat: picture.seat }));
  await ann.page.reload();
  await ann.connect(server.url);
  await ann.runsOn("device");
  assert.deepEqual(await ann.run(() => [client.player.id, picture.seat]), [id, seat]);
  assert.equal((await ann.run(walker)).hasJumped, true, "it is the same match");

  await ann.run(() => (window.isHidden = true));
  await until("a client that is not updated has ended its worker", () => ann.page.workers().length === 0);
  await ann.run(() => (window.isHidden = false));
  await ann.runsOn("device");
  await ann.run(() => client.leave());
  await ann.until(() => client.stage === "lobby" && picture === null);
});

test("a party plays together on views, one watches the other, and mistakes are named", async (t) => {
  const options = { hasWorkers: false };
  const [ann, bob] = [await open(t, options), await open(t, options)];
  await ann.run(() => client.createParty({ private: true }));
  await bob.run(() => client.joinParty("nonsense"));
  await bob.until(() => client.note);
  await bob.run((code) => client.joinParty(code), await ann.until(() => client.party?.code));
  await ann.until(() => client.party.members.length === 2);
  await ann.run(() => client.play({ name: "Ann", variants: ["tally"], fill: false }));
  await bob.run(() => client.play({ name: "Bob" }));
  await bob.runsOn("server");
  await bob.until(() => /no workers/.test(client.source.reason));
  await bob.walks();
  assert.deepEqual(await bob.run(() => picture.players.map(({ name }) => name).sort()), ["Ann", "Bob"]);

  await ann.run(() => client.controls.say("hello"));
  await bob.until(() => seen.messages.some(({ name, text }) => name === "Ann" && text === "hello"));

  for (const [mistake, message] of [
    [() => client.controls.hold("fly"), /no control "fly"; it has move, jump/],
    [() => client.controls.hold("jump"), /"jump" is a press control, so use press/],
    [() => client.controls.hold("move", [NaN, 0]), /two finite numbers/],
    [() => client.controls.choose(-1), /whole numbers/],
    [() => new window.retick.Client("localhost:7450"), /not the address of a server's page/],
  ]) {
    await assert.rejects(bob.run(mistake), message);
  }

  for (const page of [ann, bob]) await page.run(() => [client.leave(), client.leaveParty()]);
  await ann.until(() => client.party === null);
  await ann.run(() => client.play({ variants: ["tally"] }));
  const name = await bob.until(() => client.matches.find(({ people }) => people.includes("Ann"))?.name);
  await bob.run((name) => client.watch(name), name);
  await bob.until(() => picture?.seat === null && picture.column("tally.walker").entities.length === 2);
  await server.admin("end", name);
  await bob.until(() => client.stage === "ended" && picture !== null);

  await bob.run(() => client.play({ variants: 7 }));
  assert.match(await bob.until(() => client.stage === "lobby" && client.reason), /bad message/);
  await bob.until(() => client.isOnline);
  await bob.run(() => client.watch("nothing"));
  assert.match(await bob.until(() => client.stage === "ended" && client.reason), /over/);
});

test("a client plays bluff to the end, and is sent no secret", async (t) => {
  const ann = await open(t);
  await ann.run(() => client.play({ name: "Annie", variants: ["short"] }));
  await ann.until(() => picture?.column("view.pick").entities.length === 8);
  assert.deepEqual(await ann.run(() => client.source), { runsOn: "server", reason: "this game has secrets" });
  assert.equal(await ann.run(() => picture.column("view.label").entities.length), 8 + 1, "her hand, and the pile");
  const names = await ann.run(() => picture.columns.map(({ name }) => name));
  assert.deepEqual(
    names.filter((name) => !/^(view\.|position$|owner$)/.test(name)),
    [],
  );

  /** Presses the first button that works, or else picks a card. */
  const takeTurn = () => {
    const buttons = [...picture.column("view.button")].filter(([, { disabled }]) => !disabled);
    const [first] = [...buttons, ...picture.column("view.pick")];
    return first && client.controls.choose(first[0], first[1].index);
  };
  await ann.run(takeTurn);
  await ann.until(() => [...picture.column("view.button")].some(([, { label }]) => label.startsWith("Claim one")));
  await ann.run(takeTurn);
  await ann.until(() =>
    [...picture.column("view.hud")].some(([, row]) => row.label === "Annie" && /^7/.test(row.value)),
  );
  await until("the match is decided", async () => {
    await ann.run(takeTurn);
    await ann.page.waitForTimeout(200);
    return ann.run(() => picture.result?.ranks.length === 2);
  });
  await ann.assertNoFaults();
});

test("a page of an origin that is not allowed is refused, and says what to look at", async (t) => {
  const stranger = await serveFolder(project.folder);
  t.after(stranger.stop);
  const tab = await Tab.open(t, browser, stranger.url);
  const eve = await new ClientPage(tab.page).connect(server.url);
  assert.match(await eve.until(() => client.reason), /http\.allowed_origins/);
  assert.equal(await eve.run(() => client.stage), "connecting");
  await eve.run(() => client.close());
  await tab.page.goto("about:blank");
  assert.match(tab.errors.splice(0).join(), /403/);
});

test("the generated types fit the package's, and catch mistakes", async () => {
  const types = (...words) => run(server.folder, BINARY, ["types", ...words, "--log", "off"]);
  const committed = readFileSync(path.join(PACKAGE, "example/arena.d.ts"), "utf8");
  assert.equal(await types("arena"), committed, "run `retick types arena -o host/bindings/js/example/arena.d.ts`");
  assert.doesNotMatch(await types("bluff"), /retick\.secret/);
  await types("tally", "--scripts", "mods", "--output", path.join(project.folder, "tally.d.ts"));
  const source = `
    import { Client } from "retick";
    import type { Game } from "./tally.js";
    const client = new Client<Game>("http://localhost/");
    const picture = client.update()!;
    const row: { tinyStep: number; hasJumped: boolean; motto: string } = picture.column("tally.walker").get(1)!;
    for (const event of picture.events) if (event.name === "tally.beat") client.controls.hold("move", event.fields.far);
    client.controls.press("jump");
    // @ts-expect-error
    client.controls.hold("jump");
    // @ts-expect-error
    picture.column("tally.waker");
    // @ts-expect-error
    picture.column("tally.spark").get(1)!.motto;
    // @ts-expect-error
    client.play({ variants: "tally" });
    new Client("http://localhost/").controls.hold("any", new Client("").update()!.column("any").get(1).at);`;
  writeFileSync(path.join(project.folder, "use.ts"), source);
  const compilerOptions = { strict: true, noEmit: true, module: "nodenext", target: "es2022", types: [] };
  writeFileSync(path.join(project.folder, "tsconfig.json"), JSON.stringify({ compilerOptions, files: ["use.ts"] }));
  await run(project.folder, "npx", ["--offline", "tsc"]);
});

test("the example, built by Vite, plays as the server's own page, beside the admin's console and the recordings", async (t) => {
  const folder = path.join(project.folder, "own");
  copyExample(folder);
  await run(folder, "npm", ["run", "build"]);
  // The built-in pages have a file of this name too.
  writeFileSync(path.join(folder, "dist/dom.js"), "throw new Error('the wrong dom.js');");
  const own = await startServer({}, undefined, `http.page = '${folder}/dist'\nqueue.room_wait_ms = 0`);
  t.after(own.stop);
  const tab = await Tab.open(t, browser, own.url, SMALL);
  await playExample(tab, "example-own-page");
  assert.equal((await fetch(own.url + tab.setup.assets[0].url)).status, 200, "a match's asset");
  await tab.page.goto("about:blank");

  const token = readFileSync(path.join(own.folder, "retick-data/admin-token"), "utf8").trim();
  const admin = await Tab.open(t, browser, `${own.url}admin#token=${token}`);
  await admin.page.locator("#match-list", { hasText: "<b>Ann</b>" }).waitFor();
  await admin.screenshot("own-page-admin");

  const { matches } = await (await fetch(`${own.url}matches`)).json();
  await own.admin("end", matches[0].name);
  const list = async () => (await (await fetch(`${own.url}recordings`)).json()).recordings[0];
  const { name } = await until("there is a recording", list);
  await tab.page.goto(`${own.url}watch?recording=${name}`);
  await tab.page.locator("#figures", { hasText: "this device" }).waitFor({ state: "attached" });
  await tab.page.goto("about:blank");
});
