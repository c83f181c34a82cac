// Choosing a map and a team mode, and saving the start boxes that are drawn for them.

import { byId, make } from "../dom.js";
import { get, post, upload } from "./api.js";
import { BoxEditor } from "./boxes.js";
import { act, onFiles } from "./parts.js";

/** @import { BoxesRequest, MapRow } from "../protocol.js" */
/** @import { Box } from "./boxes.js" */

const SOURCES = {
  preferred: "These boxes were saved by an admin, and new matches use them.",
  typical: "No boxes are saved, so new matches use these, which past matches used most.",
  map: "No boxes are saved. These are the map's own.",
  none: "No boxes are saved, and the map has none of its own for this mode.",
};

const FFA_NOTE = " Each player needs a box, so a match with more players than boxes does not use them.";

const [mapChoice, modeChoice] = [byId("map", HTMLSelectElement), byId("mode", HTMLSelectElement)];
const editor = new BoxEditor(() => (byId("box-source").textContent = "These boxes are not saved yet."));
/** @type {MapRow[]} */
let maps = [];

mapChoice.addEventListener("change", showMap);
modeChoice.addEventListener("change", showMode);
byId("boxes").addEventListener("submit", (event) => {
  event.preventDefault();
  save(editor.boxes);
});
byId("forget-boxes").addEventListener("click", () => save([]));
onFiles("catalogue", ([file]) => act(upload("catalogue", file)));

/** @param {boolean} isAsked */
export async function showMaps(isAsked) {
  if (!isAsked && maps.length > 0) return;
  ({ maps } = await get("maps"));
  const group = (/** @type {string} */ label, /** @type {boolean} */ playable) => {
    const options = maps.filter((map) => map.playable === playable).map((map) => new Option(map.title, map.name));
    return options.length > 0 ? [Object.assign(make("optgroup", "", ...options), { label })] : [];
  };
  offer(mapChoice, [...group("Playable", true), ...group("Only catalogued", false)]);
  // What was drawn stays after a refusal, so that it can be put right.
  if (!editor.isChanged) showMap();
}

function showMap() {
  const modes = maps.find((map) => map.name === mapChoice.value)?.modes ?? [];
  const options = modes.map(({ mode }) => new Option(mode === "ffa" ? "Free for all" : mode, mode));
  offer(modeChoice, options);
  showMode();
}

function showMode() {
  const map = maps.find((map) => map.name === mapChoice.value);
  const mode = map?.modes.find(({ mode }) => mode === modeChoice.value);
  byId("editor").hidden = !mode;
  if (!map || !mode) return;
  editor.show(map, mode.boxes, mode.teams);
  byId("box-source").textContent = SOURCES[mode.source] + (mode.teams === null ? FFA_NOTE : "");
  byId("forget-boxes").hidden = !["preferred", "typical"].includes(mode.source);
}

/** @param {Box[]} boxes */
function save(boxes) {
  const saved = post("boxes", /** @type {BoxesRequest} */ ({ map: mapChoice.value, mode: modeChoice.value, boxes }));
  act(saved.then((answer) => ((editor.isChanged = false), answer)));
}

/**
 * Replaces the choices, and keeps the chosen one if it is among them.
 * @param {HTMLSelectElement} select
 * @param {HTMLElement[]} choices
 */
function offer(select, choices) {
  const chosen = select.value;
  select.replaceChildren(...choices);
  if ([...select.options].some((option) => option.value === chosen)) select.value = chosen;
}
