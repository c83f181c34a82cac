// The fast path: the extras that a call is given, and the commands that it returns. See `wit/fast.wit`.

import { host } from "./host.js";

/** The cases of `batch.extra` and `batch.command`. */
export const Extra = { PENDING: 0, APPLIED: 1, CONTROL: 2 };
export const Command = {
  SET: 0,
  REMOVE: 1,
  DESPAWN: 2,
  POST: 3,
  SETTLE: 4,
  EMIT: 5,
  PASS_CONTROL: 8,
  SLEEP_UNTIL_ROWS: 10,
  SLEEP_UNTIL_EFFECTS: 11,
  SLEEP_UNTIL_CONTROLS: 12,
};

/** More commands than this go to the host at once, so that its limits stop an endless loop of them. */
const MOST_WORDS = 1024;
/** @type {number[]} */
const NO_WORDS = [];

/** @type {Uint32Array} */
let extras = new Uint32Array();
/** Outside a call of a system, each command goes to the host at once. */
let isInCall = false;
/** @type {number[]} */
let commands = [];
/** @type {Set<number>} The headers of the extras that are out of date, or that this call has asked for. */
const unusable = new Set();

const header = (/** @type {number} */ kind, /** @type {number} */ index) => kind + 256 * index;

/** @param {Uint32Array} given */
export function beginCall(given) {
  isInCall = true;
  extras = given;
  if (unusable.size) unusable.clear();
}

/** Ends a call, and gives the commands that have not gone to the host yet. */
export function endCall() {
  isInCall = false;
  return takeCommands();
}

function takeCommands() {
  const words = commands;
  commands = [];
  return words;
}

/** Has the host carry out the commands so far, before an import that would see what they do. */
export function flush() {
  if (commands.length) host.batch.apply(takeCommands());
}

/**
 * Adds a command, whose words are those of both parts in turn.
 * @param {number} kind
 * @param {number} index
 * @param {ArrayLike<number>} [first]
 * @param {ArrayLike<number>} [second]
 */
export function queue(kind, index, first = NO_WORDS, second = NO_WORDS) {
  commands.push(header(kind, index), first.length + second.length);
  for (let nth = 0, count = first.length; nth < count; nth++) commands.push(first[nth]);
  for (let nth = 0, count = second.length; nth < count; nth++) commands.push(second[nth]);
  if (!isInCall || commands.length > MOST_WORDS) flush();
}

/**
 * The words of an extra, if this call has it and has not changed what it says.
 * @param {number} kind
 * @param {number} index
 */
function extra(kind, index) {
  const wanted = header(kind, index);
  if (!isInCall || unusable.has(wanted)) return undefined;
  for (let start = 0; start < extras.length; start += 2 + extras[start + 1]) {
    if (extras[start] === wanted) return extras.subarray(start + 2, start + 2 + extras[start + 1]);
  }
  return undefined;
}

/**
 * Notes that an extra no longer holds.
 * @param {number} kind
 * @param {number} index
 */
export function outdate(kind, index) {
  unusable.add(header(kind, index));
}

/**
 * @param {number} effect
 * @returns {Uint32Array}
 */
export function pending(effect) {
  const passed = extra(Extra.PENDING, effect);
  if (passed) return passed;
  flush();
  return host.effects.pending(effect);
}

/**
 * @param {number} effect
 * @returns {Uint32Array}
 */
export const applied = (effect) => extra(Extra.APPLIED, effect) ?? host.effects.applied(effect);

/**
 * A seat's control, as `players.control` gives it.
 * @param {number} seat
 * @param {number} control
 * @returns {{active: boolean, at: {x: number, y: number}, origin: {x: number, y: number}}}
 */
export function controlState(seat, control) {
  const seats = extra(Extra.CONTROL, control);
  if (!seats && !unusable.has(header(Extra.CONTROL, control))) {
    queue(Command.PASS_CONTROL, control);
    outdate(Extra.CONTROL, control);
  }
  // The import reports a seat that does not exist.
  const start = 5 * (seat >>> 0);
  if (!seats || start >= seats.length) return host.players.control(seat, control);
  const floats = new Float32Array(seats.buffer, seats.byteOffset + 4 * (start + 1), 4);
  return { active: seats[start] !== 0, at: { x: floats[0], y: floats[1] }, origin: { x: floats[2], y: floats[3] } };
}

/**
 * Asks not to be called until one of some controls is operated. The host can watch only the first 32.
 * @param {number[]} controls
 */
export function sleepUntilControls(controls) {
  let bits = 0;
  for (let nth = 0; nth < controls.length; nth++) {
    if (controls[nth] >= 32) return;
    bits |= 1 << controls[nth];
  }
  queue(Command.SLEEP_UNTIL_CONTROLS, 0, [bits]);
}
