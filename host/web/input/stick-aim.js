// Turns a stick into a point of the map, which lies that way from the player's own entity.

import { isCentred } from "./direction.js";

/** @import { Pair } from "../client/types.js" */
/** @import { Camera } from "../draw/camera.js" */

/** How far a full push aims, as a share of the map that is shown before any zoom. */
const REACH = 0.25;
/** How far the lightest push aims, as a share of that. */
const NEAREST = 0.2;

export class StickAim {
  /** Of length 1. @type {Pair | null} */
  #direction = null;
  #distance = 1;
  #hasAimed = false;

  /**
   * A stick that is let go keeps its direction, so that the thumb is free for a button.
   * @param {Pair} push of the aiming stick
   */
  steer(push) {
    if (isCentred(push)) {
      // The stick passes through every lighter push on its way back, and none of those was meant.
      this.#distance = 1;
      return;
    }
    this.#hasAimed = true;
    this.#turn(push);
    this.#distance = NEAREST + (1 - NEAREST) * Math.hypot(...push);
  }

  /**
   * Until the player first aims, they aim where they are going.
   * @param {Pair} push of the moving stick
   */
  follow(push) {
    if (!this.#hasAimed && !isCentred(push)) this.#turn(push);
  }

  /**
   * @param {Pair} from
   * @param {Camera} camera
   * @returns {Pair | null}
   */
  point([x, y], camera) {
    if (!this.#direction) return null;
    const distance = this.#distance * REACH * camera.span;
    return [x + this.#direction[0] * distance, y + this.#direction[1] * distance];
  }

  /** @param {Pair} push */
  #turn([x, y]) {
    const length = Math.hypot(x, y);
    this.#direction = [x / length, y / length];
  }
}
