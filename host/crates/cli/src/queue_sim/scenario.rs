//! Scenario files.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use retick_core::disk::read_within;
use retick_core::log::{MAX_NAME_BYTES, MAX_SEATS};
use retick_core::text::{printable, unknown};
use retick_core::toml_file;
use retick_core::toml_file::{FileError, TomlFile, fold_name};
use retick_library::Library;
use retick_queue::{
    Catalogue, Listing, MAX_DEADLINE, MapEntry, Member, Offer, Order, PlayerId, Queue,
    QueueOptions, Rater, Rating, RatingWindow, Status, Ticket, TicketId, Wish,
};
use retick_script::{Engine, EngineOptions};
use serde::Deserialize;
use toml::Spanned;

use super::Arguments;
use super::population::{Population, Random};
use super::world::{Arrival, Habits};

/// The most line-ups times maps.
const MAX_GAMES: usize = 1_000_000;

pub type Text = Spanned<String>;

/// A time as a number of seconds, up to a year.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(try_from = "f64")]
pub struct Seconds(pub Duration);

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
    map_file: Option<PathBuf>,
    #[serde(default)]
    scripts: Vec<PathBuf>,
    #[serde(default)]
    variant: Vec<VariantKeys>,
    #[serde(default)]
    map: Vec<MapKeys>,
    #[serde(default)]
    ticket: Vec<TicketKeys>,
    #[serde(default)]
    population: Vec<Population>,
}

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

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct MapKeys {
    name: Text,
    #[serde(default)]
    tags: Vec<String>,
    max_players: Option<usize>,
}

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
pub struct Chance(pub f64);

/// A scenario that is known to be sound.
pub struct Scenario {
    pub queue: Queue,
    pub arrivals: Vec<Arrival>,
    pub until: Duration,
    pub match_length: Duration,
    pub max_matches: usize,
    pub dice: Random,
}

/// What turns the file's people into tickets.
pub struct TicketBuilder {
    pub source: TomlFile,
    pub queue: Queue,
    players: HashMap<String, PlayerId>,
    /// The warnings that have been given.
    noted: HashSet<String>,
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
    pub fn load(arguments: &Arguments) -> Result<Self> {
        let source = TomlFile::new(
            &arguments.file.to_string_lossy(),
            &read(&arguments.file, toml_file::MAX_BYTES)?,
        )?;
        let keys: Keys = source.parse(&[])?;
        let beside = |path: &PathBuf| arguments.file.parent().unwrap_or(Path::new("")).join(path);
        let folders: Vec<_> =
            keys.scripts.iter().map(beside).chain(arguments.scripts.iter().cloned()).collect();
        let library = Library::load(&Engine::new(EngineOptions::default())?, &folders)?;

        let mut catalogue = Catalogue::default();
        for path in keys.map_file.iter().map(beside).chain(arguments.maps.clone()) {
            catalogue.import(
                &path.to_string_lossy(),
                &read(&path, retick_queue::MAX_CATALOGUE_BYTES)?,
            )?;
        }
        let offer = keys.offer(&source, &library, catalogue)?;
        let seed = arguments.seed.unwrap_or(keys.seed);
        let usual = QueueOptions::default();
        let mut options = QueueOptions::default();
        options.hold = keys.hold.map_or(usual.hold, |hold| hold.0);
        options.room_wait = keys.room_wait.unwrap_or_default().0;
        options.ready_check = keys.ready_check.map(|wait| wait.0).filter(|wait| !wait.is_zero());
        options.penalty = keys.penalty.map_or(usual.penalty, |penalty| penalty.0);
        options.max_tickets = usize::MAX;
        options.seed = seed;
        let rater: Box<dyn Rater> = Box::new(library.scorer()?);
        let mut desk = TicketBuilder {
            source,
            queue: Queue::new(offer, Some(rater), options),
            players: HashMap::new(),
            noted: HashSet::new(),
        };
        let mut arrivals = keys
            .ticket
            .iter()
            .map(|ticket| ticket.arrival(&mut desk))
            .collect::<Result<Vec<_>, _>>()?;
        let mut dice = Random::new(seed);
        for population in &keys.population {
            population.generate(&mut desk, keys.until.0, &mut dice, &mut arrivals)?;
        }
        if keys.match_length.0 < Duration::from_secs(1)
            && arrivals.iter().any(|own| own.habits.requeue > 0.0)
        {
            return Err(desk
                .source
                .error(0..0, "`requeue` needs a `match_length` of at least 1 second")
                .into());
        }
        let until = keys.until.0;
        let match_length = keys.match_length.0;
        let max_matches = keys.max_matches.unwrap_or(usize::MAX);
        Ok(Self { queue: desk.queue, arrivals, until, match_length, max_matches, dice })
    }
}

fn read(path: &Path, limit_bytes: usize) -> Result<Vec<u8>> {
    read_within(path, limit_bytes)
        .with_context(|| format!("{} cannot be read", printable(&path.to_string_lossy(), 500)))
}

impl Keys {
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
            catalogue.insert({
                let mut entry = MapEntry::default();
                entry.title = name.clone();
                entry.name = name;
                entry.tags = tags.iter().map(|tag| fold_name(tag)).collect();
                entry.max_players = max_players.unwrap_or(MAX_SEATS);
                entry
            });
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
        match listings.iter().map(|listing| listing.line_ups.len()).sum::<usize>()
            * catalogue.maps().len()
        {
            ..=MAX_GAMES => Ok(Offer::new(listings)),
            _ => Err(source.error(
                0..0,
                &format!("the line-ups times the maps come to more than {MAX_GAMES}"),
            )),
        }
    }
}

