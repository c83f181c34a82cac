// Makes JavaScript's own console, clocks and random numbers those of the match, and adds a few functions of the web.
// It runs before the script does.

import { call, host, log } from "./host.js";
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

/** As on the web, for UTF-8. */
class TextEncoder {
  encode = (text = "") => host.encode(text);
}

class TextDecoder {
  /** @param {ArrayBufferView | ArrayBuffer} [data] */
  decode(data = new ArrayBuffer(0)) {
    const isView = ArrayBuffer.isView(data);
    return host.decode(isView ? new Uint8Array(data.buffer, data.byteOffset, data.byteLength) : new Uint8Array(data));
  }
}

const console = {
  debug: log.debug,
  trace: log.debug,
  log: log.info,
  info: log.info,
  dir: log.info,
  table: log.info,
  warn: log.warn,
  error: log.warn,
  assert: (/** @type {unknown} */ holds, /** @type {unknown[]} */ ...values) => {
    if (!holds) log.warn("Assertion failed:", ...values);
  },
};

replace(Math, { random: () => random.bits() / 2 ** 32 });
replace(Date, { now });
replace(Date.prototype, { constructor: MatchDate });
replace(globalThis, {
  console,
  TextEncoder,
  TextDecoder,
  structuredClone: host.clone,
  Date: MatchDate,
  performance: { now: elapsed, timeOrigin: EPOCH_MS },
  crypto: { getRandomValues, randomUUID },
  setTimeout: timer,
  setInterval: timer,
  fetch: refuse("a script has no network: take settings from a `Parameter`"),
});
