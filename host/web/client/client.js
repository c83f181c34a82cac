// A game's own client: it takes a player through the lobby and into a match, and gives pictures of that.

import { ClientMatch } from "./client-match.js";
import { Connection } from "./connection.js";
import { Controls } from "./controls.js";
import { createKey } from "./key.js";
import { TabState } from "./tab-state.js";

/** @import { Game as Lineup, GameOffer, MatchListing, Party, PlayRequest, Reply, Request } from "../protocol.js" */
/** @import { AnyGame, Picture } from "./picture.js" */
/** @import { TabStorage } from "./tab-state.js" */
/** @import { ReplyOf, Source } from "./types.js" */

/**
 * @typedef {object} ClientOptions
 * @property {string} [key] the player's secret, from `createKey`. By default, the client is a new player
 * @property {TabStorage} [storage] give `sessionStorage`, and the tab keeps its seat through a reload
 * @property {string} [invite] the code of a private server
 * @property {boolean} [viewsOnly] never run the match on this device
 * @property {number} [teleportSpeed] a faster move is not blended. In map units a second; by default, two map widths
 * @property {(game: Lineup, seconds: number) => boolean | Promise<boolean>} [onReadyCheck] by default, it accepts
 * @property {() => void} [onChange] called when a property of the client may have changed, other than `source`
 */

/**
 * `ended` lasts until the next `play`, `watch` or `leave`. `closed` is final.
 * @typedef {"connecting" | "lobby" | "queued" | "loading" | "playing" | "ended" | "closed"} Stage
 */

/** What a player asks of the queue. @typedef {Partial<Omit<PlayRequest, "variant">>} Ticket */

/** Browsers draw nothing for a hidden tab, so a client that is not updated for this long counts as hidden. */
const HIDDEN_AFTER_MS = 2000;
const VOID_AFTER_LEAVING = ["queued", "ready-check", "found", "refused", "seated", "referred", "match", "ended"];

