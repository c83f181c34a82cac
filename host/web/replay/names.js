// Where recordings are.

import { recall } from "../dom.js";

/** Asks for the list. A private server wants the player's key, and answers with a cookie that opens the recordings. */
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
