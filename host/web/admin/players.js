// Moderation.

import { byId, setText } from "../dom.js";
import { get, post } from "./api.js";
import { act, ask, button, field, fill, table, tag, when } from "./parts.js";

/** @import { AnnounceRequest, InviteRequest, PlayerRow } from "../protocol.js" */

for (const [form, input, route, key] of /** @type {const} */ ([
  ["announce", "announcement", "announce", "text"],
  ["invite", "invite-code", "invite", "code"],
])) {
  byId(form).addEventListener("submit", async (event) => {
    event.preventDefault();
    const box = byId(input, HTMLInputElement);
    // A second Enter may come before the answer.
    if (box.readOnly) return;
    box.readOnly = true;
    const request = /** @type {AnnounceRequest | InviteRequest} */ ({ [key]: box.value });
    if (await act(post(route, request))) box.value = "";
    box.readOnly = false;
  });
}
byId("invite-off").addEventListener("click", () => act(post("invite", { code: null })));
byId("ban-absent").addEventListener("click", () => ban(null, "someone who has left"));

export async function showPlayers() {
  const { players, mutes, bans, invite } = await get("lobby");
  fill("player-list", table(["Player", "Address", "Doing", ""], players.map(playerRow), "Nobody is here."));
  const muteRows = mutes.map(({ id, name, address, until }) => [
    name,
    address ?? "",
    when(until),
    button("Lift the mute", `of ${name} #${id}`, () => act(post("mute", { player: `#${id}`, minutes: 0 }))),
  ]);
  fill("mute-list", table(["Player", "Address", "Until", ""], muteRows, "Nobody is muted."));
  const rows = bans.map(({ id, name, address, reason, until }) => [
    name,
    address ?? "",
    reason,
    until ? when(until) : "for good",
    button("Unban", `${name} #${id}`, () => act(post("unban", { player: `#${id}` }))),
  ]);
  fill("ban-list", table(["Player", "Address", "Reason", "Until", ""], rows, "Nobody is banned."));
  setText(
    byId("invite-state"),
    invite === null ? "Anyone may play." : `New players need the code ${invite}, or ${inviteLink(invite)}`,
  );
  byId("invite-off").hidden = invite === null;
}

/** @param {PlayerRow} player */
function playerRow({ id, name, address, doing, muted_until }) {
  const [player, subject, isMuted] = [`#${id}`, `${name} #${id}`, (muted_until ?? 0) > Date.now() / 1000];
  const kick = async () => {
    const form = await ask(`Kick ${name}?`, "Kick", reason());
    if (form) act(post("kick", { player, reason: String(form.get("reason")) }));
  };
  const mute = async () => {
    const minutes = field("Minutes", { name: "minutes", type: "number", min: "1", value: "60", required: true });
    const everyone = field("Mute everyone at their address", { name: "address", type: "checkbox" });
    const form = await ask(`Mute ${name}?`, "Mute", minutes, everyone);
    if (form) act(post("mute", { player, minutes: Number(form.get("minutes")), address: form.has("address") }));
  };
  const unmute = () => act(post("mute", { player, minutes: 0 }));
  return [
    isMuted ? [name, " ", tag("muted", "warm")] : name,
    address ?? "",
    doing,
    [
      isMuted ? button("Unmute", subject, unmute) : button("Mute", subject, mute),
      button("Kick", subject, kick),
      button("Ban", subject, () => ban(player, name)),
    ],
  ];
}

/**
 * @param {string | null} player
 * @param {string} name
 */
async function ban(player, name) {
  const form = await ask(
    `Ban ${name}?`,
    "Ban",
    ...(player === null ? [field("Their name", { name: "player", required: true })] : []),
    reason(),
    field("Minutes, or empty for good", { name: "minutes", type: "number", min: "1" }),
    field("Keep out everyone at their address", { name: "address", type: "checkbox" }),
  );
  if (!form) return;
  const terms = { reason: String(form.get("reason")), minutes: Number(form.get("minutes")) || null };
  act(post("ban", { player: player ?? String(form.get("player")), address: form.has("address"), ...terms }));
}

/** @param {string} code */
function inviteLink(code) {
  return new URL(`../#invite=${encodeURIComponent(code)}`, location.href).href;
}

function reason() {
  return field("The reason, which they are told", { name: "reason", maxLength: 200 });
}
