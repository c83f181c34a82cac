//! Reads and validates a scenario file.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use retick_core::disk::read_within;
use retick_core::log::MAX_SEATS;
use retick_core::text::{printable, unknown};
use retick_core::toml_file;
use retick_core::toml_file::{FileError, TomlFile, fold_name};
use retick_library::Library;
use retick_queue::{
    Catalogue, Listing, MAX_DEADLINE, MapEntry, Offer, Queue, QueueOptions, Rater, RatingWindow,
};
use retick_script::{Engine, EngineOptions};
use serde::Deserialize;
use toml::Spanned;

use super::Arguments;
use super::population::{Population, Random};
use super::tickets::TicketBuilder;
use super::world::{Arrival, Behaviour};

/// The most line-ups times maps.
const MAX_GAMES: usize = 1_000_000;

/// A string with its place in the file, for error messages.
pub(crate) type Text = Spanned<String>;

/// A time as a number of seconds, up to a year.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(try_from = "f64")]
pub(crate) struct Seconds(pub(crate) Duration);

/// The top level of a scenario file.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Keys {
    until: Seconds,
    #[serde(default)]
    seed: u64,
    hold: Option<Seconds>,
    room_wait: Option<Seconds>,
    ready_check: Option<Seconds>,
    penalty: Option<Seconds>,
    max_matches: Option<usize>,
    #[serde(default)]
    match_length: Seconds,
    map_file: Option<Spanned<PathBuf>>,
    #[serde(default)]
    scripts: Vec<Spanned<PathBuf>>,
    #[serde(default)]
    variant: Vec<VariantKeys>,
    #[serde(default)]
    map: Vec<MapKeys>,
    #[serde(default)]
    ticket: Vec<TicketKeys>,
    #[serde(default)]
    population: Vec<Population>,
}

/// A `[[variant]]` table.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct VariantKeys {
    name: Text,
    script: Option<String>,
    #[serde(rename = "mod")]
    mod_name: Option<String>,
    mode: Text,
    players: Option<Spanned<Vec<usize>>>,
    maps: Option<Vec<Text>>,
    #[serde(default)]
    ranked: bool,
    #[serde(default)]
    extras: Vec<String>,
    rating_window: Option<Spanned<RatingWindow>>,
}

/// A `[[map]]` table.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct MapKeys {
    name: Text,
    #[serde(default)]
    tags: Vec<String>,
    max_players: Option<usize>,
}

/// A `[[ticket]]` table: one player or party that arrives at a set time.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TicketKeys {
    player: Text,
    #[serde(default)]
    party: Vec<String>,
    #[serde(default)]
    at: Seconds,
    deadline: Option<Seconds>,
    #[serde(default)]
    wishes: Vec<Text>,
    order: Option<Text>,
    rating: Option<f64>,
    patience: Option<Seconds>,
    #[serde(default)]
    requeue: Chance,
    #[serde(default)]
    decline: Chance,
}

/// A probability. `true` and `false` stand for 1 and 0.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(try_from = "toml::Value")]
pub(crate) struct Chance(pub(crate) f64);

/// A validated scenario, ready to run.
pub(crate) struct Scenario {
    pub(crate) queue: Queue,
    pub(crate) arrivals: Vec<Arrival>,
    pub(crate) until: Duration,
    pub(crate) match_length: Duration,
    pub(crate) max_matches: usize,
    pub(crate) random: Random,
}

impl TryFrom<f64> for Seconds {
    type Error = &'static str;

    fn try_from(seconds: f64) -> Result<Self, Self::Error> {
        let duration =
            Duration::try_from_secs_f64(seconds).ok().filter(|duration| *duration <= MAX_DEADLINE);
        duration.map(Self).ok_or("a time is a number of seconds, from 0 to a year")
    }
}

impl TryFrom<toml::Value> for Chance {
    type Error = &'static str;

    fn try_from(value: toml::Value) -> Result<Self, Self::Error> {
        let chance = value
            .as_bool()
            .map(f64::from)
            .or(value.as_integer().map(|whole| whole as f64))
            .or(value.as_float());
        chance
            .filter(|chance| (0.0..=1.0).contains(chance))
            .map(Self)
            .ok_or("a chance is from 0 to 1, or true or false")
    }
}

