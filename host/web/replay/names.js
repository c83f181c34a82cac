// Where recordings are.

import { fetchAsPlayer } from "../lobby/key.js";

/** Asks for the list with the player's key. The answer has a cookie, which opens the recordings that are private. */
export function fetchRecordings() {
  return fetchAsPlayer("recordings");
}

/**
 * Where a recording is downloaded from.
 * @param {string} name
 */
export function fileUrl(name) {
  return `recordings/${encodeURIComponent(name)}`;
}
