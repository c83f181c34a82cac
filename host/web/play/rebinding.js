// The dialog in which a player changes a game's keys and gamepad buttons.

import { byId, make, setText } from "../dom.js";
import { MOUSE_BUTTONS } from "../input/keyboard.js";
import { describePad } from "../input/names.js";
import { padName } from "../input/pad-layout.js";
import { keyName } from "./bindings.js";
import { makeDialog } from "./dialog.js";

/** @import { Keymap, Slot } from "../input/keymap.js" */
/** @import { Pad } from "../input/pad.js" */
/** @import { Binding } from "./bindings.js" */

/** In the order of a stick's keys. */
const WAYS = ["up", "left", "down", "right"];
/** Every control has room for this many keys, and more if the game declares more. */
const LEAST_KEYS = 2;

export class Rebinding {
  #news = Object.assign(make("p", "news"), { role: "status" });
  #reset = make("button", "", "Reset to defaults");
  #done = make("button", "primary", "Done");
  #clear = make("button", "", "Clear");
  #cancel = make("button", "", "Cancel");
  /** @type {Map<HTMLElement, Slot>} */
  #cells = new Map();
  /** The cell that waits for a key or a button. @type {HTMLElement | null} */
  #waiting = null;
  /** Whether the mouse button that is down has just been bound, so that its click must do nothing else. */
  #ignoresClick = false;
  /** Browsers follow a tap with made-up mouse events, which are no mouse button. */
  #isFinger = false;
  /** Of the pad that was seen last, which decides what its buttons are called. */
  #padId = "";
  #keymap;
  #dialog;
  #intro;

