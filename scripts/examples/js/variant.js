// King of the hill: whoever is nearest to the middle scores, and the first to the goal wins.

import { Actor, Body, Component, MOVE, Owner, Parameter, Position, field, random, vec2, view } from "retick";
/** @import { Game, Rules, World } from "retick" */

const GOAL = Parameter.integer("goal", 600, "Frames on the hill that win", [1, 100_000]);
const HILL = 3;
const SPEED = 7;
const COLOURS = [0x4fc3f7, 0xff8a65, 0xaed581, 0xffd54f];

const { Hud, Shape, rgb } = view;
const Score = new Component("blink.score", { points: field.uint });

/** @returns {Game} */
export function game() {
  return {
    modName: "blink",
    title: "Blink",
    about: "Stay nearest to the middle.",
    maps: ["blink"],
    lineUps: [
      { mode: "duel", teams: [1, 1] },
      { mode: "ffa", teams: [1, 1, 1, 1] },
    ],
  };
}

/** @param {Rules} rules */
export function rules(rules) {
  rules.control(MOVE).parameter(GOAL);
  rules.system("enter", { stage: "setup", spawns: [Position, Owner, Actor, Body, Score, Shape, Hud] }, enter);

  // Heads for somewhere on the hill. Driving a person's seat does nothing.
  rules.system("bots", { query: [Position, Owner], drives: true }, (world, pawns) => {
    for (const [, position, owner] of pawns) {
      const stray = vec2(random.between(-HILL, HILL), random.between(-HILL, HILL));
      world.drive(owner.seat, MOVE, { at: world.map.size.times(0.5).plus(stray).minus(position.at).normalizeOrZero() });
    }
  });

  rules.system("walk", { stage: "motion", query: [Position, Owner], writes: [Position] }, (world, pawns) => {
    for (const [, position, owner] of pawns) {
      const to = position.at.plus(world.control(owner.seat, MOVE).at.times(SPEED).times(world.dt));
      if (!world.raycast(position.at, to)) position.at = to;
    }
  });

  rules.system(
    "score",
    { stage: "react", query: [Score, Hud], reads: [Position], writes: [Score, Hud], referees: true },
    (world, pawns) => {
      const [king] = world.nearest(Score, world.map.size.times(0.5), HILL, 1);
      for (const [pawn, score, hud] of pawns) {
        if (pawn === king?.entity) score.points += 1;
        hud.value = `${score.points}`;
      }
      const points = pawns.map(([, score]) => score.points);
      const best = Math.max(...points);
      world.progress(best / GOAL.get());
      if (best >= GOAL.get()) world.finish(points.map((own) => (own < best ? 1 : 0)));
    },
  );
}

/** @param {World} world */
function enter(world) {
  const hill = { size: vec2(2 * HILL, 2 * HILL), stroke: rgb(0xffffff), layer: -1 };
  world.spawn([Position, { at: world.map.size.times(0.5) }], [Shape, hill]);
  for (const { seat, team, name } of world.players()) {
    const colour = rgb(COLOURS[seat]);
    world.spawn(
      [Position, { at: world.map.starts[seat] }],
      [Owner, { seat, team }],
      [Actor],
      [Body, { radius: 0.5 }],
      [Score],
      [Shape, { size: vec2(1, 1), fill: colour }],
      [Hud, { place: "board", label: name, colour }],
    );
  }
}
