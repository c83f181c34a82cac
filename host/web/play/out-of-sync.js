// The dialog of a match that has halted because it is out of sync: the master's, and everyone else's.

import { byId, isComposing, make, setText } from "../dom.js";
import { countdownText, makeDialog } from "./dialog.js";
import { SaveList } from "./save-list.js";

/** @import { ReplyOf } from "../client/types.js" */
/** @import { Halt, Motion, RecoveryStatus } from "../protocol.js" */
/** @import { Chat } from "./chat.js" */

const STANDINGS = { ok: "OK", desynced: "Desynced", quit: "Quit" };

export class OutOfSync {
  #news = make("p", "news");
  #players = make("ul", "attendees");
  #chatPlace = make("div");
  #load = make("button", "", "Load Game");
  #continue = make("button", "", "Continue");
  #quit = make("button", "", "Quit");
  #actions = make("div", "actions", this.#load, this.#continue, this.#quit);
  #listed = "";
  #isOpen = false;
  #dialog;
  #saves;
  #chat;
  #seat;

  /**
   * @param {ReplyOf<"match">} setup
   * @param {Chat} chat
   * @param {(motion: Motion) => void} move
   * @param {AbortSignal} signal
   */
  constructor({ seat, frameMs }, chat, move, signal) {
    this.#seat = seat;
    this.#chat = chat;
    this.#saves = new SaveList(frameMs, move, (picked) => {
      this.#actions.hidden = this.#players.hidden = false;
      (picked ? this.#dialog : this.#load).focus();
    });
    this.#news.role = "status";
    const parts = [this.#news, this.#players, this.#saves.element, this.#chatPlace, this.#actions];
    this.#dialog = makeDialog("out-of-sync", "The game is out of sync", parts, signal);
    // Only a decision closes it.
    this.#dialog.addEventListener("keydown", (event) => {
      if (event.key !== "Escape" || isComposing(event)) return;
      event.preventDefault();
      this.#saves.close(false);
    });
    this.#dialog.addEventListener("close", () => this.#isOpen && this.#dialog.isConnected && this.#dialog.showModal());
    this.#load.addEventListener("click", () => {
      this.#actions.hidden = this.#players.hidden = true;
      this.#saves.open();
    });
    this.#continue.addEventListener("click", () => move({ type: "continue" }));
    this.#quit.addEventListener("click", () => byId("leave").click());
  }

  /** @param {RecoveryStatus} recovery */
  show(recovery) {
    const { halt, master } = recovery;
    if (!recovery.mayLoad) this.#saves.close(true);
    if (halt) {
      const isMaster = master !== null && master === this.#seat;
      const wait = isMaster || this.#seat === null ? 0 : halt.quitIn;
      this.#load.hidden = this.#continue.hidden = !isMaster;
      this.#load.disabled = !recovery.mayLoad;
      this.#load.title = recovery.saves.length === 0 ? "This match has no saved game" : "";
      this.#continue.disabled = !recovery.mayContinue;
      this.#quit.disabled = wait > 0;
      setText(this.#quit, wait > 0 ? `Quit (${wait})` : "Quit");
      setText(this.#news, describe(recovery, halt, isMaster));
      this.#saves.show(recovery.saves);
      this.#list(halt, master);
    }
    if (this.#isOpen === (halt !== null)) return;
    this.#isOpen = halt !== null;
    if (halt) this.#dialog.showModal();
    else this.#dialog.close();
    this.#chat.lend(halt && this.#chatPlace);
    // Not a button: a player who is still hammering Space would press it by accident.
    (halt ? this.#dialog : byId("stage")).focus();
  }

  /**
   * @param {Halt} halt
   * @param {number | null} master
   */
  #list({ players }, master) {
    const listed = JSON.stringify([players, master]);
    if (listed === this.#listed) return;
    this.#listed = listed;
    const rows = players.map(({ seat, name, standing }) => {
      const mark = make("span", "mark", seat === master ? "★" : "");
      if (seat === master) Object.assign(mark, { role: "img", ariaLabel: "Master", title: "Master" });
      const status = make("span", `standing ${standing}`, STANDINGS[standing]);
      return make("li", seat === this.#seat ? "own" : "", mark, make("span", "name", name), status);
    });
    this.#players.replaceChildren(...rows);
  }
}

/**
 * @param {RecoveryStatus} recovery
 * @param {Halt} halt
 * @param {boolean} isMaster
 */
function describe({ master, countdown, mayContinue }, { desync, players }, isMaster) {
  const chief = players.find(({ seat }) => seat === master);
  const since = `The machines disagree from frame ${desync}.`;
  if (countdown) return countdownText(countdown);
  if (!chief || chief.standing === "quit") return "The master has left, so the match cannot go on. You can only quit.";
  if (!mayContinue) return "Waiting for every machine to stop at the same frame…";
  if (!isMaster) return `${since} Waiting for ${chief.name} to decide.`;
  return `${since} Load a saved game for everyone, or continue without the players who are out of sync.`;
}
