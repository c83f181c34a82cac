// Does what tour.rs does.

import { Actor, Control, Hurt, Owner, Parameter, Position, Velocity, random, vec2, view } from "../sdk/retick.js";
import type { Caster, Row, Rules, World } from "../sdk/retick.js";
import { ArenaShape, Fighter, ODD_LASSO, Odd3dThing, OddCrack, OddPing } from "./odd.js";

const { Attach, Bar, Beam, Focus, Label, Line, Notice, Only, Sound, Sprite, Theme } = view;
const ZAP = new Control("zap", "hold", { label: "Zap", keys: ["KeyZ", "MouseLeft"] });
const TRICK = Parameter.text("trick", "", "What to do on tick 10");
const REACH = Parameter.number("reach", 20.5, "How far", [1, 50]);
const LOUD = Parameter.flag("loud", true, "Whether to log");
const BELL = new view.Asset("arena-hit.wav");

const diary = { zaps: new Map([[0, 0]]) };

export function tour(rules: Rules) {
  rules.parameter(TRICK).parameter(REACH).parameter(LOUD).assets(BELL).control(ODD_LASSO).event(OddPing);
  rules.keep("diary", diary);
  rules.ability(ZAP, { posts: [Hurt, OddCrack], spawns: [Line], despawns: true }, zap);
  rules.system("armour", { adjusts: [Hurt] }, (world) => world.handle(Hurt, halve));
  rules.system(
    "stun",
    { stage: "react", after: ["odd.count"], query: [Owner], observes: [Hurt], writes: [Actor] },
    (world, pawns) => {
      for (const [pawn] of pawns) if (!world.has(pawn, Actor) && random.chance(0.2)) world.set(pawn, Actor);
      for (const hurt of world.applied(Hurt)) if (hurt.amount === 3) world.remove(hurt.target, Actor);
    },
  );
  const spawns = [Odd3dThing, Velocity, Sprite, Label, Bar, Attach, Focus, Only, Theme];
  rules.system("show", { stage: "show", rewinds: [Position], reads: [ArenaShape], despawns: true, spawns }, show);
  rules.system("trick", {}, trick);
  const shake = (world: World) => world.emit(view.Shake, {});
  rules.system("rows", { query: [Line], needsRows: true }, shake);
  rules.system("effects", { observes: [Hurt], needsEffects: true }, shake);
  rules.system("controls", { needsControls: [ZAP, ODD_LASSO] }, shake);
}

async function zap(me: Caster) {
  const line = me.spawn([Line, { to: me.aim(), target: me.id, layer: -2 }]);
  try {
    await Promise.race([me.nextFrame(), me.wait(5000)]);
    await Promise.all([me.wait(40), me.wait(20)]);
    if (await me.channelWhile(200, () => me.held())) {
      diary.zaps.set(0, (diary.zaps.get(0) ?? 0) + 1);
      for (const target of me.foesWithin(REACH.get())) {
        me.post(Hurt, { source: me.id, target, amount: random.below(8) });
        me.post(OddCrack, { source: me.id });
      }
    }
    await me.waitUntil(() => me.tick % 8 === 0);
    me.startCooldown(100);
  } finally {
    me.despawn(line);
  }
}

function halve(hurt: Row<typeof Hurt>): boolean {
  return (hurt.amount >>= 1) > 0;
}

function show(world: World) {
  const lasso = world.control(0, ODD_LASSO);
  if (!lasso.active) return;
  for (const [old] of world.all(Odd3dThing)) world.despawn(old);
  const [pawn, seen] = world.allSeen(0, Position)[1];
  const [wall, other] = [
    world.raycast(lasso.origin, lasso.origin.plus(vec2(100, 0))),
    world.getSeen(1, pawn, Position),
  ];
  if (!wall || !other) throw new Error("the map has edges, and the pawn a past");
  const thing = world.spawn(
    [Odd3dThing],
    [Velocity, { perSecond: seen.at.minus(other.at).plus(wall.normal) }],
    [Sprite, { image: BELL.id, size: world.map.walls[1].max, angle: wall.distance, tint: view.rgb(0x102030, 1.5) }],
    [Label, { text: `${world.map.name} ${"€".repeat(20)}`, offset: wall.at }],
    [Bar, { fraction: world.dt, colour: view.rgb(0xffffff, 0.5) }],
    [Attach, { to: pawn, offset: lasso.at }],
    [Focus, { width: world.single(ArenaShape).cracks }],
    [Only, { seat: 1 }],
  );
  world.update(thing, Sprite, (sprite) => (sprite.layer = 3));
  world.setSingle(Theme, { floor: diary.zaps.get(0) });
  world.emit(OddPing, { tick: world.after(17) });
  // Changing a result leaves the default of `at` alone.
  Object.assign(vec2(0, 0).normalizeOrZero(), { x: 9 });
  world.emit(Sound, { sound: BELL.id });
  world.emit(Notice, { text: "né", only: 1 });
  world.emit(Beam, { from: lasso.origin, colour: view.rgb(0x102030, -0.5) });
  if (LOUD.get() && world.exists(thing)) console.log(world.players()[0].name, "lassoes on", world.tick);
}

function trick(world: World) {
  const trick = world.tick === 10 && TRICK.get();
  if (trick === "throw") throw new Error("no luck");
  if (trick === "undeclared") world.has(0, Fighter);
  // @ts-expect-error: it is an effect.
  if (trick === "confused") world.emit(Hurt, {});
  if (trick === "single") world.single(Position);
  if (trick === "overflow") world.emit(OddPing, { tick: 2 ** 32 });
  if (trick === "sleep") setTimeout(() => {}, 1000);
  // @ts-expect-error: the types catch this too.
  if (trick === "misspelt") world.emit(OddPing, { tock: 1 });
  if (trick === "platform") {
    console.log(Date.now(), new Date().getUTCFullYear(), performance.now());
    console.error(Math.random(), crypto.randomUUID());
  }
}
