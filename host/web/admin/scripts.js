// Uploads, versions, and variants on and off.

import { byId, make } from "../dom.js";
import { get, post, upload } from "./api.js";
import { swap } from "./matches.js";
import { act, actions, button, fill, onFiles, reasonOf, say, short, size, table, tag, when } from "./parts.js";

/** @import { FileRow } from "../protocol.js" */

const ROLES = ["pack", "script", "variant", "map", "tileset", "asset"];
/** The files whose versions are shown. @type {Set<string>} */
const opened = new Set();

onFiles("upload", send);
// A file that misses its mark must not replace the page.
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => {
  if (byId("drop").offsetParent === null && event.target instanceof HTMLInputElement) return;
  event.preventDefault();
  if (byId("drop").offsetParent !== null) send([...(event.dataTransfer?.files ?? [])]);
});

/**
 * Each file goes after those that it may need.
 * @param {File[]} files
 */
async function send(files) {
  const ranked = files.map(async (file) => {
    const rank = ["wasm", "rtpack", "toml"].indexOf(file.name.toLowerCase().replace(/.*\./, ""));
    const isMap = rank === 2 && /^\s*size\s*=/im.test(await file.slice(0, 1 << 20).text());
    return { file, rank: isMap ? -1 : rank };
  });
  const lines = [];
  let isRefused = false;
  for (const { file } of (await Promise.all(ranked)).sort((a, b) => a.rank - b.rank)) {
    say([...lines, `Compiling and trying ${file.name}…`].join("\n"), "busy");
    try {
      lines.push(`Done: ${(await upload("upload", file)).done}`);
    } catch (error) {
      lines.push(reasonOf(error));
      isRefused = true;
    }
  }
  if (lines.length > 0) say(lines.join("\n"), isRefused ? "bad" : "good");
  actions.dispatchEvent(new Event("changed"));
}

export async function showScripts() {
  const [{ files, variants, problems, checking }, lobby] = await Promise.all([get("files"), get("lobby")]);
  const troubles = [
    ...files.flatMap(({ role, name, refused }) =>
      refused === null ? [] : `The folder's change to ${role}/${name} is refused: ${refused}`,
    ),
    ...problems,
  ].map((text) => make("pre", "notice bad", text));
  const notices = checking.length > 0 ? [make("p", "notice", `Compiling and trying ${checking.join(", ")}…`)] : [];
  const older = lobby.matches.filter((listing) => listing.outdated).length;
  if (older > 0) {
    const text = older === 1 ? "1 running match has older scripts. " : `${older} running matches have older scripts. `;
    const offer = button("See the plan to swap", "all matches", () => swap(null));
    notices.push(make("p", "notice", text, offer));
  }
  fill("troubles", ...notices, ...troubles);

  // Of the many built-in and packed files, only the scripts are of interest here.
  const shown = files.filter((file) => file.versions.length > 0 || (file.role === "script" && file.using));
  shown.sort((a, b) => ROLES.indexOf(a.role) - ROLES.indexOf(b.role));
  fill("file-list", table(["File", "Kind", "In use", "Notes", ""], shown.flatMap(fileRows), "There are no files."));

  const rows = variants.map(({ name, title, on, scripts, problem }) => [
    name,
    title,
    scripts.join(", "),
    problem ? tag("broken", "bad") : on ? tag("on", "good") : tag("off"),
    button(on ? "Switch off" : "Switch on", name, () => act(post("variant", { name, on: !on }))),
  ]);
  fill("variant-list", table(["Variant", "Title", "Scripts", "State", ""], rows, "There are no variants."));
}

/** @param {FileRow} entry */
function fileRows({ role, name, using, active, pack, versions, can_revert, restores, kind, used_by, label }) {
  const file = `${role}/${name}`;
  const revert = (/** @type {number | null} */ version) => () => act(post("revert", { file, version }));
  const toggle = button(`Versions (${versions.length})`, file, () => {
    if (!opened.delete(file)) opened.add(file);
    actions.dispatchEvent(new Event("changed"));
  });
  toggle.ariaExpanded = String(opened.has(file));
  const states = { version: `version ${active}`, pack: `from the pack ${pack}`, "built-in": "built in" };
  const users = used_by.length > 0 ? `in ${used_by.join(", ")}` : kind === "ability" ? "no variant uses it" : "";
  const row = [
    make("strong", "", name),
    kind ? `${kind} script` : role === "variant" ? "variant file" : role,
    using ? states[using] : tag("removed"),
    make("span", "hint", label ? [label.version, label.licence, label.about].filter(Boolean).join(" · ") : users),
    [
      can_revert ? button("Revert", file, revert(null)) : "",
      restores === null ? "" : button("Restore", file, revert(restores)),
      active === null ? "" : button("Remove", file, revert(0)),
      versions.length > 0 ? toggle : "",
    ],
  ];
  const history = versions.map(({ number, hash, bytes, source, at, withdrawn }) => [
    make("span", "indented", `version ${number}`),
    [short(hash), ` ${size(bytes)}`],
    [when(at), ` by ${source}`],
    make("span", "hint", withdrawn ? `reverted ${withdrawn}` : ""),
    number === active ? tag("in use", "good") : button("Use", `version ${number} of ${file}`, revert(number)),
  ]);
  return opened.has(file) ? [row, ...history] : [row];
}
