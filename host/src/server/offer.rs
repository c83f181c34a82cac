//! What the lobby shows, made from the library.

use std::collections::BTreeSet;

use super::protocol::{Card, Offer};
use crate::queue::old::Game;
use crate::{Attribute, Candidate, Library, Variant};

/// The variant that a newcomer is offered first, where there is one of this name.
const FIRST_VARIANT: &str = "arena";

/// The page preselects the first variant. The rest come by name.
pub fn offer(library: &Library, games: &[Game], attributes: &[Attribute]) -> Offer {
    let mut variants: Vec<_> = library.variants().filter_map(|variant| card(variant, games)).collect();
    variants.sort_by_key(|card| (card.name != FIRST_VARIANT, card.name.clone()));
    let distinct = |name: fn(&Candidate) -> &String| {
        games.iter().map(|game| name(&game.candidate)).collect::<BTreeSet<_>>().into_iter().cloned().collect()
    };
    Offer {
        variants,
        attributes: attributes.to_vec(),
        maps: distinct(|game| &game.map),
        mods: distinct(|game| &game.mod_name),
    }
}

fn card(variant: &Variant, games: &[Game]) -> Option<Card> {
    let games = games.iter().map(|game| &game.candidate).filter(|game| game.variant == variant.name());
    let mut modes: Vec<_> = games.clone().map(|game| game.mode).collect();
    modes.sort_by_key(|mode| *mode as u8);
    modes.dedup();
    let sizes = games.map(|game| game.players);
    Some(Card {
        name: variant.name().into(),
        title: variant.title().into(),
        about: variant.about().into(),
        modes,
        players: [sizes.clone().min()?, sizes.max()?],
        map: variant.maps().first().map(|map| map.as_ref().into()),
    })
}
