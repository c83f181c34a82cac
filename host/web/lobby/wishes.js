// A slider for each thing that can be wished for.

import { byId, make, select, smallButton } from "../dom.js";

/** @import { Attribute, Comparison, GameOffer, Need, Wish } from "../protocol.js" */

const COMPARISONS = [
  [">=", "at least"],
  ["=", "exactly"],
  ["<=", "at most"],
  [">", "over"],
  ["<", "under"],
];
const NEEDS = [
  ["", "Weigh"],
  ["required", "Require"],
  ["forbidden", "Forbid"],
];
const MOST_WISHES = 64;

/** @type {WeakMap<Element, () => Wish>} */
const readers = new WeakMap();

/**
 * Shows a row for each wish, and one for each attribute that has none.
 * @param {GameOffer} offer
 * @param {Wish[]} wishes
 */
export function showWishes(offer, wishes) {
  const fold = (/** @type {string} */ name) => name.toLowerCase().replaceAll(" ", "");
  const isOf = (/** @type {Wish} */ wish, /** @type {Attribute} */ { name }) => fold(wish.attribute) === fold(name);
  const rows = offer.attributes.flatMap((attribute) => {
    const own = wishes.filter((wish) => isOf(wish, attribute));
    return (own.length > 0 ? own : [null]).map((wish, index) => row(attribute, offer, wish, index + 1));
  });
  for (const wish of wishes.filter((wish) => !offer.attributes.some((attribute) => isOf(wish, attribute)))) {
    rows.push(row({ name: wish.attribute, about: "No longer on offer", operand: "none" }, offer, wish, 1));
    rows.at(-1)?.classList.add("gone");
  }
  byId("wishes").replaceChildren(...rows);
  byId("preferences").hidden = rows.length === 0;
}

export function readWishes() {
  const all = [...byId("wishes").children].flatMap((row) => readers.get(row)?.() ?? []);
  return all.filter((wish) => (wish.weight !== 0 || wish.need) && !Number.isNaN(wish.number));
}

/**
 * @param {Attribute} attribute
 * @param {GameOffer} offer
 * @param {Wish | null} wish
 * @param {number} ordinal among the attribute's rows, from 1
 * @returns {HTMLElement}
 */
function row(attribute, offer, wish, ordinal) {
  const label = ordinal > 1 ? `${attribute.name} ${ordinal}` : attribute.name;
  const weight = Object.assign(make("input"), {
    type: "range",
    min: "-10",
    max: "10",
    ariaLabel: `Weight of ${label}`,
  });
  weight.value = String(wish?.weight ?? 0);
  const need = select(`Whether ${label} is a must`, NEEDS, wish?.need ?? "");
  const shown = make("output");
  const [fields, condition] = operand(attribute, offer, wish, label);
  const head = make("span", "head", make("span", "name", attribute.name), ...fields);
  const about = make("span", "about");
  const what = make("span", "what", head, about);
  const element = make("li", "wish", what, weight, shown, need);

  if (fields.length > 0) {
    const another = () => {
      const rows = [...byId("wishes").querySelectorAll("li")];
      if (rows.length >= MOST_WISHES + offer.attributes.length) return;
      const own = rows.filter((other) => readers.get(other)?.().attribute === attribute.name);
      const added = row(attribute, offer, null, own.length + 1);
      own.at(-1)?.after(added);
      added.querySelector("select")?.focus();
    };
    if (ordinal === 1) head.append(smallButton("+", `Another wish for ${attribute.name}`, another));
  }
  const show = () => {
    shown.textContent = weight.valueAsNumber > 0 ? `+${weight.value}` : weight.value.replace("-", "−");
    element.dataset.sign = String(Math.sign(weight.valueAsNumber));
    element.dataset.need = need.value;
    const lacksNumber = Number.isNaN(condition().number);
    about.textContent = lacksNumber
      ? "This wish needs a number, and does not count"
      : ordinal > 1
        ? ""
        : attribute.about;
    about.classList.toggle("lacking", lacksNumber);
  };
  undoScrolls(weight);
  element.addEventListener("input", show);
  show();
  readers.set(element, () => ({
    attribute: attribute.name,
    weight: weight.valueAsNumber,
    need: /** @type {Need | ""} */ (need.value) || null,
    ...condition(),
  }));
  return element;
}

/**
 * A finger that lands on a slider moves it, before the browser knows that the page is being scrolled.
 * @param {HTMLInputElement} slider
 */
function undoScrolls(slider) {
  let before = slider.value;
  let isScrolling = false;
  const undo = () => isScrolling && (slider.value = before);
  for (const type of ["pointerdown", "keydown"]) {
    slider.addEventListener(type, () => ([before, isScrolling] = [slider.value, false]));
  }
  slider.addEventListener("input", undo);
  slider.addEventListener("pointercancel", () => {
    isScrolling = true;
    for (const type of ["input", "change"]) slider.dispatchEvent(new Event(type, { bubbles: true }));
  });
}

/**
 * The fields for the rest of a wish, and how to read them.
 * @param {Attribute} attribute
 * @param {GameOffer} offer
 * @param {Wish | null} wish
 * @param {string} label
 * @returns {[HTMLElement[], () => Partial<Wish>]}
 */
function operand({ operand }, offer, wish, label) {
  if (operand === "none") return [[], () => ({})];
  if (operand === "number") {
    const comparison = select(`Comparison of ${label}`, COMPARISONS, wish ? (wish.comparison ?? "=") : ">=");
    const number = Object.assign(make("input"), { type: "number", step: "any", ariaLabel: label });
    number.value = String(wish?.number ?? 4);
    return [
      [comparison, number],
      () => ({ comparison: /** @type {Comparison} */ (comparison.value), number: number.valueAsNumber }),
    ];
  }
  const names = operand === "map-name" ? offer.maps : offer.mods;
  const options = names.map((name) => [name, name]);
  const choice = select(label, options, wish?.name ?? names[0] ?? "");
  return [[choice], () => ({ name: choice.value })];
}
