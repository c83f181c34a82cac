//! People who arrive at random.

use std::time::Duration;

use retick_core::toml_file::FileError;
use retick_queue::{MAX_WEIGHT, Wish};
use serde::Deserialize;
use toml::Spanned;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::scenario::{Chance, Seconds, Text, TicketBuilder};
use super::world::{Arrival, Habits, MAX_ARRIVALS};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Population {
    name: Text,
    per_minute: Spanned<f64>,
    #[serde(default)]
    from: Seconds,
    to: Option<Seconds>,
    /// The shortest and the longest.
    deadline: Option<[Seconds; 2]>,
    order: Option<Text>,
    #[serde(default)]
    taste: Vec<Taste>,
    /// The mean and the deviation.
    rating: Option<[f64; 2]>,
    party_size: Option<Spanned<usize>>,
    patience: Option<Seconds>,
    #[serde(default)]
    requeue: Chance,
    #[serde(default)]
    decline: Chance,
}

/// A wish that some of a population have.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Taste {
    /// Wishes without weights, of which one is drawn. `map = *` and `mod = *` stand for each that
    /// is on offer.
    any: Vec<Text>,
    /// The least and the most.
    weight: Spanned<[i64; 2]>,
    chance: Option<Chance>,
}

/// Seeded random numbers.
pub struct Random {
    seed: u64,
    rolls: u64,
}

impl Random {
    pub fn new(seed: u64) -> Self {
        Self { seed, rolls: 0 }
    }

    /// From 0 up to 1.
    pub fn share(&mut self) -> f64 {
        self.rolls += 1;
        (xxh3_64_with_seed(&self.rolls.to_le_bytes(), self.seed) >> 11) as f64
            / (1_u64 << 53) as f64
    }

    fn below(&mut self, count: usize) -> usize {
        (self.share() * count as f64) as usize
    }

    fn exponential(&mut self) -> f64 {
        -(1.0 - self.share()).ln()
    }

    fn normal(&mut self) -> f64 {
        (2.0 * self.exponential()).sqrt() * (std::f64::consts::TAU * self.share()).cos()
    }
}

impl Population {
    pub fn generate(
        &self,
        desk: &mut TicketBuilder,
        until: Duration,
        dice: &mut Random,
        arrivals: &mut Vec<Arrival>,
    ) -> Result<(), FileError> {
        let rate = *self.per_minute.get_ref() / 60.0;
        let end = self.to.map_or(until, |to| to.0.min(until));
        let expected = rate * end.saturating_sub(self.from.0).as_secs_f64();
        if rate < 0.0
            || !(0.0..=MAX_ARRIVALS.saturating_sub(arrivals.len()) as f64).contains(&expected)
        {
            let why = format!(
                "`per_minute` must be from 0, and a scenario has at most {MAX_ARRIVALS} arrivals"
            );
            return Err(desk.source.error(self.per_minute.span(), &why));
        }
        if let Some(size) = self
            .party_size
            .as_ref()
            .filter(|size| !(1..=retick_core::log::MAX_SEATS).contains(size.get_ref()))
        {
            return Err(desk.source.error(
                size.span(),
                &format!("a party has 1 to {} people", retick_core::log::MAX_SEATS),
            ));
        }
        let usual = desk.order(self.order.as_ref())?;
        let choices =
            self.taste.iter().map(|taste| taste.choices(desk)).collect::<Result<Vec<_>, _>>()?;
        let habits = Habits {
            patience: self.patience.map(|own| own.0),
            requeue: self.requeue.0,
            decline: self.decline.0,
        };
        let mut since_from = 0.0;
        for _ in 0..MAX_ARRIVALS {
            since_from += dice.exponential() / rate;
            let at = Duration::try_from_secs_f64(since_from)
                .ok()
                .and_then(|since| since.checked_add(self.from.0));
            let Some(at) = at.filter(|at| *at <= end) else { break };
            let mut order = usual.clone();
            for (taste, choices) in
                self.taste.iter().zip(&choices).filter(|(_, choices)| !choices.is_empty())
            {
                if dice.share() < taste.chance.map_or(1.0, |chance| chance.0) {
                    let [least, most] = *taste.weight.get_ref();
                    let weight =
                        least.min(most) + dice.below(least.abs_diff(most) as usize + 1) as i64;
                    order.wishes.push({
                        let mut wish = choices[dice.below(choices.len())].clone();
                        wish.weight = weight;
                        wish
                    });
                }
            }
            if let Some([Seconds(one), Seconds(other)]) = self.deadline {
                order.deadline = one.min(other) + one.abs_diff(other).mul_f64(dice.share());
            }
            let member = |place: usize| {
                let mate = if place == 0 { String::new() } else { format!("+{place}") };
                let rating = self.rating.map(|[mean, deviation]| mean + deviation * dice.normal());
                desk.member(
                    &format!("{}-{}{mate}", self.name.get_ref(), arrivals.len() + 1),
                    rating,
                )
            };
            let members = (0..self.party_size.as_ref().map_or(1, |size| *size.get_ref()))
                .map(member)
                .collect();
            arrivals.push(desk.arrival(at, members, order, habits, self.name.span())?);
        }
        Ok(())
    }
}

impl Taste {
    fn choices(&self, desk: &mut TicketBuilder) -> Result<Vec<Wish>, FileError> {
        if let Some(weight) =
            self.weight.get_ref().iter().find(|weight| !(-MAX_WEIGHT..=MAX_WEIGHT).contains(weight))
        {
            let why = format!("the weight {weight} is not from -{MAX_WEIGHT} to {MAX_WEIGHT}");
            return Err(desk.source.error(self.weight.span(), &why));
        }
        let mut choices = Vec::new();
        for text in &self.any {
            let wish = desk.wish(&format!("{} +0", text.get_ref()), text.span())?;
            let offer = desk.queue.offer();
            let names = match (wish.name.as_deref(), wish.attribute.eq_ignore_ascii_case("mod")) {
                (Some("*"), true) => offer.mods(),
                (Some("*"), false) => offer.maps(),
                _ => {
                    choices.push(wish);
                    continue;
                }
            };
            choices.extend(names.into_iter().map(|name| {
                let mut wish = wish.clone();
                wish.name = Some(name.into());
                wish
            }));
        }
        Ok(choices)
    }
}
