// What the dialogs over a match share.

import { make } from "../dom.js";

/**
 * Adds a closed dialog to the page, until the signal.
 * @param {string} id
 * @param {string} title
 * @param {HTMLElement[]} parts
 * @param {AbortSignal} [signal]
 */
export function makeDialog(id, title, parts, signal) {
  const heading = Object.assign(make("h2", "", title), { id: `${id}-title` });
  const dialog = Object.assign(make("dialog", "over-match", heading, ...parts), { id, tabIndex: -1 });
  dialog.setAttribute("aria-labelledby", heading.id);
  // Its keys are not for the game, or for the rest of the page.
  dialog.addEventListener("keydown", (event) => event.stopPropagation());
  document.body.append(dialog);
  signal?.addEventListener("abort", () => dialog.remove());
  return dialog;
}

/** @param {{ save: number, seconds: number }} countdown */
export function countdownText({ save, seconds }) {
  return `Loading save ${save} in ${seconds}…`;
}
