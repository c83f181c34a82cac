// More things that players can wish for in the queue, beside the built-in ones. Here is one of each kind.

import { Attribute, holds } from "retick";

export function attributes() {
  return [
    Attribute.plain("duel", "One against one", (game) => game.mode === "duel"),
    Attribute.plain("crowd", "The more players, the better", (game) => game.players / 8),
    Attribute.plain("close quarters", "A small map", (game) => game.mapTags.includes("small")),
    Attribute.number("seats", "How many play", (game, how, wished) => holds(how, game.players, wished)),
    Attribute.map("place", "A particular map", (game, wished) => game.mapName === wished.toLowerCase()),
    Attribute.modName(
      "rules",
      "A particular game",
      (game, wished) => game.modName.toLowerCase() === wished.toLowerCase(),
    ),
  ];
}
