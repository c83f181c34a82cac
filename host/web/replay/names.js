// Where recordings are, and how their times are written.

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

/**
 * A length of time as minutes and seconds.
 * @param {number} ms
 */
export function clock(ms) {
  const seconds = Math.floor(ms / 1000);
  return `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
}
