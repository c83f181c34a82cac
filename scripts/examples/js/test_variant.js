import { TestMatch, assertEqual, test } from "retick/testing";

test("a player who walks to the hill alone wins", () => {
  const game = new TestMatch().parameter("goal", 10).computer(1);
  game.runFor(5000);
  assertEqual(game.ranks(), [1, 0]);
});
