import { Choice } from "retick";
import { TestMatch, assertEqual, test } from "retick/testing";

test("a test sets picks and tallies", () => {
  const game = new TestMatch().pick(1, "deck", ["ogre", "imp"]).tally(1, "wins", -5000000000);
  game.post(Choice, { source: 0, seat: 1, index: 2, text: "hi" }).step();
  assertEqual(game.log()[1], " [] ogre+imp -5000000000 -1 -1");
  assertEqual(game.log()[3], "1 2 hi Onward");
});
