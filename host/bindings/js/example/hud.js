// The text over the scene. Names come from other players, so they are only ever set as text.

/** @import { Client, Picture } from "retick" */
/** @import { Game } from "./arena.js" */

/** The `place` of a `view.hud` that is an announcement. */
const CENTRE = 3;

const [scores, banner, status] = ["scores", "banner", "status"].map(
  (id) => /** @type {HTMLElement} */ (document.getElementById(id)),
);

/** @param {Client<Game>} client */
export function showStatus({ stage, reason, source, isOnline }) {
  let text = reason || stage;
  if (stage === "playing" && !isOnline) text = "Reconnecting…";
  else if (stage === "playing" && source?.runsOn === "server") text = `Runs on the server: ${source.reason}`;
  else if (stage === "playing") text = "Runs on this device";
  if (status.textContent !== text) status.textContent = text;
}

/** @param {Picture<Game>} picture */
export function showHud(picture) {
  const { added, changed, removed } = picture.changes("view.hud");
  if (added.length + changed.length + removed.length === 0) return;

  const rows = Array.from(picture.column("view.hud"), ([, row]) => row);
  rows.sort((a, b) => a.place - b.place || a.order - b.order);
  banner.textContent = rows.find((row) => row.place === CENTRE)?.value ?? "";
  scores.replaceChildren();
  for (const { label, value } of rows.filter((row) => row.place !== CENTRE)) {
    scores.append(Object.assign(document.createElement("li"), { textContent: `${label}: ${value}` }));
  }
}
