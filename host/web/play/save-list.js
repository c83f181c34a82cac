// The list from which the master picks a save.

import { clock, make } from "../dom.js";

/** @import { Motion, SaveSlot } from "../protocol.js" */

export class SaveList {
  #list = make("ul");
  #back = make("button", "", "Back");
  element = make("section", "saves", make("h3", "", "Pick a saved game"), this.#list, this.#back);
  /** @type {Map<number, HTMLElement>} */
  #rows = new Map();
  #frameMs;
  #move;
  #closed;

  /**
   * @param {number} frameMs
   * @param {(motion: Motion) => void} move
   * @param {(picked: boolean) => void} closed
   */
  constructor(frameMs, move, closed) {
    this.#frameMs = frameMs;
    this.#move = move;
    this.#closed = closed;
    this.element.hidden = true;
    this.#back.addEventListener("click", () => this.close(false));
  }

  get isOpen() {
    return !this.element.hidden;
  }

  open() {
    this.element.hidden = false;
    this.#back.focus();
  }

  /** @param {boolean} picked */
  close(picked) {
    if (!this.isOpen) return;
    this.element.hidden = true;
    this.#closed(picked);
  }

  /**
   * Rows that stay are left alone, so that they keep the focus.
   * @param {SaveSlot[]} saves oldest first
   */
  show(saves) {
    const rows = new Map(saves.map((save) => [save.number, this.#rows.get(save.number) ?? this.#row(save)]));
    for (const [number, row] of this.#rows) if (!rows.has(number)) row.remove();
    const added = [...rows.keys()].some((number) => !this.#rows.has(number));
    let next = /** @type {HTMLElement | null} */ (null);
    for (const row of added ? rows.values() : []) {
      if (row.parentNode === null) this.#list.insertBefore(row, next);
      next = row;
    }
    this.#rows = rows;
  }

  /** @param {SaveSlot} save */
  #row({ number, tick, timed }) {
    const note = make("span", "note", `${timed ? "automatic · " : ""}${clock(tick * this.#frameMs)}`);
    const button = make("button", "", make("span", "", `Save ${number}`), " ", note);
    button.addEventListener("click", () => {
      this.#move({ type: "load", save: number });
      this.close(true);
    });
    return make("li", "", button);
  }
}
