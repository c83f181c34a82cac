//! What the page offers, made from the library and the queue.

use retick_library::{Library, LineUp, Variant};
use retick_queue::{Menu, Queue, Size};

use crate::http::protocol::{GameOffer, VariantCard};

/// The variants come in the order of their numbers.
pub fn offer(library: &Library, queue: &Queue, menu: &Menu) -> GameOffer {
    let entries = menu.entries(queue.offer()).into_iter();
    let owned = |names: Vec<&str>| names.into_iter().map(str::to_owned).collect();
    let sizes: Vec<_> =
        library.variants().flat_map(|variant| variant.line_ups()).map(Size::of).collect();
    GameOffer {
        variants: entries
            .filter_map(|(number, name)| card(number, library.variant(name).ok()?))
            .collect(),
        attributes: queue.attributes().to_vec(),
        maps: owned(queue.offer().maps()),
        mods: owned(queue.offer().mods()),
        sizes: Size::ALL.into_iter().filter(|size| sizes.contains(size)).collect(),
        extras: owned(queue.offer().extras()),
    }
}

fn card(number: u32, variant: &Variant) -> Option<VariantCard> {
    let mut modes: Vec<_> = variant.line_ups().iter().map(|line_up| line_up.mode).collect();
    modes.sort_by_key(|mode| *mode as u8);
    modes.dedup();
    let sizes = variant.line_ups().iter().map(LineUp::seats);
    Some(VariantCard {
        name: variant.name().into(),
        number,
        title: variant.title().into(),
        about: variant.about().into(),
        modes,
        players: [sizes.clone().min()?, sizes.max()?],
        ranked: variant.ranked(),
        map: variant.maps().first().map(|map| map.as_ref().into()),
    })
}
