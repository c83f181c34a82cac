// Blink strike: channel, jump towards the aim, and hurt the foes at the far end.
// In a project, the game's own components, effects and controls are in ./game.js.

import { Control, Hurt, Parameter, Position, view } from "retick";
/** @import { Caster, Rules } from "retick" */

const KEY = new Control("blink", "press", { label: "Blink", keys: ["KeyF"] });
const DAMAGE = Parameter.integer("damage", 40, "What each foe loses", [0, 1000]);

/** @param {Rules} rules */
export function rules(rules) {
  rules.parameter(DAMAGE);
  rules.ability(KEY, { writes: [Position], posts: [Hurt] }, strike);
}

/** @param {Caster} me */
async function strike(me) {
  await me.channel(300);
  me.teleport(me.aim().clampLengthMax(6));
  for (const foe of me.foesWithin(2)) {
    me.post(Hurt, { source: me.id, target: foe, amount: DAMAGE.get() });
  }
  me.emit(view.Burst, { at: me.position(), radius: 2, colour: view.rgb(0xb388ff), sparks: 12, millis: 300 });
  me.startCooldown(2000);
}
