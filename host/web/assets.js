// A match's images and sounds. One that is missing or broken is left out, and play goes on.

import { cached, css, opaque, scratch } from "./draw/colour.js";

/** @import { AssetLink } from "./protocol.js" */

/** One that no server has comes with its contents. @typedef {AssetLink & { blob?: Blob }} Asset */

/** Images are drawn from bitmaps whose longer side is in this range. */
const LEAST_SVG_PX = 256;
const MOST_IMAGE_PX = 2048;
const WHITE = 0xffffffff;

export class Assets {
  /** @type {Map<number, (tint: number) => HTMLCanvasElement>} */
  #images = new Map();
  /** @type {Map<number, number>} */
  #scales = new Map();
  /** @type {Map<number, AudioBuffer>} */
  #sounds = new Map();

  /** @param {Asset[]} files */
  constructor(files) {
    for (const file of files) {
      const { name, type } = file;
      // `draw/tiles.js` loads a map's own files.
      if (name.startsWith("_map.")) continue;
      const loading = type.startsWith("image/") ? this.#loadImage(file) : this.#loadSound(file);
      loading.catch((error) => console.warn(`The asset ${name} could not be loaded: ${error}`));
    }
  }

  /**
   * An image multiplied by a colour, whose opacity is left to the caller.
   * @param {number} id
   * @param {number} tint
   */
  image(id, tint) {
    return this.#images.get(id)?.(opaque(tint));
  }

  /**
   * How many pixels of what `image` gives stand for one of the file's own.
   * @param {number} id
   */
  scale(id) {
    return this.#scales.get(id) ?? 1;
  }

  /** @param {number} id */
  sound(id) {
    return this.#sounds.get(id);
  }

  /** @param {Asset} asset */
  async #loadImage({ name, url, type, blob }) {
    const image = new Image();
    image.src = blob ? URL.createObjectURL(blob) : url;
    await image.decode().finally(() => blob && URL.revokeObjectURL(image.src));
    const [width, height] = [image.naturalWidth || LEAST_SVG_PX, image.naturalHeight || LEAST_SVG_PX];
    const side = Math.max(width, height);
    const scale = Math.min(MOST_IMAGE_PX, type.includes("svg") ? Math.max(side, LEAST_SVG_PX) : side) / side;
    const plain = scratch(Math.ceil(width * scale), Math.ceil(height * scale));
    plain.drawImage(image, 0, 0, plain.canvas.width, plain.canvas.height);
    const tints = Math.min(64, Math.ceil(2 ** 23 / (plain.canvas.width * plain.canvas.height)));
    this.#scales.set(assetId(name), scale);
    this.#images.set(
      assetId(name),
      cached(tints, (tint) => (tint === WHITE ? plain.canvas : tinted(plain.canvas, tint))),
    );
  }

  /** @param {Asset} asset */
  async #loadSound({ name, url, blob }) {
    const bytes = await (blob ?? (await fetch(url))).arrayBuffer();
    // An offline context decodes before the player has touched the page, which a live one may refuse to.
    this.#sounds.set(assetId(name), await new OfflineAudioContext(1, 1, 44100).decodeAudioData(bytes));
  }
}

/**
 * How rows refer to a file: the 32-bit FNV-1a hash of its name.
 * @param {string} name
 */
function assetId(name) {
  return new TextEncoder().encode(name).reduce((hash, byte) => Math.imul(hash ^ byte, 0x01000193), 0x811c9dc5) >>> 0;
}

/**
 * @param {HTMLCanvasElement} image
 * @param {number} tint
 */
function tinted(image, tint) {
  const context = scratch(image.width, image.height);
  context.drawImage(image, 0, 0);
  context.globalCompositeOperation = "multiply";
  context.fillStyle = css(tint);
  context.fillRect(0, 0, image.width, image.height);
  context.globalCompositeOperation = "destination-in";
  context.drawImage(image, 0, 0);
  return context.canvas;
}
