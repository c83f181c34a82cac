// The panel that ends a match.

import { byId, make, recall, remember, setText } from "../dom.js";
import { points } from "../lobby/words.js";

/** @import { Table } from "../client/table.js" */
/** @import { ShownResult } from "../client/types.js" */
/** @import { Player, RatingChange } from "../protocol.js" */

/** The panel lets clicks through for this long, since they were meant for the game. */
const GRACE_MS = 700;
const MOST_STATISTICS_FOR_SEAT = 8;

/** The launch of the match that the panel is about. @type {string | null} */
let shownLaunch = null;
/** The lobby says it apart from the result, and may do so before or after. @type {RatingChange | null} */
let ratingChange = null;
/** They outlast a reload, as the result does. @type {{ seat: number, label: string, value: string }[]} */
let statistics = JSON.parse(recall("sessionStorage", "statistics") ?? "[]");

byId("play-on").addEventListener("click", () => {
  byId("results").hidden = true;
  byId("stage").focus();
});

/**
 * @param {ShownResult} card
 * @param {boolean} goesOn whether the game is still running, as after a forfeit
 */
export function showResults(card, goesOn) {
  const verdict = verdictOf(card);
  shownLaunch = card.launch;
  byId("verdict").textContent = verdict;
  byId("results").classList.toggle("won", verdict === "Victory");
  byId("standings").replaceChildren(...standings(card));
  fillStatistics();
  byId("rated").textContent = ratedText(card);
  showRating();
  byId("again").hidden = card.seat === null;
  byId("play-on").hidden = !goesOn;
  byId("play-on").textContent = card.seat === null ? "Keep Watching" : "Keep Playing";
  if (!byId("results").hidden) return;
  byId("results").hidden = false;
  byId("results").style.pointerEvents = "none";
  setTimeout(() => (byId("results").style.pointerEvents = ""), GRACE_MS);
  // Not the button: a player who is still hammering Space would press it by accident.
  byId("results").focus();
}

/** @param {Table} table of `view.statistic` */
export function showStatistics(table) {
  const rows = [...table.entities.keys()].sort((a, b) => table.number(a, "order") - table.number(b, "order"));
  statistics = rows.map((row) => ({
    seat: table.number(row, "seat"),
    label: table.text(row, "label"),
    value: table.text(row, "value"),
  }));
  remember("sessionStorage", "statistics", JSON.stringify(statistics));
  fillStatistics();
}

function fillStatistics() {
  for (const list of byId("standings").querySelectorAll(".statistics")) {
    const own = statistics.filter(({ seat }) => String(seat) === list.getAttribute("data-seat"));
    const shown = own.slice(0, MOST_STATISTICS_FOR_SEAT);
    list.replaceChildren(...shown.map(({ label, value }) => make("span", "", `${label} `, make("b", "", value))));
  }
}

/** @param {RatingChange | null} change null forgets the last one */
export function noteRating(change) {
  ratingChange = change;
  showRating();
}

/**
 * The panel in one line, for a player who is no longer in that match.
 * @param {ShownResult} card
 */
export function summary(card) {
  const rated = ratingText(card.launch) || ratedText(card);
  return `Your last match, ${card.title}: ${verdictOf(card).toLowerCase()}. ${rated}`;
}

/** @param {ShownResult} card */
function verdictOf({ players, ranks, forfeits, seat }) {
  const own = seat === null ? undefined : players[seat];
  const isFirst = own !== undefined && ranks[own.team] === 0;
  if (seat !== null && forfeits.includes(seat)) return "Forfeited";
  if (ranks.length === 0) return "Abandoned";
  if (ranks.filter((rank) => rank === 0).length > 1 && (isFirst || !own)) return "Draw";
  if (!own) return "Match over";
  return isFirst ? "Victory" : "Defeat";
}

/** @param {ShownResult} card */
function standings({ players, ranks, forfeits, excused, seat: ownSeat }) {
  const rank = (/** @type {Player} */ player) => ranks[player.team] ?? ranks.length;
  const isTeamed = new Set(players.map((player) => player.team)).size < players.length;
  const order = [...players.entries()].sort(([, a], [, b]) => rank(a) - rank(b) || a.team - b.team);
  return order.map(([seat, player]) => {
    let absence = player.computer && "computer";
    if (forfeits.includes(seat)) absence = "forfeited";
    else if (excused.includes(seat)) absence = "cut off";
    const notes = [isTeamed && `team ${player.team + 1}`, seat === ownSeat && "you", absence];
    const figures = make("span", "statistics");
    figures.dataset.seat = String(seat);
    return make(
      "li",
      seat === ownSeat ? "own" : "",
      make("span", "place", ranks.length === 0 ? "–" : String(rank(player) + 1)),
      make("span", "who", make("span", "name", player.name), figures),
      make("span", "note", notes.filter(Boolean).join(" · ")),
    );
  });
}

/** @param {ShownResult} card */
function ratedText({ unrated, excused, seat }) {
  if (unrated !== null) return `Not rated: ${unrated}.`;
  if (seat !== null && excused.includes(seat)) return "Not rated for you, as the server cut you off.";
  return "This match was rated.";
}

function showRating() {
  setText(byId("rating"), ratingText(shownLaunch));
}

/** @param {string | null} launch */
function ratingText(launch) {
  if (ratingChange?.launch !== launch) return "";
  const [before, after] = [ratingChange.before, ratingChange.after].map(({ mean }) => points(mean));
  return `Your rating in ${ratingChange.mod}: ${before} → ${after}`;
}
