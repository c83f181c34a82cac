// The second socket, to the node that hosts the match when the server has several machines.

import { Link } from "./link.js";

/** @import { Listener } from "./link.js" */
/** @import { ReplyOf } from "./types.js" */

export class NodeLink {
  /** @type {Link | null} */
  link = null;
  /** The lobby's latest word on where the match is. @type {ReplyOf<"referred"> | null} */
  referral = null;
  #listener;

  /** @param {Listener} listener it hears that a socket has opened before the ticket is shown there */
  constructor(listener) {
    this.#listener = listener;
  }

  /**
   * Goes where the lobby says. It keeps trying there, with no need of the lobby, until it is told otherwise.
   * @param {ReplyOf<"referred">} referral
   * @returns {string | null} why it cannot
   */
  follow(referral) {
    const stays = referral.stay === this.referral?.stay;
    if (!stays) this.close();
    this.referral = referral;
    if (stays) return null;
    const opened = () => {
      this.#listener.opened();
      this.link?.send({ type: "resume", token: this.referral?.ticket ?? "" });
    };
    try {
      this.link = new Link({ ...this.#listener, opened }, referral.url);
      return null;
    } catch {
      // A page that came by HTTPS may open no plain socket, and a page's policy may forbid the node.
      return `the browser will not connect to the match's machine at ${referral.url}; tell the server's admin`;
    }
  }

  close() {
    this.link?.close();
    this.link = this.referral = null;
  }
}
