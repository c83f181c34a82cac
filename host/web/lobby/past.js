// The leaderboard, and the player's own past matches. Each is fetched only while it is open.

import { byId, capitalised, clock, make, setText } from "../dom.js";
import { fetchAsPlayer } from "./key.js";
import { dateAndTime, points, title } from "./words.js";

/** @import { HistoryPage, Leaderboard, LeaderboardRow, OwnMatch } from "../protocol.js" */

const SCORE_HINT = "A score is a rating less three times its uncertainty.";
const UNREACHABLE = "This cannot be loaded just now.";

/** A part of the lobby that folds away, and shows what one route gives. */
class Fold {
  #details;
  #news;
  /** Counts the requests, so that a late answer does not replace a newer one. */
  #requests = 0;

  /**
   * @param {string} id
   * @param {() => void} opened
   */
  constructor(id, opened) {
    this.#details = byId(id, HTMLDetailsElement);
    this.#news = byId(`${id}-news`);
    this.#details.addEventListener("toggle", opened);
  }

  /**
   * @template T
   * @param {string} url
   * @param {(answer: T) => string} show gives a line to go with it
   */
  async load(url, show) {
    if (!this.#details.open) return;
    const request = ++this.#requests;
    const response = await fetchAsPlayer(url).catch(() => null);
    const answer = response?.ok ? await response.json().catch(() => null) : null;
    if (request === this.#requests) setText(this.#news, answer ? show(answer) : UNREACHABLE);
  }
}

export class PastPanels {
  #leaderboard = new Fold("leaderboard", () => this.#loadLeaderboard());
  #history = new Fold("history", () => this.#loadHistory(null));
  #mod = byId("leaderboard-mod", HTMLSelectElement);
  /** Where the next older page begins. @type {number | null} */
  #next = null;

  constructor() {
    this.#mod.addEventListener("change", () => this.#loadLeaderboard());
    byId("older-matches").addEventListener("click", () => this.#loadHistory(this.#next));
  }

  refresh() {
    this.#loadLeaderboard();
    this.#loadHistory(null);
  }

  #loadLeaderboard() {
    const query = this.#mod.value ? `?${new URLSearchParams({ mod: this.#mod.value })}` : "";
    this.#leaderboard.load(`leaderboard${query}`, (/** @type {Leaderboard} */ { mods, mod, rows }) => {
      this.#mod.replaceChildren(...mods.map((name) => new Option(name, name, false, name === mod)));
      this.#mod.hidden = mods.length === 0;
      byId("leaders").replaceChildren(...rows.map(leaderRow));
      byId("leaderboard-table").hidden = rows.length === 0;
      return rows.length > 0 ? SCORE_HINT : "Nobody has played a rated match yet.";
    });
  }

  /** @param {number | null} before null for the newest, which replace those that are shown */
  #loadHistory(before) {
    const query = before === null ? "" : `?before=${before}`;
    this.#history.load(`history${query}`, (/** @type {HistoryPage} */ { matches, next }) => {
      const list = byId("own-matches");
      if (before === null) list.replaceChildren();
      list.append(...matches.map(matchRow));
      this.#next = next;
      byId("older-matches").hidden = next === null;
      return list.hasChildNodes() ? "" : "You have not finished a match here yet.";
    });
  }
}

/** @param {LeaderboardRow} row */
function leaderRow({ place, name, score, rating, you }) {
  const cells = [
    String(place ?? "…"),
    you ? `${name} (you)` : name,
    points(score),
    `${points(rating.mean)} ± ${points(rating.deviation)}`,
  ];
  return make("tr", you ? "you" : "", ...cells.map((text) => make("td", "", text)));
}

/** @param {OwnMatch} match */
function matchRow({ variant, map, at, length_ms: ms, verdict, others, rating }) {
  const company = others.length > 0 ? [`with ${others.join(", ")}`] : [];
  return make(
    "li",
    "",
    make("strong", verdict, capitalised(verdict)),
    make("span", "", `${title(variant)} on ${map}`),
    make("span", "", rating ? `${points(rating.before.mean)} → ${points(rating.after.mean)}` : ""),
    make("span", "about", [dateAndTime(at), clock(ms), ...company].join(" · ")),
  );
}
