// The options menu of a running match, from which its master saves and loads. The game goes on behind it.

import { byId, make, setText } from "../dom.js";
import { countdownText, makeDialog } from "./dialog.js";
import { SaveList } from "./save-list.js";

/** @import { Motion, Player, RecoveryStatus } from "../protocol.js" */
/** @import { ReplyOf } from "../types.js" */

export class Menu {
  #news = make("p", "news");
  #save = make("button", "", "Save Game");
  #load = make("button", "", "Load Game");
  #resume = make("button", "primary", "Back to the game");
  #actions = make("div", "actions", this.#save, this.#load, this.#resume);
  #countdown = Object.assign(make("p"), { id: "countdown", role: "status" });
  #dialog;
  #saves;
  #seat;

  /**
   * @param {ReplyOf<"match">} setup
   * @param {(motion: Motion) => void} move
   * @param {AbortSignal} signal
   */
  constructor({ seat, frameMs }, move, signal) {
    this.#seat = seat;
    this.#saves = new SaveList(frameMs, move, (picked) => {
      this.#actions.hidden = this.#news.hidden = false;
      if (picked) this.#dialog.close();
      else this.#load.focus();
    });
    this.#dialog = makeDialog("options", "Options", [this.#news, this.#saves.element, this.#actions], signal);
    this.#dialog.addEventListener("close", () => {
      this.#saves.close(false);
      byId("stage").focus();
    });
    this.#save.addEventListener("click", () => {
      move({ type: "save" });
      this.#dialog.close();
    });
    this.#load.addEventListener("click", () => {
      this.#actions.hidden = this.#news.hidden = true;
      this.#saves.open();
    });
    this.#resume.addEventListener("click", () => this.#dialog.close());
    byId("match").append(this.#countdown);
    signal.addEventListener("abort", () => this.#countdown.remove());
  }

  open() {
    this.#dialog.showModal();
    this.#resume.focus();
  }

  /**
   * @param {RecoveryStatus} recovery
   * @param {Player[]} players
   */
  show(recovery, players) {
    const { master, countdown, halt, saves, maySave } = recovery;
    const isMaster = master !== null && master === this.#seat;
    if (halt) this.#dialog.close();
    this.#save.disabled = !(isMaster && maySave);
    this.#load.disabled = !(isMaster && recovery.mayLoad);
    if (this.#load.disabled) this.#saves.close(false);
    this.#saves.show(saves);
    setText(this.#countdown, countdown && !halt ? countdownText(countdown) : "");

    let news = "You are the master. The game goes on while this is open.";
    if (countdown) news = countdownText(countdown);
    else if (recovery.rated) news = "A rated match cannot be saved or loaded. Whoever leaves it early ranks last.";
    else if (!maySave) news = "This match cannot be saved or loaded at present: it is over, or shared with others.";
    else if (!isMaster) news = `Only the master, ${players[master ?? -1]?.name ?? "another player"}, saves and loads.`;
    else if (saves.length === 0) news += " It has no saved game yet.";
    setText(this.#news, news);
  }
}
