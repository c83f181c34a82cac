// How the ticket stands: its points and threshold, the nearest game, and what that lacks.

import { byId, capitalised, make, setText, showList } from "../dom.js";
import { gameName, minutes, points } from "./words.js";

/** @import { TicketStatus } from "../protocol.js" */

/** A ticket that is matched sooner than this has nothing to explain. */
const PATIENCE_S = 2;

/** @param {TicketStatus | null} standing */
export function showStanding(standing) {
  const isBrief = standing && standing.deadline < PATIENCE_S && standing.waited < PATIENCE_S;
  byId("standing").hidden = !standing || Boolean(isBrief);
  if (!standing) return;
  const { waited, deadline, maxPoints, threshold, reason, notes, nearest } = standing;
  const most = Math.max(maxPoints ?? 0, 0);
  setText(byId("reason"), capitalised(reason));
  byId("gauge").hidden = most === 0;
  const share = (/** @type {number} */ value) => `${Math.min(100, Math.max(0, (100 * value) / (most || 1)))}%`;
  byId("gauge-points").style.width = share(nearest?.points ?? 0);
  byId("gauge-threshold").style.left = share(threshold);

  const facts = [["Waited", waited < deadline ? `${minutes(waited)} of ${minutes(deadline)}` : minutes(waited)]];
  if (most > 0) facts.push(["Threshold", `${points(threshold)} of your ${points(most)} points`]);
  if (nearest) facts.push(["Nearest", gameName(nearest.game) + (most > 0 ? `: ${points(nearest.points)} points` : "")]);
  if (nearest?.unmet.length) facts.push(["It lacks", nearest.unmet.join(", ")]);
  if (notes.length > 0) facts.push(["Note", notes.map(capitalised).join(" ")]);
  showList(byId("facts"), facts, ([term, text]) => make("div", "", make("dt", "", term), make("dd", "", text)));
}
