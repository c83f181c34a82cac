// All that passes between a match's players besides the game: chat, the options menu and the out-of-sync dialog.

import { byId, make } from "../dom.js";
import { isIgnored } from "../lobby/ignored.js";
import { Chat, lineItem } from "./chat.js";
import { Menu } from "./menu.js";
import { OutOfSync } from "./out-of-sync.js";

/** @import { MatchLink, ReplyOf } from "../client/types.js" */
/** @import { MessageLine, Motion } from "../protocol.js" */

export class TableTalk {
  /** The lines of the first status are from before the page came. */
  #isFirst = true;
  #chat;
  #menu;
  #outOfSync;
  #post;
  #seat;

  /**
   * @param {ReplyOf<"match">} setup
   * @param {MatchLink} link
   * @param {(item: HTMLElement) => void} post adds to the message list
   * @param {boolean} hasChat
   * @param {AbortSignal} signal
   */
  constructor(setup, link, post, hasChat, signal) {
    const move = (/** @type {Motion} */ motion) => {
      const isSent = link.send({ type: "motion", motion });
      if (!isSent) this.#tell({ kind: "problem", name: null, text: "That was not sent, as there is no connection" });
      return isSent;
    };
    this.#post = post;
    this.#seat = setup.seat;
    this.#chat = new Chat(setup.seat === null ? null : move, signal);
    this.#menu = new Menu(setup, move, signal);
    this.#outOfSync = new OutOfSync(setup, this.#chat, move, signal);
    if (setup.seat === null) return;

    const chat = addTool("show-chat", "Chat", () => this.#chat.open(), signal);
    chat.hidden = !hasChat;
    addTool("show-options", "Options", () => this.#menu.open(), signal);
    if (!hasChat || setup.controls.some(({ keys }) => keys.includes("Enter"))) return;
    chat.title = chat.ariaKeyShortcuts = "Enter";
    const keyDown = (/** @type {KeyboardEvent} */ event) => {
      if (event.key !== "Enter" || event.repeat) return;
      event.preventDefault();
      this.#chat.open(event.shiftKey ? "team" : "all");
    };
    byId("stage").addEventListener("keydown", keyDown, { signal });
  }

  /** @param {ReplyOf<"status">} status */
  status({ recovery, lines, players }) {
    for (const line of lines) {
      if (line.name !== null && isIgnored(line.name)) continue;
      const isAboutThisVisit = line.kind === "return" && line === lines.at(-1);
      if (this.#isFirst && !isAboutThisVisit) this.#chat.add(line);
      else this.#tell(line);
    }
    this.#isFirst = false;
    const team = this.#seat === null ? null : players[this.#seat]?.team;
    this.#chat.offerTeam(players.filter((player) => player.team === team).length > 1);
    this.#menu.show(recovery, players);
    this.#outOfSync.show(recovery);
  }

  /** @param {MessageLine} line */
  #tell(line) {
    this.#chat.add(line);
    this.#post(lineItem(line));
  }
}

/**
 * @param {string} id
 * @param {string} label
 * @param {() => void} act
 * @param {AbortSignal} signal
 */
function addTool(id, label, act, signal) {
  const button = Object.assign(make("button", "", label), { id });
  button.addEventListener("click", (event) => {
    // The other tools hand the focus back to the game.
    event.stopPropagation();
    act();
  });
  byId("leave").before(button);
  signal.addEventListener("abort", () => button.remove());
  return button;
}
