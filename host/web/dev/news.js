// What came of the latest save: the compiler's words, the swap's plan, faults with their lines, and the log.

import { make, setText } from "../dom.js";

/** @import { State } from "./page.js" */
/** @typedef {{ file: string, line: number, first: number, lines: string[] }} Excerpt */
/** @typedef {{ text: string, source: Excerpt | null, stack: string[] }} Fault */
/**
 * @typedef {object} News
 * @property {number} builds
 * @property {boolean} building
 * @property {string | null} error
 * @property {string} note
 * @property {number | null} tookMs
 * @property {{ fate: string, text: string }[]} plan
 * @property {Fault[]} faults
 * @property {string[]} lines
 */

export class NewsPanel {
  #status = Object.assign(make("p"), { id: "dev-status", role: "status" });
  #troubles = Object.assign(make("div"), { id: "dev-troubles", role: "alert" });
  #warnings = fold("Warnings", false);
  #plan = fold("What the swap kept", false);
  #log = fold("Log", true);
  #shown = "";
  element = make("aside", "dev-panel news", this.#status, this.#troubles, this.#warnings, this.#plan, this.#log);

  /** @param {State} state */
  show({ news, warnings, pace, match }) {
    const took = news.tookMs === null ? "" : `, ${(news.tookMs / 1000).toFixed(2)} s after the save`;
    let status = `Build ${news.builds}: ${news.note}${took}.`;
    if (news.building || (news.builds === 0 && !news.error)) status = "Building…";
    else if (news.error) status = match ? "The build failed, so the match has the one before." : "The build failed.";
    else if (pace === "stopped") status = "A script faulted. Look around, or save a fix to play on.";
    setText(this.#status, status);
    this.element.classList.toggle("bad", !news.building && (news.error !== null || news.faults.length > 0));

    const troubles = JSON.stringify([news.error, news.faults.at(-1)]);
    if (troubles !== this.#shown) {
      const fault = news.faults.at(-1);
      this.#shown = troubles;
      this.#troubles.replaceChildren();
      if (news.error) this.#troubles.append(make("pre", "", news.error));
      else if (fault) this.#troubles.append(...describe(fault));
    }
    put(this.#warnings, warnings?.trim() ?? "");
    put(this.#plan, news.plan.map(({ fate, text }) => `${fate}: ${text}`).join("\n"));
    put(this.#log, news.lines.toReversed().join("\n"));
  }
}

/** @param {Fault} fault */
function describe({ text, source, stack }) {
  const trace = stack.length ? [make("pre", "", stack.join("\n"))] : [];
  return [make("p", "", text), ...(source ? excerpt(source) : []), ...trace];
}

/** @param {Excerpt} source */
function excerpt({ file, line, first, lines }) {
  const rows = lines.map((text, index) => {
    const row = `${String(first + index).padStart(4)}  ${text}\n`;
    return first + index === line ? make("mark", "", row) : row;
  });
  return [make("strong", "", `${file}:${line}`), make("pre", "", ...rows)];
}

/**
 * @param {string} title
 * @param {boolean} open
 */
function fold(title, open) {
  return Object.assign(make("details", "", make("summary", "", title), make("pre")), { open, hidden: true });
}

/**
 * @param {HTMLElement} details
 * @param {string} text
 */
function put(details, text) {
  details.hidden = text === "";
  setText(details.children[1], text);
}
