// The panel that ends a match.

import { byId, make } from "../dom.js";

/** @import { Player } from "./protocol.js" */

/** The panel lets clicks through for this long, since they were meant for the game. */
const GRACE_MS = 700;

/**
 * @param {Player[]} players
 * @param {number[]} ranks by team, 0 for the winners; empty if the game's own script was switched off
 * @param {number | null} seat
 */
export function showResults(players, ranks, seat) {
  const rank = (/** @type {Player} */ player) => ranks[player.team] ?? ranks.length;
  const winners = ranks.filter((place) => place === 0).length;
  const own = seat === null ? undefined : players[seat];
  const won = own !== undefined && winners > 0 && rank(own) === 0;
  const teamed = new Set(players.map((player) => player.team)).size < players.length;

  let verdict = "Match over";
  if (ranks.length === 0) verdict = "Abandoned";
  else if (winners > 1 && (won || !own)) verdict = "Draw";
  else if (own) verdict = won ? "Victory" : "Defeat";
  byId("verdict").textContent = verdict;
  byId("results").classList.toggle("won", won);

  const order = players.toSorted((a, b) => rank(a) - rank(b) || a.team - b.team);
  const rows = order.map((player) => {
    const notes = [teamed && `team ${player.team + 1}`, player === own && "you", player.computer && "computer"];
    return make(
      "li",
      player === own ? "own" : "",
      make("span", "place", ranks.length === 0 ? "–" : String(rank(player) + 1)),
      make("span", "name", player.name),
      make("span", "note", notes.filter(Boolean).join(" · ")),
    );
  });
  byId("standings").replaceChildren(...rows);
  byId("again").hidden = seat === null;
  byId("results").hidden = false;
  byId("results").style.pointerEvents = "none";
  setTimeout(() => (byId("results").style.pointerEvents = ""), GRACE_MS);
  // Not the button: a player who is still hammering Space would press it by accident.
  byId("results").focus();
}
