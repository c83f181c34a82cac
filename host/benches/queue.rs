//! The queue's quality and speed, as ratios to a comparison in the same run:
//! `cargo bench --bench queue`. Words after `--` select the ratios whose keys contain them.

use std::cmp::Reverse;
use std::time::{Duration, Instant};

use retick::queue::{Game, Listing, Offer, Order, Queue, TicketId};
use retick_testkit::queue_model::*;

const DAY: Duration = Duration::from_secs(86_400);
/// The arrivals in a small community's day.
const SMALL_COMMUNITY: f64 = 1000.0;

type Bench = fn(key: &str);

fn main() {
    let benches: [(&str, Bench); 4] = [
        ("quality_vs_optimal", against_optimum),
        ("quality_vs_first_fit", against_first_fit),
        ("pass_growth", pass_growth),
        ("join_vs_pass", join_against_pass),
    ];
    for (key, bench) in
        benches.into_iter().filter(|(key, _)| retick_testkit::timing::is_wanted(key))
    {
        bench(key);
    }
}

/// Three mods in three modes each, on twelve maps.
fn small_offer(dice: &mut Dice) -> Vec<Listing> {
    listings(3, &[4, 6, 8], &[3, 4, 5, 6, 7, 8], &random_maps(dice, 12))
}

fn orders(dice: &mut Dice, listings: &[Listing], count: usize) -> Vec<Order> {
    let offer = Offer::new(listings.into());
    let mods = offer.mods();
    let maps = offer.maps();
    (0..count).map(|_| random_order(dice, &mods, &maps)).collect()
}

/// Pools of 2 to 10 who have waited for random shares of their deadlines. The optimum is of
/// satisfaction alone, though the queue seeks players first.
fn against_optimum(key: &str) {
    let mut ratios = Vec::new();
    for seed in 0..1000 {
        let mut dice = Dice::new(seed);
        let listings = small_offer(&mut dice);
        let size = dice.within(2, 10) as usize;
        let games = all_games(&listings);
        let mut people = Vec::new();
        let mut queue = queue_of(&listings, |options| options.hold = Duration::ZERO);
        for (id, order) in (0..).zip(orders(&mut dice, &listings, size)) {
            let waited = order.deadline.mul_f64(1.2 * dice.share());
            people.push((Taste::new(&order, &games), waited));
            let mut ticket = ticket_of(id, order);
            ticket.waited = waited;
            queue.join(ticket, Duration::ZERO).unwrap();
        }
        let ours: f64 =
            starts(&mut queue, Duration::ZERO).iter().flat_map(|start| &start.satisfaction).sum();
        let optimum = outcomes(&people, &games)
            .into_iter()
            .map(|(_, satisfaction)| satisfaction)
            .fold(0.0, f64::max);
        ratios.extend((optimum > 0.0).then(|| ours / optimum));
    }
    let worst = ratios.iter().copied().fold(1.0, f64::min);
    println!(
        "{} pools with a game to play; the worst reached {worst:.3} of its optimum",
        ratios.len()
    );
    println!("ratio {key} {:.4}", ratios.iter().sum::<f64>() / ratios.len() as f64);
}

struct Visit {
    at: Duration,
    /// When they give up.
    leaves: Duration,
    order: Order,
}

#[derive(Default)]
struct Tally {
    placed: usize,
    satisfaction: f64,
    waited: Duration,
}

/// Arrivals are random, and five times as frequent in the evening as at dawn. People give up at one
/// and a half deadlines.
fn day(dice: &mut Dice, listings: &[Listing], arrivals: f64, casual_share: f64) -> Vec<Visit> {
    let mut times = Vec::new();
    for _ in 0..(arrivals * 5.0 / 3.0) as usize {
        let when = dice.share();
        times.extend(
            dice.chance(0.6 - 0.4 * (when * std::f64::consts::TAU).cos())
                .then(|| DAY.mul_f64(when)),
        );
    }
    times.sort();
    let visit =
        |(order, at): (Order, Duration)| Visit { at, leaves: at + order.deadline * 3 / 2, order };
    let mut orders = orders(dice, listings, times.len());
    for order in orders.iter_mut().filter(|_| dice.chance(casual_share)) {
        order.wishes.clear();
    }
    orders.into_iter().zip(times).map(visit).collect()
}

