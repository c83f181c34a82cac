// Notices gamepads being plugged in and out. Browsers have no events for buttons, so all is found by polling.

import { Pad } from "./pad.js";

/**
 * @typedef {object} PadListener
 * @property {(pad: Pad) => void} connected
 * @property {(pad: Pad) => void} disconnected
 * @property {() => void} unsupported a pad has come whose buttons the browser cannot name
 */

export class PadList {
  /** By the browser's index. @type {Map<number, Pad>} */
  #pads = new Map();
  /** The ids of those that have been reported. @type {Set<string>} */
  #unsupported = new Set();
  #listener;

  /** @param {PadListener} listener */
  constructor(listener) {
    this.#listener = listener;
  }

  poll() {
    const gamepads = connectedGamepads();
    for (const [index, pad] of this.#pads) {
      // Another pad may have taken the index while the tab was hidden.
      if (gamepads.some((gamepad) => gamepad.index === index && gamepad.id === pad.id)) continue;
      this.#pads.delete(index);
      this.#listener.disconnected(pad);
    }
    for (const gamepad of gamepads) {
      const known = this.#pads.get(gamepad.index);
      if (known) known.poll(gamepad);
      else this.#add(gamepad);
    }
  }

  /** @param {Gamepad} gamepad */
  #add(gamepad) {
    if (gamepad.mapping === "standard") {
      const pad = new Pad(gamepad);
      this.#pads.set(gamepad.index, pad);
      this.#listener.connected(pad);
    } else if (!this.#unsupported.has(gamepad.id)) {
      this.#unsupported.add(gamepad.id);
      this.#listener.unsupported();
    }
  }
}

function connectedGamepads() {
  try {
    return navigator.getGamepads().flatMap((gamepad) => (gamepad?.connected ? [gamepad] : []));
  } catch {
    // A browser may keep gamepads from a page on plain HTTP, or by a policy.
    return [];
  }
}
