// What players see and hear. Components are drawn for as long as they exist, at the entity's position and by rising
// layer; events play once, and need no declaring. Sizes are in map units, and angles in radians.

export * from "./view-rows.js";

/**
 * A colour from `0xRRGGBB`, with an opacity from 0 to 1. The colour 0 is transparent, and draws nothing.
 * @param {number} colour
 */
export const rgb = (colour, opacity = 1) => ((colour << 8) | (Math.min(Math.max(opacity, 0), 1) * 255)) >>> 0;

/** An image, sound or data file in an `assets` folder. Declare it with `rules.assets()`, and put its `id` in rows. */
export class Asset {
  /** @param {string} fileName In lower case. */
  constructor(fileName) {
    this._fileName = fileName;
    /** @readonly The number by which rows refer to it. */
    this.id = [...fileName].reduce((id, letter) => Math.imul(id ^ letter.charCodeAt(0), 0x01000193), 0x811c9dc5) >>> 0;
  }
}
