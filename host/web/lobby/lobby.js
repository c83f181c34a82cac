// The lobby as a whole: it hands in the ticket, and shows what the server says of it.

import { byId, capitalised, setText } from "../dom.js";
import { calm, prepareAlert, raiseAlert } from "./alert.js";
import { Chat } from "./chat.js";
import { ReadyCheck } from "./check.js";
import { TicketForm } from "./form.js";
import { showMatches, showPeople, showRooms } from "./hall.js";
import { Identity, invitation } from "./identity.js";
import { setIgnored } from "./ignored.js";
import { PartyPanel } from "./party.js";
import { PastPanels } from "./past.js";
import { showStanding } from "./standing.js";
import { gameName, learnTitles } from "./words.js";

/** @import { ReplyOf, Send } from "../client/types.js" */
/** @import { Reply, TicketStatus } from "../protocol.js" */

export class Lobby {
  /** Whether the player has pressed Play, and has no match yet. */
  isWaiting = false;
  #send;
  #entered;
  #identity;
  #form;
  #chat;
  #party;
  #check;
  #past = new PastPanels();
  /** Whether the server has answered this connection's greeting, and whether it ever has. */
  #isWelcome = false;
  #wasWelcome = false;
  /** What to say of the ticket, if there is more to say than that it waits. */
  #news = "";
  #waitsForPerson = false;
  /** The room that was joined directly. @type {string | null} */
  #room = null;
  /** Counts the matches that were found, so that a late download does not answer for the next. */
  #found = 0;
  /** @type {ReplyOf<"hall">} */
  #hall = { type: "hall", people: [], present: 0, rooms: [] };
  /** @type {Map<number, number>} */
  #affinities = new Map();

  /**
   * @param {Send} send
   * @param {() => void} entered called each time that the server lets the player in
   */
  constructor(send, entered) {
    this.#send = send;
    this.#entered = entered;
    this.#identity = new Identity(send);
    this.#form = new TicketForm(() => this.#prefer());
    this.#chat = new Chat(send);
    this.#party = new PartyPanel(send);
    this.#check = new ReadyCheck(send, () => this.set(true, "Waiting for the others to accept…"));
  }

  opened() {
    this.#identity.greet();
  }

  lost() {
    this.#isWelcome = false;
    this.#check.close();
    this.#party.show(null, 0);
    this.#form.showParty(false);
    this.#chat.setParty(false);
    byId("play", HTMLButtonElement).disabled = true;
  }

