// Moves the page between the lobby, the queue and a match, as the server says. A peer's page has only the match.

import { byId, recall, remember } from "./dom.js";
import { Link } from "./link.js";
import { Lobby } from "./lobby.js";
import { NativePanel } from "./native.js";
import { Match } from "./play/match.js";
import { Speaker } from "./play/speaker.js";
import { SETTLE_MS, offerRecording, showRecordings } from "./replay/list.js";

/** @import { Reply, Request } from "./protocol.js" */

const lobby = new Lobby();
const native = new NativePanel();
const speaker = new Speaker();
/** @type {Match | null} */
let match = null;
/** The ticket in the queue, which is handed in again after a lost connection. @type {Request | null} */
let ticket = null;
/** What gets this tab its seat back. */
let token = recall("sessionStorage", "token");
/** The name of the match that this tab watches. */
let watched = recall("sessionStorage", "watched");
let isPeer = false;
const link = new Link({ opened, lost, reply, view: (bytes) => match?.view(bytes) });

byId("ticket").addEventListener("submit", (event) => {
  event.preventDefault();
  play();
});
byId("again").addEventListener("click", play);
for (const id of ["leave", "to-lobby"]) byId(id).addEventListener("click", leave);
// Cancel takes the place of Play, so the second half of a double click lands on it.
byId("cancel").addEventListener("click", (event) => event.detail < 2 && leave());
// After a click on one of the match's buttons, Space must go to the game again.
byId("tools").addEventListener("click", (event) => event.detail > 0 && byId("stage").focus());
addEventListener("keydown", (event) => {
  if (event.code !== "Escape") return;
  if (ticket) leave();
  else if (match) byId(document.activeElement === byId("stage") ? "leave" : "stage").focus();
});

function opened() {
  byId("offline").hidden = true;
  if (token) link.send({ type: "resume", token });
  else if (ticket) link.send(ticket);
  else if (watched) link.send({ type: "watch", name: watched });
}

function lost() {
  byId("offline").hidden = false;
  byId("play", HTMLButtonElement).disabled = true;
}

/** @param {Reply} message */
function reply(message) {
  switch (message.type) {
    case "lobby":
      lobby.show(message);
      showRecordings(0);
      byId("play", HTMLButtonElement).disabled = message.variants.length === 0;
      if (document.activeElement === document.body && !match) byId("play").focus({ preventScroll: true });
      break;
    case "queued":
      if (ticket && message.full) byId("news").textContent = "The server is full. You play as soon as there is room…";
      break;
    case "seated":
      // The answer to a ticket that has since been cancelled is no seat.
      if (ticket || token) keep(message.token);
      native.offer(message);
      break;
    case "matches":
      lobby.showMatches(message.matches, (name) => link.send({ type: "watch", name }));
      break;
    case "watching":
      keepWatching(message.name);
      native.offer(message);
      break;
    case "peer":
      isPeer = true;
      document.body.classList.add("peer");
      if (!match) showPeer(message.text, message.done);
      break;
    case "match":
      ticket = null;
      match?.close();
      byId("lobby").hidden = byId("peer").hidden = true;
      byId("match").hidden = false;
      match = new Match(message, link, speaker);
      offerRecording(null);
      break;
    case "status":
      match?.status(message);
      break;
    case "refused":
      showLobby(null, message.reason);
      break;
    case "ended":
      keep(null);
      if (match?.decided) offerRecording(match.launch);
      keepWatching(null);
      if (isPeer) endPeer(message.reason);
      else if (!match?.decided && !ticket) showLobby(null, message.reason);
      break;
    case "left":
      if (match && !ticket) showLobby(null, "");
      break;
  }
}

function play() {
  if (ticket) return;
  const request = lobby.ticket();
  const patient = request.type === "play" && request.waitForPerson;
  showLobby(request, patient ? "Waiting for another person…" : "Finding a match…");
  link.send(request);
}

function leave() {
  link.send({ type: "leave" });
  if (!isPeer) showLobby(null, "");
}

/**
 * @param {string} news
 * @param {number | null} done from 0 to 1, if that is known
 */
function showPeer(news, done) {
  byId("peer").hidden = false;
  byId("peer-news").textContent = capitalised(news);
  if (done === null) byId("peer-progress").removeAttribute("value");
  else byId("peer-progress", HTMLProgressElement).value = done;
}

/**
 * The peer is about to exit, so there is nothing to reconnect to. The results stay, if there are any.
 * @param {string} reason
 */
function endPeer(reason) {
  link.close();
  byId("leave").hidden = true;
  if (match?.decided) return;
  closeMatch();
  showPeer(reason, null);
  byId("peer-progress").hidden = true;
  byId("peer-hint").hidden = false;
}

function closeMatch() {
  native.close();
  match?.close();
  match = null;
  byId("match").hidden = true;
}

/** @param {string} text */
function capitalised(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/**
 * @param {Request | null} queued
 * @param {string} news
 */
function showLobby(queued, news) {
  ticket = queued;
  keep(null);
  keepWatching(null);
  closeMatch();
  byId("lobby").hidden = false;
  byId("lobby").classList.toggle("queued", queued !== null);
  byId("choices", HTMLFieldSetElement).disabled = byId("play").hidden = queued !== null;
  byId("cancel").hidden = queued === null;
  byId("news").textContent = capitalised(news);
  showRecordings(SETTLE_MS);
  byId(queued ? "cancel" : "play").focus({ preventScroll: true });
}

/** @param {string | null} value */
function keep(value) {
  token = value;
  remember("sessionStorage", "token", value);
}

/** @param {string | null} name */
function keepWatching(name) {
  watched = name;
  remember("sessionStorage", "watched", name);
}
