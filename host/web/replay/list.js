// The lobby's list of recordings, and the link to the match that was just played.

import { byId, clock, make } from "../dom.js";
import { dateAndTime } from "../lobby/words.js";
import { fetchRecordings, fileUrl } from "./names.js";

/**
 * @typedef {{ launch: string, title: string, map: string, people: string[], seats: number, length_ms: number, whole: boolean }} Summary
 * @typedef {{ name: string, at: number } & (Summary | { problem: string })} Listing
 */

/** A match that was just left takes a moment to end, and others end while the lobby is open. */
export const SETTLE_MS = 1000;
const REFRESH_MS = 15000;
/** A recording that was made on a node takes a moment to reach the lobby. */
const OFFER_TRIES = 3;

let timer = 0;
let shown = "";
/** @type {string | null} */
let offered = null;

/**
 * Fills the list after this long, and then keeps it fresh while it can be seen.
 * @param {number} waitMs
 */
export function showRecordings(waitMs) {
  clearTimeout(timer);
  timer = window.setTimeout(refresh, waitMs);
}

async function refresh() {
  showRecordings(REFRESH_MS);
  if (document.hidden || byId("lobby").hidden || !byId("offline").hidden) return;
  const listings = await fetchList();
  if (!listings || JSON.stringify(listings) === shown) return;
  shown = JSON.stringify(listings);
  byId("recording-list").replaceChildren(...listings.map(row));
  byId("recordings").hidden = listings.length === 0;
}

/**
 * Puts a link to this match's recording on the results, if there is one.
 * @param {string | null} launch
 */
export async function offerRecording(launch) {
  const link = byId("watch-again", HTMLAnchorElement);
  link.removeAttribute("href");
  offered = launch;
  if (launch === null) return;
  for (let tries = 0; tries < OFFER_TRIES && offered === launch; tries++) {
    const found = (await fetchList())?.find((listing) => "launch" in listing && listing.launch === launch);
    if (found && offered === launch) {
      link.href = pageUrl(found.name);
      return;
    }
    await new Promise((resolve) => setTimeout(resolve, SETTLE_MS));
  }
}

/** @returns {Promise<Listing[] | null>} */
async function fetchList() {
  // Only a server that offers games keeps recordings, and it may show them only to those whom it has let in.
  if (!byId("variants").hasChildNodes() || byId("lobby").classList.contains("barred")) return null;
  try {
    const response = await fetchRecordings();
    return response.ok ? (await response.json()).recordings : [];
  } catch {
    // The page says by itself when the server cannot be reached.
    return null;
  }
}

/** @param {string} name */
function pageUrl(name) {
  return `watch?${new URLSearchParams({ recording: name })}`;
}

/** @param {Listing} listing */
function row(listing) {
  const when = make("time", "", dateAndTime(listing.at));
  const download = Object.assign(make("a", "", "Download"), { href: fileUrl(listing.name), download: listing.name });
  if ("problem" in listing) {
    const what = make("span", "what", make("strong", "", listing.name), make("span", "problem", listing.problem));
    return make("li", "", what, when, make("span", "length"), make("span", "links", download));
  }
  const { name, title, map, people, seats, length_ms: ms, whole } = listing;
  const who = make("span", "", `${people.join(", ") || "The computer"} · ${seats} seats · ${map}`);
  const watch = Object.assign(make("a", "watch", "Watch"), { href: pageUrl(name) });
  return make(
    "li",
    "",
    make("span", "what", make("strong", "", title), who),
    when,
    make("span", "length", clock(ms), whole ? "" : make("small", "", "cut short")),
    make("span", "links", watch, download),
  );
}
