// The picture of a map that was made in Tiled. It is painted once, and copied to the screen in each frame.

import { scratch } from "./colour.js";

/** @import { Asset } from "../assets.js" */
/** @import { Pair } from "../client/types.js" */
/** @import { Camera } from "./camera.js" */

// The types are those of `tiled/picture.rs` in the host's library, which explains them. Lengths are Tiled's pixels.
/** @typedef {[x: number, y: number, width: number, height: number]} Area */
/** @typedef {{ name: string, size: Pair }} Sheet */
/** @typedef {{ sheet: number, source: Area, area: Area }} Piece */
/** @typedef {{ code: number, at: Pair, area: Area, degrees: number, opacity: number }} Stamp */
/** @typedef {{ opacity: number, offset: Pair, columns: number, cells: number[], stamps: Stamp[] }} Layer */
/**
 * @typedef {object} Picture
 * @property {Pair} size in tiles
 * @property {Pair} tile
 * @property {string | null} background
 * @property {Sheet[]} sheets
 * @property {Piece[]} pieces
 * @property {Layer[]} layers
 */
/** An image to draw from, with its pixels for each of Tiled's. @typedef {{ image: CanvasImageSource, scale: number, whole: Area }} Bitmap */

const PICTURE = "_map.tiles";
/** Phones refuse a larger canvas. */
const MOST_SIDE_PX = 4096;
/** SVG is painted larger than it says, so that it is sharp on a large screen. */
const SVG_ZOOM = 3;
const MOST_SVG_PIXELS = 2 ** 24;
/** Painting gives way to the game this often, and gives up on a map that takes too long. */
const SLICE_MS = 8;
const MOST_SLICES = 2000;
const FLIP_X = 4;
const FLIP_Y = 2;
const FLIP_DIAGONAL = 1;

export class Tiles {
  /** @type {{ canvas: HTMLCanvasElement, size: Pair, isPixelArt: boolean } | null} */
  #painted = null;

  /** @param {Asset[]} assets the match's */
  constructor(assets) {
    if (!assets.some(({ name }) => name === PICTURE)) return;
    this.#load(assets).catch((error) => console.warn(`The map's tiles could not be drawn: ${error}`));
  }

  /** Whether there is a picture. It shows the walls too, so the page need not draw them. */
  get isShown() {
    return this.#painted !== null;
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Camera} camera
   */
  draw(context, camera) {
    if (!this.#painted) return;
    const { canvas, size, isPixelArt } = this.#painted;
    const width = size[0] * camera.scale;
    context.save();
    context.imageSmoothingEnabled = !isPixelArt || width < canvas.width;
    context.drawImage(canvas, camera.screenX(0), camera.screenY(0), width, size[1] * camera.scale);
    context.restore();
  }

  /** @param {Asset[]} assets */
  async #load(assets) {
    const find = (/** @type {string} */ wanted) => {
      const asset = assets.find(({ name }) => name === wanted);
      if (!asset) throw new Error(`${wanted} is missing`);
      return asset;
    };
    const { blob, url } = find(PICTURE);
    /** @type {Picture} */
    const picture = JSON.parse(await (blob ?? (await fetch(url))).text());
    const { size, tile, sheets } = picture;
    const isPixelArt = !sheets.some(({ name }) => name.endsWith(".svg"));

    // A tile is a whole number of pixels, or seams would show between the tiles.
    const side = Math.max(size[0] * tile[0], size[1] * tile[1]);
    const zoom = Math.min(isPixelArt ? 1 : SVG_ZOOM, MOST_SIDE_PX / side);
    const cell = tile.map((length) => Math.max(1, Math.floor(length * zoom)));
    const context = scratch(Math.min(MOST_SIDE_PX, size[0] * cell[0]), Math.min(MOST_SIDE_PX, size[1] * cell[1]));
    context.scale(cell[0] / tile[0], cell[1] / tile[1]);
    context.imageSmoothingEnabled = !isPixelArt || zoom < 1;

    const mostPixels = MOST_SVG_PIXELS / sheets.length;
    const loading = sheets.map((sheet) => loadSheet(find(sheet.name), sheet.size, cell[0] / tile[0], mostPixels));
    await paint(context, picture, await Promise.all(loading));
    this.#painted = { canvas: context.canvas, size, isPixelArt };
  }
}

