//! Generates a scenario's random arrivals.
//!
//! The order in which random numbers are drawn decides what a seed gives, so it must not change.

use std::time::Duration;

use retick_core::log::MAX_SEATS;
use retick_core::toml_file::FileError;
use retick_queue::{MAX_WEIGHT, Order, Wish};
use serde::Deserialize;
use toml::Spanned;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::scenario::{Chance, Seconds, Text};
use super::tickets::TicketBuilder;
use super::world::{Arrival, Behaviour, MAX_ARRIVALS};

/// A `[[population]]` table: people who arrive at random, at a steady average rate.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Population {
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

/// Seeded random numbers, each the hash of a counter.
pub(crate) struct Random {
    seed: u64,
    draws: u64,
}

impl Random {
    pub(crate) fn new(seed: u64) -> Self {
        Self { seed, draws: 0 }
    }

    /// Uniform from 0 up to, but not including, 1.
    pub(crate) fn fraction(&mut self) -> f64 {
        self.draws += 1;
        let hash = xxh3_64_with_seed(&self.draws.to_le_bytes(), self.seed);
        // An `f64` holds 53 bits exactly, so the result never rounds up to 1.
        (hash >> 11) as f64 / (1_u64 << 53) as f64
    }

    fn below(&mut self, count: usize) -> usize {
        (self.fraction() * count as f64) as usize
    }

    fn exponential(&mut self) -> f64 {
        // Subtracting from 1 avoids the logarithm of 0.
        -(1.0 - self.fraction()).ln()
    }

    fn normal(&mut self) -> f64 {
        // The Box-Muller transform.
        (2.0 * self.exponential()).sqrt() * (std::f64::consts::TAU * self.fraction()).cos()
    }
}

impl Population {
    /// Adds this population's arrivals, up to the time `until`.
    pub(crate) fn generate(
        &self,
        tickets: &mut TicketBuilder,
        until: Duration,
        random: &mut Random,
        arrivals: &mut Vec<Arrival>,
    ) -> Result<(), FileError> {
        let rate = *self.per_minute.get_ref() / 60.0;
        let end = self.to.map_or(until, |to| to.0.min(until));
        let expected = rate * end.saturating_sub(self.from.0).as_secs_f64();
        let room = MAX_ARRIVALS.saturating_sub(arrivals.len()) as f64;
        // The range refuses a NaN too.
        if rate < 0.0 || !(0.0..=room).contains(&expected) {
            let why = format!(
                "`per_minute` must be from 0, and a scenario has at most {MAX_ARRIVALS} arrivals"
            );
            return Err(tickets.source.error(self.per_minute.span(), &why));
        }
        if let Some(size) = &self.party_size
            && !(1..=MAX_SEATS).contains(size.get_ref())
        {
            let why = format!("a party has 1 to {MAX_SEATS} people");
            return Err(tickets.source.error(size.span(), &why));
        }
        let party_size = self.party_size.as_ref().map_or(1, |size| *size.get_ref());
        let base_order = tickets.order(self.order.as_ref())?;
        let choices =
            self.taste.iter().map(|taste| taste.choices(tickets)).collect::<Result<Vec<_>, _>>()?;
        let behaviour = Behaviour::new(self.patience, self.requeue, self.decline);

        let mut since_from = 0.0;
        for _ in 0..MAX_ARRIVALS {
            // Exponential gaps make a Poisson process. At a rate of 0 the gap is infinite, which is
            // no valid `Duration`.
            since_from += random.exponential() / rate;
            let Ok(since) = Duration::try_from_secs_f64(since_from) else { break };
            let Some(at) = since.checked_add(self.from.0).filter(|at| *at <= end) else { break };

            let order = self.draw_order(&base_order, &choices, random);
            let mut members = Vec::new();
            for place in 0..party_size {
                let suffix = if place == 0 { String::new() } else { format!("+{place}") };
                let name = format!("{}-{}{suffix}", self.name.get_ref(), arrivals.len() + 1);
                let rating =
                    self.rating.map(|[mean, deviation]| mean + deviation * random.normal());
                members.push(tickets.member(&name, rating));
            }
            arrivals.push(tickets.arrival(at, members, order, behaviour, self.name.span())?);
        }
        Ok(())
    }

    /// Adds random wishes and a random deadline to `base`. `choices` has the wishes of each taste.
    fn draw_order(&self, base: &Order, choices: &[Vec<Wish>], random: &mut Random) -> Order {
        let mut order = base.clone();
        for (taste, choices) in self.taste.iter().zip(choices) {
            if choices.is_empty() {
                continue;
            }
            if random.fraction() < taste.chance.map_or(1.0, |chance| chance.0) {
                // The bounds may be written in either order.
                let [least, most] = *taste.weight.get_ref();
                let weight =
                    least.min(most) + random.below(least.abs_diff(most) as usize + 1) as i64;
                let mut wish = choices[random.below(choices.len())].clone();
                wish.weight = weight;
                order.wishes.push(wish);
            }
        }
        if let Some([Seconds(one), Seconds(other)]) = self.deadline {
            order.deadline = one.min(other) + one.abs_diff(other).mul_f64(random.fraction());
        }
        order
    }
}

impl Taste {
    /// The wishes to draw from, with each `*` expanded.
    fn choices(&self, tickets: &mut TicketBuilder) -> Result<Vec<Wish>, FileError> {
        if let Some(weight) =
            self.weight.get_ref().iter().find(|weight| !(-MAX_WEIGHT..=MAX_WEIGHT).contains(weight))
        {
            let why = format!("the weight {weight} is not from -{MAX_WEIGHT} to {MAX_WEIGHT}");
            return Err(tickets.source.error(self.weight.span(), &why));
        }
        let mut choices = Vec::new();
        for text in &self.any {
            // A wish does not parse without a weight. The real one is drawn for each arrival.
            let wish = tickets.wish(&format!("{} +0", text.get_ref()), text.span())?;
            if wish.name.as_deref() != Some("*") {
                choices.push(wish);
                continue;
            }
            let offer = tickets.queue.offer();
            let names = if wish.attribute.eq_ignore_ascii_case("mod") {
                offer.mods()
            } else {
                offer.maps()
            };
            for name in names {
                let mut wish = wish.clone();
                wish.name = Some(name.into());
                choices.push(wish);
            }
        }
        Ok(choices)
    }
}
