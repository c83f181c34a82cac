// The question before leaving a match that other people are in.

import { byId, make } from "../dom.js";
import { makeDialog } from "./dialog.js";

/**
 * @param {boolean} isAtStake whether leaving forfeits a rated match
 * @param {() => void} leave
 * @param {AbortSignal} signal ends the question with the match
 */
export function askToLeave(isAtStake, leave, signal) {
  const stay = make("button", "primary", "Stay");
  const go = Object.assign(make("button", "", isAtStake ? "Forfeit" : "Leave"), { id: "leave-for-good" });
  const cost = isAtStake ? "It is rated, and you would rank last." : "Other people are still playing it.";
  const parts = [make("p", "news", cost), make("div", "actions", stay, go)];
  const dialog = makeDialog("leaving", "Leave the match?", parts, signal);
  dialog.addEventListener("close", () => {
    dialog.remove();
    byId("stage").focus();
  });
  stay.addEventListener("click", () => dialog.close());
  go.addEventListener("click", () => {
    dialog.remove();
    leave();
  });
  dialog.showModal();
  stay.focus();
}
