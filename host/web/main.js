// Moves the page between the lobby, the queue and a match, as the server says. A peer's page has only the match.

import { Connection } from "./client/connection.js";
import { byId, capitalised, ignoreSecondClicks, isComposing, recall, remember } from "./dom.js";
import { calm } from "./lobby/alert.js";
import { invitation } from "./lobby/identity.js";
import { Lobby } from "./lobby/lobby.js";
import { NativePanel } from "./native.js";
import { askToLeave } from "./play/leaving.js";
import { Match } from "./play/match.js";
import { noteRating, showResults, summary } from "./play/results.js";
import { Speaker } from "./play/speaker.js";
import { SETTLE_MS, noteRunning, offerRecording, showRecordings } from "./replay/list.js";

/** @import { ShownResult } from "./client/types.js" */
/** @import { Reply } from "./protocol.js" */

const lobby = new Lobby((request) => link.send(request), entered);
const native = new NativePanel();
const speaker = new Speaker();
/** @type {Match | null} */
let match = null;
/** What gets this tab its seat back. */
let token = invitation.get("seat") ?? recall("sessionStorage", "token");
/** The name of the match that this tab watches. */
let watched = invitation.get("watch") ?? recall("sessionStorage", "watched");
/** The launch of the match that this tab shows, and its result. Both outlast a reload, unless a link leads elsewhere. */
let launch = invitation.size > 0 ? null : recall("sessionStorage", "launch");
/** @type {ShownResult | null} */
let result = launch === null ? null : JSON.parse(recall("sessionStorage", "result") ?? "null");
/** Whether the match on screen has secrets. */
let isSecret = false;
let isPeer = false;
/** The port of the lobby that has sent this tab to a peer's page. */
const home = invitation.get("lobby") ?? recall("sessionStorage", "lobby");
remember("sessionStorage", "lobby", home);
document.body.classList.toggle("homeless", home === null);
/** Whether each socket is down. */
const isDown = { server: false, node: false };
/** Whether this is a peer's page, whose peer is back in the queue and answers once it has a match. */
let isRequeued = false;
const connection = new Connection(location.href, { opened, lost, reply });
const { lobby: link, node } = connection;
connection.setHidden(document.hidden);

byId("ticket").addEventListener("submit", (event) => {
  event.preventDefault();
  play();
});
byId("again").addEventListener("click", play);
for (const id of ["cancel", "to-lobby"]) byId(id).addEventListener("click", leave);
byId("leave").addEventListener("click", (event) => {
  // The out-of-sync dialog presses this button for a player who has already chosen to quit.
  if (event.isTrusted && match?.hasCompany) askToLeave(match.isAtStake, leave, match.closing);
  else leave();
});
ignoreSecondClicks();
document.addEventListener("visibilitychange", () => connection.setHidden(document.hidden));
addEventListener("securitypolicyviolation", ({ effectiveDirective }) => {
  if (effectiveDirective === "connect-src") reloadForNode();
});
// After a click on one of the match's buttons, Space must go to the game again.
byId("tools").addEventListener("click", (event) => event.detail > 0 && byId("stage").focus());
addEventListener("keydown", (event) => {
  if (event.code !== "Escape" || isComposing(event)) return;
  const focused = document.activeElement;
  // The way to the match's buttons leads to a harmless one, as the next key may well be Space.
  if (match) byId(focused === byId("stage") ? "show-figures" : "stage").focus();
  else if (lobby.isWaiting && !focused?.matches("input[type=text], input[type=number], select, #talk *")) leave();
});
if (result) showFinalResults(result);

function opened() {
  isRequeued = false;
  setDown("server", false);
  lobby.opened();
}

function entered() {
  showRecordings(0);
  if (token) link.send({ type: "resume", token });
  else if (watched) link.send({ type: "watch", name: watched });
  else if (invitation.has("again")) play();
  else if (result) offerRecording(result.launch);
  invitation.delete("again");
}

/** @param {"lobby" | "node"} socket */
function lost(socket) {
  if (socket === "node") return setDown("node", true);
  setDown("server", !isRequeued);
  if (!isPeer) lobby.lost();
}

/**
 * The page may connect only to the nodes that there were when it was loaded. The tab keeps its seat through a reload.
 * @returns {boolean} whether that was still worth trying
 */
function reloadForNode() {
  const stay = node.referral?.stay;
  if (stay === undefined || recall("sessionStorage", "reloaded") === stay) return false;
  remember("sessionStorage", "reloaded", stay);
  location.reload();
  return true;
}

/**
 * A match on a node goes on without the lobby, so only its own socket counts then.
 * @param {"server" | "node"} socket
 * @param {boolean} value
 */
function setDown(socket, value) {
  isDown[socket] = value;
  byId("offline").hidden = !isDown[node.link ? "node" : "server"];
}

function closeNode() {
  connection.closeMatch();
  setDown("node", false);
}

