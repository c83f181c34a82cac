// The second socket, to the node that hosts this tab's match when the server has several machines.

import { recall, remember } from "./dom.js";
import { Link } from "./link.js";

/** @import { Listener } from "./link.js" */
/** @import { ReplyOf } from "./types.js" */

export class NodeLink {
  /** @type {Link | null} */
  link = null;
  /** @type {ReplyOf<"referred"> | null} */
  #referral = null;
  #listener;

  /** @param {Omit<Listener, "opened">} listener */
  constructor(listener) {
    this.#listener = listener;
    addEventListener("securitypolicyviolation", ({ effectiveDirective }) => {
      if (effectiveDirective === "connect-src") this.#reload();
    });
  }

  /**
   * Goes where the lobby says. It keeps trying there, with no need of the lobby, until it is told otherwise.
   * @param {ReplyOf<"referred">} referral
   * @returns {string | null} why it cannot
   */
  follow(referral) {
    const stays = referral.stay === this.#referral?.stay;
    if (!stays) this.close();
    this.#referral = referral;
    if (stays) return null;
    const opened = () => this.link?.send({ type: "resume", token: this.#referral?.ticket ?? "" });
    try {
      this.link = new Link({ ...this.#listener, opened }, referral.url);
      return null;
    } catch {
      // Some browsers throw where others report a violation.
      if (this.#reload()) return null;
      // A page that came by HTTPS may open no plain socket.
      return `the browser will not connect to the match's machine at ${referral.url}; tell the server's admin`;
    }
  }

  /**
   * The page may connect only to the nodes that there were when it was loaded. The tab keeps its seat through a reload.
   * @returns {boolean} whether that was still worth trying
   */
  #reload() {
    const stay = this.#referral?.stay;
    if (stay === undefined || recall("sessionStorage", "reloaded") === stay) return false;
    remember("sessionStorage", "reloaded", stay);
    location.reload();
    return true;
  }

  close() {
    this.link?.close();
    this.link = this.#referral = null;
  }
}
