// Keeps entities from jumping when views begin to come from somewhere else. A page's own peer is ahead of the server's
// views, so each entity starts where it was last drawn, and glides to where it is.

import { Moment } from "./moment.js";

/** @import { View } from "./decoder.js" */
/** @import { Pair } from "./types.js" */

const GLIDE_MS = 400;

export class Handover {
  /** How far each entity was last drawn from where the first new view has it. @type {Map<number, Pair>} */
  offsets = new Map();
  #beganAt;

  /**
   * @param {Moment} drawn the last picture
   * @param {View} view the first of the new views
   * @param {number} longest a greater distance is a teleport, and is not smoothed
   * @param {number} now
   */
  constructor(drawn, view, longest, now) {
    this.#beganAt = now;
    const first = new Moment({ from: view, to: view, blend: 0 }, null, 0);
    for (const entity of first.table("position").entities) {
      if (!drawn.locate(entity) || !first.locate(entity)) continue;
      /** @type {Pair} */
      const offset = [drawn.x - first.x, drawn.y - first.y];
      if (Math.hypot(...offset) <= longest) this.offsets.set(entity, offset);
    }
  }

  /**
   * The offsets with the share of them that is left, or null once they are gone.
   * @param {number} now
   */
  at(now) {
    const share = 1 - (now - this.#beganAt) / GLIDE_MS;
    return share > 0 ? { offsets: this.offsets, share: Math.min(share, 1) } : null;
  }
}