/** @param {Reply} message */
function reply(message) {
  // The queue comes before the match that is watched meanwhile.
  if (watchesWhileWaiting() && ["queued", "ready-check", "found", "seated"].includes(message.type)) stopWatching("");
  lobby.reply(message);
  switch (message.type) {
    case "seated":
      keep(message.token);
      native.offer(message);
      break;
    case "referred": {
      const problem = token || watched ? node.follow(message) : null;
      // Some browsers throw where others report a violation of the page's policy.
      if (problem && !reloadForNode()) {
        link.send({ type: "leave" });
        showLobby(problem);
      }
      break;
    }
    case "requeued":
      isRequeued = true;
      connection.closeMatch();
      closeMatch();
      showPeer(message.reason, null);
      break;
    case "moved":
      goTo(String(message.port), `lobby=${location.port || 80}`);
      break;
    case "handed-over":
      location.replace(message.url);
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
      if (message.seat !== null) lobby.set(false);
      match?.close();
      byId("lobby").hidden = byId("peer").hidden = true;
      byId("match").hidden = false;
      byId("match").classList.remove("bare");
      // A rematch of a game with secrets has the same `launch`, and must not show the last one's change of rating.
      if (message.isSecret && !result) noteRating(null);
      isSecret = message.isSecret;
      noteRunning(isSecret);
      keepResult(message.launch, null);
      setDown("node", false);
      match = connection.show(message, (way) => new Match(message, way, speaker));
      offerRecording(null);
      break;
    case "status":
      match?.status(message);
      if (match && !match.result && isSecret) noteRunning(true);
      if (match?.result && !result) keepResult(launch, match.result);
      break;
    case "rated":
      noteRating(message);
      break;
    case "result":
      hearResult(message);
      break;
    case "refused":
      showLobby(message.reason);
      break;
    case "dismissed":
      // The link to a seat or a match must still work once the code has been given.
      if (match || result || message.cause !== "uninvited") showLobby("");
      break;
    case "ended":
      // It may be about the match before the one that the player is waiting for.
      if (!isPeer && !token && !watched && lobby.isWaiting) break;
      if (watchesWhileWaiting()) return stopWatching(message.reason);
      keep(null);
      closeNode();
      if (result) {
        showFinalResults(result);
        offerRecording(result.launch);
      }
      keepWatching(null);
      if (isPeer) endPeer(message.reason);
      else if (!result) showLobby(message.reason);
      break;
    case "left":
      if (lobby.isWaiting || token) showLobby("");
      break;
  }
}

/**
 * Takes the lobby's word on how the player's latest match ended, which they may have missed.
 * @param {ShownResult} card
 */
function hearResult(card) {
  if (card.launch !== launch) {
    byId("note").textContent = summary(card);
  } else if (!result) {
    keepResult(launch, card);
    showFinalResults(card);
  }
}

/**
 * Shows the results of a match that this tab no longer plays, with or without its last picture behind them.
 * @param {ShownResult} card
 */
function showFinalResults(card) {
  byId("lobby").hidden = true;
  byId("match").hidden = false;
  byId("match").classList.toggle("bare", match === null);
  showResults(card, false);
}

function play() {
  if (isPeer) return goHome("again");
  if (lobby.isWaiting) return;
  if (match || result) showLobby("");
  lobby.play();
}

function watchesWhileWaiting() {
  return watched !== null && lobby.isWaiting;
}

/**
 * Goes back to the lobby, with the ticket still in the queue.
 * @param {string} note
 */
function stopWatching(note) {
  link.send({ type: "unwatch" });
  showLobby("", true);
  byId("note").textContent = capitalised(note);
}

function leave() {
  if (watchesWhileWaiting()) return stopWatching("");
  if (isPeer && home) return goHome("");
  connection.leave();
  if (!isPeer) showLobby("");
}

/** @param {string} query */
function goHome(query) {
  link.send({ type: "leave" });
  if (home) goTo(home, query);
}

/**
 * Opens another page of the `retick join` that serves this one.
 * @param {string} port
 * @param {string} search
 */
function goTo(port, search) {
  location.replace(Object.assign(new URL(location.href), { port, search }));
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
  if (result) return;
  if (home) return goHome("");
  closeMatch();
  showPeer(reason, null);
  byId("peer-progress").hidden = true;
  byId("peer-hint").hidden = false;
}

function closeMatch() {
  native.close();
  match?.close();
  match = null;
  keepResult(null, null);
  byId("match").hidden = true;
}

/**
 * @param {string} news
 * @param {boolean} isWaiting
 */
function showLobby(news, isWaiting = false) {
  const wasHidden = byId("lobby").hidden;
  keep(null);
  keepWatching(null);
  closeNode();
  closeMatch();
  calm();
  byId("lobby").hidden = false;
  lobby.set(isWaiting, news);
  // Cancel is not for a key that was meant for the match.
  if (wasHidden && !isWaiting) lobby.focus();
  showRecordings(SETTLE_MS);
}

/** @param {string | null} value */
function keep(value) {
  token = value;
  remember("sessionStorage", "token", value);
}

/**
 * @param {string | null} shownLaunch
 * @param {ShownResult | null} card
 */
function keepResult(shownLaunch, card) {
  [launch, result] = [shownLaunch, card];
  remember("sessionStorage", "launch", launch);
  remember("sessionStorage", "result", result && JSON.stringify(result));
}

/** @param {string | null} name */
function keepWatching(name) {
  watched = name;
  remember("sessionStorage", "watched", name);
}
