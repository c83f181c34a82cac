//! A whole order as one line of text.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use retick_core::text::{printable, same_name, unknown};

use crate::{Order, RoomId, Size, TicketError, Wish};

const MAX_TEXT_BYTES: usize = 16 << 10;

/// Gives access to one flag of an order, for both parsing and printing.
type Switch = fn(&mut Order) -> &mut bool;

const SWITCHES: [(&str, Switch); 4] = [
    ("fill", |order| &mut order.fill),
    ("never alone", |order| &mut order.never_alone),
    ("drop in", |order| &mut order.drop_in),
    ("always ready", |order| &mut order.always_ready),
];

impl FromStr for Order {
    type Err = TicketError;

    /// Reads parts that commas, semicolons or line ends divide. Each is a [`Wish`], or one of
    /// `deadline SECONDS`, `game NAME`, `size NAME`, `with EXTRA`, `without EXTRA`, `room ID`,
    /// `fill`, `never alone`, `drop in` and `always ready`.
    fn from_str(text: &str) -> Result<Self, TicketError> {
        if text.len() > MAX_TEXT_BYTES {
            return Err(TicketError::Invalid("an order may have at most 16 KiB of text".into()));
        }
        let mut order = Self::default();
        let parts = text
            .split([',', ';', '\n', '\r'])
            .map(|part| part.trim_start_matches('\u{feff}').trim());
        for part in parts.filter(|part| !part.is_empty()) {
            let spaced = part.replace(['-', '_'], " ");
            match SWITCHES.iter().find(|(name, _)| same_name(name, &spaced)) {
                Some((_, switch)) => *switch(&mut order) = true,
                None => order.read_part(part)?,
            }
        }
        Ok(order)
    }
}

impl Order {
    fn read_part(&mut self, part: &str) -> Result<(), TicketError> {
        let is_gap = |letter: char| letter.is_whitespace() || letter == '=' || letter == ':';
        let (word, rest) = part.split_once(is_gap).unwrap_or((part, ""));
        let word = word.to_lowercase();
        let rest = rest.trim_start_matches(is_gap);
        // A scoring script may have an attribute such as `game length`, whose wishes have a sign or
        // a mark.
        let wish = part.parse::<Wish>();
        let is_marked = wish
            .as_ref()
            .is_ok_and(|wish| wish.need.is_some() || rest.contains('+') || rest.contains(" -"));
        match word.as_str() {
            _ if is_marked => self.wishes.push(wish?),
            "deadline" => self.deadline = deadline(rest)?,
            "game" => self.variants.push(rest.into()),
            "size" => self.sizes.push(rest.parse()?),
            "with" | "without" => {
                self.extras.insert(rest.into(), word == "with");
            }
            "room" => self.room = Some(RoomId(rest.into())),
            _ => self.wishes.push(wish?),
        }
        Ok(())
    }
}

fn deadline(text: &str) -> Result<Duration, TicketError> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let unit_seconds = match unit.to_lowercase().trim_end_matches('s') {
        "" | "sec" | "second" => Some(1.0),
        "min" | "minute" => Some(60.0),
        // `ms` has lost its `s` too, and must not be taken for minutes.
        "m" if unit.len() == 1 => Some(60.0),
        "h" | "hour" => Some(3600.0),
        _ => None,
    };
    let seconds =
        number.trim().parse::<f64>().ok().zip(unit_seconds).map(|(number, unit)| number * unit);
    seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).ok_or_else(|| {
        TicketError::Invalid(format!(
            "the deadline `{}` is not a time such as 90, 90s or 5m",
            printable(text, 40)
        ))
    })
}

impl FromStr for Size {
    type Err = TicketError;

    fn from_str(text: &str) -> Result<Self, TicketError> {
        let names = Self::ALL.map(|size| size.to_string());
        let spaced = text.replace(['-', '_'], " ");
        let found = names.iter().position(|name| {
            same_name(name, &spaced) || same_name(name.trim_end_matches('s'), &spaced)
        });
        let missing =
            || TicketError::Unknown(unknown("size", text, names.iter().map(String::as_str)));
        found.map(|index| Self::ALL[index]).ok_or_else(missing)
    }
}

impl fmt::Display for Order {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut parts: Vec<_> = self.wishes.iter().map(Wish::to_string).collect();
        parts.extend(self.variants.iter().map(|name| format!("game {name}")));
        parts.extend(self.sizes.iter().map(|size| format!("size {size}")));
        parts.extend(
            self.extras
                .iter()
                .map(|(name, on)| format!("{} {name}", if *on { "with" } else { "without" })),
        );
        parts.extend(self.room.iter().map(|room| format!("room {}", room.0)));
        parts.push(format!("deadline {}", self.deadline.as_secs_f64()));
        // A `Switch` needs a mutable order, even to read it.
        let mut copy = self.clone();
        for (name, switch) in SWITCHES {
            if *switch(&mut copy) {
                parts.push(name.into());
            }
        }
        formatter.write_str(&parts.join(", "))
    }
}
