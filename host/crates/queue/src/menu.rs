//! The numbers by which `!play 1,2,3` names variants.

use std::collections::BTreeMap;

use retick_core::text::{printable, unknown};
use serde::{Deserialize, Serialize};

use crate::wish::same;
use crate::{MAX_WISHES, Offer, Order, TicketError};

/// A number for every variant that has ever been on offer. No number is given twice, so keep it
/// across restarts.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Menu(BTreeMap<u32, String>);

impl Menu {
    /// Numbers the variants that are new, and says whether there were any.
    pub fn update(&mut self, offer: &Offer) -> bool {
        let before = self.0.len();
        for listing in offer.listings() {
            if self.0.values().all(|name| *name != listing.name) {
                let number = self.0.last_key_value().map_or(1, |(last, _)| last.saturating_add(1));
                self.0.entry(number).or_insert_with(|| listing.name.clone());
            }
        }
        self.0.len() > before
    }

    /// The variants that are on offer now, by number.
    pub fn entries(&self, offer: &Offer) -> Vec<(u32, &str)> {
        let is_offered = |name: &str| offer.listings().iter().any(|listing| listing.name == name);
        self.0
            .iter()
            .map(|(number, name)| (*number, name.as_str()))
            .filter(|(_, name)| is_offered(name))
            .collect()
    }

    /// The order for `!play 1,2,3`: those variants, and ready without being asked. The command's
    /// word may be left out, and names or titles may stand for numbers.
    pub fn play(&self, text: &str, offer: &Offer) -> Result<Order, TicketError> {
        let entries = self.entries(offer);
        let menu = || {
            printable(
                &entries
                    .iter()
                    .map(|(number, name)| format!("{number} {name}"))
                    .collect::<Vec<_>>()
                    .join(", "),
                600,
            )
        };
        let titled = |text: &str| {
            let mut listings = offer.listings().iter();
            let is_name = entries.iter().any(|(_, name)| same(name, text))
                || text.trim().parse::<u32>().is_ok();
            listings
                .find(|listing| !is_name && !text.trim().is_empty() && same(&listing.title, text))
        };
        let text = text.trim();
        let text = text
            .split_at_checked(5)
            .filter(|(word, _)| same(word, "!play"))
            .map_or(text, |(_, rest)| rest);
        // A title may have spaces and commas in it, so the text is divided only where it is no
        // title.
        let parts: Vec<_> =
            if titled(text).is_some() { vec![text] } else { text.split([',', ';']).collect() };
        let words = parts.into_iter().take(4 * MAX_WISHES).flat_map(|part| match titled(part) {
            Some(listing) => vec![listing.name.as_str()],
            None => part.split_whitespace().collect(),
        });
        let mut order = Order { always_ready: true, ..Order::default() };
        for word in words.take(4 * MAX_WISHES) {
            let number = word.parse::<u32>().ok();
            let found = entries.iter().find(|(own, name)| {
                number.map_or_else(|| same(name, word), |number| number == *own)
            });
            let Some((_, name)) = found else {
                return Err(TicketError::Unknown(
                    match number.map(|number| (number, self.0.get(&number))) {
                        Some((number, Some(name))) => {
                            format!(
                                "game {number}, `{name}`, is no longer on offer; there are: {}",
                                menu()
                            )
                        }
                        Some((number, None)) => {
                            format!("there is no game {number}; there are: {}", menu())
                        }
                        None => unknown("game", word, entries.iter().map(|(_, name)| *name)),
                    },
                ));
            };
            if order.variants.iter().all(|earlier| earlier != name) {
                order.variants.push((*name).into());
            }
        }
        match order.variants.is_empty() {
            true => Err(TicketError::Invalid(format!(
                "say which games, as in `!play 1,2`; there are: {}",
                menu()
            ))),
            false => Ok(order),
        }
    }
}

impl FromIterator<(u32, String)> for Menu {
    fn from_iter<I: IntoIterator<Item = (u32, String)>>(numbers: I) -> Self {
        Self(numbers.into_iter().collect())
    }
}
