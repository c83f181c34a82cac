// Running matches, the queue, launch files and out-of-sync reports.

import { byId, clock, make, setText } from "../dom.js";
import { download, get, post, upload } from "./api.js";
import { act, ask, button, field, fill, link, onFiles, say, size, table, tag, when } from "./parts.js";

/** @import { ClusterRow, VersionedMatchRow } from "../protocol.js" */

/** @type {Record<string, string>} */
const TONES = { refused: "bad", reset: "warm", dropped: "warm", kept: "good" };

/** @type {Record<string, string>} */
const VERSIONS = { removed: "its variant is gone", "older settings": "older settings, which no swap changes" };

onFiles("launch-file", async ([file]) => {
  const launched = await act(upload("launch", file));
  if (!launched) return;
  const rows = launched.seats.map(({ seat, name, token }) => {
    const address = new URL(`../#seat=${token}`, location.href).href;
    return [String(seat), name, link(address, address)];
  });
  fill("launched", table(["Seat", "Player", "Send them this link"], rows, "The computer has every seat."));
});

export async function showMatches() {
  const [{ matches, queue, cluster, invite }, { reports }] = await Promise.all([get("lobby"), get("reports")]);
  const headings = ["Match", "Variant", "Map", "People", "Scripts", ""];
  const matchRows = matches.map((listing) => matchRow(listing, invite));
  fill("match-list", table(headings, matchRows, "No match is running."));
  byId("cluster").hidden = !cluster;
  if (cluster) showNodes(cluster);

  const waiters = queue.map(({ name, waited_ms, ticket }) => [name, clock(waited_ms), ticket]);
  fill("queue-list", table(["Player", "Waited", "Wants"], waiters, "Nobody is waiting."));

  const rows = reports.map(({ name, at, bytes }) => [
    name,
    when(at),
    size(bytes),
    button("Download", name, () => act(download("report", name))),
  ]);
  fill("report-list", table(["Report", "Written", "Size", ""], rows, "No match has gone out of sync."));
}

/** @param {ClusterRow} cluster */
function showNodes({ store, connected, trouble, nodes }) {
  const rows = nodes.map(({ name, url, version, matches, room, load, draining }) => [
    name,
    String(matches),
    draining ? tag("draining", "warm") : String(room),
    `${Math.round(load * 100)}%`,
    version,
    make("code", "", url),
  ]);
  const none = connected ? "No node is here, so no match can start." : `The store ${store} cannot be reached.`;
  fill("node-list", table(["Node", "Matches", "Room", "Load", "Version", "Address"], rows, none));
  const troubles = nodes.flatMap((node) => (node.trouble ? [`Node ${node.name} is in trouble: ${node.trouble}`] : []));
  if (trouble) troubles.unshift(`The store is in trouble: ${trouble}`);
  setText(byId("cluster-trouble"), troubles.join("\n"));
  byId("cluster-trouble").hidden = troubles.length === 0;
}

/**
 * @param {VersionedMatchRow} listing
 * @param {string | null} invite
 */
function matchRow({ name, variant, map, seats, people, outdated, version, node }, invite) {
  const watch = new URLSearchParams(invite === null ? { watch: name } : { watch: name, invite });
  const end = async () => {
    const form = await ask(`End the match ${name}?`, "End it", field("What its players are told", { name: "reason" }));
    if (form) act(post("end", { match: name, reason: String(form.get("reason")) }));
  };
  return [
    [make("code", "", name), make("span", "hint", node ? ` on ${node}` : "")],
    variant,
    map,
    [people.join(", "), make("span", "hint", ` (${people.length} of ${seats})`)],
    outdated ? [tag("older", "warm"), button("Swap", name, () => swap(name))] : (VERSIONS[version] ?? version),
    [link("Spectate", `../#${watch}`), button("End", name, end)],
  ];
}

/**
 * Shows what the newest scripts would do, and swaps them in if the admin agrees.
 * @param {string | null} name one match, or all
 */
export async function swap(name) {
  say("Making a plan…", "busy");
  const answer = await act(post("plan", { match: name }));
  if (!answer) return;
  if (answer.matches.length === 0) return say("No running match has older scripts.", "good");
  const plans = answer.matches.flatMap(({ id }) => id ?? []);
  const parts = answer.matches.flatMap(({ match, variant, changes, error }) => {
    const rows = changes.map(({ fate, text }) => [tag(fate, TONES[fate]), text]);
    return [make("h3", "", `${match} (${variant})`), table(["Fate", "What"], rows, `It cannot be swapped: ${error}`)];
  });
  if (await ask("The plan", plans.length > 0 ? "Swap now" : null, ...parts)) act(post("swap", { plans }));
}
