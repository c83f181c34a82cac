//! What players can wish for in the queue.

use retick_sdk::Mode;
use retick_sdk::scoring::Attribute;

retick_sdk::scoring!(attributes);

fn attributes() -> Vec<Attribute> {
    vec![
        Attribute::plain("1v1", "One against one", |game| game.mode == Mode::Duel),
        Attribute::plain("FFA", "Each against all", |game| game.mode == Mode::Ffa),
        Attribute::number("player count", "How many play", |game, comparison, wished| {
            comparison.holds(game.players.into(), wished)
        }),
        Attribute::mod_name("mod", "A particular game", |game, wished| {
            game.mod_name.eq_ignore_ascii_case(wished)
        }),
        Attribute::map("map", "A particular map", |game, wished| {
            game.map_name.eq_ignore_ascii_case(wished)
        }),
        tagged("small map", "Close quarters", "small"),
        tagged("big map", "Room to roam", "big"),
        tagged("land map", "No water to speak of", "land"),
        tagged("water map", "Mostly water", "water"),
        tagged("mixed map", "Both land and water", "mixed"),
        tagged("flat map", "Open ground", "flat"),
        tagged("hilly map", "Broken ground, with cover", "hilly"),
        tagged("speed map", "Rich in resources, for a fast game", "speed"),
    ]
}

fn tagged(name: &'static str, about: &'static str, tag: &'static str) -> Attribute {
    Attribute::plain(name, about, move |game| game.map_tags.iter().any(|found| found == tag))
}
