// Runs the page at `watch?recording=NAME`, in the place of the lobby's script.

import { Link } from "../client/link.js";
import { WorkerLink } from "../client/worker-link.js";
import { byId, capitalised, remember } from "../dom.js";
import { Match } from "../play/match.js";
import { Speaker } from "../play/speaker.js";
import { fetchRecordings, fileUrl } from "./names.js";
import { Transport } from "./transport.js";

/** @import { Reply } from "../protocol.js" */

const query = new URLSearchParams(location.search);
const name = query.get("recording") ?? "";
const speaker = new Speaker();
/** @type {Match | null} */
let match = null;
/** What the match on screen was set up with. */
let setup = "";

// Whoever has gone on from their results to a recording means the lobby by Lobby.
for (const key of ["launch", "result"]) remember("sessionStorage", key, null);
byId("lobby").hidden = true;
byId("match").classList.add("replay");
Object.assign(byId("download"), { href: fileUrl(name), download: name });
// A server for one file has no lobby.
for (const id of ["leave", "to-lobby", "foyer-lobby"]) byId(id).hidden = query.has("only");
for (const id of ["leave", "to-lobby"]) byId(id).addEventListener("click", () => location.assign("."));
byId("tools").addEventListener("click", (event) => event.detail > 0 && byId("stage").focus());
showFoyer("Loading the recording…");

const isBarred = (await fetchRecordings().catch(() => null))?.status === 403;
const transport = new Transport(
  (order) => link.send(order),
  () => match?.playhead ?? 0,
);
const view = (/** @type {Uint8Array} */ bytes) => match?.view(bytes);
/** Where the recording plays, as the statistics say it. */
let place = "this device";
/** @type {Link | WorkerLink} */
let link = playHere();
if (isBarred) {
  link.close();
  showFoyer("This server is private. Enter its lobby with the invite code, and then open this link again.");
}

/** The page plays the recording itself, which costs the server only the download. */
function playHere() {
  const worker = new WorkerLink({
    loaded() {
      worker.order({ type: "replay", url: new URL(fileUrl(name || "-"), location.href).href });
      transport.resume();
    },
    reply,
    view,
    stopped: playOnServer,
  });
  return worker;
}

/**
 * The server goes on from the frame on screen. If the recording itself is at fault, it says how.
 * @param {string} reason
 */
function playOnServer(reason) {
  if (isBarred) return;
  place = `the server: ${reason}`;
  setup = "";
  link = new Link({ opened, lost, reply, view }, new URL(`${fileUrl(name || "-")}/ws`, location.href));
}

function opened() {
  byId("offline").hidden = true;
  transport.resume();
}

function lost() {
  byId("offline").hidden = false;
  // A server that has restarted no longer takes its old cookie.
  fetchRecordings().catch(() => null);
}

/** @param {Reply} message */
function reply(message) {
  switch (message.type) {
    case "queued":
      showFoyer("As many recordings are being watched as the server allows. This one starts when there is room…");
      break;
    case "match":
      byId("foyer").hidden = true;
      byId("match").hidden = false;
      document.title = `${message.title} · Retick`;
      // On the other side of a swap there may be other things to draw.
      if (match && JSON.stringify(message) === setup) match.restart();
      else {
        match?.close();
        match = new Match(message, link, speaker);
        match.showSource([["Runs on", place]], null);
        setup = JSON.stringify(message);
      }
      match.speed = transport.speed;
      transport.frameMs = message.frameMs;
      break;
    case "status":
      match?.status(message);
      break;
    case "playback":
      transport.hear(message);
      if (match) match.speed = message.speed;
      break;
    case "ended":
      showFoyer(`${capitalised(message.reason)}.`);
      break;
  }
}

/** @param {string} news */
function showFoyer(news) {
  match?.close();
  match = null;
  byId("match").hidden = true;
  byId("foyer").hidden = false;
  byId("foyer-news").textContent = news;
}
