// `view.hud` values and `view.notice` messages.

import { clamp } from "../client/table.js";
import { byId, make, setText } from "../dom.js";
import { cssOr } from "../draw/colour.js";

/** @import { Moment } from "../client/moment.js" */
/** @import { Table } from "../client/table.js" */

const PLACES = ["hud-top", "hud-board", "hud-bottom", "hud-centre"];
/** The most items in each place. */
const ROOM = [8, 64, 8, 3];
const MOST_NOTICES = 5;
const NOTICE_MS = 6000;
const LINE_MS = 15000;

export class Hud {
  /** @type {Table | null} */
  #shown = null;

  constructor() {
    for (const id of [...PLACES, "notices"]) byId(id).replaceChildren();
  }

  /** @param {Moment} moment */
  update(moment) {
    const table = moment.table("view.hud");
    if (table === this.#shown) return;
    this.#shown = table;
    const rows = [...table.entities.keys()];
    rows.sort((a, b) => table.number(a, "order") - table.number(b, "order"));
    PLACES.forEach((id, place) => {
      const here = rows.filter((row) => table.number(row, "place") === place).slice(0, ROOM[place]);
      const list = byId(id);
      while (list.children.length > here.length) list.lastElementChild?.remove();
      while (list.children.length < here.length) {
        list.append(make("li", "", make("span", "label"), make("span", "value"), make("span", "gauge")));
      }
      here.forEach((row, index) => fill(/** @type {HTMLElement} */ (list.children[index]), table, row));
    });
  }

  /** @param {Table} event */
  notice(event) {
    const item = make("li", "scripted", event.text(0, "text"));
    item.style.setProperty("--tone", cssOr(event.number(0, "colour"), ""));
    this.post(item, NOTICE_MS);
  }

  /**
   * Shows a short notice of the page's own.
   * @param {string} text
   */
  tell(text) {
    this.post(make("li", "", text), NOTICE_MS);
  }

  /**
   * Adds to the message list. A game's own notices make room first, so that they cannot drown the chat.
   * @param {HTMLElement} item
   * @param {number} ms
   */
  post(item, ms = LINE_MS) {
    const list = byId("notices");
    if (list.children.length >= MOST_NOTICES) (list.querySelector(".scripted") ?? list.firstElementChild)?.remove();
    list.append(item);
    setTimeout(() => item.remove(), ms);
  }
}

/**
 * @param {HTMLElement} item
 * @param {Table} table
 * @param {number} row
 */
function fill(item, table, row) {
  const fraction = clamp(table.number(row, "fraction"), 0, 1);
  setText(item.children[0], table.text(row, "label"));
  setText(item.children[1], table.text(row, "value"));
  item.classList.toggle("gauged", fraction > 0);
  item.style.setProperty("--fraction", String(fraction));
  item.style.setProperty("--tone", cssOr(table.number(row, "colour"), ""));
}