/** @template {AnyGame} [Game=AnyGame] */
export class Client {
  /** @type {Stage} */
  stage = "connecting";
  /** Why it is at this stage, as a sentence for the player. It may be empty. */
  reason = "";
  /** The server's latest remark, such as why a party could not be joined. */
  note = "";
  /** Who the server takes the player for. @type {{ id: number, name: string } | null} */
  player = null;
  /** The games that a ticket can ask for. @type {GameOffer | null} */
  offer = null;
  /** The matches that can be watched. @type {MatchListing[]} */
  matches = [];
  /** @type {Party | null} */
  party = null;
  /** @type {Controls<Game>} */
  controls = new Controls(() => (this.stage === "playing" && this.#match?.seat) || null);

  /** @type {ClientMatch<Game> | null} */
  #match = null;
  /** The ticket that is to be in the queue. @type {Ticket | null} */
  #ticket = null;
  /** Requests that wait for the server to let the player in. @type {Request[]} */
  #unsent = [];
  /** Whether the server has answered this socket's greeting. */
  #isWelcome = false;
  #isNodeDown = false;
  /** The requests to leave that this socket has not had an answer to. */
  #leavesDue = 0;
  /** Checks for being hidden since the last update. A page that was only held up gets one check, however long that was. */
  #idleChecks = 0;
  #idleTimer;
  #page;
  #options;
  #tab;
  #connection;

  /**
   * Connects, and does so again whenever the connection is lost.
   * @param {string | URL} url the address of the server's page, or a link to a seat, a match or a party
   * @param {ClientOptions} options
   */
  constructor(url, options = {}) {
    this.#page = pageAddress(url);
    const link = new URLSearchParams(`${this.#page.search.slice(1)}&${this.#page.hash.slice(1)}`);
    this.#options = { ...options, invite: options.invite ?? link.get("invite") ?? undefined };
    this.#tab = new TabState(options.storage, new URL(".", this.#page).href);
    const key = options.key ?? this.#tab.key ?? createKey();
    // What was kept for another player is of no use.
    if (key !== this.#tab.key) this.#tab.set({ key, slot: null, token: null, watched: null });
    if (link.has("seat") || link.has("watch")) this.#tab.set({ token: link.get("seat"), watched: link.get("watch") });
    const party = link.get("party");
    if (party) this.joinParty(party);

    /** @type {import("./connection.js").ConnectionListener} */
    const listener = {
      opened: () => this.#greet(),
      lost: (socket, complaint) => {
        this.#lose(socket, complaint);
        options.onChange?.();
      },
      reply: (reply) => {
        // Until the server has seen that the player has left, it may still speak of their ticket or their seat.
        if (this.#leavesDue > 0 && VOID_AFTER_LEAVING.includes(reply.type)) return;
        this.#hearLobby(reply);
        this.#hearMatch(reply);
        options.onChange?.();
      },
    };
    this.#connection = new Connection(this.#page, listener, { ownComponents: true, viewsOnly: options.viewsOnly });
    this.#idleTimer = setInterval(
      () => ++this.#idleChecks > 2 && this.#connection.setHidden(true),
      HIDDEN_AFTER_MS / 2,
    );
  }

  /** Whether the socket that matters now is up. A match on a node goes on without the lobby. */
  get isOnline() {
    return this.#connection.node.link ? !this.#isNodeDown : this.#isWelcome;
  }

  /** Whether this device runs the match, and if not, why. @returns {Source | null} */
  get source() {
    return this.#match?.source ?? null;
  }

  /**
   * Call this once for each picture that is drawn. It never waits for the network.
   * @returns {Picture<Game> | null} nothing while there is no match to show
   */
  update() {
    const now = performance.now();
    this.#idleChecks = 0;
    this.#connection.setHidden(false);
    const picture = this.#match?.nextPicture(now, this.#options.teleportSpeed) ?? null;
    this.controls.flush(now);
    return picture;
  }

  /**
   * Gives up any seat and joins the queue, or changes the ticket that waits there.
   * @param {Ticket} ticket such as `{ name: "Ann", variants: ["arena"] }`
   */
  play(ticket = {}) {
    this.#giveUpMatch("queued");
    this.#ticket = ticket;
    if (this.#isWelcome) this.#sendTicket(ticket);
    this.#options.onChange?.();
  }

  /**
   * Gives up any seat or ticket, and watches a match.
   * @param {string} name as in `matches`
   */
  watch(name) {
    this.#giveUpMatch("loading");
    // This keeps the end of the last match from being taken for that of the new one.
    this.#send({ type: "leave" });
    this.#tab.set({ watched: name });
    if (this.#isWelcome) this.#send({ type: "watch", name });
    this.#options.onChange?.();
  }

  /** Gives up any seat or ticket. That forfeits a rated match. */
  leave() {
    this.#giveUpMatch(this.player ? "lobby" : "connecting");
    this.#send({ type: "leave" });
    this.#options.onChange?.();
  }

  /**
   * Starts a party, whose `code` others give to join it. It is queued once all its members have called `play`.
   * @param {{ private?: boolean }} options a private party plays with no strangers
   */
  createParty(options = {}) {
    this.#send({ type: "party", action: "create", private: options.private ?? false });
  }

  /** @param {string} code */
  joinParty(code) {
    this.#send({ type: "party", action: "join", code });
  }

  leaveParty() {
    this.#send({ type: "party", action: "leave" });
  }

  /** Disconnects for good. The server keeps a seat for a while, as it does after a lost connection. */
  close() {
    this.#shutDown("");
    this.#options.onChange?.();
  }

  /** @param {Request} request */
  #send(request) {
    const isSent = this.#isWelcome && this.#connection.lobby.send(request);
    if (!isSent) this.#unsent.push(request);
    else if (request.type === "leave") this.#leavesDue++;
  }

  /** @param {Ticket} ticket */
  #sendTicket(ticket) {
    // The server has a default for each part that is left out.
    this.#send(/** @type {Request} */ ({ ...ticket, type: "play" }));
  }

  #greet() {
    const { key, slot } = this.#tab;
    this.#connection.lobby.send({ type: "hello", key, slot, invite: this.#options.invite });
  }

  /**
   * @param {"lobby" | "node"} socket
   * @param {string | null} complaint
   */
  #lose(socket, complaint) {
    if (socket === "node") this.#isNodeDown = true;
    else this.#isWelcome = false;
    if (complaint !== null) {
      this.note = `the server closed the connection: ${complaint}`;
      // The ticket may be what it could not read, and would be sent again.
      if (this.stage === "queued") this.#forgetMatch("lobby", this.note);
    } else if (!this.player) {
      // Browsers do not tell a page why a socket was refused.
      this.reason = `cannot reach ${this.#page.origin}: it is down, or this page's origin is not in its http.allowed_origins`;
    }
  }

  /** @param {Reply} reply */
  #hearLobby(reply) {
    switch (reply.type) {
      case "lobby":
        this.offer = reply;
        break;
      case "you":
        this.player = { id: reply.id, name: reply.name };
        this.#tab.set({ slot: reply.slot });
        if (!this.#isWelcome) this.#enter(reply);
        break;
      case "dismissed":
        if (reply.cause !== "replaced") return this.#shutDown(reply.reason);
        // A copy of this tab has its slot now, and with it its seat.
        this.#isWelcome = false;
        this.#forgetMatch("connecting", reply.reason);
        this.#tab.set({ slot: null });
        this.#greet();
        break;
      case "queued": {
        // A seat that was on its way when the ticket was sent has been given up for it.
        const ticket = this.#ticket;
        this.#forgetMatch("queued", reply.full ? "the server is full" : "");
        this.#ticket = ticket;
        break;
      }
      case "standing":
        if (this.stage === "queued") this.reason = reply.reason;
        break;
      case "ready-check":
        this.#answerReadyCheck(reply);
        break;
      case "found":
        this.#setStage("loading");
        break;
      case "refused":
        this.#forgetMatch("lobby", reply.reason);
        break;
      case "matches":
        this.matches = reply.matches;
        break;
      case "party":
        this.party = reply.party;
        break;
      case "note":
        this.note = reply.text;
        break;
    }
  }

  /** @param {Reply} reply */
  #hearMatch(reply) {
    const isInMatch = this.#tab.token !== null || this.#tab.watched !== null;
    switch (reply.type) {
      case "seated":
        this.#ticket = null;
        this.#tab.set({ token: reply.token, watched: null });
        if (!this.#match) this.#setStage("loading");
        break;
      case "referred": {
        const problem = isInMatch ? this.#connection.node.follow(reply) : null;
        if (problem === null) break;
        this.#send({ type: "leave" });
        this.#forgetMatch("lobby", problem);
        break;
      }
      case "match":
        // It may have been on its way when the player left.
        if (!isInMatch) break;
        this.#isNodeDown = false;
        this.#match = this.#connection.show(
          reply,
          (link) => /** @type {ClientMatch<Game>} */ (new ClientMatch(reply, link, this.#page)),
        );
        this.#setStage("playing");
        break;
      case "status":
        this.#match?.status(reply);
        break;
      case "ended": {
        // Otherwise it is about the match before the one that the player is waiting for.
        if (!isInMatch) break;
        const last = this.#match;
        this.#forgetMatch("ended", reply.reason);
        // Its last picture and its result stay.
        this.#match = last;
        break;
      }
      case "left":
        this.#hearLeft();
        break;
    }
  }

  /** The server also says this unasked, as when a party's leader leaves the queue. */
  #hearLeft() {
    if (this.#leavesDue > 0) this.#leavesDue--;
    else this.#forgetMatch("lobby");
  }

  /**
   * Catches up with what the player has done while the server was not listening.
   * @param {ReplyOf<"you">} you
   */
  #enter(you) {
    this.#isWelcome = true;
    this.#leavesDue = 0;
    const unsent = this.#unsent.splice(0);
    for (const request of unsent) this.#send(request);
    const { token, watched } = this.#tab;
    if (token !== null) this.#send({ type: "resume", token });
    else if (watched !== null) this.#send({ type: "watch", name: watched });
    else if (this.#ticket) this.#sendTicket(this.#ticket);

    if (this.#match) return;
    const isStillQueued = you.queued && !unsent.some((request) => request.type === "leave");
    if (token !== null || watched !== null) this.#setStage("loading");
    else if (this.#ticket || isStillQueued) this.#setStage("queued");
    else if (this.stage !== "lobby") this.#setStage("lobby");
  }

  /** @param {ReplyOf<"ready-check">} check */
  async #answerReadyCheck({ game, seconds }) {
    const isReady = (await this.#options.onReadyCheck?.(game, seconds)) ?? true;
    this.#connection.lobby.send({ type: "ready", ready: isReady });
  }

  /**
   * For a request with which the lobby takes the seat away. A node is told as well, as the lobby may be down.
   * @param {Stage} stage
   */
  #giveUpMatch(stage) {
    if (this.stage === "closed") throw new Error(`the client is closed${this.reason && `: ${this.reason}`}`);
    this.#connection.node.link?.send({ type: "leave" });
    this.#forgetMatch(stage);
  }

  /**
   * @param {Stage} stage
   * @param {string} reason
   */
  #forgetMatch(stage, reason = "") {
    this.#connection.closeMatch();
    this.#match = this.#ticket = null;
    this.#isNodeDown = false;
    this.#tab.set({ token: null, watched: null });
    this.#setStage(stage, reason);
  }

  /** @param {string} reason */
  #shutDown(reason) {
    clearInterval(this.#idleTimer);
    this.#connection.close();
    this.#match = null;
    this.#isWelcome = false;
    this.#setStage("closed", reason);
  }

  /**
   * @param {Stage} stage
   * @param {string} reason
   */
  #setStage(stage, reason = "") {
    this.stage = stage;
    this.reason = reason;
  }
}

/** @param {string | URL} url */
function pageAddress(url) {
  if (!/^https?:\/\/./i.test(String(url))) {
    throw new TypeError(`"${url}" is not the address of a server's page, such as "https://play.example/"`);
  }
  return new URL(url);
}
