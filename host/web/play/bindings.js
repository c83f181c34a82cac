// Gives each control its keys. The first control to claim a key keeps it, and a later one gets a free key.
// A player's own choices come before all that the scripts declare.

import { printedOn } from "./layout.js";

/** @import { Control } from "../protocol.js" */

/** A control with the keys that really operate it. `index` is its position in the match's list. */
/** @typedef {Control & { index: number }} Binding */

const letters = (/** @type {string} */ text) => [...text].map((letter) => `Key${letter}`);
const SPARE_KEYS = [...letters("QERFCXZVGTBHYNUMOP"), ...[..."1234567890"].map((digit) => `Digit${digit}`)];
const SPARE_STICKS = [letters("WASD"), ["ArrowUp", "ArrowLeft", "ArrowDown", "ArrowRight"], letters("IJKL")];
/** The page's own keys: the figures, and the way to its buttons. */
export const RESERVED = ["F3", "Escape"];
const KEY_NAMES = new Map([
  ["MouseLeft", "Left click"],
  ["MouseMiddle", "Middle click"],
  ["MouseRight", "Right click"],
  ["ArrowUp", "↑"],
  ["ArrowLeft", "←"],
  ["ArrowDown", "↓"],
  ["ArrowRight", "→"],
  ["ShiftLeft", "Shift"],
  ["ControlLeft", "Ctrl"],
  ["AltLeft", "Alt"],
]);

/**
 * @param {Control[]} controls
 * @param {Map<string, string[]>} chosen the player's own keys, by the control's name
 * @returns {{ bindings: Binding[], warnings: string[] }}
 */
export function bind(controls, chosen = new Map()) {
  const holders = new Map(RESERVED.map((key) => [key, "this page"]));
  const claimed = new Set(controls.flatMap((control) => control.keys));
  const isFree = (/** @type {string} */ key) => !claimed.has(key) && !holders.has(key);
  /** @type {string[]} */
  const warnings = [];

  // A swap leaves a nameless control in the place of one that it takes away.
  const named = [...controls.entries()].filter(([, control]) => control.name);
  const own = claimChosen(controls, chosen, holders);
  const bindings = named.map(([index, control]) => {
    const label = control.label || control.name;
    const ownKeys = own.get(control);
    if (ownKeys) return { ...control, label, keys: ownKeys, index };
    let wanted = control.kind === "pointer" ? [] : control.keys;
    if (wanted.length === 0 && control.kind === "stick") wanted = SPARE_STICKS.find((keys) => keys.every(isFree)) ?? [];
    else if (wanted.length === 0 && control.kind !== "pointer") wanted = SPARE_KEYS.filter(isFree).slice(0, 1);
    /** @type {string[]} */
    const keys = [];
    for (const key of wanted) {
      const holder = keys.includes(key) ? undefined : holders.get(key);
      const given = holder === undefined ? key : (SPARE_KEYS.find(isFree) ?? "");
      if (holder !== undefined) {
        const outcome = given ? `${label} is on ${keyName(given)} instead` : `no key is left for ${label}`;
        warnings.push(`${keyName(key)} is taken by ${holder}, so ${outcome}.`);
      }
      if (given) holders.set(given, label);
      keys.push(given);
    }
    return { ...control, label, keys, index };
  });
  return { bindings, warnings };
}

/**
 * Gives out the player's own keys. A control whose choice clashes with an earlier one is left to its defaults.
 * @param {Control[]} controls
 * @param {Map<string, string[]>} chosen
 * @param {Map<string, string>} holders the label of what has each key, which this adds to
 */
function claimChosen(controls, chosen, holders) {
  /** @type {Map<Control, string[]>} */
  const own = new Map();
  for (const control of controls) {
    const keys = chosen.get(control.name);
    if (!keys || !control.name || control.kind === "pointer" || keys.some((key) => holders.has(key))) continue;
    for (const key of keys.filter(Boolean)) holders.set(key, control.label || control.name);
    own.set(control, keys);
  }
  return own;
}

/**
 * What players call a key.
 * @param {string} key
 */
export function keyName(key) {
  return KEY_NAMES.get(key) ?? printedOn(key) ?? key.replace(/^(Key|Digit)(?=.$)/, "");
}