impl Scenario {
    pub(crate) fn load(arguments: &Arguments) -> Result<Self> {
        let bytes = read(&arguments.file, toml_file::MAX_BYTES)?;
        let source = TomlFile::new(&arguments.file.to_string_lossy(), &bytes)?;
        let keys: Keys = source.parse(&[])?;
        for path in keys.scripts.iter().chain(&keys.map_file) {
            source.check_path(path.span(), path.get_ref())?;
        }
        // Paths in the file are relative to the file, and those of flags to the working folder.
        let beside = |path: &Spanned<PathBuf>| {
            arguments.file.parent().unwrap_or(Path::new("")).join(path.get_ref())
        };
        let folders: Vec<_> =
            keys.scripts.iter().map(beside).chain(arguments.scripts.iter().cloned()).collect();
        let library = Library::load(&Engine::new(EngineOptions::default())?, &folders)?;

        let mut catalogue = Catalogue::default();
        for path in keys.map_file.iter().map(beside).chain(arguments.maps.clone()) {
            let bytes = read(&path, retick_queue::MAX_CATALOGUE_BYTES)?;
            catalogue.import(&path.to_string_lossy(), &bytes)?;
        }
        let offer = keys.offer(&source, &library, catalogue)?;
        let seed = arguments.seed.unwrap_or(keys.seed);
        let rater: Box<dyn Rater> = Box::new(library.scorer()?);
        let queue = Queue::new(offer, Some(rater), keys.queue_options(seed));

        let mut tickets = TicketBuilder::new(source, queue);
        let mut arrivals = keys
            .ticket
            .iter()
            .map(|ticket| ticket.arrival(&mut tickets))
            .collect::<Result<Vec<_>, _>>()?;
        let mut random = Random::new(seed);
        for population in &keys.population {
            population.generate(&mut tickets, keys.until.0, &mut random, &mut arrivals)?;
        }
        // The world ends no match of zero length, and very short ones would flood it with returning
        // players.
        if keys.match_length.0 < Duration::from_secs(1)
            && arrivals.iter().any(|arrival| arrival.behaviour.requeue > 0.0)
        {
            let why = "`requeue` needs a `match_length` of at least 1 second";
            return Err(tickets.source.error(0..0, why).into());
        }
        let until = keys.until.0;
        let match_length = keys.match_length.0;
        let max_matches = keys.max_matches.unwrap_or(usize::MAX);
        Ok(Self { queue: tickets.queue, arrivals, until, match_length, max_matches, random })
    }
}

fn read(path: &Path, limit_bytes: usize) -> Result<Vec<u8>> {
    read_within(path, limit_bytes)
        .with_context(|| format!("{} cannot be read", printable(&path.to_string_lossy(), 500)))
}

impl Keys {
    fn queue_options(&self, seed: u64) -> QueueOptions {
        let mut options = QueueOptions::default();
        if let Some(Seconds(hold)) = self.hold {
            options.hold = hold;
        }
        if let Some(Seconds(penalty)) = self.penalty {
            options.penalty = penalty;
        }
        options.room_wait = self.room_wait.unwrap_or_default().0;
        options.ready_check = self.ready_check.map(|wait| wait.0).filter(|wait| !wait.is_zero());
        // `MAX_ARRIVALS` bounds a scenario instead.
        options.max_tickets = usize::MAX;
        options.seed = seed;
        options
    }

    /// Without variants of its own, a scenario has those that a server would.
    fn offer(
        &self,
        source: &TomlFile,
        library: &Library,
        mut catalogue: Catalogue,
    ) -> Result<Offer, FileError> {
        for (index, MapKeys { name, tags, max_players }) in self.map.iter().enumerate() {
            let name =
                new_name(source, name, self.map[..index].iter().map(|earlier| &earlier.name))?;
            let mut entry = MapEntry::default();
            entry.title = name.clone();
            entry.name = name;
            entry.tags = tags.iter().map(|tag| fold_name(tag)).collect();
            entry.max_players = max_players.unwrap_or(MAX_SEATS);
            catalogue.insert(entry);
        }

        let mut listings = Vec::new();
        for (index, variant) in self.variant.iter().enumerate() {
            let name = new_name(
                source,
                &variant.name,
                self.variant[..index].iter().map(|earlier| &earlier.name),
            )?;
            listings.push(variant.listing(name, source, library, &catalogue)?);
        }
        if listings.is_empty() {
            listings.extend(library.variants().map(|variant| Listing::from(variant.as_ref())));
            for listing in &mut listings {
                listing.maps.extend_from_slice(catalogue.maps());
            }
        }
        let line_ups: usize = listings.iter().map(|listing| listing.line_ups.len()).sum();
        if line_ups * catalogue.maps().len() > MAX_GAMES {
            let why = format!("the line-ups times the maps come to more than {MAX_GAMES}");
            return Err(source.error(0..0, &why));
        }
        Ok(Offer::new(listings))
    }
}

