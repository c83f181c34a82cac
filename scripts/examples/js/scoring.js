// What players can wish for in the queue. This takes the place of the built-in scoring script.

import { Attribute, holds } from "retick";

export function attributes() {
  return [
    Attribute.plain("1v1", "One against one", (game) => game.mode === "duel"),
    Attribute.plain("crowd", "The more players, the better", (game) => game.players / 8),
    Attribute.plain("small map", "Close quarters", (game) => game.mapTags.includes("small")),
    Attribute.number("player count", "How many play", (game, how, wished) => holds(how, game.players, wished)),
    Attribute.map("map", "A particular map", (game, wished) => game.mapName === wished.toLowerCase()),
    Attribute.modName(
      "mod",
      "A particular game",
      (game, wished) => game.modName.toLowerCase() === wished.toLowerCase(),
    ),
  ];
}
