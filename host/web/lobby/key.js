// The browser's secret key, which is all that a player is. It is kept in storage and in the server's cookie.

import { createKey } from "../client/key.js";
import { recall, remember } from "../dom.js";

const KEY = /^[0-9a-z]{16,256}$/i;

/**
 * Finds the key or makes one, and keeps it.
 * @param {string | null} offered the one in a link from another device
 */
export async function findKey(offered) {
  const own = recall("localStorage", "key") ?? recall("sessionStorage", "key") ?? (await askCookie());
  const isOther = offered !== null && offered !== own && KEY.test(offered);
  // Anyone can send such a link, and following it would cost the player who was here.
  const question =
    "Play as the player of this link? The name and ratings that this browser has now will be left behind.";
  const key = isOther && (own === null || confirm(question)) ? offered : (own ?? createKey());
  remember("localStorage", "key", key);
  remember("sessionStorage", "key", key);
  fetch("key", { method: "POST", headers: { "Retick-Key": key } }).catch(() => {});
  return key;
}

async function askCookie() {
  try {
    const key = await (await fetch("key", { method: "POST" })).text();
    return KEY.test(key) ? key : null;
  } catch {
    return null;
  }
}

/**
 * Asks the server for something that depends on who the player is.
 * @param {string} url
 */
export function fetchAsPlayer(url) {
  const key = recall("localStorage", "key") ?? recall("sessionStorage", "key");
  return fetch(url, { headers: key === null ? {} : { "Retick-Key": key } });
}
