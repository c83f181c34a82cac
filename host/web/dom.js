// Small helpers for building the page. Text only ever enters it as text nodes.

const COPIED_MS = 1500;

/**
 * The element with this id, which the page is known to hold.
 * @template {HTMLElement} [T=HTMLElement]
 * @param {string} id
 * @param {new () => T} [type]
 * @returns {T}
 */
export function byId(id, type) {
  const found = document.getElementById(id);
  if (!(found instanceof (type ?? HTMLElement))) throw new Error(`the page has no #${id}`);
  return /** @type {T} */ (found);
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
export function make(tag, className = "", ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

/**
 * Sets an element's text, and leaves the layout alone if it already reads so.
 * @param {Element} element
 * @param {string} text
 */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/**
 * A stored value. Browsers can be set to refuse storage, and then the page works without it.
 * @param {"localStorage" | "sessionStorage"} store
 * @param {string} key
 */
export function recall(store, key) {
  try {
    return window[store].getItem(`retick.${key}`);
  } catch {
    return null;
  }
}

/**
 * Stores a value, or forgets it.
 * @param {"localStorage" | "sessionStorage"} store
 * @param {string} key
 * @param {string | null} value
 */
export function remember(store, key, value) {
  try {
    if (value === null) window[store].removeItem(`retick.${key}`);
    else window[store].setItem(`retick.${key}`, value);
  } catch {
    // See `recall`.
  }
}

/**
 * Copies a field's text, and says so on its button.
 * @param {HTMLInputElement} field
 * @param {HTMLElement} button
 */
export async function copy(field, button) {
  field.select();
  try {
    await navigator.clipboard.writeText(field.value);
  } catch {
    // A page on plain HTTP has only the older way.
    if (!document.execCommand("copy")) return;
  }
  button.textContent = "Copied";
  setTimeout(() => (button.textContent = "Copy"), COPIED_MS);
}

/**
 * Makes a list show some items. Rows that have not changed stay, and so do the focus and a click that is under way.
 * @template T
 * @param {HTMLElement} list
 * @param {T[]} items each of which must differ from the others, as JSON
 * @param {(item: T) => HTMLElement} draw
 */
export function showList(list, items, draw) {
  const old = new Map([...list.children].map((row) => [drawn.get(row), row]));
  const focused = list.contains(document.activeElement) ? document.activeElement?.ariaLabel : null;
  const rows = items.map((item) => {
    const row = old.get(JSON.stringify(item)) ?? draw(item);
    drawn.set(row, JSON.stringify(item));
    return row;
  });
  arrange(list, rows);
  if (focused && !list.contains(document.activeElement)) {
    [...list.querySelectorAll("button")].find((button) => button.ariaLabel === focused)?.focus({ preventScroll: true });
  }
}

/**
 * Gives an element these children. Those that it has already stay in it, and keep the focus.
 * @param {Element} parent
 * @param {Element[]} children
 */
export function arrange(parent, children) {
  const wanted = new Set(children);
  const focused = document.activeElement;
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  for (const [index, child] of children.entries()) {
    if (parent.children[index] !== child) parent.insertBefore(child, parent.children[index] ?? null);
  }
  // Moving an element takes the focus from it.
  if (focused instanceof HTMLElement && focused !== document.activeElement) focused.focus({ preventScroll: true });
}

/** What each row of a list was drawn from. @type {WeakMap<Element, string>} */
const drawn = new WeakMap();

/**
 * @param {string} text
 * @param {string} ariaLabel
 * @param {() => void} onclick
 */
export function smallButton(text, ariaLabel, onclick) {
  return Object.assign(make("button", "small", text), { type: "button", ariaLabel, onclick });
}

/**
 * @param {string} ariaLabel
 * @param {string[][]} options values and what they read
 * @param {string} value
 */
export function select(ariaLabel, options, value) {
  const all = options.some(([known]) => known === value) ? options : [...options, [value, value]];
  return Object.assign(make("select", "", ...all.map(([value, text]) => new Option(text, value))), {
    ariaLabel,
    value,
  });
}

/** @param {string} text */
export function capitalised(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/**
 * A length of time as minutes and seconds.
 * @param {number} ms
 */
export function clock(ms) {
  const seconds = Math.floor(ms / 1000);
  return `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
}

/** Makes a double click act once. Its second half would repeat the first, or land on whatever that has uncovered. */
export function ignoreSecondClicks() {
  const ignore = (/** @type {MouseEvent} */ event) => {
    const control = event.target instanceof Element && event.target.closest("button, a, label, summary");
    if (event.detail < 2 || !control) return;
    event.preventDefault();
    event.stopPropagation();
  };
  addEventListener("click", ignore, { capture: true });
}

/**
 * Whether a key belongs to an input method that is composing text. Safari says so only by the key's old code.
 * @param {KeyboardEvent} event
 */
export function isComposing(event) {
  return event.isComposing || event.keyCode === 229;
}

export const reducedMotion = matchMedia("(prefers-reduced-motion: reduce)");
