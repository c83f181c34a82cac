// The match's chat: a log, and a box to type in. It opens over the game, and the out-of-sync dialog borrows it.

import { byId, isComposing, make } from "../dom.js";

/** @import { MessageLine, Motion } from "../protocol.js" */

const MOST_LINES = 100;
/** The server takes 400 bytes, and this many UTF-16 units never come to more. */
const MOST_LETTERS = 133;

/** The server's pace, less one line for the network's jitter. */
const LINE_BURST = 5;
const LINE_GAP_MS = 1000;

export class Chat {
  element = make("section", "chat");
  #log = make("ul", "chat-log");
  #input = make("input");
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
    this.#input.placeholder = "Say something to everyone";
    this.#log.role = "log";
    // A touch screen has no Escape.
    const close = Object.assign(make("button", "close", "Close"), { type: "button" });
    close.addEventListener("click", () => this.#close());
    const form = make("form", "", this.#input, make("button", "", "Send"), close);
    form.hidden = move === null;
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      const text = this.#input.value.trim();
      if (text && !(this.#mayTalk() && move?.({ type: "say", text }))) return;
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

  open() {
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
  return make("li", `line-${kind}`, ...(name === null ? [] : [make("strong", "", `${name}:`), " "]), text);
}
