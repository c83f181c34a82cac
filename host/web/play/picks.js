// `view.pick`. A transparent button lies over each such entity, so the browser finds what is under a click, and a
// keyboard and a screen reader reach it too.

import { arrange, byId, make } from "../dom.js";
import { CORNERS, MOST_PX } from "../draw/shapes.js";

/** @import { Moment } from "../client/moment.js" */
/** @import { Camera } from "../draw/camera.js" */
/** @import { Choose } from "./choices.js" */

const MOST_PICKS = 256;
/** The `clip-path` of each form of shape. */
const OUTLINES = CORNERS.map((corners) => {
  const coordinates = corners?.map((corner, index) => `${50 + 50 * corner}%${index % 2 === 0 ? " " : ","}`);
  return coordinates ? `polygon(${coordinates.join("").slice(0, -1)})` : "ellipse()";
});

export class Picks {
  /** By entity. @type {Map<number, HTMLElement>} */
  #buttons = new Map();
  #choose;
  #camera;

  /**
   * @param {Choose} choose
   * @param {Camera} camera
   * @param {AbortSignal} signal
   */
  constructor(choose, camera, signal) {
    this.#choose = choose;
    this.#camera = camera;
    // Only the left button picks. The others and the wheel are for the map beneath.
    const passOn = (/** @type {MouseEvent} */ event) => {
      if (event.type === "mousedown" && event.button === 0) return;
      event.preventDefault();
      const copy = event instanceof WheelEvent ? new WheelEvent("wheel", event) : new MouseEvent(event.type, event);
      byId("stage").dispatchEvent(copy);
    };
    const picks = byId("picks");
    picks.addEventListener("mousedown", passOn, { signal });
    picks.addEventListener("wheel", passOn, { signal, passive: false });
    picks.addEventListener("contextmenu", (event) => event.preventDefault(), { signal });
    signal.addEventListener("abort", () => picks.replaceChildren());
  }

  /** @param {Moment} moment */
  update(moment) {
    const table = moment.table("view.pick");
    if (table.length === 0 && this.#buttons.size === 0) return;
    const old = this.#buttons;
    this.#buttons = new Map();
    const shown = [];
    for (let row = 0; row < table.length && shown.length < MOST_PICKS; row++) {
      const entity = table.entities[row];
      const area = areaOf(moment, this.#camera, entity);
      if (!area) continue;
      const button = old.get(entity) ?? this.#button(entity);
      const index = table.number(row, "index");
      const label = table.text(row, "label") || `Choice ${index}`;
      this.#buttons.set(entity, button);
      if (button.ariaLabel !== label) button.ariaLabel = label;
      button.dataset.index = String(index);
      Object.assign(button.style, area.style);
      button.style.setProperty("--outline", area.outline);
      shown.push({ button, index, depth: area.depth });
    }
    // A click goes to what is drawn on top, and Tab goes by the index.
    shown.sort((a, b) => a.depth - b.depth);
    for (const [rank, { button }] of shown.entries()) button.style.zIndex = String(rank);
    const focused = byId("picks").querySelector(":focus");
    shown.sort((a, b) => a.index - b.index);
    arrange(
      byId("picks"),
      shown.map(({ button }) => button),
    );
    if (focused && focused !== document.activeElement) byId("stage").focus();
  }

  /** @param {number} entity */
  #button(entity) {
    const button = Object.assign(make("button"), { disabled: !this.#choose });
    button.addEventListener("click", () => this.#choose?.({ entity, index: Number(button.dataset.index), text: "" }));
    return button;
  }
}

/**
 * Where an entity's shape or sprite is on screen, if it is. Of the two, the larger counts.
 * @param {Moment} moment
 * @param {Camera} camera
 * @param {number} entity
 */
function areaOf(moment, camera, entity) {
  if (!moment.locate(entity)) return null;
  const x = camera.screenX(moment.x);
  const y = camera.screenY(moment.y);
  let best = null;
  for (const name of ["view.shape", "view.sprite"]) {
    const table = moment.table(name);
    const row = table.find(entity);
    if (row < 0) continue;
    const [width, height] = [0, 1].map((axis) => Math.min(table.number(row, "size", axis) * camera.scale, MOST_PX));
    if (width <= 0 || height <= 0 || !camera.sees(x, y, (width + height) / 2)) continue;
    if (best && best.size >= width * height) continue;
    const isSprite = name === "view.sprite";
    const transform = `translate(${x - width / 2}px, ${y - height / 2}px) rotate(${moment.angle(table, row)}rad)`;
    best = {
      size: width * height,
      // Within a layer, sprites lie over shapes.
      depth: 2 * table.number(row, "layer") + Number(isSprite),
      outline: isSprite ? "none" : (OUTLINES[table.number(row, "form")] ?? OUTLINES[0]),
      style: { width: `${width}px`, height: `${height}px`, transform },
    };
  }
  return best;
}