/**
 * @param {Asset} asset
 * @param {Pair} size as the map gives it, or 0 by 0
 * @param {number} zoom at which the map is painted
 * @param {number} mostPixels
 * @returns {Promise<Bitmap>}
 */
async function loadSheet({ name, url, blob }, size, zoom, mostPixels) {
  const image = new Image();
  image.src = blob ? URL.createObjectURL(blob) : url;
  await image.decode().finally(() => blob && URL.revokeObjectURL(image.src));
  const [width, height] = size[0] > 0 ? size : [image.naturalWidth, image.naturalHeight];
  /** @type {Area} */
  const whole = [0, 0, width, height];
  if (!name.endsWith(".svg")) return { image, scale: 1, whole };
  // The browser would otherwise render the whole drawing again for each tile.
  const scale = Math.min(zoom, Math.sqrt(mostPixels / (width * height)));
  const context = scratch(Math.ceil(width * scale), Math.ceil(height * scale));
  context.drawImage(image, 0, 0, width * scale, height * scale);
  return { image: context.canvas, scale, whole };
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Picture} picture
 * @param {Bitmap[]} bitmaps
 */
async function paint(context, picture, bitmaps) {
  if (picture.background) {
    context.fillStyle = picture.background;
    context.fillRect(0, 0, picture.size[0] * picture.tile[0], picture.size[1] * picture.tile[1]);
  }
  let slices = 0;
  let sliceEnd = performance.now() + SLICE_MS;
  for (const layer of picture.layers) {
    for (const { code, at, area, degrees, opacity } of stampsOf(layer, picture)) {
      const piece = pieceOf(picture, code);
      const { image, scale, whole } = bitmaps[piece.sheet];
      const isMeasured = piece.source[2] > 0;
      const source = isMeasured ? piece.source : whole;
      const [left, top, width, height] = isMeasured ? area : whole;
      context.save();
      context.globalAlpha = layer.opacity * opacity;
      context.translate(layer.offset[0] + at[0], layer.offset[1] + at[1]);
      context.rotate((degrees * Math.PI) / 180);
      // A diagonal flip swaps the width and the height, and the bottom left corner stays.
      const [across, down] = code & FLIP_DIAGONAL ? [height, width] : [width, height];
      context.translate(left + across / 2, top + height - down / 2);
      context.scale(code & FLIP_X ? -1 : 1, code & FLIP_Y ? -1 : 1);
      if (code & FLIP_DIAGONAL) context.transform(0, 1, 1, 0, 0, 0);
      const [x, y, w, h] = source.map((length) => length * scale);
      context.drawImage(image, x, y, w, h, -width / 2, -height / 2, width, height);
      context.restore();

      if (performance.now() < sliceEnd) continue;
      if (++slices > MOST_SLICES) throw new Error("they take too long to paint");
      await new Promise((resolve) => setTimeout(resolve));
      sliceEnd = performance.now() + SLICE_MS;
    }
  }
}

/**
 * All that a layer shows, in the order of painting.
 * @param {Layer} layer
 * @param {Picture} picture
 * @returns {Generator<Stamp>}
 */
function* stampsOf({ cells, columns, stamps }, picture) {
  for (const [index, code] of cells.entries()) {
    if (code === 0) continue;
    const x = (index % columns) * picture.tile[0];
    const y = (Math.floor(index / columns) + 1) * picture.tile[1];
    yield { code, at: [x, y], area: pieceOf(picture, code).area, degrees: 0, opacity: 1 };
  }
  yield* stamps;
}

/**
 * @param {Picture} picture
 * @param {number} code
 */
function pieceOf(picture, code) {
  return picture.pieces[(code >> 3) - 1];
}
