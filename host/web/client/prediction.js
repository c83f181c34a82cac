// Runs a server's match in this page whenever that works, and shows the server's views whenever it does not.
//
// The seat is the page's either way. Chat, dialogs and results always come from the server, so only the pictures and
// the inputs change their way.

import { WorkerLink } from "./worker-link.js";

/** @import { Reply, Request } from "../protocol.js" */
/** @import { Link } from "./link.js" */
/** @import { ReplyOf, Screen } from "./types.js" */

/** Once the player depends on the worker, it may be silent for only this long. */
const PATIENCE_MS = 1000;
const FIRST_RETRY_MS = 5000;
const RETRY_GROWTH = 4;

export class Prediction {
  /**
   * Whose views are shown. After the peer's, none are until the server has started its own afresh.
   * @type {"server" | "peer" | "nobody"}
   */
  #shown = "server";
  /** @type {WorkerLink | null} */
  #worker = null;
  /** Whether the worker has a tunnel to the server. */
  #hasTunnel = false;
  /** Whether the peer's views are of the set-up on screen. A swap reaches the two a moment apart. */
  #peerFits = false;
  /** The requests to restart views that the server has not answered yet. */
  #restartsDue = 0;
  /** @type {{ match: Screen, setup: ReplyOf<"match"> } | null} */
  #screen = null;
  #retryMs = FIRST_RETRY_MS;
  #retrying = 0;
  #why = "";
  #isHidden = false;
  #isClosed = false;
  #wantsOwnComponents;

  /**
   * @param {Link} link the one that the match is on
   * @param {boolean} wantsOwnComponents whether the server has been asked for the game's own components
   * @param {boolean} isHidden
   */
  constructor(link, wantsOwnComponents, isHidden) {
    this.link = link;
    this.#wantsOwnComponents = wantsOwnComponents;
    this.setHidden(isHidden);
  }

  /**
   * A match that nobody looks at is left to the server.
   * @param {boolean} isHidden
   */
  setHidden(isHidden) {
    this.#isHidden = isHidden;
    if (isHidden) this.#stop("the tab was hidden");
    else this.#start();
  }

  get roundTrip() {
    return this.link.roundTrip;
  }

  get bytesReceived() {
    return this.link.bytesReceived;
  }

  /**
   * Takes the match that has come on screen. After a swap there may be a new one.
   * @param {Screen} match
   * @param {ReplyOf<"match">} setup
   */
  attach(match, setup) {
    this.#screen = { match, setup };
    if (this.#shown !== "peer") this.#explain();
    this.#peerFits = false;
    // The peer then says again what its views are made of, and sends a whole one.
    if (this.#hasTunnel) this.#worker?.send({ type: "restart-views" });
  }

  /** @param {Request} request */
  send(request) {
    if (request.type !== "input") return this.link.send(request);
    if (this.#shown === "peer") return this.#worker?.send(request) ?? false;
    // The peer must know what is held before it takes over. A press must go only one way.
    if (this.#hasTunnel) this.#worker?.send({ ...request, presses: [] });
    return this.link.send(request);
  }

  /** @param {Reply} reply from the server */
  reply(reply) {
    if (reply.type === "views-restarted") {
      this.#restartsDue--;
      this.#shown = "server";
      this.#screen?.match.changeSource(false);
    } else if (reply.type === "tunnel" && this.#restartsDue === 0 && this.#screen) {
      // A tunnel that comes before such an answer was for an earlier worker.
      this.#hasTunnel = true;
      const { files, datagrams } = reply;
      this.#worker?.order({ type: "peer", seat: this.#screen.setup.seat, files, datagrams });
      if (this.#wantsOwnComponents) this.#worker?.send({ type: "own-components" });
    }
  }

  /** @param {Uint8Array} bytes from the server */
  view(bytes) {
    if (this.#shown === "server") this.#screen?.match.view(bytes);
  }

  /**
   * @param {boolean} isDatagram
   * @param {Uint8Array} bytes from the server
   */
  packet(isDatagram, bytes) {
    if (this.#hasTunnel) this.#worker?.order({ type: "packet", isDatagram, bytes });
  }

  /** For when the server has stopped streaming the match, which also closes the tunnel. */
  close() {
    this.#isClosed = true;
    clearTimeout(this.#retrying);
    this.#worker?.close();
    this.#worker = null;
    this.#shown = "nobody";
  }

  #start() {
    clearTimeout(this.#retrying);
    if (this.#worker || this.#isHidden) return;
    this.#worker = new WorkerLink({
      loaded: () => this.link.send({ type: "predict" }),
      packet: ({ isDatagram, bytes }) => this.link.sendPacket(isDatagram, bytes),
      reply: (reply) => this.#hearPeer(reply),
      view: (bytes) => this.#peerFits && this.#screen?.match.view(bytes),
      stopped: (reason) => this.#fail(reason),
    });
    this.#why ||= "the page is loading the match";
    this.#explain();
  }

  /** @param {Reply} reply */
  #hearPeer(reply) {
    if (!this.#screen || !this.#worker) return;
    const { match, setup } = this.#screen;
    if (reply.type === "match") {
      this.#peerFits = layoutOf(reply) === layoutOf(setup);
      if (!this.#peerFits) return;
      // The peer's views start afresh with the next.
      match.changeSource(setup.rollsBack && setup.seat !== null);
      if (this.#shown !== "peer") this.link.send({ type: "stop-views" });
      this.#shown = "peer";
      this.#worker.patienceMs = PATIENCE_MS;
    } else if (reply.type === "status" && this.#shown === "peer") {
      const { figures, notice } = reply;
      match.explain({ runsOn: "device", usesWebTransport: this.#worker.usesWebTransport, figures, notice });
    }
  }

  /** @param {string} reason */
  #fail(reason) {
    if (this.#isClosed) return;
    this.#stop(reason);
    this.#retrying = setTimeout(() => this.#start(), this.#retryMs);
    this.#retryMs *= RETRY_GROWTH;
  }

  /** @param {string} reason */
  #stop(reason) {
    this.#why = reason;
    this.#explain();
    if (!this.#worker) return;
    this.#worker.close();
    this.#worker = null;
    this.#hasTunnel = false;
    this.#peerFits = false;
    this.#restartsDue++;
    if (this.#shown === "peer") this.#shown = "nobody";
    this.link.send({ type: "restart-views" });
  }

  #explain() {
    this.#screen?.match.explain({ runsOn: "server", reason: this.#why });
  }
}

/**
 * What a decoder must know.
 * @param {ReplyOf<"match">} setup
 */
function layoutOf({ components, events }) {
  return JSON.stringify([components, events]);
}
