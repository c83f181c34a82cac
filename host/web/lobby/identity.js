// Who this tab is. The browser keeps one secret key, and each of its tabs has a slot, which makes it a player of its own.

import { byId, capitalised, copy, recall, remember } from "../dom.js";
import { findKey } from "./key.js";

/** @import { Send } from "../client/types.js" */
/** @import { Request } from "../protocol.js" */

/** What the link that opened the page says. It is taken out of the address, so that a reload does not act on it again. */
export const invitation = new URLSearchParams(`${location.search.slice(1)}&${location.hash.slice(1)}`);
if (invitation.size > 0) history.replaceState(null, "", location.pathname);
// A link that differs from the open page only after its `#` does not load it again.
addEventListener("hashchange", () => location.reload());

const key = await findKey(invitation.get("key"));

export class Identity {
  /** The player's number. */
  id = 0;
  #slot = recall("sessionStorage", "slot");
  #invite = invitation.get("invite");
  /** Someone who has been sent away does not come back without a click. */
  #isBarred = false;
  #send;

  /** @param {Send} send */
  constructor(send) {
    this.#send = send;
    const link = byId("own-link", HTMLInputElement);
    link.value = new URL(`#key=${key}`, location.href).href;
    byId("copy-own").addEventListener("click", () => copy(link, byId("copy-own")));
    byId("gate").addEventListener("submit", (event) => {
      event.preventDefault();
      this.#invite = byId("invite", HTMLInputElement).value.trim() || null;
      this.#isBarred = false;
      this.greet();
    });
  }

  greet() {
    const slot = this.#slot === null ? null : Number(this.#slot);
    /** @type {Request} */
    const hello = { type: "hello", key, slot, invite: this.#invite, fetches: true };
    if (!this.#isBarred) this.#send(hello);
  }

  /** @param {{ id: number, slot: number }} you */
  welcome({ id, slot }) {
    this.id = id;
    this.#keepSlot(String(slot));
    byId("lobby").classList.remove("barred");
    byId("gate").hidden = true;
  }

  /**
   * @param {string} cause
   * @param {string} reason
   */
  dismissed(cause, reason) {
    if (cause === "replaced") {
      // A copy of this tab has its slot now.
      this.#keepSlot(null);
      return this.greet();
    }
    this.#isBarred = true;
    byId("lobby").classList.add("barred");
    byId("gate").hidden = false;
    byId("gate-reason").textContent = capitalised(reason);
    byId("gate-code").hidden = cause !== "uninvited";
    byId("enter").textContent = cause === "uninvited" ? "Enter" : "Try again";
    byId(cause === "uninvited" ? "invite" : "enter").focus();
  }

  /** @param {string | null} slot */
  #keepSlot(slot) {
    this.#slot = slot;
    remember("sessionStorage", "slot", slot);
  }
}
