// Works the dialogs over a match, and its results, with a gamepad.

import { byId } from "../dom.js";

/** @import { Pad } from "./pad.js" */

/** The results come up in the thick of the game, so they ignore the pad for this long. */
const GRACE_MS = 700;
/** A stick that is pushed this far counts as a press of the D-pad. */
const FLICK = 0.6;
/** @type {Record<string, [number, number]>} */
const WAYS = { Up: [0, -1], Left: [-1, 0], Down: [0, 1], Right: [1, 0] };

export class PadMenus {
  /** The way that each pad's left stick pointed at the last poll. @type {WeakMap<Pad, string | undefined>} */
  #flicks = new WeakMap();
  /** When the results were last seen to be closed. */
  #noResultsAt = 0;

  /**
   * @param {Pad} pad
   * @param {number} now
   * @returns {boolean} whether a menu has the pad, so that the game must not
   */
  handle(pad, now) {
    const results = byId("results");
    const dialog = [...document.querySelectorAll("dialog")].findLast(({ open }) => open);
    const way = this.#wayOf(pad);
    if (results.hidden) this.#noResultsAt = now;

    if (!dialog && results.hidden) {
      if (!pad.pressed.includes("Start")) return false;
      document.getElementById("show-options")?.click();
      return true;
    }
    if (!dialog && now - this.#noResultsAt < GRACE_MS) return true;

    const panel = dialog ?? results;
    const focused = document.activeElement;
    if (way) moveFocus(panel, WAYS[way]);
    else if (pad.pressed.includes("A") && focused instanceof HTMLElement && panel.contains(focused)) focused.click();
    else if (dialog && (pad.pressed.includes("B") || pad.pressed.includes("Start"))) dismiss(dialog);
    return true;
  }

  /** @param {Pad} pad */
  #wayOf(pad) {
    const [x, y] = pad.sticks.left;
    const flick = Object.keys(WAYS).find((way) => WAYS[way][0] * x + WAYS[way][1] * y > FLICK);
    const isNew = flick !== this.#flicks.get(pad);
    this.#flicks.set(pad, flick);
    return pad.pressed.find((button) => button in WAYS) ?? (isNew ? flick : undefined);
  }
}

/**
 * Moves the focus to the nearest button in a direction.
 * @param {HTMLElement} panel
 * @param {[number, number]} way
 */
function moveFocus(panel, [wayX, wayY]) {
  const all = /** @type {NodeListOf<HTMLElement>} */ (panel.querySelectorAll("button:enabled, a[href]"));
  const shown = [...all].filter((element) => element.offsetParent !== null);
  const focused = shown.find((element) => element === document.activeElement);
  if (!focused) return shown[0]?.focus();

  const from = focused.getBoundingClientRect();
  let best = { element: focused, cost: Infinity };
  for (const element of shown) {
    const to = element.getBoundingClientRect();
    const dx = gap(from.left, from.right, to.left, to.right);
    const dy = gap(from.top, from.bottom, to.top, to.bottom);
    const ahead = dx * wayX + dy * wayY;
    const aside = Math.abs(dx * wayY) + Math.abs(dy * wayX);
    const cost = ahead + 2 * aside;
    if (ahead > 0 && cost < best.cost) best = { element, cost };
  }
  best.element.focus();
}

/**
 * How far the second span lies beyond the first, or 0 if they overlap.
 * @param {number} start
 * @param {number} end
 * @param {number} otherStart
 * @param {number} otherEnd
 */
function gap(start, end, otherStart, otherEnd) {
  return Math.max(0, otherStart - end) + Math.min(0, otherEnd - start);
}

/**
 * Does what Escape does, which a dialog may refuse.
 * @param {HTMLDialogElement} dialog
 */
function dismiss(dialog) {
  if (dialog.dispatchEvent(new Event("cancel", { cancelable: true }))) dialog.close();
}
