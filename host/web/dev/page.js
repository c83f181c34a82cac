// Runs the page of `retick dev`, in the place of the lobby's script.

import { Link } from "../client/link.js";
import { byId, make } from "../dom.js";
import { Match } from "../play/match.js";
import { Speaker } from "../play/speaker.js";
import { Inspector } from "./inspector.js";
import { NewsPanel } from "./news.js";
import { TimeBar } from "./time-bar.js";

/** @import { Listener } from "../client/link.js" */
/** @import { Reply } from "../protocol.js" */
/** @import { Entities } from "./inspector.js" */
/** @import { News } from "./news.js" */
/**
 * @typedef {object} State
 * @property {News} news
 * @property {string | null} warnings
 * @property {"playing" | "replaying" | "paused" | "stopped"} pace
 * @property {number | null} replayOnSave
 * @property {{ start: number, frame: number, end: number, frameMs: number, isNewest: boolean, entities: Entities } | null} match
 */

const POLL_MS = 150;

const speaker = new Speaker();
/** @type {Match | null} */
let match = null;
/** What the match on screen was set up with. */
let setup = "";
let isPaused = false;
/** Requests go one at a time, so that orders arrive as they were given. */
let turn = Promise.resolve();

document.head.append(Object.assign(make("link"), { rel: "stylesheet", href: "dev/dev.css" }));
document.body.classList.add("dev");
document.title = "retick dev";
byId("lobby").hidden = true;
byId("again").addEventListener("click", () => order({ type: "restart" }));

const [news, bar, inspector] = [new NewsPanel(), new TimeBar(order), new Inspector()];
document.body.append(news.element, inspector.element, bar.element);
/** @type {Listener} */
const listener = {
  opened: () => (byId("offline").hidden = true),
  lost: () => (byId("offline").hidden = false),
  reply,
  view: (bytes) => match?.view(bytes),
};
const link = new Link(listener, new URL("ws", location.href));
byId("stage").addEventListener("click", (event) => {
  if (isPaused && match) inspector.pick(match.toMap([event.clientX, event.clientY]));
});
poll();

/** @param {Reply} message */
function reply(message) {
  if (message.type === "status") match?.status(message);
  if (message.type !== "match") return;
  byId("match").hidden = false;
  // The camera and the keys that are down are kept, unless the new code has other controls or things to draw.
  const next = JSON.stringify({ ...message, launch: null });
  if (match && next === setup) return match.restart();
  const focused = document.activeElement;
  match?.close();
  [match, setup] = [new Match(message, link, speaker), next];
  if (focused instanceof HTMLInputElement) focused.focus();
}

/** @param {object} order */
function order(order) {
  const headers = { "Content-Type": "application/json" };
  return inTurn(() => fetch("order", { method: "POST", headers, body: JSON.stringify(order) }).then(look));
}

async function poll() {
  await inTurn(look);
  setTimeout(poll, POLL_MS);
}

async function look() {
  /** @type {State} */
  const state = await (await fetch(`state?${inspector.query()}`)).json();
  isPaused = state.pace === "paused" || state.pace === "stopped";
  news.show(state);
  bar.show(state);
  inspector.show(state.match?.entities ?? null);
}

/** @param {() => Promise<void>} request */
function inTurn(request) {
  // The link says so when the server has gone.
  return (turn = turn.then(request).catch(() => {}));
}
