// The admin's page.

import assert from "node:assert/strict";
import { readFileSync, readdirSync, writeFileSync, mkdirSync } from "node:fs";
import path from "node:path";
import { after, before, test } from "node:test";

import { startBrowser, startServer, until } from "./harness.js";
import { checkLayout } from "./layout.js";
import { Tab } from "./tab.js";

let browser;
before(async () => (browser = await startBrowser()));
/** One that a failed test has left running would keep this process alive. */
const servers = [];
after(() => Promise.all([browser?.close(), ...servers.map((server) => server.crash())]));

/** A server, and a tab that is signed in to it. */
async function open(t, files) {
  const server = await startServer(files);
  servers.push(server);
  const data = path.join(server.folder, "retick-data");
  const token = readFileSync(path.join(data, "admin-token"), "utf8").trim();
  const tab = await Tab.open(t, browser, `${server.url}admin#token=${token}`, {
    viewport: { width: 1100, height: 760 },
  });
  const { page } = tab;
  return {
    ...{ server, data, token, tab, page },
    go: (name) => page.getByRole("link", { name, exact: true }).click(),
    press: (name) => page.getByRole("button", { name, exact: typeof name === "string" }).click(),
    sees: (selector, hasText) => page.locator(selector, { hasText }).first().waitFor(),
    choose: (id, name, text) => page.setInputFiles(id, { name, mimeType: "text/plain", buffer: Buffer.from(text) }),
    shot: (name) => tab.screenshot(name),
    fits: (name) => checkLayout(tab, name),
    /** The browser logs each refusal as an error. */
    expectRefusal: (status) => assert.match(tab.errors.splice(0).join(), new RegExp(`status of ${status}`)),
  };
}

test("an admin changes the rules of a running match, goes back, and keeps order", async (t) => {
  const rules = (percent) => `script = "arena"\nabilities = ["lifesteal"]\nparameters.lifesteal.percent = ${percent}`;
  const { server, data, token, page, go, press, sees, choose, shot, fits, expectRefusal } = await open(t, {
    "leech.toml": rules(10),
  });
  await sees("#match-list", "No match is running");
  assert.ok(!page.url().includes(token));
  await press("Sign out");
  await page.fill("#token", "not-the-token");
  await press("Sign in");
  await sees("#outcome", "the token is missing or wrong");
  await page.waitForSelector("#sign-in");
  expectRefusal(401);
  await page.fill("#token", token);
  await press("Sign in");

  const player = await Tab.open(t, browser, server.url);
  t.after(server.stop);
  await player.play("<i>Ann</i>", "leech");
  await sees("#match-list", "<i>Ann</i>");
  await until("she plays", () => player.view);

  await go("Scripts");
  await choose("#upload", "leech.toml", rules("'all'"));
  await sees("#outcome", "leech.toml:3: `lifesteal.percent` must be a whole number");
  await shot("admin-refused");
  expectRefusal(422);
  await choose("#upload", "leech.toml", rules(90));
  await sees("#outcome", "took version 2 of variant/leech");
  await press("Versions (2) variant/leech");
  await sees("#file-list", "by folder");
  await fits("admin-scripts");
  await press(/See the plan/);
  await sees("#question", "the value of the parameter `lifesteal.percent`");
  await shot("admin-plan");
  await press("Swap now");
  await page.locator("#troubles .notice").waitFor({ state: "detached" });
  await press("Revert variant/leech");
  await sees("#troubles", "1 running match has older scripts");
  await press("Switch off arena-duel");
  await sees("#variant-list tr", /arena-duel.*off/);

  await go("Usage");
  await sees("#usage-list", "lifesteal");
  await fits("admin-usage");
  mkdirSync(path.join(data, "reports"), { recursive: true });
  writeFileSync(path.join(data, "reports/one.report"), "report");
  await go("Matches");
  const [download] = await Promise.all([page.waitForEvent("download"), press("Download one.report")]);
  assert.equal(readFileSync(await download.path(), "utf8"), "report");
  const [spectator] = await Promise.all([page.waitForEvent("popup"), go("Spectate")]);
  await spectator.waitForSelector("#stage");
  await spectator.close();
  const [launch] = readdirSync(path.join(data, "launches"));
  await page.setInputFiles("#launch-file", path.join(data, "launches", launch));
  await sees("#launched", "#seat=");
  await fits("admin-matches");

  await go("Players");
  await page.fill("#announcement", "<b>Back in five</b>");
  await press("Send to everyone");
  await player.page.locator("#notices", { hasText: "<b>Back in five</b>" }).waitFor();
  await press(/^Mute <i>Ann/);
  await press("Mute");
  await sees("#player-list .tag", "muted");
  await fits("admin-players");
  await press(/^Ban <i>Ann/);
  await page.fill("[name=reason]", "spam");
  await press("Ban");
  await player.page
    .getByText(/banned from this server: spam/)
    .first()
    .waitFor();
  await press(/^Unban <i>Ann/);
  await sees("#ban-list", "Nobody is banned");

  await go("Audit log");
  await sees("#audit-list", "banned <i>Ann</i>: spam");
  await page.setViewportSize({ width: 390, height: 760 });
  await shot("admin-phone");
  assert.equal(await page.evaluate("document.documentElement.scrollWidth"), 390);
});

