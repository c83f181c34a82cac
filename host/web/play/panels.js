// `view.panel`, with the `view.button` and `view.text-box` rows on each. An element lasts as long as its entity, so
// the focus, a click that is under way and half-typed text all outlast an update.

import { arrange, byId, make, setText } from "../dom.js";
import { cssOr } from "../draw/colour.js";
import { PanelLayout } from "./panel-layout.js";

/** @import { Moment } from "../client/moment.js" */
/** @import { Table } from "../client/table.js" */
/** @import { Camera } from "../draw/camera.js" */
/** @import { Choose } from "./choices.js" */

/** The classes of the anchors, by their numbers. */
const ANCHORS = ["middle", "left-side", "right-side", "lower-edge"];
const MOST_PANELS_AT_ANCHOR = 4;
const MOST_FIELDS_ON_PANEL = 32;
const MOST_TEXT_BYTES = 64;

export class Panels {
  #anchors = ANCHORS.map((name) => Object.assign(make("div", `anchor ${name}`), { ariaLive: "polite" }));
  /** What is on screen, by its component's name and its entity. @type {Map<string, HTMLElement>} */
  #elements = new Map();
  /** @type {Table[]} */
  #shown = [];
  #choose;
  #layout;

  /**
   * @param {Choose} choose
   * @param {Camera} camera
   * @param {AbortSignal} signal
   */
  constructor(choose, camera, signal) {
    const [middle, left, right, lower] = this.#anchors;
    this.#choose = choose;
    this.#layout = new PanelLayout(this.#anchors, camera);
    byId("panels").replaceChildren(middle, lower, left, right);
    signal.addEventListener("abort", () => byId("panels").replaceChildren());
  }

  /** @param {Moment} moment */
  update(moment) {
    const tables = ["view.panel", "view.button", "view.text-box"].map((name) => moment.table(name));
    if (tables.some((table, index) => table !== this.#shown[index])) {
      this.#shown = tables;
      const focused = byId("panels").querySelector(":focus");
      const panel = focused?.closest("section");
      this.#show(tables[0], tables.slice(1));
      // Not another button, which a key that was meant for the old one would press.
      if (focused && focused !== document.activeElement) (panel?.isConnected ? panel : byId("stage")).focus();
    }
    if (this.#elements.size > 0) this.#layout.update();
  }

  /**
   * @param {Table} panels
   * @param {Table[]} fieldTables
   */
  #show(panels, fieldTables) {
    const old = this.#elements;
    this.#elements = new Map();
    /** @type {(table: Table, row: number, create: (entity: number) => HTMLElement) => HTMLElement} */
    const elementOf = (table, row, create) => {
      const key = `${table.layout.name} ${table.entities[row]}`;
      const element = old.get(key) ?? create(table.entities[row]);
      this.#elements.set(key, element);
      element.style.setProperty("--tone", cssOr(table.number(row, "colour"), "initial"));
      return element;
    };
    const fields = fieldTables.flatMap((table) => [...table.entities.keys()].map((row) => ({ table, row })));
    fields.sort((a, b) => a.table.number(a.row, "index") - b.table.number(b.row, "index"));
    const rows = [...panels.entities.keys()].sort((a, b) => panels.number(a, "order") - panels.number(b, "order"));

    const showPanel = (/** @type {number} */ panelRow) => {
      const panel = elementOf(panels, panelRow, makePanel);
      const [title, text, list] = panel.children;
      setText(title, panels.text(panelRow, "title"));
      setText(text, panels.text(panelRow, "text"));
      const own = fields.filter(({ table, row }) => table.number(row, "panel") === panels.entities[panelRow]);
      const elements = own.slice(0, MOST_FIELDS_ON_PANEL).map(({ table, row }) => {
        const isButton = table.layout.name === "view.button";
        const field = elementOf(table, row, (entity) => (isButton ? this.#button(entity) : this.#textBox(entity)));
        field.dataset.index = String(table.number(row, "index"));
        setText(field.querySelector("span") ?? field, table.text(row, "label"));
        // A button that was truly disabled would lose the focus.
        if (isButton) field.ariaDisabled = String(!this.#choose || table.number(row, "disabled") !== 0);
        return field;
      });
      arrange(list, elements);
      return panel;
    };
    for (const [anchor, element] of this.#anchors.entries()) {
      const here = rows.filter((row) => panels.number(row, "anchor") === anchor);
      arrange(element, here.slice(0, MOST_PANELS_AT_ANCHOR).map(showPanel));
    }
  }

  /** @param {number} entity */
  #button(entity) {
    const button = make("button");
    button.addEventListener("click", () => {
      if (button.ariaDisabled !== "true") this.#choose?.({ entity, index: Number(button.dataset.index), text: "" });
    });
    return button;
  }

  /** @param {number} entity */
  #textBox(entity) {
    const disabled = !this.#choose;
    const input = Object.assign(make("input"), { type: "text", autocomplete: "off", enterKeyHint: "send", disabled });
    const send = Object.assign(make("button", "", "Send"), { disabled });
    const form = make("form", "", make("label", "", make("span"), input), send);
    input.addEventListener("input", (event) => (event instanceof InputEvent && event.isComposing) || shorten(input));
    input.addEventListener("compositionend", () => shorten(input));
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      shorten(input);
      const text = input.value.trim();
      if (text && this.#choose?.({ entity, index: Number(form.dataset.index), text })) input.value = "";
    });
    return form;
  }
}

/** @param {number} entity */
function makePanel(entity) {
  const title = Object.assign(make("h2"), { id: `panel-${entity}` });
  const text = Object.assign(make("p"), { ariaAtomic: "true" });
  // A screen reader says the title and the text when they change, and the buttons only when it comes to them.
  const fields = Object.assign(make("div", "fields"), { ariaLive: "off" });
  const panel = Object.assign(make("section", "", title, text, fields), { role: "group", tabIndex: -1 });
  panel.setAttribute("aria-labelledby", title.id);
  return panel;
}

/**
 * Cuts a field's text to the whole characters that a choice can carry. `maxLength` does not count bytes.
 * @param {HTMLInputElement} input
 */
function shorten(input) {
  const { read } = new TextEncoder().encodeInto(input.value, new Uint8Array(MOST_TEXT_BYTES));
  if (read < input.value.length) input.value = input.value.slice(0, read);
}