fn play_ours(listings: &[Listing], visits: &[Visit], tally: &mut Tally) {
    let mut queue = queue_of(listings, |_| {});
    let mut agenda: Vec<_> =
        (0..).zip(visits).flat_map(|(id, visit)| [(visit.at, id), (visit.leaves, id)]).collect();
    agenda.sort_by_key(|happening| Reverse(*happening));
    while let Some(now) = agenda.last().map(|(at, _)| queue.next_poll().unwrap_or(*at).min(*at)) {
        match agenda.pop_if(|(at, _)| *at == now).map(|(_, id)| (id, &visits[id as usize])) {
            Some((id, visit)) if visit.at == now => {
                queue.join(ticket_of(id, visit.order.clone()), now).unwrap()
            }
            Some((id, _)) => queue.cancel(TicketId(id), now),
            None => {}
        }
        for start in starts(&mut queue, now) {
            tally.placed += start.tickets.len();
            tally.satisfaction += start.satisfaction.iter().sum::<f64>();
            tally.waited += start.tickets.iter().map(|ticket| ticket.waited).sum::<Duration>();
        }
    }
}

/// At every arrival and whenever a threshold is crossed: the oldest ticket that can play takes the
/// first game in the list that it and enough others accept, with the oldest of those.
fn play_first_fit(games: &[(Game, Vec<String>)], visits: &[Visit], tally: &mut Tally) {
    let tastes: Vec<_> = visits.iter().map(|visit| Taste::new(&visit.order, games)).collect();
    let crossings = |(visit, taste): (&Visit, &Taste)| {
        let waits =
            (0..games.len()).filter_map(|game| taste.wait_for(game)).chain([Duration::ZERO]);
        waits.map(|wait| visit.at + wait).collect::<std::collections::BTreeSet<_>>()
    };
    let moments: std::collections::BTreeSet<_> =
        visits.iter().zip(&tastes).flat_map(crossings).collect();
    let mut waiting = Vec::new();
    let mut arrivals = (0..visits.len()).peekable();
    for now in moments {
        waiting.extend(std::iter::from_fn(|| arrivals.next_if(|who| visits[*who].at <= now)));
        waiting.retain(|who| now < visits[*who].leaves);
        let accepts = |who: usize, game| tastes[who].accepts(game, now - visits[who].at);
        let fit = |waiting: &[usize], first: usize, game: usize| {
            let others = waiting.iter().copied().filter(|who| *who != first && accepts(*who, game));
            let players: Vec<_> =
                [first].into_iter().chain(others).take(games[game].0.seats()).collect();
            (players.len() == games[game].0.seats()).then_some((game, players))
        };
        let first_for = |waiting: &[usize], first: usize| {
            (0..games.len())
                .filter(|game| accepts(first, *game))
                .find_map(|game| fit(waiting, first, game))
        };
        while let Some((game, players)) =
            waiting.iter().find_map(|first| first_for(&waiting, *first))
        {
            waiting.retain(|who| !players.contains(who));
            tally.placed += players.len();
            tally.satisfaction +=
                players.iter().map(|who| tastes[*who].satisfaction(game)).sum::<f64>();
            tally.waited += players.iter().map(|who| now - visits[*who].at).sum::<Duration>();
        }
    }
}

/// Five days of each of several communities, so that the one in the ratio can be seen among its
/// neighbours.
fn against_first_fit(key: &str) {
    let mut ratio = 0.0;
    for (size, casual_share) in [(0.25, 0.0), (1.0, 0.0), (4.0, 0.0), (1.0, 0.33)] {
        let arrivals = size * SMALL_COMMUNITY;
        let mut ours = Tally::default();
        let mut theirs = Tally::default();
        let mut visitors = 0;
        for seed in 0..5 {
            let mut dice = Dice::new(seed);
            let listings = small_offer(&mut dice);
            let visits = day(&mut dice, &listings, arrivals, casual_share);
            play_ours(&listings, &visits, &mut ours);
            play_first_fit(&all_games(&listings), &visits, &mut theirs);
            visitors += visits.len();
        }
        let own = ours.satisfaction / theirs.satisfaction;
        println!(
            "{arrivals} arrivals a day, {casual_share} of them without wishes, {visitors} in all: {own:.3} times the satisfaction of first-fit"
        );
        for (name, Tally { placed, satisfaction, waited }) in
            [("ours", ours), ("first-fit", theirs)]
        {
            let mean = satisfaction / placed as f64;
            let wait = waited.as_secs_f64() / placed as f64;
            println!(
                "  {name:9} placed {placed}, mean satisfaction {mean:.3}, mean wait {wait:.0} s"
            );
        }
        if (size, casual_share) == (1.0, 0.0) {
            ratio = own;
        }
    }
    println!("ratio {key} {ratio:.4}");
}

