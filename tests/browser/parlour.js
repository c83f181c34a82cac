// The scripts folder of `parlour.lua`, which is on offer as `parlour`, and with secrets as `hidden`.

import { readFileSync } from "node:fs";

const SOURCE = readFileSync(new URL("parlour.lua", import.meta.url), "utf8");
const COLUMNS = ["#f00", "#0f0", "#00f", "#fff"].map(
  (fill, index) => `<rect x="${4 * index}" width="4" height="4" fill="${fill}"/>`,
);

/** A silent WAV file of so many seconds, by which a test tells it from others. */
function silence(seconds) {
  const file = Buffer.alloc(44 + 16000 * seconds);
  file.write("RIFF....WAVEfmt ....................data");
  const words = { 4: file.length - 8, 16: 16, 20: 0x10001, 24: 8000, 28: 16000, 32: 0x100002, 40: file.length - 44 };
  for (const [offset, word] of Object.entries(words)) file.writeUInt32LE(word, Number(offset));
  return file;
}

export const PARLOUR = {
  "parlour.lua": SOURCE,
  "parlour.toml": 'script = "parlour"',
  "hidden.lua": SOURCE.replace("HAS_SECRETS = false", "HAS_SECRETS = true"),
  "hidden.toml": 'script = "hidden"\ntitle = "Hidden"',
  "maps/parlour.toml": 'title = "Parlour"\nsize = [16, 8]\nstarts = [[1, 1], [2, 2]]',
  "assets/sheet.svg": `<svg xmlns="http://www.w3.org/2000/svg" width="16" height="4">${COLUMNS.join("")}</svg>`,
  "assets/chime.wav": silence(1),
  "assets/hum.wav": silence(2),
};
