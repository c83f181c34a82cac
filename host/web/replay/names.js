// How recordings and their times are written.

/**
 * Where a recording is downloaded from.
 * @param {string} name
 */
export function fileUrl(name) {
  return `recordings/${encodeURIComponent(name)}`;
}

/**
 * A length of time as minutes and seconds.
 * @param {number} ms
 */
export function clock(ms) {
  const seconds = Math.floor(ms / 1000);
  return `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
}
