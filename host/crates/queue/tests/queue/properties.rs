//! The queue against brute force, on random pools.

use std::collections::BTreeMap;
use std::time::Duration;

use retick_queue::*;
use retick_script::{Mode, ScriptError};

use crate::stage::*;

fn random_offer(dice: &mut Dice) -> Vec<Listing> {
    let mut listings = listings(2, &[4, 6], &[3, 5], &random_maps(dice, 4));
    listings.retain(|listing| listing.name == "mod0-ffa" || dice.chance(0.7));
    for listing in listings.iter_mut().skip(1) {
        listing.maps.truncate(dice.within(1, 4) as usize);
    }
    listings
}

/// Some wishes are filters, and some name what this offer lacks.
fn any_order(dice: &mut Dice) -> Order {
    let mut order =
        random_order(dice, &["mod0", "mod1"], &["map0", "map1", "map2", "map3", "nowhere"]);
    order.wishes.truncate(dice.within(0, 7) as usize);
    for wish in &mut order.wishes {
        wish.need = dice.chance(0.08).then(|| *dice.pick(&[Need::Required, Need::Forbidden]));
    }
    order
}

#[test]
fn nobody_is_placed_under_a_threshold_or_twice_and_no_game_is_left_once_holds_have_ended() {
    let mut placed = 0;
    let mut held = 0;
    for seed in 0..120 {
        let mut dice = Dice::new(seed);
        let listings = random_offer(&mut dice);
        let games = all_games(&listings);
        let mut stage = Stage::new(&listings, |options| options.seed = seed);
        let mut waiting = BTreeMap::<u64, (Taste, Duration)>::new();
        // Every fourth run has crowds too big to be divided exactly, and every twentieth too big to
        // be planned twice.
        let crowd = [(20, 100), (4, 25), (1, 2)]
            .into_iter()
            .find(|(every, _)| seed % every == 0)
            .unwrap()
            .1;
        for round in 0..10 {
            for id in (0..dice.within(0, crowd) as u64).map(|index| round * 1000 + index) {
                let order = any_order(&mut dice);
                let taste = Taste::new(&order, &games);
                stage.add(ticket_of(id, order));
                assert_eq!(
                    stage.status(id).max_points,
                    taste.max.map(|max| max as f64),
                    "seed {seed}"
                );
                waiting.insert(id, (taste, stage.now));
            }
            if let Some((id, _)) = dice.chance(0.2).then(|| waiting.pop_last()).flatten() {
                stage.queue.cancel(TicketId(id), stage.now);
            }
            stage.run_to(stage.now.as_secs() + dice.within(1, 90) as u64);
            for (at, start) in stage.started.drain(..) {
                let game = games.iter().position(|(game, _)| *game == start.game).unwrap();
                assert_eq!(ids(&start).len(), start.game.seats());
                for id in ids(&start) {
                    let (taste, since) =
                        waiting.remove(&id).expect("it waits, and is in no other match");
                    assert!(
                        taste.accepts(game, at - since),
                        "seed {seed}: {id} is under the threshold"
                    );
                    placed += 1;
                }
            }
            assert_eq!(stage.queue.waiting(), waiting.len());
            let (holds, free): (Vec<_>, Vec<_>) =
                waiting.iter().partition(|(id, _)| stage.status(**id).held);
            held += holds.len();
            assert!(
                holds.iter().all(|(_, (taste, since))| stage.now < *since + taste.deadline),
                "seed {seed}"
            );
            for (index, (game, _)) in games.iter().enumerate() {
                let willing = free
                    .iter()
                    .filter(|(_, (taste, since))| taste.accepts(index, stage.now - *since));
                assert!(willing.count() < game.seats(), "seed {seed}: {game} could start");
            }
        }
        stage.run_to(stage.now.as_secs() + 600);
        let left: Vec<_> =
            waiting.keys().filter_map(|id| stage.queue.explain(TicketId(*id), stage.now)).collect();
        assert!(left.iter().all(|status| !status.held && !status.reason.is_empty()), "seed {seed}");
    }
    assert!(placed > 3000 && held > 10, "{placed} placed, {held} held");
}

