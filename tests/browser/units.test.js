// The parts of the page that need no browser.

import assert from "node:assert/strict";
import { test } from "node:test";

import { Decoder } from "../../host/web/client/decoder.js";
import { MatchReader } from "../../host/web/client/match-reader.js";
import { Moment } from "../../host/web/client/moment.js";
import { Layout, Table } from "../../host/web/client/table.js";
import { Timeline } from "../../host/web/client/timeline.js";
import { bind } from "../../host/web/play/bindings.js";
import { LoadMeter } from "../../host/web/worker/load-meter.js";

test("the decoder reads the bytes that the server's encoder is tested to write", () => {
  const position = { name: "position", fields: [{ name: "at", kind: "float", words: 2 }] };
  const decoder = new Decoder({ components: [position], events: [position] });
  const decode = (column, events = []) => decoder.decode(Uint8Array.from([9, 7, 1, ...column, 0, ...events]));
  const rows = ({ view }) => [[...view.tables.get("position").entities], [...view.tables.get("position").words]];

  const first = decode([0, 3, 2, 3, 4, 6, 0, 20, 60, 100, 40, 80, 120, 0]);
  const second = decode([1, 5, 1, 200, 1, 3, 3, 1, 0, 255, 255, 255, 255, 15, 0], [2, 0, 128, 4, 1]);
  assert.deepEqual(rows(first), [
    [2, 5, 9],
    [10, 20, 30, 40, 50, 60],
  ]);
  assert.deepEqual(rows(second), [
    [2, 9, 200],
    [10, 19, 50, 60, 0, -(2 ** 31)],
  ]);
  const [{ frame, row }] = second.events;
  assert.deepEqual(
    [frame, row.number(0, "at", 0), row.number(0, "at", 1), row.number(0, "absent")],
    [7, 1, -1 / 256, 0],
  );
  assert.deepEqual(rows(decode([3, 2, 7, 191, 1, 0, 0])), [[], []]);
});

test("under jitter the playhead moves evenly, stays close and passes each event once", () => {
  for (const [jitterMs, mostLagMs] of [
    [0, 60],
    [60, 160],
  ]) {
    let seed = 1;
    const random = () => (seed = (seed * 48271) % 2147483647) / 2147483647;
    const timeline = new Timeline(16);
    const passed = [];
    let [frame, arrival] = [0, 75];
    for (let now = 0; now < 20000; now += 16) {
      for (; arrival <= now; arrival = Math.max(arrival, (frame += 2) * 16 + 75 + random() * jitterMs)) {
        timeline.add({ frame, tick: frame, tables: new Map() }, [{ frame }], arrival);
      }
      const before = timeline.playhead;
      passed.push(...(timeline.advance(now)?.events ?? []).map((event) => event.frame));
      if (now < 2000) continue;
      assert.ok(Math.abs(timeline.playhead - before - 1) < 0.35, `a step of ${timeline.playhead - before} at ${now}`);
      assert.ok(now - 75 - timeline.playhead * 16 < mostLagMs, `too far behind at ${now}`);
    }
    assert.deepEqual(
      passed,
      Array.from({ length: Math.floor(timeline.playhead / 2) + 1 }, (_, index) => index * 2),
    );
  }
});

test("a change of source loses no event that was waiting, and repeats none", () => {
  const events = [{ name: "beat", fields: [] }];
  const reader = new MatchReader({ frameMs: 16, seat: 0, map: { size: [8, 8] }, components: [], events });
  const passed = [];
  let now = 0;
  // Each view has one event, of its own frame.
  const play = (first, last) => {
    for (let frame = first; frame <= last; frame++) {
      reader.add(Uint8Array.of(frame, frame, 0, 0, 0), (now += 16));
      passed.push(...reader.advance(now, 1).events.map((event) => event.frame));
    }
  };
  play(0, 20);
  assert.ok(passed.length < 21, "some are still waiting");
  reader.changeSource(true);
  play(21, 40);
  // The server is behind the peer.
  reader.changeSource(false);
  play(32, 70);
  assert.ok(passed.length > 60);
  assert.deepEqual(passed, [...passed.keys()]);
});

test("moves and turns are blended, and teleports are not", () => {
  const table = (name, field, rows) => {
    const layout = new Layout({ name, fields: [{ name: field, kind: "float", words: rows[0].length }] });
    return [
      name,
      new Table(
        layout,
        Uint32Array.from(rows.keys()),
        Int32Array.from(rows.flat(), (value) => value * 256),
      ),
    ];
  };
  const view = (positions, angle) => ({
    tick: 0,
    tables: new Map([table("position", "at", positions), table("view.shape", "angle", [[angle]])]),
  });
  const moment = new Moment(
    {
      from: view(
        [
          [0, 0],
          [5, 5],
        ],
        3,
      ),
      to: view(
        [
          [1, 2],
          [50, 5],
        ],
        -3,
      ),
      blend: 0.5,
    },
    0,
    3,
  );
  assert.deepEqual(
    [0, 1, 2].map((entity) => moment.locate(entity) && [moment.x, moment.y]),
    [[0.5, 1], [5, 5], false],
  );
  assert.ok(Math.abs(moment.angle(moment.table("view.shape"), 0) - Math.PI) < 1e-9, "the short way round");
});

test("a key goes to the first control that claims it, and others get free ones", () => {
  const control = (label, kind, ...keys) => ({ name: label.toLowerCase(), label, kind, keys });
  const { bindings, warnings } = bind([
    control("Jump", "press", "Space"),
    control("Duck", "hold", "Space"),
    control("Wave", "press", "KeyQ"),
    control("Walk", "stick"),
    control("Look", "pointer"),
    control("Sing", "press"),
  ]);
  const keys = bindings.map((binding) => binding.keys.join(" "));
  assert.deepEqual(keys, ["Space", "KeyE", "KeyQ", "KeyW KeyA KeyS KeyD", "", "KeyR"]);
  assert.deepEqual(warnings, ["Space is taken by Jump, so Duck is on E instead."]);
});

test("a device is too slow if it is always busy or falls further behind, and not if it catches up", () => {
  const isOverloaded = (spells, restMs) => {
    const meter = new LoadMeter(0);
    let now = 0;
    return spells.some((spell) => {
      meter.add(now, now + spell);
      now += spell + restMs;
      return meter.isOverloaded;
    });
  };
  assert.equal(isOverloaded(Array(1000).fill(11), 5), false);
  assert.equal(isOverloaded(Array(250).fill(14), 2), true);
  assert.equal(isOverloaded([5, 60, 130, 280], 0), true);
  assert.equal(isOverloaded([100, 900, 400, 180, 70, ...Array(1000).fill(7)], 9), false);
});