/// Twelve variants on 200 maps, and a queue that has had every wish scored once.
fn big_queue(dice: &mut Dice, count: usize) -> (Queue, Vec<Order>) {
    let listings =
        listings(4, &[4, 6, 8, 10, 12, 16], &[3, 4, 5, 6, 7, 8], &random_maps(dice, 200));
    let mut queue = queue_of(&listings, |options| options.max_tickets = usize::MAX);
    let orders = orders(dice, &listings, count);
    let began = Instant::now();
    for order in orders.iter().take(2000) {
        queue.join(ticket_of(0, order.clone()), Duration::ZERO).unwrap();
    }
    queue.cancel(TicketId(0), Duration::ZERO);
    println!(
        "{} games; scoring each wish once took {:.2?}",
        queue.offer().games().count(),
        began.elapsed()
    );
    (queue, orders)
}

/// The median time of a pass that finds every ticket new, having waited up to a minute, and forms
/// all their matches.
fn full_pass(queue: &mut Queue, orders: &[Order], rounds: usize) -> Duration {
    let mut times = Vec::new();
    let mut outcome = (0, 0);
    for _ in 0..rounds {
        for (id, order) in (0..).zip(orders) {
            let mut ticket = ticket_of(id, order.clone());
            ticket.waited = secs(60).mul_f64(1.0 - id as f64 / orders.len() as f64);
            queue.join(ticket, Duration::ZERO).unwrap();
        }
        let began = Instant::now();
        let matches = std::iter::from_fn(|| queue.poll(Duration::ZERO, &[], usize::MAX)).count();
        times.push(began.elapsed());
        outcome = (matches, queue.waiting());
        for id in 0..orders.len() as u64 {
            queue.cancel(TicketId(id), Duration::ZERO);
        }
        starts(queue, Duration::ZERO);
    }
    times.sort();
    let median = times[rounds / 2];
    println!(
        "a full pass over {} tickets: {median:.2?}, {} matches, {} left",
        orders.len(),
        outcome.0,
        outcome.1
    );
    median
}

fn pass_growth(key: &str) {
    let (mut queue, orders) = big_queue(&mut Dice::new(1), 100_000);
    // In turns, so that a busy moment of the machine falls on both.
    let ratio = |_| {
        let small = full_pass(&mut queue, &orders[..10_000], 5);
        full_pass(&mut queue, &orders, 1).div_duration_f64(small)
    };
    let mut ratios = [0; 3].map(ratio);
    ratios.sort_by(f64::total_cmp);
    println!("ratio {key} {:.2}", ratios[1]);
}

/// Ten thousand of the usual people cannot stay in a pool, since they would be matched. So the
/// joins are to a pool of so many who each insist on one game, and a join's time includes the
/// search for a match and any start.
fn join_against_pass(key: &str) {
    let mut dice = Dice::new(1);
    let (mut queue, orders) = big_queue(&mut dice, 10_000);
    let pass = full_pass(&mut queue, &orders, 9);
    let games = queue.offer().games().collect::<Vec<_>>();
    let now = Duration::ZERO;
    let mut ids = 0..;
    let mut times = Vec::new();
    let mut matches = 0;
    for order in &orders[..1000] {
        while queue.waiting() < 10_000 {
            let game = dice.pick(&games);
            let insists = format!(
                "game {}, map = {} +5, player count = {} +5",
                game.variant,
                game.map,
                game.seats()
            );
            queue.join(ticket_of(ids.next().unwrap(), insists.parse().unwrap()), now).unwrap();
            starts(&mut queue, now);
        }
        let ticket = ticket_of(ids.next().unwrap(), order.clone());
        let began = Instant::now();
        queue.join(ticket, now).unwrap();
        matches += starts(&mut queue, now).len();
        times.push(began.elapsed());
    }
    times.sort();
    let mean = times.iter().sum::<Duration>() / times.len() as u32;
    println!(
        "a join: mean {mean:.2?}, median {:.2?}, 99th percentile {:.2?}; {matches} of 1000 began a match",
        times[500], times[990]
    );
    println!("ratio {key} {:.1}", pass.div_duration_f64(mean));
}
