//! The games that a library gives the lobby.

use retick_library::{Library, LineUp, Variant};
use retick_lobby::Games;
use retick_lobby::protocol::VariantCard;
use retick_queue::{Attribute, Offer, Size};

/// `attributes` are those of the library's scoring script.
pub(super) fn describe(library: &Library, attributes: Vec<Attribute>) -> Games {
    let sizes: Vec<_> =
        library.variants().flat_map(|variant| variant.line_ups()).map(Size::of).collect();
    Games {
        offer: Offer::of(library.variants()),
        attributes,
        cards: library.variants().filter_map(|variant| card(variant)).collect(),
        sizes: Size::ALL.into_iter().filter(|size| sizes.contains(size)).collect(),
    }
}

fn card(variant: &Variant) -> Option<VariantCard> {
    let mut modes: Vec<_> = variant.line_ups().iter().map(|line_up| line_up.mode).collect();
    modes.sort_by_key(|mode| *mode as u8);
    modes.dedup();
    let sizes = variant.line_ups().iter().map(LineUp::seats);
    Some(VariantCard {
        name: variant.name().into(),
        number: 0,
        title: variant.title().into(),
        about: variant.about().into(),
        modes,
        players: [sizes.clone().min()?, sizes.max()?],
        ranked: variant.ranked(),
        options: variant.options().into(),
        map: variant.maps().first().map(|map| map.as_ref().into()),
    })
}
