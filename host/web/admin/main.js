// Signs the admin in, and keeps the open section up to date.

import { byId, ignoreSecondClicks } from "../dom.js";
import { Refusal, hasToken, setToken } from "./api.js";
import { showMaps } from "./maps.js";
import { showMatches } from "./matches.js";
import { actions, reasonOf, say } from "./parts.js";
import { showPlayers } from "./players.js";
import { showAudit, showUsage } from "./records.js";
import { showScripts } from "./scripts.js";

const REFRESH_MS = 2000;
/** Each fetches and shows one section. @type {Record<string, (isAsked: boolean) => Promise<void>>} */
const SECTIONS = {
  matches: showMatches,
  players: showPlayers,
  scripts: showScripts,
  usage: showUsage,
  maps: showMaps,
  audit: showAudit,
};
let timer = 0;

byId("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  setToken(byId("token", HTMLInputElement).value);
  byId("token", HTMLInputElement).value = "";
  byId("outcome").hidden = true;
  refresh(true);
});
byId("sign-out").addEventListener("click", () => {
  setToken(null);
  location.reload();
});
byId("dismiss").addEventListener("click", () => (byId("outcome").hidden = true));
addEventListener("hashchange", () => refresh(true));
actions.addEventListener("changed", () => refresh(true));
ignoreSecondClicks();
refresh(true);

/** @param {boolean} isAsked whether the admin has done something, and not only time has passed */
async function refresh(isAsked) {
  clearTimeout(timer);
  if (location.hash.startsWith("#token=")) {
    setToken(location.hash.slice("#token=".length));
    history.replaceState(null, "", location.pathname);
  }
  const name = Object.keys(SECTIONS).find((name) => location.hash === `#${name}`) ?? "matches";
  for (const section of document.querySelectorAll("section")) section.hidden = section.dataset.tab !== name;
  for (const tab of byId("tabs").querySelectorAll("a")) tab.ariaCurrent = tab.hash === `#${name}` ? "page" : null;
  try {
    if (hasToken() && (isAsked || !document.hidden)) await SECTIONS[name](isAsked);
    byId("offline").hidden = true;
  } catch (error) {
    if (error instanceof Refusal) say(reasonOf(error), "bad");
    else byId("offline").hidden = false;
    if (error instanceof Refusal && error.status === 401) setToken(null);
  }
  byId("sections").hidden = byId("tabs").hidden = !hasToken();
  byId("sign-in").hidden = hasToken();
  clearTimeout(timer);
  if (hasToken()) timer = setTimeout(refresh, REFRESH_MS, false);
  else byId("token").focus();
}
