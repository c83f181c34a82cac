// The form that makes a ticket: a name, a deadline, ticks, options and wishes.

import { byId, capitalised, make, select } from "../dom.js";
import { card, goneCard } from "./cards.js";
import { PlayerOptions } from "./options.js";
import { readWishes, showWishes } from "./wishes.js";
import { minutes, modeName } from "./words.js";

/** @import { ReplyOf } from "../client/types.js" */
/** @import { GameOffer, Size, TicketForm as Ticket } from "../protocol.js" */

const DEADLINES = new Map([
  ["", "At once"],
  ["15", "15 seconds"],
  ["30", "30 seconds"],
  ["60", "1 minute"],
  ["120", "2 minutes"],
  ["300", "5 minutes"],
  ["600", "10 minutes"],
  ["1800", "30 minutes"],
  ["3600", "1 hour"],
  ["10800", "3 hours"],
]);
const EXTRA_SETTINGS = [
  ["", "Don’t care"],
  ["true", "On"],
  ["false", "Off"],
];

export class TicketForm {
  /** Whether it has changed since it was last taken. */
  isEdited = false;
  /** @type {GameOffer | null} */
  #offer = null;
  #isInRoom = false;
  #isLed = false;
  #options = new PlayerOptions();
  #name = byId("name", HTMLInputElement);
  #deadline = byId("deadline", HTMLSelectElement);
  #fill = byId("fill", HTMLInputElement);
  #neverAlone = byId("wait-for-person", HTMLInputElement);

  /** @param {() => void} changed called when a change is complete, as at the end of a drag */
  constructor(changed) {
    for (const part of [byId("ticket"), byId("choices")]) {
      part.addEventListener("input", () => this.#edited());
      part.addEventListener("change", changed);
    }
    byId("clear-wishes").addEventListener("click", () => {
      this.#write({ ...this.#read(), wishes: [] });
      this.#edited();
      changed();
    });
    this.#write(this.#read());
  }

  /** @param {GameOffer} offer */
  show(offer) {
    // After a reconnection the offer is usually the same.
    if (JSON.stringify(this.#offer) === JSON.stringify(offer)) return;
    this.#offer = offer;
    this.#write(this.#read());
  }

  /**
   * Shows what the server remembers, unless the player has changed the form since.
   * @param {ReplyOf<"you">} you
   */
  restore({ id, name, ticket }) {
    this.#name.placeholder = name;
    if (this.isEdited) return;
    this.#name.value = name === `Guest ${id}` ? "" : name;
    this.#write(ticket);
    if (ticket.wishes.length > 0) byId("preferences", HTMLDetailsElement).open = true;
  }

  /** @param {boolean} isInRoom whether the player has joined a room, which sets the game */
  showRoom(isInRoom) {
    if (isInRoom === this.#isInRoom) return;
    this.#isInRoom = isInRoom;
    byId("choices").classList.toggle("idle", isInRoom);
    this.#count();
  }

  /** @param {boolean} isLed whether the player is in a party whose leader is someone else */
  showParty(isLed) {
    this.#isLed = isLed;
    this.#count();
  }

  /** Says what must be changed before the player can play, if anything, and moves the focus there. */
  pointOutProblem() {
    return this.#options.pointOutProblem();
  }

  take() {
    this.isEdited = false;
    return { name: this.#name.value.trim(), ...this.#read() };
  }

  /** @returns {Ticket} */
  #read() {
    const ticked = (/** @type {string} */ id) =>
      [...byId(id).querySelectorAll("input")].filter((input) => input.checked).map((input) => input.value);
    const extras = [...byId("extras").querySelectorAll("select")].filter((extra) => extra.value);
    return {
      variants: ticked("variants"),
      sizes: /** @type {Size[]} */ (ticked("sizes")),
      extras: Object.fromEntries(extras.map((extra) => [extra.name, extra.value === "true"])),
      options: this.#options.read(),
      wishes: readWishes(),
      deadline: this.#deadline.value ? Number(this.#deadline.value) : null,
      fill: this.#fill.checked,
      never_alone: this.#neverAlone.checked,
      room: null,
    };
  }

  /** @param {Ticket} ticket */
  #write({ variants, sizes, extras, options, wishes, deadline, fill, never_alone }) {
    const chosen = String(deadline ?? "");
    const deadlines = DEADLINES.has(chosen) ? DEADLINES : [...DEADLINES, [chosen, minutes(Number(chosen))]];
    this.#deadline.replaceChildren(...[...deadlines].map(([value, text]) => new Option(text, value)));
    this.#deadline.value = chosen;
    this.#fill.checked = fill;
    this.#neverAlone.checked = never_alone;
    const offer = this.#offer;
    if (!offer) return;

    const cards = offer.variants.map((variant) => card(variant, variants.includes(variant.name)));
    cards.push(...variants.filter((name) => !offer.variants.some((known) => known.name === name)).map(goneCard));
    byId("variants").replaceChildren(
      ...(cards.length > 0 ? cards : [make("p", "", "This server has no games. Its log says why.")]),
    );
    const sizeTicks = [...new Set([...offer.sizes, ...sizes])].map((value) => {
      const tick = Object.assign(make("input"), {
        type: "checkbox",
        name: "size",
        value,
        checked: sizes.includes(value),
      });
      return make("label", "tick", tick, modeName(value));
    });
    byId("sizes").replaceChildren(make("span", "heading", "Sizes"), ...sizeTicks);
    const settings = new Map(Object.entries(extras));
    const extraFields = [...new Set([...offer.extras, ...settings.keys()])].map((name) => {
      const setting = Object.assign(select(name, EXTRA_SETTINGS, String(settings.get(name) ?? "")), { name });
      return make("label", "tick", capitalised(name), setting);
    });
    byId("extras").replaceChildren(make("span", "heading", "Extras"), ...extraFields);
    byId("extras").hidden = extraFields.length === 0;
    this.#options.write(offer.variants, options);
    showWishes(offer, wishes);
    this.#count();
  }

  #edited() {
    this.isEdited = true;
    this.#count();
  }

  #count() {
    const { variants, wishes, fill } = this.#read();
    byId("wish-count").textContent = wishes.length === 0 ? "Sliders for maps, sizes and more" : `${wishes.length} set`;
    byId("game-hint").textContent =
      variants.length === 0
        ? "Tick those you would play. With no tick, any will do."
        : "Only those that are ticked will do.";
    if (this.#isInRoom) {
      byId("game-hint").textContent = "You have joined a room, so no tick or wish applies.";
      byId("wish-count").textContent = "Not used in a room";
    }
    this.#neverAlone.disabled = !fill;
    // Where a room or a leader sets the game, it may be any.
    this.#options.showOnly(this.#isInRoom || this.#isLed ? [] : variants);
  }
}
