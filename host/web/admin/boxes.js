// Drawing start boxes on a map: by pointer, or by typing their numbers.

import { byId, make } from "../dom.js";
import { button, table } from "./parts.js";

/** @import { MapRow } from "../protocol.js" */

/** @typedef {number[]} Box x, y, width and height, in the map's units */
/** @typedef {Pick<MapRow, "size" | "walls" | "starts" | "max_players">} Ground */

const COLOURS = ["#5eb3ff", "#ff8a7a", "#7fd6a4", "#ffc15e", "#c99bff", "#6fe0e0", "#ff9ad5", "#d3dc6a"];
const NUMBERS = ["x", "y", "width", "height"];

export class BoxEditor {
  /** One for each team, in order. @type {Box[]} */
  boxes = [];
  isChanged = false;
  /** @type {Ground} */
  #ground = { size: [1, 1], walls: [], starts: [], max_players: 0 };
  #most = 0;
  #svg = /** @type {SVGSVGElement} */ (document.querySelector("#ground"));
  #layer = shape("g", {});
  /** What the pointer does as it moves. @type {((at: number[]) => void) | null} */
  #drag = null;
  #changed;

  /** @param {() => void} changed */
  constructor(changed) {
    this.#changed = changed;
    this.#svg.addEventListener("pointerdown", (event) => this.#grab(event));
    this.#svg.addEventListener("pointermove", (event) => this.#drag?.(this.#point(event)));
    this.#svg.addEventListener("lostpointercapture", () => (this.#drag = null));
    byId("clear-boxes").addEventListener("click", () => this.#replace([]));
    byId("add-box").addEventListener("click", () => {
      const [width, height] = this.#ground.size;
      const box = [width * 0.4, height * 0.4, width * 0.2, height * 0.2].map((number) => this.#round(number));
      this.#replace([...this.boxes, box]);
    });
  }

  /**
   * @param {Ground} ground
   * @param {Box[]} boxes
   * @param {number | null} teams how many boxes there must be, if that is fixed
   */
  show(ground, boxes, teams) {
    [this.#ground, this.#most] = [ground, teams ?? ground.max_players];
    [this.boxes, this.isChanged] = [boxes.map((box) => [...box]), false];
    this.#svg.setAttribute("viewBox", `0 0 ${ground.size.join(" ")}`);
    this.#svg.replaceChildren(
      rectangle("floor", [0, 0, ...ground.size]),
      ...ground.walls.map((wall) => rectangle("wall", wall)),
      ...ground.starts.map(([cx, cy]) => shape("circle", { class: "start", cx, cy, r: this.#unit * 0.8 })),
      this.#layer,
    );
    this.#draw();
    this.#list();
  }

  /** A hundredth of the map's longer side. */
  get #unit() {
    return Math.max(...this.#ground.size) / 100;
  }

  /** @param {PointerEvent} event */
  #grab(event) {
    if (event.button !== 0) return;
    const [from, target] = [this.#point(event), /** @type {SVGElement} */ (event.target)];
    let index = Number(target.dataset.box ?? -1);
    const held = index < 0 ? null : [...this.boxes[index]];
    const anchor = held ? held.slice(0, 2) : from;
    this.#svg.setPointerCapture(event.pointerId);
    this.#drag = (at) => {
      const sides = at.map((coordinate, axis) => this.#round(Math.abs(coordinate - anchor[axis])));
      let box = [...at.map((coordinate, axis) => Math.min(coordinate, anchor[axis])), ...sides];
      if (held && !target.classList.contains("corner")) {
        const room = (/** @type {number} */ axis) => this.#ground.size[axis] - held[axis + 2];
        const moved = [0, 1].map((axis) => Math.max(0, Math.min(room(axis), held[axis] + at[axis] - from[axis])));
        box = [...moved.map((number) => this.#round(number)), held[2], held[3]];
      } else if (Math.min(...sides) < this.#unit) return;
      // When every team has a box, a new one takes the place of the last.
      if (index < 0) index = Math.min(this.boxes.length, this.#most - 1);
      this.boxes[index] = box;
      this.#replace(this.boxes);
    };
  }

  /**
   * The nearest point of the map.
   * @param {PointerEvent} event
   */
  #point(event) {
    const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(this.#svg.getScreenCTM()?.inverse());
    return [x, y].map((coordinate, axis) => Math.max(0, Math.min(this.#ground.size[axis], this.#round(coordinate))));
  }

  /**
   * To a step that suits the map's size, and that binary fractions hold exactly.
   * @param {number} number
   */
  #round(number) {
    const step = 2 ** Math.floor(Math.log2(this.#unit));
    return Math.round(number / step) * step;
  }

  /** @param {Box[]} boxes */
  #replace(boxes) {
    this.boxes = boxes;
    this.#touch();
    this.#list();
  }

  #touch() {
    this.isChanged = true;
    this.#changed();
    this.#draw();
  }

  #draw() {
    const unit = this.#unit;
    const groups = this.boxes.map((box, index) => {
      const [x, y, width, height] = box;
      const area = rectangle("box", box);
      const corner = rectangle("corner", [x + width - 3 * unit, y + height - 3 * unit, 3 * unit, 3 * unit]);
      area.dataset.box = corner.dataset.box = String(index);
      const label = shape("text", { x: x + width / 2, y: y + height / 2, "font-size": 5 * unit });
      label.textContent = String(index + 1);
      const group = shape("g", { color: COLOURS[index % COLOURS.length] });
      group.append(area, corner, label);
      return group;
    });
    this.#layer.replaceChildren(...groups);
  }

  #list() {
    const rows = this.boxes.map((box, index) => {
      const inputs = NUMBERS.map((name, place) => {
        const input = Object.assign(make("input"), { type: "number", step: "any", min: "0", required: true });
        [input.value, input.ariaLabel] = [String(box[place]), `${name} of box ${index + 1}`];
        input.addEventListener("input", () => {
          box[place] = Math.max(0, input.valueAsNumber || 0);
          this.#touch();
        });
        return input;
      });
      const remove = () => this.#replace(this.boxes.filter((other) => other !== box));
      return [String(index + 1), ...inputs, button("Remove", `box ${index + 1}`, remove)];
    });
    byId("box-list").replaceChildren(table(["Team", ...NUMBERS, ""], rows, "There are no boxes."));
    byId("add-box", HTMLButtonElement).disabled = this.boxes.length >= this.#most;
    byId("save-boxes", HTMLButtonElement).disabled = this.boxes.length === 0;
  }
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 */
function shape(tag, attributes) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  return element;
}

/**
 * @param {string} className
 * @param {Box} box
 */
function rectangle(className, [x, y, width, height]) {
  return shape("rect", { class: className, x, y, width, height });
}
