"""What players can wish for in the queue. This takes the place of the built-in scoring script."""

from retick import Attribute


def attributes() -> list[Attribute]:
    return [
        Attribute.plain("1v1", "One against one", lambda game: game.mode == "duel"),
        Attribute.plain("crowd", "The more players, the better", lambda game: game.players / 8),
        Attribute.plain("small map", "Close quarters", lambda game: "small" in game.map_tags),
        Attribute.number("player count", "How many play", lambda game, how, wished: how.holds(game.players, wished)),
        Attribute.map("map", "A particular map", lambda game, wished: game.map_name == wished.lower()),
        Attribute.mod_name("mod", "A particular game", lambda game, wished: game.mod_name.lower() == wished.lower()),
    ]