  /**
   * @param {Keymap} keymap
   * @param {string} title the game's
   * @param {AbortSignal} signal
   */
  constructor(keymap, title, signal) {
    this.#keymap = keymap;
    this.#intro = `Choose a key or a button to change it. This browser remembers them for ${title}.`;
    const heads = make("li", "heads", make("span"), make("span", "", "Keyboard, mouse"), make("span", "", "Gamepad"));
    const list = make("ul", "slots", heads, ...keymap.bindings.flatMap((binding) => this.#makeRows(binding)));
    const actions = make("div", "actions", this.#reset, this.#done, this.#clear, this.#cancel);
    this.#dialog = makeDialog("rebinding", "Controls", [this.#news, list, actions], signal);
    this.#show(this.#intro);

    this.#done.addEventListener("click", () => this.#dialog.close());
    this.#clear.addEventListener("click", () => this.#assign(""));
    this.#cancel.addEventListener("click", () => this.#stopWaiting(this.#intro));
    this.#reset.addEventListener("click", () => {
      keymap.reset();
      this.#show("Every control has its default again.");
    });
    this.#dialog.addEventListener("close", () => {
      this.#stopWaiting(this.#intro);
      byId("stage").focus();
    });
    // The names of keys may have been learnt since it was last open.
    this.#dialog.addEventListener("focusin", () => this.#showCells());
    this.#dialog.addEventListener("keydown", (event) => this.#keyDown(event));
    this.#dialog.addEventListener("pointerdown", (event) => (this.#isFinger = event.pointerType === "touch"));
    this.#dialog.addEventListener("mousedown", (event) => this.#mouseDown(event));
    this.#dialog.addEventListener("contextmenu", (event) => event.preventDefault());
    this.#dialog.addEventListener("click", (event) => this.#click(event), { capture: true });
  }

  /**
   * @param {Pad} pad
   * @returns {boolean} whether the dialog is waiting, and so takes the pad's presses
   */
  handlePad(pad) {
    const slot = this.#waitingSlot;
    const [button] = pad.pressed;
    if (button) this.#padId = pad.id;
    if (!slot || !button) return slot !== undefined;
    if (slot.place !== "pad" || button === "Start") this.#stopWaiting(this.#intro);
    else if (this.#keymap.mayBindButton(button)) this.#assign(button);
    else this.#show(`${padName(button, pad.id)} is in use as a stick. Press another button.`);
    return true;
  }

  get #waitingSlot() {
    return this.#waiting ? this.#cells.get(this.#waiting) : undefined;
  }

  /**
   * A stick has a row for each direction, and a pointer has nothing to change.
   * @param {Binding} binding
   */
  #makeRows(binding) {
    if (binding.kind === "pointer") return [];
    const isStick = binding.kind === "stick";
    const rows = isStick ? WAYS.length : 1;
    const length = Math.max(LEAST_KEYS, Math.ceil(binding.keys.length / rows));
    return Array.from({ length: rows }, (_, row) => {
      const keys = Array.from({ length }, (_, column) => this.#makeCell({ binding, place: column * rows + row }));
      const pad = isStick
        ? make("span", "fixed", describePad(binding, this.#keymap, ""))
        : this.#makeCell({ binding, place: "pad" });
      return make("li", "", make("span", "", labelOf({ binding, place: row })), make("span", "keys", ...keys), pad);
    });
  }

  /** @param {Slot} slot */
  #makeCell(slot) {
    const cell = make("button");
    this.#cells.set(cell, slot);
    cell.addEventListener("click", () => {
      const start = padName("Start", this.#padId);
      this.#waiting = cell;
      // Safari does not focus a button that is clicked, and the keys must come to the dialog.
      cell.focus();
      if (slot.place === "pad") this.#show(`Press a gamepad button for ${labelOf(slot)}. ${start} cancels.`);
      else this.#show(`Press a key or a mouse button for ${labelOf(slot)}. Escape cancels.`);
    });
    return cell;
  }

  /** @param {KeyboardEvent} event */
  #keyDown(event) {
    const slot = this.#waitingSlot;
    // The key that chose the cell, or was bound in it, may still be down.
    if (event.repeat && (slot || ["Enter", "Space"].includes(event.code))) return event.preventDefault();
    if (!slot || (slot.place === "pad" && event.code !== "Escape")) return;
    event.preventDefault();
    if (event.code === "Escape") return this.#stopWaiting(this.#intro);
    if (!event.code || !this.#keymap.mayBindKey(event.code)) {
      return this.#show(`${event.key} is kept for the page or the system. Press another key.`);
    }
    // Firefox clicks the focused button when Space comes up, even if its going down was prevented.
    this.#dialog.addEventListener("keyup", (up) => up.preventDefault(), { once: true });
    this.#assign(event.code);
  }

  /** @param {MouseEvent} event */
  #mouseDown(event) {
    const slot = this.#waitingSlot;
    const key = MOUSE_BUTTONS[event.button];
    const isAction = event.target === this.#clear || event.target === this.#cancel;
    this.#ignoresClick = false;
    if (!slot || slot.place === "pad" || this.#isFinger || isAction || !key) return;
    event.preventDefault();
    this.#ignoresClick = true;
    // A double click on a cell has only chosen it.
    if (key === "MouseLeft" && event.detail === 2) return;
    this.#assign(key);
  }

  /** @param {MouseEvent} event */
  #click(event) {
    // A click by a key or a gamepad has a count of 0.
    if (this.#ignoresClick && event.detail > 0) event.stopPropagation();
  }

  /** @param {string} value */
  #assign(value) {
    const slot = this.#waitingSlot;
    if (!slot) return;
    const rival = this.#keymap.set(slot, value);
    let news = value ? `${labelOf(slot)} is on ${this.#nameIn(slot)}.` : `Cleared for ${labelOf(slot)}.`;
    if (rival && labelOf(rival) !== labelOf(slot)) {
      const swapped = this.#nameIn(rival);
      news += ` ${labelOf(rival)} had that, and ${swapped ? `is on ${swapped} instead` : "has lost it"}.`;
    }
    this.#stopWaiting(news);
  }

  /** @param {string} news */
  #stopWaiting(news) {
    const cell = this.#waiting;
    this.#waiting = null;
    this.#show(news);
    cell?.focus();
  }

  /** @param {string} news */
  #show(news) {
    const isWaiting = this.#waiting !== null;
    setText(this.#news, news);
    this.#reset.hidden = this.#done.hidden = isWaiting;
    this.#clear.hidden = this.#cancel.hidden = !isWaiting;
    this.#showCells();
  }

  #showCells() {
    for (const [cell, slot] of this.#cells) {
      const name = this.#nameIn(slot);
      const hasNone = slot.place === "pad" ? !name : !keysBeside(slot.binding, slot.place).some(Boolean);
      setText(cell, cell === this.#waiting ? "Press…" : name || "–");
      cell.ariaLabel = `${labelOf(slot)}, ${slot.place === "pad" ? "gamepad" : "key"}: ${name || "none"}`;
      cell.classList.toggle("waiting", cell === this.#waiting);
      cell.classList.toggle("unbound", hasNone);
    }
  }

  /** @param {Slot} slot */
  #nameIn(slot) {
    const value = this.#keymap.get(slot);
    return slot.place === "pad" ? padName(value, this.#padId) : keyName(value);
  }
}

/** @param {Slot} slot */
function labelOf({ binding, place }) {
  return binding.kind === "stick" && place !== "pad" ? `${binding.label} ${WAYS[place % 4]}` : binding.label;
}

/**
 * All the keys that do the same as the one in this place.
 * @param {Binding} binding
 * @param {number} place
 */
function keysBeside({ kind, keys }, place) {
  return keys.filter((_, at) => kind !== "stick" || at % 4 === place % 4);
}
