// The lobby's list of recordings, and the link to the match that was just played.

import { byId, clock, make, recall, remember } from "../dom.js";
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
/** The server gives times in whole seconds, and news of a match takes a moment to arrive. */
const CLOCK_SLACK_MS = 2000;

let timer = 0;
let shown = "";
/** How far the server's clock is ahead of this device's, at the least. */
let serverAheadMs = 0;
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
 * Notes that the match on screen has not ended yet. Rematches of a game with secrets all have the same `launch`, so
 * only this time tells its recording from theirs.
 * @param {boolean} isSecret
 */
export function noteRunning(isSecret) {
  remember("sessionStorage", "running-at", isSecret ? String(Date.now()) : null);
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
    const listings = (await fetchList()) ?? [];
    const earliest = Number(recall("sessionStorage", "running-at")) + serverAheadMs - CLOCK_SLACK_MS;
    const fitting = listings.filter((one) => "launch" in one && one.launch === launch && one.at * 1000 >= earliest);
    // The list has the newest first, and those may be of rematches since.
    const found = recall("sessionStorage", "running-at") ? fitting.at(-1) : fitting[0];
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
    serverAheadMs = Date.parse(response.headers.get("Date") ?? "") - Date.now() || 0;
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
