//! The queue's arithmetic done the slow and obvious way, and random offers and orders.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use retick_library::{Library, LineUp};
use retick_queue::*;
use retick_script::Mode;
use xxhash_rust::xxh3::xxh3_64_with_seed;

pub use crate::fixtures::ENGINE;

pub static LIBRARY: LazyLock<Library> = LazyLock::new(|| Library::builtin(&ENGINE));

pub const TAGS: [&str; 8] = ["small", "big", "land", "water", "mixed", "flat", "hilly", "speed"];

pub fn secs(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

pub struct Dice(pub u64, pub u64);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(seed, 0)
    }

    pub fn share(&mut self) -> f64 {
        self.1 += 1;
        (xxh3_64_with_seed(&self.1.to_le_bytes(), self.0) >> 11) as f64 / (1_u64 << 53) as f64
    }

    pub fn within(&mut self, least: i64, most: i64) -> i64 {
        least + (self.share() * (most - least + 1) as f64) as i64
    }

    pub fn chance(&mut self, chance: f64) -> bool {
        self.share() < chance
    }

    pub fn pick<'a, T>(&mut self, items: &'a [T]) -> &'a T {
        &items[self.within(0, items.len() as i64 - 1) as usize]
    }
}

pub fn map(name: &str, tags: &[&str], max_players: usize) -> Arc<MapEntry> {
    let mut map = MapEntry::default();
    map.name = name.into();
    map.max_players = max_players;
    map.tags = tags.iter().map(|tag| (*tag).into()).collect();
    Arc::new(map)
}

pub fn listing(
    name: &str,
    mod_name: &str,
    mode: Mode,
    sizes: &[u32],
    maps: &[Arc<MapEntry>],
) -> Listing {
    let teams =
        |size: u32| if mode == Mode::Teams { vec![size / 2; 2] } else { vec![1; size as usize] };
    let mut listing = Listing::default();
    listing.name = name.into();
    listing.mod_name = mod_name.into();
    listing.maps = maps.into();
    listing.line_ups = sizes.iter().map(|size| LineUp { mode, teams: teams(*size) }).collect();
    listing
}

pub fn random_maps(dice: &mut Dice, count: usize) -> Vec<Arc<MapEntry>> {
    let one = |index| {
        let (size, room) = *dice.pick(&[("small", 6), ("small", 8), ("big", 16), ("big", 16)]);
        let mut tags = vec![
            size,
            *dice.pick(&["land", "land", "water", "mixed"]),
            *dice.pick(&["flat", "hilly"]),
        ];
        tags.extend(dice.chance(0.1).then_some("speed"));
        map(&format!("map{index}"), &tags, room)
    };
    (0..count).map(one).collect()
}

/// Each mod as a duel, in teams and as a free-for-all.
pub fn listings(
    mods: usize,
    team_sizes: &[u32],
    ffa_sizes: &[u32],
    maps: &[Arc<MapEntry>],
) -> Vec<Listing> {
    let modes = [(Mode::Duel, &[2][..]), (Mode::Teams, team_sizes), (Mode::Ffa, ffa_sizes)];
    let of_mod = |index| {
        modes.map(|(mode, sizes)| {
            listing(&format!("mod{index}-{mode}"), &format!("mod{index}"), mode, sizes, maps)
        })
    };
    (0..mods).flat_map(of_mod).collect()
}

/// Someone with a favourite mod, often a second, a feeling about the size of a game, and a few
/// about maps.
pub fn random_order(dice: &mut Dice, mods: &[&str], maps: &[&str]) -> Order {
    let mut wishes = vec![format!("mod = {} +{}", dice.pick(mods), dice.within(4, 10))];
    if dice.chance(0.5) {
        wishes.push(format!("mod = {} {:+}", dice.pick(mods), dice.within(-5, 7)));
    }
    let sizes = [
        "1v1",
        "FFA",
        "player count >= 4",
        "player count >= 6",
        "player count >= 8",
        "player count < 4",
    ];
    for (chance, least) in [(0.9, 2), (0.4, -10)] {
        if dice.chance(chance) {
            wishes.push(format!("{} {:+}", dice.pick(&sizes), dice.within(least, 10)));
        }
    }
    for _ in 0..dice.within(0, 2) {
        wishes.push(format!("map = {} +{}", dice.pick(maps), dice.within(1, 6)));
    }
    for _ in 0..dice.within(0, 2) {
        wishes.push(format!("{} map {:+}", dice.pick(&TAGS), dice.within(-6, 6)));
    }
    format!("{}, deadline {}", wishes.join(", "), dice.within(60, 600)).parse().unwrap()
}

pub fn ticket_of(id: u64, order: Order) -> Ticket {
    Ticket::new(TicketId(id), vec![Member::new(PlayerId(id), format!("p{id}"))], order)
}

/// A queue with the shipped scoring script.
pub fn queue_of(listings: &[Listing], options: impl FnOnce(&mut QueueOptions)) -> Queue {
    let mut own = QueueOptions::default();
    options(&mut own);
    Queue::new(Offer::new(listings.into()), Some(Box::new(LIBRARY.scorer().unwrap())), own)
}

/// Every match that starts at a moment.
pub fn starts(queue: &mut Queue, now: Duration) -> Vec<Start> {
    let start = |event| match event {
        Event::Start(start) => start,
        other => panic!("expected a match to start, not {other:?}"),
    };
    std::iter::from_fn(|| queue.poll(now, &[], usize::MAX)).map(start).collect()
}

