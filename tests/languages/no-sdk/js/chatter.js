// An ability script with no SDK. Now and then, its one system logs the time and a random number.
import { write } from "retick:rules/log@1.0.0";
import { roster } from "retick:rules/players@1.0.0";

export const systems = {
  describe() {
    const uses = { columns: [], reads: [], writes: [], posts: [], handles: [], observes: [], powers: {} };
    const system = { name: "chatter", stage: "act", after: [], before: [], ...uses };
    const declared = { components: [], rewound: [], effects: [], events: [], controls: [], parameters: [], assets: [] };
    return { ...declared, systems: [system] };
  },

  run(system, tick) {
    const seats = roster().length;
    // Only StarlingMonkey has a `console`.
    if (tick % 100 === 10) write("info", `${Date.now()} ${seats} ${Math.random()}`);
    return [];
  },
};
