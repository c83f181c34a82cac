// Keeps a game's panels clear of the HUD, and the map clear of the panels at its edges. The HUD's size is up to the
// game, so it is measured. `style/panels.css` shares out the room that is left.

import { byId } from "../dom.js";

/** @import { Camera } from "../draw/camera.js" */

const GAP_PX = 8;
/** All panels stay below these. */
const TOP_ROW = ".where, #hud-top, #tools";
/** These reach further down, and push away only the panels beneath them. */
const OVERHANGS = "#problems, #notices, #hud-board, #hud-centre li";
/** However far they reach, an anchor keeps this much, or its buttons could not be pressed. */
const LEAST_HEIGHT_PX = 96;

export class PanelLayout {
  /** The window and the layout for which the camera's margin was measured. */
  #measuredFor = "";
  #anchors;
  #camera;

  /**
   * @param {HTMLElement[]} anchors the middle, the left side, the right side and the lower edge
   * @param {Camera} camera
   */
  constructor(anchors, camera) {
    this.#anchors = anchors;
    this.#camera = camera;
  }

  update() {
    const isCompact = document.body.classList.contains("compact");
    const { left, top, width, height } = isCompact ? byId("playfield").getBoundingClientRect() : roomInHud();
    const isUpright = height > width;
    byId("panels").classList.toggle("upright", isUpright);
    Object.assign(byId("panels").style, { left: px(left), top: px(top), width: px(width), height: px(height) });

    const overhangs = boxesOf(OVERHANGS);
    const boxes = this.#anchors.map((anchor) => anchor.getBoundingClientRect());
    // Only these anchors reach up to the top row.
    const upper = isUpright ? 1 : 3;
    for (const [index, anchor] of this.#anchors.entries()) {
      const box = boxes[index];
      const above = overhangs.filter((other) => other.left < box.right && other.right > box.left);
      const depth = Math.max(0, ...above.map((other) => other.bottom + GAP_PX - top));
      const clearance = index < upper ? Math.min(depth, Math.max(0, box.bottom - top - LEAST_HEIGHT_PX)) : 0;
      anchor.style.marginTop = px(clearance);
    }
    this.#makeRoom(boxes, isUpright, `${innerWidth} ${innerHeight} ${isCompact} ${isUpright}`);
  }

  /**
   * @param {DOMRect[]} boxes the anchors'
   * @param {boolean} isUpright whether the sides lie under the map
   * @param {string} layout
   */
  #makeRoom([middle, left, right], isUpright, layout) {
    // A margin only grows, or the map would jump whenever a panel came and went.
    const old = layout === this.#measuredFor ? this.#camera.panels : null;
    this.#measuredFor = layout;
    this.#camera.panels = {
      left: Math.max(!isUpright && left.width > 0 ? left.right + GAP_PX : 0, old?.left ?? 0),
      right: Math.max(!isUpright && right.width > 0 ? innerWidth - right.left + GAP_PX : 0, old?.right ?? 0),
      top: 0,
      bottom: Math.max(innerHeight - middle.bottom, old?.bottom ?? 0),
    };
  }
}

/** What lies between the HUD's top row and its foot. */
function roomInHud() {
  const top = Math.max(0, ...boxesOf(TOP_ROW).map((box) => box.bottom)) + GAP_PX;
  const bottom = Math.min(innerHeight, ...boxesOf("#match .foot, #transport").map((box) => box.top)) - GAP_PX;
  return { left: 2 * GAP_PX, top, width: innerWidth - 4 * GAP_PX, height: Math.max(0, bottom - top) };
}

/**
 * Where those elements are that are shown.
 * @param {string} selector
 */
function boxesOf(selector) {
  const boxes = [...document.querySelectorAll(selector)].map((element) => element.getBoundingClientRect());
  return boxes.filter((box) => box.width > 0);
}

/** @param {number} length */
function px(length) {
  return `${Math.round(length)}px`;
}
