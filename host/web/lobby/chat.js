// The chat of the waiting room, the open rooms and the party.

import { byId, capitalised, make } from "../dom.js";
import { ignored } from "./ignored.js";
import { title } from "./words.js";

/** @import { Send } from "../client/types.js" */
/** @import { ChatLine } from "../protocol.js" */

const MOST_LINES = 200;

export class Chat {
  #lines = byId("lines");
  /** The latest line's number. The server sends its last few again after a reconnection. */
  #heard = 0;
  #isAtEnd = true;
  #audience = byId("audience", HTMLSelectElement);
  #hasParty = false;
  #lastSaid = "";

  /** @param {Send} send */
  constructor(send) {
    const field = byId("line", HTMLInputElement);
    this.#audience.addEventListener("change", () => this.setParty(this.#hasParty));
    byId("talk").addEventListener("submit", (event) => {
      event.preventDefault();
      if (!field.value.trim()) return;
      this.#isAtEnd = true;
      if (!byId("offline").hidden) return this.note("that was not sent, as there is no connection");
      const party = this.#audience.value === "party";
      if (party && !this.#hasParty)
        return this.note("that was not sent, as you are in no party; to tell everyone, choose All");
      send({ type: "say", text: field.value, party });
      [this.#lastSaid, field.value] = [field.value, ""];
    });
    const lines = this.#lines;
    lines.addEventListener("scroll", () => {
      if (lines.clientHeight > 0) this.#isAtEnd = lines.scrollTop + lines.clientHeight > lines.scrollHeight - 24;
    });
    // Lines come while a match hides the lobby too.
    new ResizeObserver(() => this.#follow()).observe(lines);
  }

  /**
   * Only the writer ever widens the audience, so it stays on Party when the party is gone.
   * @param {boolean} hasParty
   */
  setParty(hasParty) {
    this.#hasParty = hasParty;
    this.#audience.hidden = !hasParty && this.#audience.value !== "party";
  }

  /** @param {ChatLine} line */
  hear({ number, from, name, text, room, party }) {
    if (number <= this.#heard) return;
    this.#heard = number;
    const place = party ? "party" : room ? `${title(room.split("/")[0] ?? room)} room` : "";
    const row = make(
      "p",
      from === null ? "announcement" : "",
      make("bdi", "name", name),
      " ",
      make("bdi", "said", text),
    );
    if (place) row.prepend(make("span", "place", place), " ");
    row.dataset.from = String(from);
    this.#add(row);
  }

  /** @param {string} text */
  note(text) {
    this.#add(make("p", "note", capitalised(text)));
  }

  /** Puts back the line that the server has refused. */
  restore() {
    byId("line", HTMLInputElement).value ||= this.#lastSaid;
  }

  dropIgnored() {
    for (const row of this.#lines.querySelectorAll("p")) if (ignored.has(Number(row.dataset.from))) row.remove();
  }

  /** @param {HTMLElement} row */
  #add(row) {
    this.#lines.append(row);
    if (this.#lines.childElementCount > MOST_LINES) this.#lines.firstElementChild?.remove();
    this.#follow();
  }

  #follow() {
    if (this.#isAtEnd) this.#lines.scrollTop = this.#lines.scrollHeight;
  }
}
