// Makes JavaScript's own console, clocks and random numbers those of the match. It runs before the script does.

import { call, log } from "./host.js";
import { random } from "./random.js";

/** `Date` reads the start of the year 2000 at tick 0. */
const EPOCH_MS = Date.UTC(2000, 0);

const elapsed = () => call.tick * call.frameMs;
const now = () => EPOCH_MS + elapsed();

/** @param {string} message */
const refuse = (message) => () => {
  throw new Error(message);
};

/**
 * @param {object} owner
 * @param {Record<string, unknown>} properties
 */
function replace(owner, properties) {
  for (const [name, value] of Object.entries(properties)) {
    Object.defineProperty(owner, name, { value, writable: true, configurable: true });
  }
}

/** @param {ArrayBufferView} array */
function getRandomValues(array) {
  const bytes = new Uint8Array(array.buffer, array.byteOffset, array.byteLength);
  bytes.forEach((_, index) => (bytes[index] = random.below(256)));
  return array;
}

const randomUUID = () =>
  "xxxxxxxx-xxxx-4xxx-yxxx-xxxxxxxxxxxx".replace(/[xy]/g, (digit) =>
    (digit === "x" ? random.below(16) : 8 + random.below(4)).toString(16),
  );

const MatchDate = new Proxy(Date, {
  construct: (target, given, newTarget) => Reflect.construct(target, given.length ? given : [now()], newTarget),
  apply: (target) => new target(now()).toString(),
});

const timer = refuse("a script has no timers: use `await me.wait(ms)` in an ability, or `world.after(ms)`");

replace(console, { debug: log.debug, log: log.info, info: log.info, warn: log.warn, error: log.warn });
replace(Math, { random: () => random.bits() / 2 ** 32 });
replace(Date, { now });
replace(Date.prototype, { constructor: MatchDate });
replace(globalThis, {
  Date: MatchDate,
  performance: { now: elapsed, timeOrigin: EPOCH_MS },
  crypto: { getRandomValues, randomUUID },
  setTimeout: timer,
  setInterval: timer,
  fetch: refuse("a script has no network: take settings from a `Parameter`"),
});
