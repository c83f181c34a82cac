// What the sections are made of: tables, buttons, questions, and the line that says what came of an action.

import { byId, capitalised, make } from "../dom.js";

/** @typedef {Node | string | (Node | string)[]} Cell */

/** It sends `changed` after each action. */
export const actions = new EventTarget();
const DONE_MS = 6000;
let hiding = 0;

/**
 * Replaces what an element holds, unless that would look the same. The focus stays on the same control.
 * @param {string} id
 * @param {Node[]} children
 */
export function fill(id, ...children) {
  const element = byId(id);
  const shown = [...element.childNodes];
  if (shown.length === children.length && shown.every((node, index) => node.isEqualNode(children[index]))) return;
  const focused = element.contains(document.activeElement) ? document.activeElement?.ariaLabel : null;
  const scrolled = element.firstElementChild?.scrollLeft;
  element.replaceChildren(...children);
  if (scrolled && element.firstElementChild) element.firstElementChild.scrollLeft = scrolled;
  const controls = /** @type {NodeListOf<HTMLElement>} */ (element.querySelectorAll("[aria-label]"));
  if (focused) [...controls].find((control) => control.ariaLabel === focused)?.focus({ preventScroll: true });
}

/**
 * @param {string[]} headings
 * @param {Cell[][]} rows
 * @param {string} ifEmpty
 */
export function table(headings, rows, ifEmpty) {
  if (rows.length === 0) return make("p", "hint", ifEmpty);
  const head = make(
    "thead",
    "",
    make("tr", "", ...headings.map((heading) => make(heading ? "th" : "td", "", heading))),
  );
  const cell = (/** @type {Cell} */ content, /** @type {number} */ column) => {
    const element = make("td", "", ...[content].flat());
    // A phone shows no row of headings, and puts each beside its cell.
    element.dataset.heading = headings[column];
    return element;
  };
  const body = rows.map((row) => make("tr", "", ...row.map(cell)));
  return make("div", "scroller", make("table", "", head, make("tbody", "", ...body)));
}

/**
 * @param {string} label
 * @param {string} subject what it acts on, which tells it from the buttons of other rows
 * @param {() => unknown} click
 */
export function button(label, subject, click) {
  const element = make("button", "", label);
  element.type = "button";
  element.ariaLabel = `${label} ${subject}`;
  element.addEventListener("click", click);
  return element;
}

/**
 * @param {string} text
 * @param {string} tone `good`, `bad`, `warm` or none
 */
export function tag(text, tone = "") {
  return make("span", `tag ${tone}`, text);
}

/**
 * @param {string} text
 * @param {string} address
 */
export function link(text, address) {
  return Object.assign(make("a", "", text), { href: address, target: "_blank", rel: "noopener" });
}

/**
 * @param {string} text
 * @param {"good" | "bad" | "busy"} tone
 */
export function say(text, tone) {
  clearTimeout(hiding);
  byId("outcome").hidden = false;
  byId("outcome").className = tone;
  byId("outcome-text").textContent = text;
  if (tone === "good") hiding = setTimeout(() => (byId("outcome").hidden = true), DONE_MS);
}

/**
 * Says what came of a request, and gives its answer if it was granted.
 * @template {object & { done?: string }} Answer
 * @param {Promise<Answer>} request
 */
export async function act(request) {
  try {
    const answer = await request;
    if (answer.done) say(capitalised(answer.done), "good");
    else byId("outcome").hidden = true;
    return answer;
  } catch (error) {
    say(reasonOf(error), "bad");
    return null;
  } finally {
    actions.dispatchEvent(new Event("changed"));
  }
}

/** @param {unknown} error */
export function reasonOf(error) {
  return error instanceof TypeError ? "The server did not answer." : `Refused: ${/** @type {Error} */ (error).message}`;
}

/**
 * Asks in a dialog, and gives what was filled in, or null.
 * @param {string} title
 * @param {string | null} yes the button that confirms, if there is anything to confirm
 * @param {Node[]} body
 * @returns {Promise<FormData | null>}
 */
export function ask(title, yes, ...body) {
  const [dialog, form] = [byId("question", HTMLDialogElement), byId("question-form", HTMLFormElement)];
  byId("question-title").textContent = title;
  byId("question-yes").textContent = yes;
  byId("question-yes").hidden = yes === null;
  byId("question-body").replaceChildren(...body);
  dialog.showModal();
  return new Promise((resolve) => {
    form.onsubmit = (event) => {
      event.preventDefault();
      resolve(new FormData(form));
      dialog.close();
    };
    byId("question-no").onclick = () => dialog.close();
    dialog.onclose = () => dialog.open || resolve(null);
  });
}

/**
 * @param {string} label
 * @param {Partial<HTMLInputElement>} properties
 */
export function field(label, properties) {
  return make("label", "field", label, Object.assign(make("input"), { autocomplete: "off" }, properties));
}

/**
 * Calls `take` with the files that are chosen in an input, even if they are the same as last time.
 * @param {string} id
 * @param {(files: File[]) => unknown} take
 */
export function onFiles(id, take) {
  const input = byId(id, HTMLInputElement);
  input.addEventListener("change", () => {
    const files = [...(input.files ?? [])];
    input.value = "";
    if (files.length > 0) take(files);
  });
}

/** @param {number} seconds since 1970 */
export function when(seconds) {
  const date = new Date(seconds * 1000);
  const isToday = date.toDateString() === new Date().toDateString();
  return make("time", "", isToday ? date.toLocaleTimeString() : date.toLocaleString());
}

/** @param {number} bytes */
export function size(bytes) {
  return bytes >= 1 << 20 ? `${(bytes / (1 << 20)).toFixed(1)} MiB` : `${Math.ceil(bytes / 1024)} KiB`;
}

/** @param {string} hash */
export function short(hash) {
  return Object.assign(make("code", "", hash.slice(0, 8)), { title: hash });
}
