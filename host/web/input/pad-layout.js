// Which of a gamepad's sticks and buttons operate which controls, and what players call them.

import { DPAD } from "./pad.js";

/** @import { Binding } from "../play/bindings.js" */
/** @import { PadStick } from "./pad.js" */
/** @import { Scheme } from "./scheme.js" */

const FACE = ["A", "B", "X", "Y"];
/** The D-pad's up and down come last, as they zoom unless a control has them. */
const AWKWARD = ["Left", "Right", "LS", "RS", "Up", "Down"];
const NAMES = new Map([
  ["Up", "D-pad ↑"],
  ["Left", "D-pad ←"],
  ["Down", "D-pad ↓"],
  ["Right", "D-pad →"],
  ["left", "Left stick"],
  ["right", "Right stick"],
  ["dpad", "D-pad"],
]);
const PLAYSTATION_NAMES = new Map(
  Object.entries({ A: "✕", B: "○", X: "□", Y: "△", LB: "L1", RB: "R1", LT: "L2", RT: "R2", LS: "L3", RS: "R3" }),
).set("Start", "Options");
/** A pad's id holds its name, and often its maker's USB number. */
const PLAYSTATION_ID = /054c|dualshock|dualsense/i;

/**
 * @param {Scheme} scheme
 * @returns {{ controls: Map<Binding, PadStick>, aim: PadStick | null, pan: PadStick | null }}
 */
export function stickLayout({ sticks, buttons, hasPointer, usesCursor }) {
  if (sticks.length === 0) {
    const hasControls = hasPointer || buttons.length > 0;
    return { controls: new Map(), aim: hasControls ? "left" : null, pan: "right" };
  }
  /** @type {PadStick[]} */
  const free = hasPointer || usesCursor ? ["left", "dpad"] : ["left", "right", "dpad"];
  const controls = new Map(sticks.slice(0, free.length).map((binding, index) => [binding, free[index]]));
  const isRightTaken = [...controls.values()].includes("right");
  return { controls, aim: isRightTaken ? null : "right", pan: null };
}

/**
 * The buttons that controls may have, in the order in which they are given out. Start is for the menu.
 * @param {Scheme} scheme
 */
export function bindableButtons(scheme) {
  // A thumb that aims cannot reach the face buttons.
  const handy = aimsWithThumb(scheme) ? ["RB", "LB", ...FACE, "RT", "LT"] : [...FACE, "LB", "RB", "LT", "RT"];
  const isDpadTaken = [...stickLayout(scheme).controls.values()].includes("dpad");
  return [...handy, ...AWKWARD, "Back"].filter((button) => !(isDpadTaken && DPAD.includes(button)));
}

/**
 * Gives each hold, press and drag a button, or "" when none is left.
 * @param {Scheme} scheme
 * @param {Map<string, string>} chosen the player's own buttons, by the control's name
 */
export function bindButtons(scheme, chosen) {
  const { primary, secondary, buttons } = scheme;
  const free = new Set(bindableButtons(scheme));
  /** @type {Map<Binding, string>} */
  const given = new Map();
  const offer = (/** @type {Binding | undefined} */ binding, /** @type {string | undefined} */ button) => {
    if (!binding || button === undefined || given.has(binding)) return;
    if (button === "" || free.delete(button)) given.set(binding, button);
  };
  for (const binding of buttons) offer(binding, chosen.get(binding.name));
  offer(primary, aimsWithThumb(scheme) ? "RT" : "A");
  offer(secondary, aimsWithThumb(scheme) ? "LT" : "B");
  for (const binding of buttons) offer(binding, [...free][0] ?? "");
  return given;
}

/**
 * What players call a button or a stick.
 * @param {string} part
 * @param {string} padId
 */
export function padName(part, padId) {
  const own = PLAYSTATION_ID.test(padId) ? PLAYSTATION_NAMES.get(part) : undefined;
  return own ?? NAMES.get(part) ?? part;
}

/** @param {Scheme} scheme */
function aimsWithThumb({ sticks, hasPointer }) {
  return sticks.length > 0 && hasPointer;
}
