//! More things that players can wish for in the queue, beside the built-in ones. Here is one of each kind.

// Sends `println!` and `dbg!` to the host's log.
#[allow(unused_imports)]
#[macro_use]
extern crate retick_sdk;

use retick_sdk::Mode;
use retick_sdk::scoring::Attribute;

retick_sdk::scoring!(attributes);

fn attributes() -> Vec<Attribute> {
    vec![
        Attribute::plain("duel", "One against one", |game| game.mode == Mode::Duel),
        Attribute::plain("crowd", "The more players, the better", |game| game.players as f32 / 8.0),
        Attribute::plain("close quarters", "A small map", |game| game.map_tags.iter().any(|tag| tag == "small")),
        Attribute::number("seats", "How many play", |game, comparison, wished| {
            comparison.holds(game.players.into(), wished)
        }),
        Attribute::map("place", "A particular map", |game, wished| game.map_name.eq_ignore_ascii_case(wished)),
        Attribute::mod_name("rules", "A particular game", |game, wished| game.mod_name.eq_ignore_ascii_case(wished)),
    ]
}