#[test]
fn a_small_pool_gets_the_most_players_and_then_the_greatest_satisfaction() {
    let mut with_choice = 0;
    for seed in 0..150 {
        let mut dice = Dice::new(seed);
        let listings = random_offer(&mut dice);
        let games = all_games(&listings);
        let mut people = Vec::new();
        let mut queue = queue_of(&listings, |options| options.hold = Duration::ZERO);
        for id in 0..dice.within(2, 9) as u64 {
            let mut ticket = ticket_of(id, any_order(&mut dice));
            ticket.waited = ticket.order.deadline.mul_f64(1.5 * dice.share());
            people.push((Taste::new(&ticket.order, &games), ticket.waited));
            queue.join(ticket, secs(0)).unwrap();
        }
        let ours: Vec<_> =
            starts(&mut queue, secs(0)).into_iter().flat_map(|start| start.satisfaction).collect();
        let outcomes = outcomes(&people, &games);
        let (players, satisfaction) = *outcomes.last().unwrap();
        assert_eq!(ours.len(), players, "seed {seed}");
        assert!(
            (ours.iter().sum::<f64>() - satisfaction).abs() < 1e-3,
            "seed {seed}: {ours:?}, not {satisfaction}"
        );
        with_choice += usize::from(outcomes.len() > 2);
    }
    assert!(with_choice > 50, "{with_choice}");
}

#[test]
fn parties_stay_whole_and_play_whenever_their_sizes_fill_the_teams() {
    let listings = [listing("teams", "teams", Mode::Teams, &[8], &[map("moor", &[], 8)])];
    let mut played = 0;
    for seed in 0..200 {
        let mut dice = Dice::new(seed);
        let mut sizes: BTreeMap<_, _> = (0..dice.within(2, 18) as u64)
            .map(|index| (index * 10, *dice.pick(&[1, 2, 3, 3, 3, 3, 4])))
            .collect();
        let mut stage = Stage::new(&listings, |_| {});
        for (id, size) in &sizes {
            stage.add(party(*id, *size, ""));
        }
        stage.run_to(60);
        for (_, start) in &stage.started {
            for team in start.seats.chunks(4) {
                let tickets: std::collections::BTreeSet<_> =
                    team.iter().map(|seat| seat.as_ref().unwrap().id.0 / 10 * 10).collect();
                assert_eq!(
                    tickets.iter().map(|id| sizes.remove(id).unwrap()).sum::<u64>(),
                    4,
                    "seed {seed}"
                );
            }
            played += 1;
        }
        let mut reachable = std::collections::BTreeSet::from([(0, 0)]);
        for size in sizes.values() {
            reachable.extend(
                reachable.clone().into_iter().flat_map(|(a, b)| [(a + size, b), (a, b + size)]),
            );
        }
        assert!(!reachable.contains(&(4, 4)), "seed {seed}: {sizes:?} could play");
    }
    assert!(played > 100);
}

/// Its attribute depends on the line-up and the map together, and gives partial points.
struct Crowding(Vec<Attribute>);

impl Rater for Crowding {
    fn attributes(&self) -> &[Attribute] {
        &self.0
    }

    fn rate(
        &mut self,
        _: usize,
        _: &Condition,
        games: &[Candidate],
    ) -> Result<Vec<f32>, ScriptError> {
        Ok(games
            .iter()
            .map(|game| game.players as f32 / if game.map == "moor" { 16.0 } else { 10.0 })
            .collect())
    }
}

#[test]
fn an_attribute_may_give_partial_points_for_the_line_up_and_the_map_together() {
    let attribute =
        Attribute { name: "crowded".into(), about: String::new(), operand: Operand::None };
    let mut stage = Stage::of(Queue::new(
        Offer::new(usual()),
        Some(Box::new(Crowding(vec![attribute]))),
        Default::default(),
    ));
    stage.join([1, 2], "crowded +5, deadline 100");
    assert_eq!(stage.status(1).max_points, Some(4.0));
    stage.run_to(100);
    assert_eq!(stage.matches(), [(75.0, vec![1, 2])]);
    assert!(stage.started[0].1.game.map != "moor" && stage.started[0].1.satisfaction == [0.25; 2]);
}

#[test]
fn thousands_come_and_go_while_an_old_ticket_keeps_its_place() {
    let mut stage = Stage::usual();
    stage.join([0], "1v1 required, map = pond +10, map = yard +5, deadline 4000");
    for round in 1..1200 {
        stage.join([2 * round, 2 * round + 1], "1v1 required, map = moor required");
        stage.run_to(round);
    }
    stage.join([1], "map = yard required");
    stage.run_to(4000);
    assert_eq!((stage.started.len(), stage.matches().pop()), (1200, Some((2000.0, vec![0, 1]))));
}

#[test]
fn a_day_of_unmatchable_tickets_costs_a_pass_a_minute() {
    let mut stage =
        Stage::new(&[listing("teams", "teams", Mode::Teams, &[6], &[map("moor", &[], 8)])], |_| {});
    for id in 0..250 {
        stage.add(party(2 * id, 2, "map = moor +3, deadline 600"));
    }
    stage.join(1000..1250, "map = moor -1");
    stage.run_to(86_400);
    assert_eq!((stage.started.len(), stage.queue.waiting(), stage.queue.passes()), (0, 500, 1441));
    stage.says(0, "their parties do not fit");
}
