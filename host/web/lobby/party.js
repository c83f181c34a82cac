// The player's party or private room, and the link that leads to it.

import { byId, copy, make, showList, smallButton } from "../dom.js";

/** @import { Send } from "../client/types.js" */
/** @import { Party } from "../protocol.js" */

const DOINGS = new Map([
  ["waiting", "ready"],
  ["idle", "not ready"],
]);

export class PartyPanel {
  /** The server's page, if this is a peer's copy of it. @type {string | null} */
  site = null;
  /** @type {Party | null} */
  #party = null;
  #own = 0;
  #send;

  /** @param {Send} send */
  constructor(send) {
    this.#send = send;
    const link = byId("party-link", HTMLInputElement);
    byId("new-party").addEventListener("click", () => send({ type: "party", action: "create", private: false }));
    byId("new-room").addEventListener("click", () => send({ type: "party", action: "create", private: true }));
    byId("leave-party").addEventListener("click", () => send({ type: "party", action: "leave" }));
    byId("copy-party").addEventListener("click", () => copy(link, byId("copy-party")));
    link.addEventListener("focus", () => link.select());
  }

  /** The names of those who have yet to press Play. */
  get awaited() {
    const isAwaited = (/** @type {string} */ doing) => !["waiting", "starting", "away"].includes(doing);
    const members = this.#party?.members.filter(({ id, doing }) => id !== this.#own && isAwaited(doing));
    return members?.map(({ name }) => name) ?? [];
  }

  /** For each member who has lost their connection, how long they are still waited for. */
  get absent() {
    const name = (/** @type {number} */ id) => this.#party?.members.find((member) => member.id === id)?.name;
    return this.#party?.absent.map(([id, seconds]) => `up to ${seconds} s for ${name(id)}`) ?? [];
  }

  /**
   * @param {Party | null} party
   * @param {number} own the player's number
   */
  show(party, own) {
    const hadFocus = byId("company").contains(document.activeElement) && !party !== !this.#party;
    [this.#party, this.#own] = [party, own];
    byId("no-party").hidden = party !== null;
    byId("party").hidden = party === null;
    if (hadFocus) byId(party ? "copy-party" : "new-party").focus();
    if (!party) return;

    const leads = party.leader === own;
    const whose = leads ? "Your" : `${party.members.find(({ id }) => id === party.leader)?.name ?? "The leader"}’s`;
    const what = party.private
      ? "You play only each other, and computer players take spare seats"
      : "You queue together";
    byId("party-heading").textContent = party.private ? "Private room" : "Party";
    byId("party-hint").textContent = `${what}, once everyone has pressed Play. ${whose} choices count for all.`;
    const link = new URL(`#party=${party.code}`, this.site ?? location.href).href;
    if (byId("party-link", HTMLInputElement).value !== link) byId("party-link", HTMLInputElement).value = link;
    const rows = party.members.map((member) => ({ ...member, leader: party.leader }));
    showList(byId("members"), rows, ({ id, name, doing, leader }) => {
      const sign = Object.assign(make("span", "sign", doing === "waiting" ? "✓" : ""), { ariaHidden: "true" });
      const words = [id === leader && "leader", DOINGS.get(doing) ?? doing].filter(Boolean).join(", ");
      const row = make("li", "", sign, make("span", "name", name), make("span", "doing", words));
      const remove = () => this.#send({ type: "party", action: "remove", player: id });
      if (leads && id !== own) row.append(smallButton("Remove", `Remove ${name}`, remove));
      return row;
    });
  }
}