/// Every game, with its map's tags.
pub fn all_games(listings: &[Listing]) -> Vec<(Game, Vec<String>)> {
    let tags = |game: &Game| {
        listings
            .iter()
            .flat_map(|own| &own.maps)
            .find(|map| map.name == game.map)
            .unwrap()
            .tags
            .clone()
    };
    let games: Vec<_> =
        Offer::new(listings.into()).games().map(|game| (game.clone(), tags(&game))).collect();
    let room = |own: &Listing, line_up: &LineUp| {
        own.maps.iter().filter(|map| map.max_players >= line_up.seats()).count()
    };
    assert_eq!(
        games.len(),
        listings
            .iter()
            .flat_map(|own| own.line_ups.iter().map(move |line_up| room(own, line_up)))
            .sum::<usize>()
    );
    games
}

fn grants(wish: &Wish, (game, tags): &(Game, Vec<String>)) -> bool {
    let seats = game.seats() as f64;
    let number = wish.number.unwrap_or(0.0);
    match (wish.attribute.as_str(), wish.comparison) {
        ("1v1", _) => game.mode == Mode::Duel,
        ("FFA", _) => game.mode == Mode::Ffa,
        ("mod", _) => wish.name.as_ref() == Some(&game.mod_name),
        ("map", _) => wish.name.as_ref() == Some(&game.map),
        ("player count", Some(Comparison::AtLeast)) => seats >= number,
        ("player count", Some(Comparison::Less)) => seats < number,
        (tagged, _) => tags.iter().any(|tag| tag == tagged.strip_suffix(" map").unwrap()),
    }
}

/// What each game is worth to one person.
pub struct Taste {
    /// None where a filter rules it out.
    pub points: Vec<Option<i64>>,
    pub max: Option<i64>,
    pub deadline: Duration,
}

impl Taste {
    pub fn new(order: &Order, games: &[(Game, Vec<String>)]) -> Self {
        let earned = |game| {
            let one = |wish: &Wish| match (wish.need, grants(wish, game)) {
                (Some(Need::Required), false) | (Some(Need::Forbidden), true) => None,
                (_, is_granted) => Some(wish.weight * i64::from(is_granted)),
            };
            order.wishes.iter().map(one).sum::<Option<i64>>()
        };
        let points: Vec<_> = games.iter().map(earned).collect();
        Self { max: points.iter().flatten().copied().max(), points, deadline: order.deadline }
    }

    /// How long they wait before they accept a game, if they ever do.
    pub fn wait_for(&self, game: usize) -> Option<Duration> {
        let points = self.points[game].filter(|points| *points >= 0)?;
        let max = self.max?;
        Some(Duration::from_nanos(
            (self.deadline.as_nanos() as u64 * (max - points) as u64).div_ceil(max.max(1) as u64),
        ))
    }

    pub fn accepts(&self, game: usize, waited: Duration) -> bool {
        self.wait_for(game).is_some_and(|wait| wait <= waited)
    }

    pub fn satisfaction(&self, game: usize) -> f64 {
        if self.max == Some(0) {
            1.0
        } else {
            self.points[game].unwrap() as f64 / self.max.unwrap() as f64
        }
    }
}

/// Every way to place some of these people, who have waited so long, as the number placed and their
/// total satisfaction. For each number, only the greatest is given.
pub fn outcomes(people: &[(Taste, Duration)], games: &[(Game, Vec<String>)]) -> Vec<(usize, f64)> {
    let members = |set: usize| {
        (0..people.len()).filter(move |index| set >> index & 1 == 1).map(|index| &people[index])
    };
    // The greatest satisfaction with which exactly each set can be placed.
    let mut best = vec![f64::NEG_INFINITY; 1 << people.len()];
    best[0] = 0.0;
    let willing = |game| {
        (0..people.len())
            .filter(|at| people[*at].0.accepts(game, people[*at].1))
            .map(|at| 1 << at)
            .sum()
    };
    let willing: Vec<(usize, usize)> =
        (0..games.len()).map(|game| (willing(game), games[game].0.seats())).collect();
    for set in 1..best.len() {
        for (game, (willing, seats)) in willing.iter().enumerate() {
            if set & !willing == 0 && set.count_ones() as usize == *seats {
                best[set] =
                    best[set].max(members(set).map(|(taste, _)| taste.satisfaction(game)).sum());
            }
        }
        let mut part = (set - 1) & set;
        while part > 0 {
            best[set] = best[set].max(best[part] + best[set ^ part]);
            part = (part - 1) & set;
        }
    }
    let of_size = |size| {
        (0..best.len())
            .filter(|set| set.count_ones() as usize == size)
            .map(|set| best[set])
            .fold(-1.0, f64::max)
    };
    (0..=people.len())
        .map(|size| (size, of_size(size)))
        .filter(|(_, satisfaction)| *satisfaction >= 0.0)
        .collect()
}

/// A map catalogue in the short format.
pub const MAP_LIST: &str = r#"[
    {"name": "Twin", "archive": "Twin 1", "terrain": ["sea", "water", "hills"], "modes": ["team"], "min_players": null,
     "max_players": 100, "start_boxes": [{"players_per_box": 8, "boxes": [[0, 0, 200, 40], [0, 160, 200, 200]]}]},
    {"name": "Twin", "archive": "Twin 2", "terrain": ["water", "flat"], "max_players": 8, "start_boxes": []},
    {"name": "Iron Plain", "archive": "iron_v3", "terrain": ["Metal"], "max_players": 4},
    {"name": "canyon", "max_players": 64}]"#;
