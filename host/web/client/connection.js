// All the ways between a player and one server: the lobby's socket, a node's socket, and a peer of the player's own.
// It decides which of them a match's views and inputs take.

import { Link } from "./link.js";
import { NodeLink } from "./node-link.js";
import { Prediction } from "./prediction.js";

/** @import { Reply } from "../protocol.js" */
/** @import { Listener } from "./link.js" */
/** @import { MatchLink, ReplyOf, Screen } from "./types.js" */

/**
 * @typedef {object} ConnectionListener
 * @property {() => void} opened the lobby's socket is ready for a greeting
 * @property {(socket: "lobby" | "node", complaint: string | null) => void} lost it will be opened again
 * @property {(reply: Reply) => void} reply from either socket
 */

export class Connection {
  /** It stands between the match and its socket, while the server streams that match. @type {Prediction | null} */
  #prediction = null;
  /** @type {Screen | null} */
  #screen = null;
  #isHidden = false;
  #listener;
  #options;

  /**
   * @param {string | URL} page the whole address of the server's page
   * @param {ConnectionListener} listener
   * @param {{ ownComponents?: boolean, viewsOnly?: boolean }} options
   */
  constructor(page, listener, { ownComponents = false, viewsOnly = false } = {}) {
    this.#listener = listener;
    this.#options = { ownComponents, viewsOnly };
    /** @type {Omit<Listener, "opened" | "lost">} */
    const shared = {
      reply: (reply) => this.#hear(reply),
      view: (bytes) => (this.#prediction ?? this.#screen)?.view(bytes),
      packet: (isDatagram, bytes) => this.#prediction?.packet(isDatagram, bytes),
    };
    const opened = () => {
      this.#askForComponents(this.lobby);
      listener.opened();
    };
    /** @type {Link} */
    this.lobby = new Link({ ...shared, opened, lost: (why) => this.#lose("lobby", why) }, new URL("ws", page));
    /** @type {NodeLink} */
    this.node = new NodeLink({
      ...shared,
      opened: () => this.#askForComponents(this.node.link),
      lost: (why) => this.#lose("node", why),
    });
  }

  /**
   * Says whether anyone looks at the match. If nobody does, this device does not run it.
   * @param {boolean} isHidden
   */
  setHidden(isHidden) {
    if (isHidden === this.#isHidden) return;
    this.#isHidden = isHidden;
    this.#prediction?.setHidden(isHidden);
  }

  /**
   * Puts a match on a new screen, in answer to a `match` reply.
   * @template {Screen} NewScreen
   * @param {ReplyOf<"match">} setup
   * @param {(link: MatchLink) => NewScreen} makeScreen it is given the way for the match's requests
   */
  show(setup, makeScreen) {
    const socket = this.node.link ?? this.lobby;
    const reason = this.#reasonForViews(setup);
    // A different socket means that the match has moved to another node.
    if (this.#prediction?.link !== socket || setup.isSecret) this.#stopPredicting();
    if (reason === null && setup.predictable) {
      this.#prediction ??= new Prediction(socket, this.#options.ownComponents, this.#isHidden);
    }
    const screen = makeScreen(this.#prediction ?? socket);
    this.#screen = screen;
    this.#prediction?.attach(screen, setup);
    if (reason !== null) screen.explain({ runsOn: "server", reason });
    return screen;
  }

  /** Gives up any seat or ticket. */
  leave() {
    for (const socket of [this.lobby, this.node.link]) socket?.send({ type: "leave" });
  }

  /** Takes no more views of the match, and lets go of its node and its peer. */
  closeMatch() {
    this.#stopPredicting();
    this.#screen = null;
    this.node.close();
  }

  close() {
    this.closeMatch();
    this.lobby.close();
  }

  /** @param {ReplyOf<"match">} setup */
  #reasonForViews(setup) {
    if (setup.isSecret) return "this game has secrets";
    return this.#options.viewsOnly ? "the client asks only for views" : null;
  }

  /** @param {Link | null} socket one that has just opened */
  #askForComponents(socket) {
    if (this.#options.ownComponents) socket?.send({ type: "own-components" });
  }

  /** @param {Reply} reply */
  #hear(reply) {
    this.#prediction?.reply(reply);
    // The server streams the match anew. One on a node goes on as it is.
    if (["seated", "watching"].includes(reply.type) && !this.node.link) this.#stopPredicting();
    this.#listener.reply(reply);
  }

  /**
   * @param {"lobby" | "node"} socket
   * @param {string | null} complaint
   */
  #lose(socket, complaint) {
    // A match on a node goes on without the lobby.
    if (socket === "node" || !this.node.link) this.#stopPredicting();
    this.#listener.lost(socket, complaint);
  }

  #stopPredicting() {
    this.#prediction?.close();
    this.#prediction = null;
  }
}
