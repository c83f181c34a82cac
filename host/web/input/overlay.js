// Draws what a seat's devices are doing on the map: the boxes of drags, and the aim where no mouse shows it.

import { drawBand } from "../draw/marks.js";

/** @import { Camera } from "../draw/camera.js" */
/** @import { SeatInput } from "./seat-input.js" */

const RADIUS_PX = 9;
/** Light on dark, so that it shows on any floor. */
const STROKES = [
  { colour: "#000a", width: 4 },
  { colour: "#fff", width: 1.5 },
];

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Camera} camera
 * @param {SeatInput} seat
 */
export function drawInput(context, camera, seat) {
  for (const source of seat.sources) {
    for (const origin of source.drags.values()) drawBand(context, camera, origin, source.aim ?? camera.centre);
  }
  const { aimer } = seat;
  if (!aimer?.aim || aimer.device === "keyboard") return;
  const x = camera.screenX(aimer.aim[0]);
  const y = camera.screenY(aimer.aim[1]);
  context.beginPath();
  context.arc(x, y, RADIUS_PX, 0, 2 * Math.PI);
  context.moveTo(x + 1, y);
  context.arc(x, y, 1, 0, 2 * Math.PI);
  for (const { colour, width } of STROKES) {
    context.strokeStyle = colour;
    context.lineWidth = width;
    context.stroke();
  }
}
