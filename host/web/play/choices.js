// What a player can choose from, on panels and on the map. This sends the choices, and keeps the clicks and keys that
// make them away from the game's controls.

import { byId, isComposing } from "../dom.js";
import { Panels } from "./panels.js";
import { Picks } from "./picks.js";

/** @import { Moment } from "../client/moment.js" */
/** @import { MatchLink } from "../client/types.js" */
/** @import { Camera } from "../draw/camera.js" */
/** @import { Choice } from "../protocol.js" */

/**
 * Sends a choice, and says whether it did. It is null for someone who only watches.
 * @typedef {((choice: Choice) => boolean) | null} Choose
 */

/** A click or a tap this soon after another, and this near to it, is the second half of a double one. */
const DOUBLE_MS = 400;
const DOUBLE_PX = 16;

export class Choices {
  /** The last click on a panel or a pick. @type {MouseEvent | null} */
  #click = null;
  #panels;
  #picks;

  /**
   * @param {MatchLink | null} link null for someone who only watches
   * @param {Camera} camera
   * @param {(text: string) => void} tell adds to the message list
   * @param {AbortSignal} signal
   */
  constructor(link, camera, tell, signal) {
    /** @type {Choose} */
    const choose =
      link &&
      ((choice) => {
        const isSent = link.send({ type: "motion", motion: { type: "choose", choice } });
        if (!isSent) tell("That was not sent, as there is no connection");
        return isSent;
      });
    this.#panels = new Panels(choose, camera, signal);
    this.#picks = new Picks(choose, camera, signal);

    const options = { signal, capture: true };
    for (const part of [byId("picks"), byId("panels")]) {
      part.addEventListener("click", (event) => this.#clicked(event), options);
      part.addEventListener("keydown", keepKey, { signal });
    }
    // The first half of a double click may remove its button, and the second then lands on the map.
    const spareMap = (/** @type {MouseEvent} */ event) => {
      if (event.target === byId("stage") && this.#isSecond(event)) event.stopPropagation();
    };
    addEventListener("pointerdown", spareMap, options);
    addEventListener("mousedown", spareMap, options);
  }

  /** @param {Moment} moment */
  update(moment) {
    this.#panels.update(moment);
    this.#picks.update(moment);
  }

  /** @param {MouseEvent} event */
  #clicked(event) {
    // A key or a screen reader clicks with no count, and a text box keeps the focus that a click gives it.
    if (event.detail === 0 || (event.target instanceof Element && event.target.closest("label"))) return;
    // After a click, Space must go to the game again.
    byId("stage").focus();
    // Not every browser counts taps.
    if (event.detail > 1 || this.#isSecond(event)) event.stopPropagation();
    else this.#click = event;
  }

  /** @param {MouseEvent} event */
  #isSecond({ timeStamp, clientX, clientY }) {
    const first = this.#click;
    if (!first || timeStamp - first.timeStamp > DOUBLE_MS) return false;
    return Math.hypot(clientX - first.clientX, clientY - first.clientY) < DOUBLE_PX;
  }
}

/**
 * Keeps from the game all that is typed in a text box, and the keys that work buttons.
 * @param {KeyboardEvent} event
 */
function keepKey(event) {
  const isTyping = event.target instanceof HTMLInputElement;
  if (isTyping || ["Tab", "Enter", " ", "Escape"].includes(event.key)) event.stopPropagation();
  // A held Enter would press its button over and over.
  if (event.key === "Enter" && event.repeat) event.preventDefault();
  if (event.key === "Escape" && !isComposing(event)) byId("stage").focus();
}
