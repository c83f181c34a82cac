// The entities of the frame on screen, and the components of one of them.

import { make, setText } from "../dom.js";

/**
 * @typedef {object} Entities
 * @property {[number, string[]][]} listed
 * @property {number} count
 * @property {number | null} entity
 * @property {[string, [string, string][]][]} components
 */

export class Inspector {
  #filter = Object.assign(make("input"), { type: "search", placeholder: "With the component…" });
  #list = Object.assign(make("select"), { id: "dev-entities", size: 6, ariaLabel: "Entities" });
  #count = make("p", "quiet");
  #components = Object.assign(make("div"), { id: "dev-components" });
  #title = make("summary", "", "Entities");
  element = make(
    "details",
    "dev-panel inspector",
    this.#title,
    this.#filter,
    this.#list,
    this.#count,
    this.#components,
  );
  /** The point of the map to pick an entity at. @type {number[] | null} */
  #point = null;
  /** Whether the answer on its way has the entity at that point. */
  #isPicking = false;
  /** @type {number | null} */
  #entity = null;
  #shown = { list: "", components: "" };

  constructor() {
    this.#filter.ariaLabel = "Only entities with the component";
    this.#list.addEventListener("change", () => (this.#entity = Number(this.#list.value)));
    // What is typed here is not for the game. The function keys type nothing, and belong to the time bar.
    this.element.addEventListener("keydown", (event) => /^F\d+$/.test(event.key) || event.stopPropagation());
  }

  /** @param {number[]} point */
  pick(point) {
    this.#point = point;
    this.element.open = true;
  }

  query() {
    const query = new URLSearchParams({ filter: this.#filter.value });
    if (this.#entity !== null) query.set("entity", String(this.#entity));
    this.#point?.forEach((coordinate, axis) => query.set("xy"[axis], String(coordinate)));
    [this.#isPicking, this.#point] = [this.#point !== null, null];
    return query;
  }

  /** @param {Entities | null} entities */
  show(entities) {
    this.element.hidden = entities === null;
    if (!entities || !this.element.open) return;
    const { listed, count, entity, components } = entities;
    if (this.#isPicking) this.#entity = entity;
    const shown = { list: JSON.stringify(listed), components: JSON.stringify([entity, components]) };
    if (shown.list !== this.#shown.list) {
      const scrolled = this.#list.scrollTop;
      this.#list.replaceChildren(...listed.map(([id, names]) => new Option(`#${id} ${names.join(" ")}`, String(id))));
      this.#list.value = String(this.#entity);
      this.#list.scrollTop = scrolled;
    } else if (this.#isPicking) this.#list.value = String(this.#entity);
    const some = count > listed.length ? `The first ${listed.length} of ${count}` : `${count} in all`;
    setText(this.#count, `${some}. While paused, click one on the map.`);
    if (shown.components !== this.#shown.components) {
      const parts = components.flatMap(([name, fields]) => [
        make("h3", "", name),
        make("dl", "", ...fields.flatMap(([field, value]) => [make("dt", "", field), make("dd", "", value)])),
      ]);
      const heading = make("h2", "", `#${entity}${parts.length > 0 ? "" : " does not exist in this frame"}`);
      this.#components.replaceChildren(...(entity === null ? [] : [heading, ...parts]));
    }
    this.#shown = shown;
  }
}
