// The match that a game's own client is in. It is that client's screen, and turns what arrives into pictures.

import { MatchReader } from "./match-reader.js";
import { Picture } from "./picture.js";

/** @import { MessageLine } from "../protocol.js" */
/** @import { SeatLink } from "./controls.js" */
/** @import { AnyGame } from "./picture.js" */
/** @import { Table } from "./table.js" */
/** @import { MatchLink, ReplyOf, Source } from "./types.js" */

/** By default, whatever crosses the map faster than this many times a second has teleported. */
const LEAP_MAPS_PER_S = 2;
/** A hidden tab takes no pictures, so older lines are dropped past this count. */
const MOST_MESSAGES = 256;

/** @template {AnyGame} Game */
export class ClientMatch {
  /** @type {Source} */
  source = { runsOn: "server", reason: "the server offers only views" };
  /** @type {ReplyOf<"status"> | null} */
  #status = null;
  /** @type {MessageLine[]} */
  #messages = [];
  /** Those of the last picture. @type {Map<string, Table> | null} */
  #tables = null;
  #buffers = { entities: new Uint32Array(0), at: new Float32Array(0) };
  #setup;
  #reader;

  /**
   * @param {ReplyOf<"match">} setup
   * @param {MatchLink} link
   * @param {URL} page the server's, from which assets are found
   */
  constructor(setup, link, page) {
    const assets = setup.assets.map((asset) => ({ ...asset, url: new URL(asset.url, page).href }));
    this.#setup = { ...setup, assets };
    this.#reader = new MatchReader(setup);
    const seenFrame = () => Math.round(this.#reader.playhead);
    /** @type {SeatLink | null} */
    this.seat = setup.seat === null ? null : { controls: setup.controls, link, seenFrame };
  }

  /** @param {Uint8Array} bytes */
  view(bytes) {
    this.#reader.add(bytes, performance.now());
  }

  /** @param {boolean} isPrompt */
  changeSource(isPrompt) {
    this.#reader.changeSource(isPrompt);
  }

  /** @param {Source} source */
  explain(source) {
    this.source = source;
  }

  /** @param {ReplyOf<"status">} status */
  status(status) {
    this.#status = status;
    if (status.lines.length > 0) this.#messages = this.#messages.concat(status.lines).slice(-MOST_MESSAGES);
  }

  /**
   * @param {number} now
   * @param {number} teleportSpeed
   * @returns {Picture<Game> | null}
   */
  nextPicture(now, teleportSpeed = this.#setup.map.size[0] * LEAP_MAPS_PER_S) {
    const next = this.#reader.advance(now, teleportSpeed);
    if (!next) return null;
    const peerNotice = this.source.runsOn === "device" ? this.source.notice : null;
    /** @type {Picture<Game>} */
    const picture = new Picture({
      setup: this.#setup,
      status: this.#status,
      notice: this.#status?.notice ?? peerNotice,
      messages: this.#messages.splice(0),
      moment: next.moment,
      events: next.events,
      before: this.#tables,
      buffers: this.#buffers,
    });
    this.#tables = next.moment.view.tables;
    return picture;
  }
}
