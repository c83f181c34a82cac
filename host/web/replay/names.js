// Where recordings are.

import { recall } from "../dom.js";

/** Asks for the list with the player's key. The answer has a cookie, which opens the recordings that are private. */
export function fetchRecordings() {
  const key = recall("localStorage", "key") ?? recall("sessionStorage", "key");
  return fetch("recordings", { headers: key === null ? {} : { "Retick-Key": key } });
}

/**
 * Where a recording is downloaded from.
 * @param {string} name
 */
export function fileUrl(name) {
  return `recordings/${encodeURIComponent(name)}`;
}
