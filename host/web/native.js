// The panel that gives join addresses, for playing or watching with `retick join`.

import { byId, copy } from "./dom.js";

export class NativePanel {
  #dialog = byId("native", HTMLDialogElement);

  constructor() {
    byId("show-native").addEventListener("click", () => this.#dialog.showModal());
    byId("close-native").addEventListener("click", () => this.#dialog.close());
    // The game must not take keys that are meant for the panel.
    this.#dialog.addEventListener("keydown", (event) => event.stopPropagation());
    this.#dialog.addEventListener("close", () => byId("stage").focus());
    for (const role of ["play", "watch"]) {
      const [field, button] = [byId(`native-${role}`, HTMLInputElement), byId(`copy-${role}`)];
      field.addEventListener("focus", () => field.select());
      button.addEventListener("click", () => copy(field, button));
    }
  }

  /** @param {{ play?: string, watch: string }} addresses a watcher has none to play with */
  offer({ play, watch }) {
    byId("native-seat").hidden = !play;
    // Double quotes work in every shell, and these addresses hold nothing that one would expand.
    byId("native-play", HTMLInputElement).value = play ? `retick join "${play}"` : "";
    byId("native-watch", HTMLInputElement).value = `retick join "${watch}"`;
  }

  close() {
    this.#dialog.close();
  }
}
