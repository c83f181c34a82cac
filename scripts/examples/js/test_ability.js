import { AIM, Hurt, Position, vec2 } from "retick";
import { TestMatch, assertEqual, test } from "retick/testing";

test("it lands by the foe after channelling", () => {
  const game = new TestMatch();
  const me = game.actor(0, vec2(5, 5));
  const foe = game.actor(1, vec2(10, 5));
  game.operate(0, AIM, { at: vec2(9, 5) });
  game.operate(0, "blink");

  game.runFor(200);
  assertEqual(game.applied(Hurt), []);
  game.runFor(200);
  assertEqual(game.get(me, Position), { at: vec2(9, 5) });
  assertEqual(game.applied(Hurt), [{ source: me, target: foe, amount: 40 }]);
});
