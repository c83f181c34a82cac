// Runs the page of an exported game, in the place of the lobby's script. The whole match is in a worker.

import { WorkerLink } from "../client/worker-link.js";
import { byId, capitalised, ignoreSecondClicks } from "../dom.js";
import { Match } from "../play/match.js";
import { Speaker } from "../play/speaker.js";
import { SoloMenu } from "./menu.js";

/** @import { Reply } from "../protocol.js" */
/** @import { Setup } from "./menu.js" */

/** Once the match runs, a worker that is silent for this long is stuck in a script. */
const PATIENCE_MS = 15000;

const speaker = new Speaker();
/** @type {Match | null} */
let match = null;
/** @type {WorkerLink | null} */
let worker = null;

document.body.classList.add("solo");
byId("lobby").hidden = true;
byId("to-lobby").textContent = "Menu";
showMenu("");

const menu = await loadGame().catch(() => {
  showMenu("the game could not be loaded. Check your connection, and reload this page");
  return null;
});
byId("solo-form").addEventListener("submit", (event) => {
  event.preventDefault();
  play();
});
byId("again").addEventListener("click", play);
for (const id of ["leave", "to-lobby"]) byId(id).addEventListener("click", () => showMenu(""));
byId("tools").addEventListener("click", (event) => event.detail > 0 && byId("stage").focus());
ignoreSecondClicks();
document.addEventListener("visibilitychange", pauseIfAway);
new MutationObserver(pauseIfAway).observe(document.body, { subtree: true, attributeFilter: ["open"] });
byId("solo-play").focus();

async function loadGame() {
  const response = await fetch("game.json", { cache: "no-cache" });
  /** @type {{ title: string, about: string, isSecret: boolean, setups: Setup[] }} */
  const game = await response.json();
  document.title = byId("solo-title").textContent = game.title;
  byId("solo-about").textContent = game.about;
  return new SoloMenu(game.setups, game.isSecret);
}

function play() {
  if (!menu) return;
  const { setup, people } = menu.choice();
  showMenu("loading…");
  const link = new WorkerLink({
    loaded() {
      const launch = Uint8Array.from(atob(setup.launch), (letter) => letter.charCodeAt(0));
      const urls = setup.files.map((hash) => new URL(`files/${hash}`, location.href).href);
      link.order({ type: "solo", launch, urls, people });
    },
    reply: (message) => reply(message, link, people),
    view: (bytes) => match?.view(bytes),
    stopped: (reason) => showMenu(`the game has stopped: ${reason}`),
  });
  worker = link;
}

/**
 * @param {Reply} message
 * @param {WorkerLink} link
 * @param {number} people
 */
function reply(message, link, people) {
  if (message.type === "match") {
    byId("solo").hidden = true;
    byId("match").hidden = false;
    match = new Match(message, link, speaker, people);
    link.patienceMs = PATIENCE_MS;
    pauseIfAway();
  } else if (message.type === "status") {
    match?.status(message);
    // It is otherwise offered only to a page with a verdict of its own.
    byId("again").hidden = false;
  }
}

/** Nobody else plays, so the match waits while the tab is hidden or a dialog is open. */
function pauseIfAway() {
  worker?.order({ type: "pause", isPaused: document.hidden || document.querySelector("dialog[open]") !== null });
}

/** @param {string} news */
function showMenu(news) {
  worker?.close();
  match?.close();
  worker = match = null;
  byId("match").hidden = true;
  byId("solo").hidden = false;
  byId("solo-news").textContent = capitalised(news);
}
