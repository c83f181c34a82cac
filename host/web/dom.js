// Small helpers for building the page. Text only ever enters it as text nodes.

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

export const reducedMotion = matchMedia("(prefers-reduced-motion: reduce)");
