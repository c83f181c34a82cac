// Colours arrive as 0xRRGGBBAA.

/**
 * Remembers what `make` gives for a key, up to a limit past which it starts afresh.
 * @template Key, Value
 * @param {number} limit
 * @param {(key: Key) => Value} make
 * @returns {(key: Key) => Value}
 */
export function cached(limit, make) {
  const known = new Map();
  return (key) => {
    let value = known.get(key);
    if (value === undefined) {
      if (known.size >= limit) known.clear();
      known.set(key, (value = make(key)));
    }
    return value;
  };
}

export const css = cached(4096, (/** @type {number} */ colour) => `#${(colour >>> 0).toString(16).padStart(8, "0")}`);

/** @param {number} colour */
export function opacity(colour) {
  return (colour & 0xff) / 255;
}

/** @param {number} colour */
export function opaque(colour) {
  return (colour | 0xff) >>> 0;
}

/**
 * The colour halfway between two.
 * @param {number} one
 * @param {number} other
 */
export function mix(one, other) {
  return (((one >>> 1) & 0x7f7f7f7f) + ((other >>> 1) & 0x7f7f7f7f) + (one & other & 0x01010101)) >>> 0;
}

/**
 * The colour, or another if it is transparent.
 * @param {number} colour
 * @param {string} otherwise
 */
export function cssOr(colour, otherwise) {
  return colour & 0xff ? css(colour) : otherwise;
}

/**
 * The context of a new canvas that is not on the page.
 * @param {number} width
 * @param {number} height
 */
export function scratch(width, height) {
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  return /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
}

/** A soft disc of an opaque colour. Stamping it costs far less than a blur. */
export const halo = cached(128, (/** @type {number} */ colour) => {
  const context = scratch(64, 64);
  const gradient = context.createRadialGradient(32, 32, 0, 32, 32, 32);
  for (const [stop, alpha] of [
    [0, 150],
    [0.35, 90],
    [0.7, 22],
    [1, 0],
  ]) {
    gradient.addColorStop(stop, css((colour & ~0xff) | alpha));
  }
  context.fillStyle = gradient;
  context.fillRect(0, 0, 64, 64);
  return context.canvas;
});
