// Who is here and how well they match, the rooms that they stand in, and the matches that are being played.

import { byId, make, setText, showList, smallButton } from "../dom.js";
import { ignored } from "./ignored.js";
import { shape, title } from "./words.js";

/** @import { Send } from "../client/types.js" */
/** @import { MatchListing, OpenRoom, WaitingRoom } from "../protocol.js" */

const MOST_MATCHES = 50;

/** From each affinity up: a sign and words, for those who cannot tell the colours apart. */
const GRADES = /** @type {const} */ ([
  [0.6, "▲▲", "great match"],
  [0.2, "▲", "good match"],
  [-0.2, "●", "neutral"],
  [-0.6, "▼", "poor match"],
  [-Infinity, "▼▼", "opposite"],
]);
const DOINGS = new Map([["idle", "looking"]]);

/**
 * @param {WaitingRoom} hall
 * @param {Map<number, number>} affinities
 * @param {number} own the player's number
 * @param {Send} send
 */
export function showPeople({ people, present }, affinities, own, send) {
  for (const { id, name } of people) if (ignored.has(id)) ignored.set(id, name);
  const rows = people.map((person) => ({
    ...person,
    affinity: affinities.get(person.id),
    isOwn: person.id === own,
    isIgnored: ignored.has(person.id),
  }));
  showList(byId("people"), rows, ({ id, name, doing, affinity, isOwn, isIgnored }) => {
    const grade = affinity === undefined ? undefined : GRADES.find(([least]) => affinity >= least);
    const [, sign, words] = grade ?? [0, "", isOwn ? "you" : (DOINGS.get(doing) ?? doing)];
    const cue = Object.assign(make("span", "sign", sign), { ariaHidden: "true" });
    const row = make("li", isIgnored ? "ignored" : "", cue, make("span", "name", name), make("span", "doing", words));
    if (affinity !== undefined)
      row.style.setProperty("--match", `hsl(${Math.round(50 + affinity * (affinity < 0 ? 46 : 90))} 75% 66%)`);
    const verb = isIgnored ? "Unignore" : "Ignore";
    const toggle = () => send({ type: "ignore", player: id, ignored: !isIgnored });
    if (!isOwn) row.append(smallButton(verb, `${verb} ${name}`, toggle));
    return row;
  });
  setText(byId("present"), `${present} here`);
}

/**
 * Candidate games come first, and then each variant's standing room.
 * @param {OpenRoom[]} rooms
 * @param {string | null} own the room that the player has joined
 * @param {(id: string) => void} join
 */
export function showRooms(rooms, own, join) {
  const rank = (/** @type {OpenRoom} */ room) => (room.game ? 0 : room.guests.length + room.joined.length > 0 ? 1 : 2);
  const rows = rooms.toSorted((a, b) => rank(a) - rank(b));
  const items = rows.map((room) => ({ ...room, name: title(room.variant), isOwn: room.id === own }));
  showList(byId("rooms"), items, ({ id, name, game, guests, joined, startsIn, isOwn }) => {
    const people = [...joined, ...guests.map((guest) => `${guest} (guest)`)];
    const seats = game?.teams.reduce((sum, team) => sum + team, 0);
    const facts = game
      ? [shape(game), `${people.length} of ${seats}`]
      : [people.length > 0 ? "Standing room" : "Empty"];
    if (startsIn !== null) facts.push(`starts in ${startsIn} s`);
    const text = make("span", "text", make("strong", "", name), make("span", "about", facts.join(" · ")));
    if (people.length > 0) text.append(make("span", "who", people.join(", ")));
    const label = `Join ${name}${game ? `, ${shape(game)}` : ""}`;
    const button = Object.assign(
      smallButton(isOwn ? "Joined" : "Join", label, () => join(id)),
      { disabled: isOwn },
    );
    return make("li", game ? "candidate" : people.length > 0 ? "" : "empty", text, button);
  });
  byId("open-rooms").hidden = rooms.length === 0;
}

/**
 * Lists the newest of the running matches.
 * @param {MatchListing[]} matches
 * @param {Send} send
 */
export function showMatches(matches, send) {
  showList(byId("matches"), matches.slice(-MOST_MATCHES).reverse(), ({ name, title, map, seats, people }) => {
    const facts = [map, `${people.length} of ${seats} seats`, people.join(", ")].join(" · ");
    const button = smallButton("Watch", `Watch match ${name}`, () => send({ type: "watch", name }));
    return make("li", "", make("span", "text", make("strong", "", title), facts), button);
  });
  byId("running").hidden = matches.length === 0;
}
