// The match's chat: a log, and a box to type in. It opens over the game, and the out-of-sync dialog borrows it.

import { byId, isComposing, make, select } from "../dom.js";

/** @import { MessageLine, Motion } from "../protocol.js" */

const MOST_LINES = 100;
/** The server takes 400 bytes, and this many UTF-16 units never come to more. */
const MOST_LETTERS = 133;

/** The server's pace, less one line for the network's jitter. */
const LINE_BURST = 5;
const LINE_GAP_MS = 1000;

const AUDIENCES = [
  ["all", "All"],
  ["team", "Team"],
];

export class Chat {
  element = make("section", "chat");
  #log = make("ul", "chat-log");
  #input = make("input");
  #audience = select("Who hears it", AUDIENCES, "all");
  #home = make("div");
  #isLent = false;
  /** When the lines so far would be over, were they evenly spaced. */
  #talksUntil = 0;

  /**
   * @param {((motion: Motion) => boolean) | null} move says whether it was sent; null for a watcher, who only reads
   * @param {AbortSignal} signal
   */
  constructor(move, signal) {
    Object.assign(this.#input, { type: "text", maxLength: MOST_LETTERS, autocomplete: "off", ariaLabel: "Chat" });
    this.#audience.hidden = true;
    this.#audience.addEventListener("change", () => this.#address(this.#audience.value));
    this.#address("all");
    this.#log.role = "log";
    // A touch screen has no Escape.
    const close = Object.assign(make("button", "close", "Close"), { type: "button" });
    close.addEventListener("click", () => this.#close());
    const form = make("form", "", this.#audience, this.#input, make("button", "", "Send"), close);
    form.hidden = move === null;
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      const text = this.#input.value.trim();
      const type = this.#audience.value === "team" ? "say-to-team" : "say";
      if (text && !(this.#mayTalk() && move?.({ type, text }))) return;
      this.#input.value = "";
      this.#close();
    });
    // What is typed is not for the game, or for the page's own keys.
    this.#home.addEventListener("keydown", (event) => {
      event.stopPropagation();
      if (event.key === "Escape" && !isComposing(event)) this.#close();
    });
    byId("stage").addEventListener("focus", () => (this.#home.hidden = true), { signal });
    this.element.append(this.#log, form);
    Object.assign(this.#home, { id: "match-chat", hidden: true }).append(this.element);
    byId("match").append(this.#home);
    signal.addEventListener("abort", () => this.#home.remove());
  }

  /** @param {boolean} hasTeam whether the player's team has another seat */
  offerTeam(hasTeam) {
    this.#audience.hidden = !hasTeam;
  }

  /** @param {"all" | "team"} [audience] without one, it stays as it was last chosen */
  open(audience) {
    // A line that was begun for the team must not slip out to everyone.
    if (audience && !this.#audience.hidden && this.#input.value === "") this.#address(audience);
    this.#home.hidden = this.#isLent;
    this.#input.focus();
    this.#scroll();
  }

  /** @param {MessageLine} line */
  add(line) {
    const atEnd = this.#log.scrollTop + this.#log.clientHeight >= this.#log.scrollHeight - 4;
    this.#log.append(lineItem(line));
    if (this.#log.children.length > MOST_LINES) this.#log.firstElementChild?.remove();
    if (atEnd) this.#scroll();
  }

  /**
   * Moves it into a dialog, or with null back over the game.
   * @param {HTMLElement | null} place
   */
  lend(place) {
    this.#isLent = place !== null;
    this.#home.hidden = true;
    (place ?? this.#home).append(this.element);
    this.#scroll();
  }

  /** @param {string} audience */
  #address(audience) {
    this.#audience.value = audience;
    this.#input.placeholder = `Say something to ${audience === "team" ? "your team" : "everyone"}`;
  }

  /** A line that the server would refuse as too fast stays in the box. */
  #mayTalk() {
    const now = performance.now();
    const until = Math.max(this.#talksUntil, now) + LINE_GAP_MS;
    if (until > now + LINE_BURST * LINE_GAP_MS) {
      this.add({ kind: "problem", name: null, text: "That was not sent, as you are writing too fast" });
      return false;
    }
    this.#talksUntil = until;
    return true;
  }

  #scroll() {
    this.#log.scrollTop = this.#log.scrollHeight;
  }

  #close() {
    if (!this.#isLent) byId("stage").focus();
  }
}

/** @param {MessageLine} line */
export function lineItem({ kind, name, text }) {
  const speaker = name === null ? [] : [make("strong", "", `${name}:`), " "];
  // The mark is an element of its own, so that no name can pass for it.
  const mark = kind === "team" ? [make("small", "audience", "Team"), " "] : [];
  return make("li", `line-${kind}`, ...mark, ...speaker, text);
}
