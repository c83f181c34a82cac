// Tells apart one finger on the map, which is for the game, and two, which pinch and pan the camera.

import { distance } from "./fingers.js";

/** @import { Pair } from "../client/types.js" */
/** @import { Camera } from "../draw/camera.js" */
/** @import { FingerHandler } from "./fingers.js" */

/** Fingers closer than this give no steady zoom. */
const LEAST_SPREAD_PX = 20;

export class MapGestures {
  /** The fingers on the map, oldest first. @type {{ point: Pair }[]} */
  #fingers = [];
  /** What the first finger operates, for as long as it has been alone. @type {FingerHandler | null} */
  #single = null;
  #camera;
  #beginSingle;

  /**
   * @param {Camera} camera
   * @param {(point: Pair) => FingerHandler} beginSingle
   */
  constructor(camera, beginSingle) {
    this.#camera = camera;
    this.#beginSingle = beginSingle;
  }

  /**
   * @param {Pair} point
   * @returns {FingerHandler}
   */
  land(point) {
    const finger = { point };
    this.#fingers.push(finger);
    // Two fingers never land or lift together. So the second cancels the first, and the last to lift is no tap.
    this.#single?.cancel();
    this.#single = this.#fingers.length === 1 ? this.#beginSingle(point) : null;
    return {
      move: (to) => this.#move(finger, to),
      lift: (at) => this.#remove(finger)?.lift(at),
      cancel: () => this.#remove(finger)?.cancel(),
    };
  }

  /**
   * @param {{ point: Pair }} finger
   * @param {Pair} to
   */
  #move(finger, to) {
    const from = finger.point;
    finger.point = to;
    if (this.#single) return this.#single.move?.(to);
    const pair = this.#fingers.slice(0, 2);
    if (pair.length < 2 || !pair.includes(finger)) return;
    const other = pair[1 - pair.indexOf(finger)].point;
    // The map stays under the middle of the two, which moves half as far as either.
    this.#camera.pan((to[0] - from[0]) / 2, (to[1] - from[1]) / 2);
    const before = Math.max(LEAST_SPREAD_PX, distance(from, other));
    const after = Math.max(LEAST_SPREAD_PX, distance(to, other));
    this.#camera.zoom(after / before, [(to[0] + other[0]) / 2, (to[1] + other[1]) / 2]);
  }

  /**
   * Forgets a finger, and gives what it still operated.
   * @param {{ point: Pair }} finger
   */
  #remove(finger) {
    const single = this.#single;
    this.#single = null;
    this.#fingers = this.#fingers.filter((other) => other !== finger);
    return single;
  }
}
