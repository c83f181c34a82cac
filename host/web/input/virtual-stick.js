// A stick that is drawn on the screen, for a thumb.

import { make } from "../dom.js";
import { limited, withDeadZone } from "./direction.js";

/** @import { Pair } from "../client/types.js" */
/** @import { FingerHandler, Fingers } from "./fingers.js" */

/** Shares of the stick's radius. */
const DEAD_ZONE = 0.15;
const FULL_PUSH = 0.8;

export class VirtualStick {
  element;
  #isHeld = false;
  #onPush;

  /**
   * @param {string} label
   * @param {Fingers} fingers
   * @param {(push: Pair) => void} onPush
   */
  constructor(label, fingers, onPush) {
    this.element = make("div", "stick", make("span", "knob", label));
    this.#onPush = onPush;
    fingers.watch(this.element, (point) => (this.#isHeld ? null : this.#grab(point)));
  }

  /**
   * @param {Pair} start
   * @returns {FingerHandler}
   */
  #grab(start) {
    const { left, top, width } = this.element.getBoundingClientRect();
    const radius = width / 2;
    const move = (/** @type {Pair} */ [x, y]) => this.#push([(x - left) / radius - 1, (y - top) / radius - 1]);
    const letGo = () => {
      this.#isHeld = false;
      this.#push([0, 0]);
    };
    this.#isHeld = true;
    move(start);
    return { move, lift: letGo, cancel: letGo };
  }

  /** @param {Pair} offset from the centre, in radii */
  #push(offset) {
    const [x, y] = limited(offset);
    this.element.style.setProperty("--x", x.toFixed(2));
    this.element.style.setProperty("--y", y.toFixed(2));
    this.element.classList.toggle("down", this.#isHeld);
    this.#onPush(withDeadZone(offset, DEAD_ZONE, FULL_PUSH));
  }
}