fn new_name<'a>(
    source: &TomlFile,
    name: &Text,
    mut earlier: impl Iterator<Item = &'a Text>,
) -> Result<String, FileError> {
    let own = name.get_ref().trim();
    if own.is_empty() || own.len() > 100 || own.contains(char::is_control) {
        return Err(source.error(name.span(), "a name is one line of 1 to 100 bytes"));
    }
    match earlier.any(|other| other.get_ref().trim().eq_ignore_ascii_case(own)) {
        true => Err(source.error(name.span(), &format!("the name `{own}` is given twice"))),
        false => Ok(own.into()),
    }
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
        let mut sizes = self
            .players
            .clone()
            .map_or_else(|| Vec::from_iter((mode == "1v1").then_some(2)), Spanned::into_inner);
        sizes.sort_unstable();
        sizes.dedup();
        if sizes.is_empty() || sizes.iter().any(|size| !(1..=MAX_SEATS).contains(size)) {
            return Err(
                source.error(place, &format!("`players` must list sizes from 1 to {MAX_SEATS}"))
            );
        }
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
        let is_unsound = |window: &&Spanned<RatingWindow>| {
            [window.get_ref().start, window.get_ref().per_minute]
                .iter()
                .any(|number| !(0.0..=1e6).contains(number))
        };
        if let Some(window) = self.rating_window.as_ref().filter(is_unsound) {
            return Err(
                source.error(window.span(), "a rating window's numbers are from 0 to a million")
            );
        }
        let mut listing = Listing::default();
        listing.mod_name =
            self.mod_name.as_ref().map_or_else(|| name.clone(), |own| printable(own.trim(), 100));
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
    fn arrival(&self, desk: &mut TicketBuilder) -> Result<Arrival, FileError> {
        let mut order = desk.order(self.order.as_ref())?;
        for wish in &self.wishes {
            order.wishes.push(desk.wish(wish.get_ref(), wish.span())?);
        }
        order.deadline = self.deadline.map_or(order.deadline, |deadline| deadline.0);
        let names = [self.player.get_ref()].into_iter().chain(&self.party);
        let members = names.map(|name| desk.member(name, self.rating)).collect();
        let habits = Habits {
            patience: self.patience.map(|own| own.0),
            requeue: self.requeue.0,
            decline: self.decline.0,
        };
        desk.arrival(self.at.0, members, order, habits, self.player.span())
    }
}

impl TicketBuilder {
    /// A person, who is the same wherever their name comes up.
    pub fn member(&mut self, name: &str, rating: Option<f64>) -> Member {
        let name = printable(name.trim(), MAX_NAME_BYTES);
        let next = PlayerId(self.players.len() as u64);
        let mut member = Member::new(*self.players.entry(name.clone()).or_insert(next), name);
        if let Some(mean) = rating {
            let mods = self.queue.offer().mods().into_iter();
            member.ratings =
                mods.map(|name| (name.into(), Rating { mean, ..Rating::default() })).collect();
        }
        member
    }

    pub fn order(&mut self, text: Option<&Text>) -> Result<Order, FileError> {
        let Some(text) = text else { return Ok(Order::default()) };
        let order: Order =
            text.get_ref().parse().map_err(|error| self.refuse(text.span(), error))?;
        self.try_order(order.clone(), text.span()).map(|()| order)
    }

    pub fn wish(&mut self, text: &str, place: Range<usize>) -> Result<Wish, FileError> {
        let wish: Wish = text.parse().map_err(|error| self.refuse(place.clone(), error))?;
        self.try_order(
            {
                let mut order = Order::default();
                order.wishes = vec![wish.clone()];
                order
            },
            place,
        )
        .map(|()| wish)
    }

    pub fn arrival(
        &mut self,
        at: Duration,
        members: Vec<Member>,
        order: Order,
        habits: Habits,
        place: Range<usize>,
    ) -> Result<Arrival, FileError> {
        let ticket = Ticket::new(TicketId(members[0].id.0), members, order);
        let status = self.try_ticket(ticket.clone(), place)?;
        for note in status.iter().flat_map(|status| &status.notes) {
            if self.noted.insert(note.clone()) {
                tracing::warn!("{note}");
            }
        }
        let max_points = status.and_then(|status| status.max_points);
        Ok(Arrival { at, ticket, habits, max_points })
    }

    fn try_order(&mut self, order: Order, place: Range<usize>) -> Result<(), FileError> {
        self.try_ticket(Ticket::new(TicketId(0), vec![Member::new(PlayerId(0), "")], order), place)
            .map(drop)
    }

    /// Has the queue judge a ticket, so that a mistake is found before the run and with its line.
    fn try_ticket(
        &mut self,
        ticket: Ticket,
        place: Range<usize>,
    ) -> Result<Option<Status>, FileError> {
        let id = ticket.id;
        let now = Duration::ZERO;
        self.queue.join(ticket, now).map_err(|error| self.refuse(place, error))?;
        let status = self.queue.explain(id, now);
        self.queue.cancel(id, now);
        Ok(status)
    }

    fn refuse(&self, place: Range<usize>, error: retick_queue::TicketError) -> FileError {
        self.source.error(place, &error.to_string())
    }
}
