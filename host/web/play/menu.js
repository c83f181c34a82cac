// The options menu of a running match, from which its master saves and loads, and anyone reaches the controls.
// The game goes on behind it.

import { byId, make, setText } from "../dom.js";
import { countdownText, makeDialog } from "./dialog.js";
import { SaveList } from "./save-list.js";

/** @import { ReplyOf } from "../client/types.js" */
/** @import { Motion, Player, RecoveryStatus } from "../protocol.js" */

export class Menu {
  #news = make("p", "news");
  #save = make("button", "", "Save Game");
  #load = make("button", "", "Load Game");
  #resume = make("button", "primary", "Back to the game");
  #actions = make("div", "actions", this.#save, this.#load, this.#resume);
  #controls = make("button", "", "Controls");
  #mute = make("button", "repeated", "Mute");
  #stats = make("button", "repeated", "Stats");
  #leave = Object.assign(make("button", "repeated"), { id: "menu-leave" });
  #tools = make("div", "actions", this.#controls, this.#mute, this.#stats, this.#leave);
  #countdown = Object.assign(make("p"), { id: "countdown", role: "status" });
  #dialog;
  #saves;
  #seat;
  #isSecret;

  /**
   * @param {ReplyOf<"match">} setup
   * @param {(motion: Motion) => void} move
   * @param {AbortSignal} signal
   */
  constructor({ seat, frameMs, isSecret }, move, signal) {
    this.#seat = seat;
    this.#isSecret = isSecret;
    this.#save.hidden = this.#load.hidden = isSecret;
    this.#saves = new SaveList(frameMs, move, (picked) => {
      this.#actions.hidden = this.#tools.hidden = this.#news.hidden = false;
      if (picked) this.#dialog.close();
      else this.#load.focus();
    });
    const parts = [this.#news, this.#saves.element, this.#tools, this.#actions];
    this.#dialog = makeDialog("options", "Options", parts, signal);
    this.#dialog.addEventListener("close", () => {
      this.#saves.close(false);
      byId("stage").focus();
    });
    this.#save.addEventListener("click", () => {
      move({ type: "save" });
      this.#dialog.close();
    });
    this.#load.addEventListener("click", () => {
      this.#actions.hidden = this.#tools.hidden = this.#news.hidden = true;
      this.#saves.open();
    });
    this.#resume.addEventListener("click", () => this.#dialog.close());
    this.#controls.addEventListener("click", () => {
      this.#dialog.close();
      byId("rebinding", HTMLDialogElement).showModal();
    });
    this.#mute.addEventListener("click", () => this.#pressTool("mute"));
    this.#stats.addEventListener("click", () => this.#pressTool("show-figures"));
    // The match itself does the leaving, as it knows what is at stake.
    this.#leave.addEventListener("click", () => this.#dialog.close());
    byId("match").append(this.#countdown);
    signal.addEventListener("abort", () => this.#countdown.remove());
  }

  open() {
    this.#showTools();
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
    else if (this.#isSecret) news = "This game has secrets, so it cannot be saved or loaded.";
    else if (!maySave) news = "This match cannot be saved or loaded at present: it is over, or shared with others.";
    else if (!isMaster) news = `Only the master, ${players[master ?? -1]?.name ?? "another player"}, saves and loads.`;
    else if (saves.length === 0) news += " It has no saved game yet.";
    setText(this.#news, news);
  }

  /** @param {string} id of one of the match's own buttons */
  #pressTool(id) {
    byId(id).click();
    this.#showTools();
  }

  #showTools() {
    this.#mute.setAttribute("aria-pressed", byId("mute").getAttribute("aria-pressed") ?? "false");
    this.#stats.setAttribute("aria-pressed", byId("show-figures").getAttribute("aria-pressed") ?? "false");
    this.#leave.textContent = byId("leave").textContent;
    this.#leave.hidden = byId("leave").hidden;
  }
}
