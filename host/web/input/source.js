// What every input device looks like to a seat.

import { isCentred } from "./direction.js";

/** @import { Pair } from "../client/types.js" */
/** @import { Camera } from "../draw/camera.js" */
/** @import { Binding } from "../play/bindings.js" */

/** @typedef {"keyboard" | "touch" | "gamepad"} Device */

/**
 * A press, or a finished drag. Its points are on the map. Without `at`, it goes where the seat aims.
 * @typedef {{ binding: Binding, at?: Pair, origin?: Pair }} Press
 */

/**
 * @typedef {object} SourceListener
 * @property {() => void} used the player has moved or pressed something on this device
 * @property {(presses: Press[]) => void} changed something has gone down or up, which is to be sent at once
 */

/** A drag shorter than this is a click. */
const CLICK_PX = 4;

/**
 * One device: the keyboard with the mouse, the touch screen, or a gamepad.
 *
 * A seat sets `listener`, reads the fields and getters, and calls `update` and `releaseAll`. The protected methods
 * are for the devices themselves.
 */
export class Source {
  /** The controls whose buttons are down. @type {Set<Binding>} */
  down = new Set();
  /** The sticks that are pushed, each with a length of at most 1. @type {Map<Binding, Pair>} */
  sticks = new Map();
  /** Where each drag under way began on the map. @type {Map<Binding, Pair>} */
  drags = new Map();
  /** @type {SourceListener | null} */
  listener = null;

  /**
   * @param {Device} device
   * @param {Camera} camera
   */
  constructor(device, camera) {
    this.device = device;
    this.camera = camera;
  }

  /** The point of the map that it aims at, if it has aimed yet. @returns {Pair | null} */
  get aim() {
    return null;
  }

  /** A point of the screen that scrolls the map when it is at an edge. @returns {Pair | null} */
  get hover() {
    return null;
  }

  /** Called for each picture. @type {(focus: Pair | null, elapsedMs: number) => void} */
  update() {}

  /** Lets go of everything. A drag under way is dropped, and not finished. */
  releaseAll() {
    const wasHeld = this.down.size > 0 || this.sticks.size > 0;
    this.down.clear();
    this.sticks.clear();
    this.drags.clear();
    if (wasHeld) this.listener?.changed([]);
  }

  /**
   * @protected
   * @param {Binding} binding
   * @param {Pair} [origin] where a drag began, if not at the aim
   */
  press(binding, origin = this.aim ?? this.camera.centre) {
    this.down.add(binding);
    if (binding.kind === "drag") this.drags.set(binding, origin);
    this.listener?.used();
    this.listener?.changed(binding.kind === "press" ? [{ binding }] : []);
  }

  /**
   * @protected
   * @param {Binding} binding
   */
  release(binding) {
    const origin = this.drags.get(binding);
    if (!origin) return this.cancel(binding);
    const at = this.aim ?? this.camera.centre;
    const pixels = Math.hypot(at[0] - origin[0], at[1] - origin[1]) * this.camera.scale;
    this.down.delete(binding);
    this.drags.delete(binding);
    this.listener?.changed([{ binding, at, origin: pixels < CLICK_PX ? at : origin }]);
  }

  /**
   * Lets go of one control, without finishing its drag.
   * @protected
   * @param {Binding} binding
   */
  cancel(binding) {
    this.drags.delete(binding);
    if (this.down.delete(binding)) this.listener?.changed([]);
  }

  /**
   * @protected
   * @param {Binding} binding
   * @param {Pair} direction
   */
  setStick(binding, direction) {
    if (isCentred(direction)) this.sticks.delete(binding);
    else this.sticks.set(binding, direction);
  }
}
