// What scripts use, their faults, and the audit log.

import { byId, make, setText } from "../dom.js";
import { get } from "./api.js";
import { fill, short, size, table, tag, when } from "./parts.js";

export async function showUsage() {
  const { scripts, faults, limits } = await get("usage");
  const allowed = `${limits.fuel.toLocaleString()} fuel in a frame and ${size(limits.memory_bytes)}`;
  setText(byId("limits"), `Since the server started, for each version. A script may use ${allowed}.`);
  const rows = scripts.map((script) => [
    [script.name, " ", short(script.hash)],
    script.frames.toLocaleString(),
    script.mean_fuel.toLocaleString(),
    [gauge(script.peak_fuel / limits.fuel), script.peak_fuel.toLocaleString()],
    [gauge(script.peak_memory_bytes / limits.memory_bytes), size(script.peak_memory_bytes)],
    script.faults > 0 ? tag(String(script.faults), "bad") : "0",
  ]);
  const headings = ["Script", "Frames", "Mean fuel", "Peak fuel", "Peak memory", "Faults"];
  fill("usage-list", table(headings, rows, "No script has run yet."));

  const incidents = faults.map((fault) => [
    when(fault.at),
    [fault.script, " ", short(fault.hash)],
    fault.system ?? "",
    fault.match_id === null ? "the queue" : `${fault.match_id}, frame ${fault.frame}`,
    [
      make("pre", "", fault.message),
      fault.trace ? make("pre", "trace", fault.trace) : "",
      fault.switched_off ? tag("switched off", "bad") : "",
    ],
  ]);
  fill("fault-list", table(["When", "Script", "System", "Match", "Cause"], incidents, "No script has faulted."));
}

export async function showAudit() {
  const { entries } = await get("audit");
  const rows = entries.map(({ at, by, what, refused }) => [
    when(at),
    by,
    refused === null ? what : [tag("refused", "bad"), ` to ${what}`, make("pre", "", refused)],
  ]);
  fill("audit-list", table(["When", "By", "What"], rows, "Nothing has been done yet."));
}

/** @param {number} share of the limit */
function gauge(share) {
  const title = `${(share * 100).toFixed(1)}% of the limit`;
  return Object.assign(make("meter"), { value: share, high: 0.7, optimum: 0, title });
}
