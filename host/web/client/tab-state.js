// What a client must remember through a reload to be the same player, in the same seat.

/** @typedef {Pick<Storage, "getItem" | "setItem">} TabStorage */

export class TabState {
  /** The player's key. @type {string | null} */
  key = null;
  /** Which of the key's players this tab is. @type {number | null} */
  slot = null;
  /** What gets this tab its seat back. @type {string | null} */
  token = null;
  /** The name of the match that this tab watches. @type {string | null} */
  watched = null;
  #storage;
  #name;

  /**
   * @param {TabStorage | undefined} storage
   * @param {string} server a page may talk to several
   */
  constructor(storage, server) {
    this.#storage = storage;
    this.#name = `retick.client ${server}`;
    try {
      Object.assign(this, JSON.parse(storage?.getItem(this.#name) ?? "{}"));
    } catch {
      // A browser may refuse storage. That costs only the seat, at a reload.
    }
  }

  /** @param {Partial<Pick<TabState, "key" | "slot" | "token" | "watched">>} values */
  set(values) {
    Object.assign(this, values);
    try {
      this.#storage?.setItem(this.#name, JSON.stringify(this));
    } catch {
      // See the constructor.
    }
  }
}
