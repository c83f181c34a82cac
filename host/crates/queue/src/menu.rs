//! The numbers by which `!play 1,2,3` names variants.

use std::collections::BTreeMap;

use retick_core::text::{printable, same_name, unknown};
use serde::{Deserialize, Serialize};

use crate::{MAX_WISHES, Offer, Order, TicketError};

const COMMAND: &str = "!play";
/// The words after this many are ignored.
const MAX_WORDS: usize = 4 * MAX_WISHES;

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
        // A name or a number wins over a title that reads the same.
        let titled = |text: &str| {
            let is_name = entries.iter().any(|(_, name)| same_name(name, text))
                || text.trim().parse::<u32>().is_ok();
            if is_name || text.trim().is_empty() {
                return None;
            }
            offer.listings().iter().find(|listing| same_name(&listing.title, text))
        };
        let text = text.trim();
        let text = match text.split_at_checked(COMMAND.len()) {
            Some((word, rest)) if same_name(word, COMMAND) => rest,
            _ => text,
        };
        // A title may have spaces and commas in it, so the text is divided only where it is no
        // title.
        let parts: Vec<_> =
            if titled(text).is_some() { vec![text] } else { text.split([',', ';']).collect() };
        let words = parts.into_iter().take(MAX_WORDS).flat_map(|part| match titled(part) {
            Some(listing) => vec![listing.name.as_str()],
            None => part.split_whitespace().collect(),
        });
        let mut order = Order { always_ready: true, ..Order::default() };
        for word in words.take(MAX_WORDS) {
            let name = self.find(word, &entries)?;
            if order.variants.iter().all(|earlier| earlier != name) {
                order.variants.push(name.into());
            }
        }
        if order.variants.is_empty() {
            let why = format!("say which games, as in `!play 1,2`; there are: {}", list(&entries));
            return Err(TicketError::Invalid(why));
        }
        Ok(order)
    }

    /// The name of the variant among `entries` that a word names, by number or by name.
    fn find<'a>(&self, word: &str, entries: &[(u32, &'a str)]) -> Result<&'a str, TicketError> {
        let Ok(number) = word.parse::<u32>() else {
            let names = || entries.iter().map(|(_, name)| *name);
            let found = names().find(|name| same_name(name, word));
            return found.ok_or_else(|| TicketError::Unknown(unknown("game", word, names())));
        };
        if let Some((_, name)) = entries.iter().find(|(known, _)| *known == number) {
            return Ok(name);
        }
        let menu = list(entries);
        Err(TicketError::Unknown(match self.0.get(&number) {
            Some(name) => {
                format!("game {number}, `{name}`, is no longer on offer; there are: {menu}")
            }
            None => format!("there is no game {number}; there are: {menu}"),
        }))
    }
}

/// The menu as text for an error message, such as `1 arena, 2 skirmish`.
fn list(entries: &[(u32, &str)]) -> String {
    let items: Vec<_> = entries.iter().map(|(number, name)| format!("{number} {name}")).collect();
    printable(&items.join(", "), 600)
}

impl FromIterator<(u32, String)> for Menu {
    fn from_iter<I: IntoIterator<Item = (u32, String)>>(numbers: I) -> Self {
        Self(numbers.into_iter().collect())
    }
}