/// Validates the name of a map or a variant, which must differ from the earlier ones.
fn new_name<'a>(
    source: &TomlFile,
    name: &Text,
    mut earlier: impl Iterator<Item = &'a Text>,
) -> Result<String, FileError> {
    let trimmed = name.get_ref().trim();
    if trimmed.is_empty() || trimmed.len() > 100 || trimmed.contains(char::is_control) {
        return Err(source.error(name.span(), "a name is one line of 1 to 100 bytes"));
    }
    if earlier.any(|other| other.get_ref().trim().eq_ignore_ascii_case(trimmed)) {
        return Err(source.error(name.span(), &format!("the name `{trimmed}` is given twice")));
    }
    Ok(trimmed.into())
}

impl VariantKeys {
    fn listing(
        &self,
        name: String,
        source: &TomlFile,
        library: &Library,
        maps: &Catalogue,
    ) -> Result<Listing, FileError> {
        let place = self.players.as_ref().map_or(self.name.span(), Spanned::span);
        let mode = fold_name(self.mode.get_ref());
        let mut sizes = match &self.players {
            Some(players) => players.get_ref().clone(),
            None if mode == "1v1" => vec![2],
            None => Vec::new(),
        };
        sizes.sort_unstable();
        sizes.dedup();
        if sizes.is_empty() || sizes.iter().any(|size| !(1..=MAX_SEATS).contains(size)) {
            return Err(
                source.error(place, &format!("`players` must list sizes from 1 to {MAX_SEATS}"))
            );
        }
        // The line-ups in the text form that the library parses, such as `teams 4,teams 6,`.
        let text = match mode.as_str() {
            "1v1" if sizes == [2] => mode,
            "1v1" => return Err(source.error(place, "the mode `1v1` is for 2 players")),
            "teams" | "ffa" => sizes.iter().map(|size| format!("{mode} {size},")).collect(),
            _ => {
                return Err(source
                    .error(self.mode.span(), &unknown("mode", &mode, ["1v1", "teams", "ffa"])));
            }
        };
        let line_ups = library.line_ups(self.script.as_deref().unwrap_or("arena"), &text);
        let find = |name: &Text| {
            let known = maps.maps().iter().map(|map| map.name.as_str());
            maps.get(name.get_ref())
                .cloned()
                .ok_or_else(|| source.error(name.span(), &unknown("map", name.get_ref(), known)))
        };
        if let Some(window) = &self.rating_window {
            let numbers = [window.get_ref().start, window.get_ref().per_minute];
            if !numbers.iter().all(|number| (0.0..=1e6).contains(number)) {
                let why = "a rating window's numbers are from 0 to a million";
                return Err(source.error(window.span(), why));
            }
        }

        let mut listing = Listing::default();
        listing.mod_name = self
            .mod_name
            .as_ref()
            .map_or_else(|| name.clone(), |given| printable(given.trim(), 100));
        listing.title = name.clone();
        listing.name = name;
        listing.line_ups = line_ups.map_err(|error| source.error(place, &error.to_string()))?;
        listing.maps = match &self.maps {
            Some(names) => names.iter().map(find).collect::<Result<_, _>>()?,
            None => maps.maps().into(),
        };
        listing.ranked = self.ranked;
        listing.extras = self.extras.iter().map(|extra| fold_name(extra)).collect();
        listing.rating_window = self.rating_window.clone().map(Spanned::into_inner);
        Ok(listing)
    }
}

impl TicketKeys {
    fn arrival(&self, tickets: &mut TicketBuilder) -> Result<Arrival, FileError> {
        let mut order = tickets.order(self.order.as_ref())?;
        for wish in &self.wishes {
            order.wishes.push(tickets.wish(wish.get_ref(), wish.span())?);
        }
        order.deadline = self.deadline.map_or(order.deadline, |deadline| deadline.0);
        let names = [self.player.get_ref()].into_iter().chain(&self.party);
        let members = names.map(|name| tickets.member(name, self.rating)).collect();
        let behaviour = Behaviour::new(self.patience, self.requeue, self.decline);
        tickets.arrival(self.at.0, members, order, behaviour, self.player.span())
    }
}
