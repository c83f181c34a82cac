"""More things that players can wish for in the queue, beside the built-in ones. Here is one of each kind."""

from retick import Attribute


def attributes() -> list[Attribute]:
    return [
        Attribute.plain("duel", "One against one", lambda game: game.mode == "duel"),
        Attribute.plain("crowd", "The more players, the better", lambda game: game.players / 8),
        Attribute.plain("close quarters", "A small map", lambda game: "small" in game.map_tags),
        Attribute.number("seats", "How many play", lambda game, how, wished: how.holds(game.players, wished)),
        Attribute.map("place", "A particular map", lambda game, wished: game.map_name == wished.lower()),
        Attribute.mod_name("rules", "A particular game", lambda game, wished: game.mod_name.lower() == wished.lower()),
    ]
