// Follows each finger from where it lands until it lifts, wherever it slides meanwhile.

/** @import { Pair } from "../client/types.js" */

/**
 * What a finger operates. It ends with either `lift` or `cancel`. Points are on the screen.
 * @typedef {object} FingerHandler
 * @property {(point: Pair) => void} [move]
 * @property {(point: Pair) => void} lift
 * @property {() => void} cancel
 */

export class Fingers {
  /** By pointer id. @type {Map<number, FingerHandler>} */
  #handlers = new Map();
  #signal;

  /** @param {AbortSignal} signal */
  constructor(signal) {
    this.#signal = signal;
    // These are on the window, since a button may be hidden while a finger is on it.
    const options = { signal, capture: true };
    addEventListener("pointermove", (event) => this.#handlers.get(event.pointerId)?.move?.(pointOf(event)), options);
    addEventListener("pointerup", (event) => this.#take(event.pointerId)?.lift(pointOf(event)), options);
    addEventListener("pointercancel", (event) => this.#take(event.pointerId)?.cancel(), options);
  }

  /**
   * @param {HTMLElement} element
   * @param {(point: Pair, event: PointerEvent) => FingerHandler | null} land gives null to ignore the finger
   */
  watch(element, land) {
    const options = { signal: this.#signal };
    const down = (/** @type {PointerEvent} */ event) => {
      // A mouse keeps its id, and its last release may have been over another window.
      this.#take(event.pointerId)?.cancel();
      const handler = land(pointOf(event), event);
      if (!handler) return;
      // This keeps the browser from making mouse events of it, and from moving the focus.
      event.preventDefault();
      this.#handlers.set(event.pointerId, handler);
    };
    element.addEventListener("pointerdown", down, options);
    // A long press would open the browser's menu.
    element.addEventListener("contextmenu", (event) => event.preventDefault(), options);
  }

  /** The fingers that are down do nothing more. */
  cancelAll() {
    for (const id of [...this.#handlers.keys()]) this.#take(id)?.cancel();
  }

  /** @param {number} id */
  #take(id) {
    const handler = this.#handlers.get(id);
    this.#handlers.delete(id);
    return handler;
  }
}

/**
 * @param {PointerEvent} event
 * @returns {Pair}
 */
function pointOf({ clientX, clientY }) {
  return [clientX, clientY];
}

/**
 * @param {Pair} a
 * @param {Pair} b
 */
export function distance(a, b) {
  return Math.hypot(a[0] - b[0], a[1] - b[1]);
}