  /** @param {string | null} room one to join directly */
  play(room = null) {
    // A ticket that already waits goes on with the last picks that were valid.
    const problem = this.isWaiting ? "" : this.#form.pointOutProblem();
    byId("note").textContent = problem;
    if (problem) return;
    const ticket = this.#form.take();
    [this.#room, this.#waitsForPerson] = [room, ticket.never_alone];
    prepareAlert(ticket.deadline ?? 0);
    this.set(true);
    if (this.#isWelcome) this.#send({ type: "play", ...ticket, room });
  }

  /**
   * @param {boolean} isWaiting
   * @param {string} news
   */
  set(isWaiting, news = "") {
    const hadFocus = [byId("play"), byId("cancel"), document.body].some((one) => one === document.activeElement);
    [this.isWaiting, this.#news] = [isWaiting, news];
    this.#check.close();
    byId("lobby").classList.toggle("queued", isWaiting);
    byId("play").hidden = isWaiting;
    byId("cancel").hidden = !isWaiting;
    if (hadFocus) this.focus();
    if (!isWaiting) this.#room = null;
    this.#stand(null);
  }

  focus() {
    byId(this.isWaiting ? "cancel" : "play").focus({ preventScroll: true });
  }

  /** @param {Reply} message */
  reply(message) {
    switch (message.type) {
      case "lobby":
        learnTitles(message);
        return this.#form.show(message);
      case "you":
        return this.#introduce(message);
      case "dismissed":
        this.lost();
        this.#wasWelcome = this.#form.isEdited = false;
        this.set(false);
        return this.#identity.dismissed(message.cause, message.reason);
      case "queued":
        calm();
        return this.set(true, message.full ? "The server is full. You play as soon as there is room…" : "");
      case "standing":
        return this.#stand(this.isWaiting ? message : null);
      case "ready-check":
        raiseAlert("Accept your match", gameName(message.game));
        return this.#check.open(gameName(message.game), message.seconds);
      case "found":
        raiseAlert("Your match is starting", gameName(message.game));
        this.set(true, `Starting ${gameName(message.game)}…`);
        return this.#fetch(message.assets);
      case "seated":
        // Someone who drops into a running match is given a seat at once.
        if (this.isWaiting && !this.#news) raiseAlert("Your match is starting", "You have a seat");
        return this.set(true, "Waiting for the other players…");
      case "hall":
        this.#hall = message;
        return this.#showHall();
      case "matches":
        return showMatches(message.matches, this.#send);
      case "party":
        this.#party.show(message.party, this.#identity.id);
        this.#chat.setParty(message.party !== null);
        this.#form.showParty(message.party !== null && message.party.leader !== this.#identity.id);
        return this.#showNews();
      case "chat":
        return this.#chat.hear(message);
      case "note":
        if (message.text.startsWith("that was not sent")) this.#chat.restore();
        // The answer to a line of chat belongs beside it.
        if (!byId("talk").contains(document.activeElement)) byId("note").textContent = capitalised(message.text);
        else this.#chat.note(message.text);
        return;
      case "result":
        return this.#past.refresh();
      case "ignored":
        setIgnored(message.players);
        this.#chat.dropIgnored();
        return this.#showHall();
      case "relayed":
        this.#party.site = message.url;
        // This page's key is not the one that the server knows the peer by.
        byId("carry").hidden = byId("past").hidden = true;
    }
  }

  /** @param {ReplyOf<"you">} you */
  #introduce(you) {
    const [isFirst, isGreeting] = [!this.#wasWelcome, !this.#isWelcome];
    this.#isWelcome = this.#wasWelcome = true;
    this.#identity.welcome(you);
    this.#form.restore(you);
    byId("play", HTMLButtonElement).disabled = false;
    if (isFirst || !isGreeting) {
      [this.#room, this.#waitsForPerson] = [you.queued ? you.ticket.room : null, you.ticket.never_alone];
    }
    if (!isGreeting) return;
    // What the player has done while the connection was down counts.
    if (isFirst) this.set(you.queued);
    else if (this.isWaiting && !you.queued) this.play(this.#room);
    else if (!this.isWaiting && you.queued) this.#send({ type: "leave" });
    else if (this.isWaiting) this.set(true);
    if (this.#form.isEdited) this.#prefer();
    const code = invitation.get("party");
    if (code) this.#send({ type: "party", action: "join", code });
    invitation.delete("party");
    this.#past.refresh();
    this.#entered();
  }

  #prefer() {
    if (!this.#isWelcome) return;
    const ticket = this.#form.take();
    this.#waitsForPerson = ticket.never_alone;
    byId("note").textContent = "";
    this.#send({ type: "prefer", ...ticket, room: this.#room });
    this.#showNews();
  }

  /**
   * Gets a match's images and sounds into the browser's cache, so that its first picture has them.
   * @param {string[]} assets
   */
  #fetch(assets) {
    const found = ++this.#found;
    const own = this.#party.site === null ? assets : [];
    Promise.allSettled(own.map(async (url) => (await fetch(url)).blob())).then(() => {
      if (found === this.#found) this.#send({ type: "fetched" });
    });
  }

  /** @param {TicketStatus | null} standing */
  #stand(standing) {
    this.#affinities = new Map(standing?.affinities);
    showStanding(standing);
    this.#showHall();
    this.#showNews();
  }

  #showHall() {
    this.#form.showRoom(this.#room !== null);
    showPeople(this.#hall, this.#affinities, this.#identity.id, this.#send);
    showRooms(this.#hall.rooms, this.#room, (id) => this.play(id));
  }

  #showNews() {
    const { awaited, absent } = this.#party;
    let usual = this.#waitsForPerson ? "Waiting for another person…" : "Finding a match…";
    if (absent.length > 0) usual = `Waiting ${absent.join(" and ")} to come back…`;
    if (awaited.length > 0) usual = `Waiting for ${awaited.join(", ")} to press Play…`;
    setText(byId("news"), capitalised(this.#news || (this.isWaiting ? usual : "")));
  }
}