test("an uploaded Lua file plays, and its mistakes are shown with their source and stack", async (t) => {
  const { server, page, go, sees, choose, shot, fits, expectRefusal } = await open(t, {});
  // It fails only after the frames for which the server tries a new variant.
  const script = (statement) => `local function trip(world)
      ${statement}
    end
    function rules(rules)
      rules:system("trip", {}, function(world) if world.tick == 320 then trip(world) end end)
    end`;
  await go("Scripts");
  await choose("#upload", "trip.lua", script("local = '<b>'"));
  await sees("#outcome", /trip.lua:2[^]*> 2 \|\s+local = '<b>'/);
  await shot("admin-lua-refused");
  expectRefusal(422);
  await choose("#upload", "trip.lua", script("error('<b>tripped</b>')"));
  await sees("#outcome", "took version 1 of script/trip");
  await choose("#upload", "tripping.toml", 'script = "arena"\nabilities = ["trip"]');
  await sees("#variant-list", "tripping");

  const player = await Tab.open(t, browser, server.url);
  t.after(server.stop);
  await player.play("Ann", "tripping");
  await go("Usage");
  await sees("#fault-list", "<b>tripped</b>");
  await sees("#fault-list .trace", /> 2 \|\s+error[^]*at trip.lua:2, in trip\s+at trip.lua:5/);
  await fits("admin-lua-fault");
  assert.equal(await page.locator("#fault-list b").count(), 0);
});

test("start boxes are drawn, saved and used, and a catalogue is imported", async (t) => {
  const { server, data, page, go, press, sees, choose, fits, expectRefusal } = await open(t, {
    "maps/yard.toml": "size = [100, 50]\nstarts = [[5, 5], [95, 45]]\nwalls = [[48, 20, 4, 10]]",
    "yard.toml": 'script = "arena"\nmode = "1v1"\nmaps = ["yard"]',
  });
  const drag = async (from, to) => {
    const { x, y, width } = await page.locator("#ground .floor").evaluate((floor) => {
      const { a, e, f } = floor.getScreenCTM();
      return { x: e, y: f, width: a };
    });
    await page.mouse.move(x + from[0] * width, y + from[1] * width);
    await page.mouse.down();
    await page.mouse.move(x + to[0] * width, y + to[1] * width, { steps: 4 });
    await page.mouse.up();
  };
  const numbers = () => page.locator("#box-list input").evaluateAll((inputs) => inputs.map((it) => it.valueAsNumber));
  await go("Maps");
  await page.selectOption("#map", "yard");
  await drag([30, 45], [10, 30]);
  await press("Save");
  await sees("#outcome", "2 teams need 2 boxes");
  expectRefusal(422);
  await drag([60, 5], [70, 15]);
  await drag([65, 10], [75, 10]);
  await drag([79, 14], [120, 20]);
  await page.getByLabel("width of box 1").fill("15");
  assert.deepEqual(await numbers(), [10, 30, 15, 15, 70, 5, 30, 15]);
  await press("Save");
  await sees("#box-source", "saved by an admin");
  await fits("admin-boxes");
  await page.reload();
  await page.selectOption("#map", "yard");
  assert.deepEqual(await numbers(), [10, 30, 15, 15, 70, 5, 30, 15]);

  const player = await Tab.open(t, browser, server.url);
  t.after(server.stop);
  await player.play("Ann", "yard");
  await until("she plays", () => player.view);
  const [launch] = readdirSync(path.join(data, "launches"));
  assert.match(readFileSync(path.join(data, "launches", launch), "utf8"), /70(\.0)?, 5(\.0)?, 30(\.0)?, 15/);
  await press("Use the map's own starts");
  await sees("#box-source", "No boxes are saved, and the map has none");

  const halves = [
    {
      players_per_box: 4,
      boxes: [
        [0, 0, 40, 200],
        [160, 0, 200, 200],
      ],
    },
  ];
  const maps = [{ name: "Long <b>Lake</b>", terrain: ["water"], max_players: 8, start_boxes: halves }];
  await choose("#catalogue", "maps.json", JSON.stringify(maps));
  await sees("#outcome", "maps.json");
  await page.selectOption("#map", { label: "Long <b>Lake</b>" });
  await page.selectOption("#mode", "2 teams");
  await sees("#box-source", "the map's own");
  assert.equal(await page.locator("#ground .box").count(), 2);
});

test("a double click acts once, Restore brings back what was removed, and Spectate needs no code", async (t) => {
  const { server, page, go, press, sees, choose } = await open(t, {});
  const twice = (name) => page.getByRole("button", { name, exact: true }).dblclick({ delay: 80 });
  await go("Scripts");
  for (const number of [1, 2, 3]) {
    await choose("#upload", "extra.toml", `script = "arena"\ntitle = "Take ${number}"`);
    await sees("#variant-list", `Take ${number}`);
  }
  await twice("Revert variant/extra");
  await sees("#variant-list", "Take 2");
  await press("Remove variant/extra");
  await press("Restore variant/extra");
  await sees("#outcome", "Reverted variant/extra to version 2");

  const player = await Tab.open(t, browser, server.url);
  await player.play("Ann", "extra");
  await player.score("Ann");
  await go("Players");
  await page.fill("#announcement", "Hear ye");
  await page.dblclick("#announce button");
  await sees("#outcome", "Hear ye");
  await server.admin("invite", "two words");
  const audit = await server.admin("audit");
  assert.deepEqual([audit.match(/Hear ye/g).length, audit.match(/to version 1/g)], [1, null]);

  await go("Matches");
  const link = await page.locator("a[href*=invite]", { hasText: "Spectate" }).evaluate((element) => element.href);
  await (await Tab.open(t, browser, link)).score("Ann");
  t.after(server.stop);
});
