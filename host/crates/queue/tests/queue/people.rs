//! What people meet in the queue: reasons, ready checks, ratings, computers and colours.

use std::sync::Arc;

use retick_queue::*;
use retick_script::Mode;

use crate::stage::*;

#[test]
fn odd_wishes_end_in_a_match_or_a_reason() {
    for order in
        ["", "FFA 0, 1v1 +0", "FFA -3, water map -10", "map = atlantis +5", "mod = chess -5"]
    {
        let mut stage = Stage::usual();
        stage.join([1], order);
        stage.run_to(500);
        stage.says(1, "needs 1 more player.");
        stage.join([2], order);
        stage.poll();
        assert_eq!(stage.matches(), [(500.0, vec![1, 2])], "{order}");
    }
    for (order, reason) in [
        ("mod = tag -2, mod = race -3", "negative points from your wishes (-2 at best)"),
        ("map = atlantis required", "there is no map `atlantis`"),
        ("FFA required, mod = tag forbidden", "No game on offer passes your filters."),
    ] {
        let mut stage = Stage::usual();
        stage.join(1..=8, &format!("{order}, fill"));
        stage.run_to(500);
        stage.says(1, reason);
        assert!(stage.started.is_empty());
    }
    let mut stage = Stage::new(&[], |_| {});
    stage.join([1], "fill");
    stage.run_to(500);
    stage.says(1, "no games");
}

#[test]
fn a_filter_holds_past_the_deadline_where_a_weight_does_not() {
    for (order, expected) in
        [("water map +10", vec![(10.0, vec![1, 2])]), ("water map +10 required", vec![])]
    {
        let mut stage = Stage::usual();
        stage.join([1], &format!("{order}, deadline 10"));
        stage.join([2], "water map forbidden");
        stage.run_to(5000);
        assert_eq!(stage.matches(), expected);
    }
}

#[test]
fn a_status_gives_the_threshold_and_what_the_nearest_game_lacks() {
    let mut stage = Stage::usual();
    stage
        .join([1], "mod = tag +4, player count >= 4 +6, map = moor +2, map = moo +1, deadline 120");
    stage.poll();
    let nearest = stage.status(1).nearest.unwrap();
    assert_eq!(
        (nearest.game.to_string().as_str(), nearest.missing_players),
        ("tag-ffa 4-player FFA on moor", 3)
    );
    stage.join([2], "1v1 required");
    stage.run_to(20);
    let status = stage.status(1);
    assert_eq!((status.max_points, status.threshold, status.waited), (Some(12.0), 10.0, 20.0));
    assert_eq!(
        status.reason,
        "tag-duel 1v1 on moor has its players, and earns 6 points, which you accept in 40 s."
    );
    assert_eq!(status.nearest.unwrap().unmet, ["player count >= 4 +6"]);
    assert_eq!(
        status.notes,
        ["`map = moo +1` meets no game, as there is no map `moo`; did you mean `moor`?"]
    );
}

#[test]
fn a_change_keeps_the_waiting_time_and_a_refused_one_keeps_the_ticket() {
    let mut stage = Stage::new(&usual(), |options| options.max_tickets = 2);
    stage.join([1], "FFA +10, deadline 100");
    stage.join([2], "1v1 required");
    stage.run_to(50);
    assert!(stage.queue.join(ticket(1, "FAA +1"), stage.now).is_err());
    assert_eq!(stage.queue.join(ticket(3, ""), stage.now), Err(TicketError::Full(2)));
    assert_eq!(stage.queue.join(party(1, 2, ""), stage.now), Err(TicketError::Twice("p2".into())));
    stage.join([1], "FFA +10, deadline 60");
    stage.run_to(100);
    assert_eq!(stage.matches(), [(60.0, vec![1, 2])]);
}

#[test]
fn someone_who_is_always_the_worse_choice_is_not_passed_over_for_ever() {
    let mut stage = Stage::usual();
    stage.join([0], "1v1 required");
    for round in 1..=6 {
        stage.join([10 * round, 10 * round + 1], "FFA required");
        stage.join([10 * round + 2], "");
        stage.run_to(100 * round);
    }
    assert_eq!(stage.matches().iter().position(|(_, who)| who.contains(&0)), Some(3));
}

#[test]
fn a_full_server_serves_the_oldest_first_when_it_has_room_again() {
    let mut stage = Stage::usual();
    stage.room = 0;
    for id in 0..40 {
        stage.join([id], "1v1 required");
        stage.run_to(id + 1);
    }
    stage.says(0, "no room for another match");
    for round in 0..20 {
        stage.room = 1;
        stage.poll();
        assert_eq!(stage.matches()[round as usize..], [(40.0, vec![2 * round, 2 * round + 1])]);
    }
}

fn with_ready_check() -> Stage {
    Stage::new(&usual(), |options| options.ready_check = Some(secs(15)))
}

#[test]
fn four_start_though_a_fifth_always_declines_and_comes_straight_back() {
    for is_silent in [false, true] {
        let mut stage = with_ready_check();
        stage.join(1..=5, "FFA required");
        for second in 1..=20 {
            stage.poll();
            while let Some(event) = stage.others.pop() {
                match event {
                    Event::ReadyCheck { players, .. } => {
                        for player in
                            players.into_iter().filter(|player| !is_silent || player.0 != 5)
                        {
                            stage.queue.answer(player, player.0 != 5, stage.now);
                        }
                    }
                    Event::Declined { player, until, .. } => {
                        assert_eq!((player, until), (PlayerId(5), stage.now + secs(60)));
                        stage.join([5], "FFA required");
                    }
                    _ => {}
                }
                stage.poll();
            }
            stage.run_to(second);
        }
        let at = if is_silent { 15 } else { 0 };
        assert_eq!(stage.matches(), [(at as f64, vec![1, 2, 3, 4])]);
        assert_eq!(stage.started[0].1.tickets[0].waited, secs(at));
        stage.says(5, "After a declined match");
    }
}

#[test]
fn a_party_loses_only_the_one_who_declined_and_the_always_ready_are_not_asked() {
    let mut stage = with_ready_check();
    stage.add(party(1, 3, "FFA required, player count >= 4 +1"));
    stage.join([4], "FFA required, always ready");
    stage.poll();
    assert!(matches!(&stage.others[..], [Event::ReadyCheck { players, .. }] if players.len() == 3));
    assert_eq!(stage.queue.join(ticket(4, ""), stage.now), Err(TicketError::Matched));
    stage.queue.answer(PlayerId(2), false, stage.now);
    stage.join([5], "always ready");
    stage.poll();
    for player in [1, 3] {
        stage.queue.answer(PlayerId(player), true, stage.now);
    }
    stage.poll();
    assert_eq!(stage.matches(), [(0.0, vec![1, 3, 4, 5])]);
}

fn rated(id: u64, mod_name: &str, mean: f64, order: &str) -> Ticket {
    let mut ticket = ticket(id, order);
    ticket.members[0].ratings.insert(mod_name.into(), Rating { mean, deviation: 3.0 });
    ticket
}

#[test]
fn teams_are_as_even_as_ratings_allow() {
    for seed in 0..30 {
        let mut stage = Stage::usual();
        let mut dice = Dice::new(seed);
        let means: Vec<_> = (0..8).map(|_| dice.within(5, 45) as f64).collect();
        for (id, mean) in (0..).zip(&means) {
            stage.add(rated(id, "race", *mean, "player count = 8 required"));
        }
        stage.poll();
        let gap = |one_team: f64| (2.0 * one_team - means.iter().sum::<f64>()).abs();
        let ours = stage.started[0].1.seats[..4]
            .iter()
            .flatten()
            .map(|member| member.rating("race").mean)
            .sum();
        let teams = (0..256_u32).filter(|set| set.count_ones() == 4);
        let gaps =
            teams.map(|set| gap((0..8).filter(|at| set >> at & 1 == 1).map(|at| means[at]).sum()));
        assert_eq!(gap(ours), gaps.fold(f64::MAX, f64::min));
    }
}

#[test]
fn a_rating_window_widens_with_waiting_and_results_move_ratings() {
    let mut listings = usual();
    listings[0].ranked = true;
    listings[0].rating_window = Some(RatingWindow { start: 4.0, per_minute: 12.0 });
    let mut stage = Stage::new(&listings, |_| {});
    for (id, mean) in [(1, 10.0), (2, 30.0), (3, 33.0), (4, 50.0)] {
        stage.add(rated(id, "tag", mean, "1v1 required"));
    }
    stage.run_to(100);
    stage.says(1, "ratings are too far apart");
    stage.run_to(1000);
    assert_eq!(stage.matches(), [(0.0, vec![2, 3]), (180.0, vec![1, 4])]);
    assert!(stage.started[0].1.rated);

    // The figures of Weng and Lin's Bradley-Terry update for two newcomers.
    let after = Rating::after_match(&[vec![Rating::default()], vec![Rating::default()]], &[1, 0]);
    assert!(
        (after[1][0].mean - 27.635).abs() < 1e-3 && (after[0][0].mean - 22.365).abs() < 1e-3,
        "{after:?}"
    );
    assert!((after[0][0].deviation - 8.066).abs() < 1e-3);
}

#[test]
fn computers_fill_up_at_the_deadline_for_those_who_asked() {
    let mut stage = Stage::new(&usual(), |options| options.favourite = Some("race-teams".into()));
    stage.join([1], "1v1 forbidden, FFA forbidden, fill, deadline 10");
    stage.join([2], "1v1 forbidden, fill, deadline 500");
    stage.join([3], "mod = race required, deadline 5");
    stage.run_to(1000);
    let seats: Vec<_> = stage.started[0].1.seats.iter().map(Option::is_some).collect();
    assert_eq!(
        (stage.matches(), seats),
        (vec![(10.0, vec![1, 2])], vec![true, false, true, false])
    );

    stage.queue.cancel(TicketId(3), stage.now);
    stage.join([4], "FFA required, fill, never alone, deadline 1");
    stage.run_to(1100);
    stage.join([5], "fill");
    stage.poll();
    stage.join([6], "fill, deadline 2");
    stage.run_to(1200);
    assert_eq!(stage.matches()[1..], [(1100.0, vec![4, 5]), (1102.0, vec![6])]);
    assert_eq!(
        (stage.started[2].1.game.variant.as_str(), stage.started[2].1.game.seats()),
        ("race-teams", 4)
    );
}

#[test]
fn a_ticket_drops_into_a_running_match_once_that_is_good_enough() {
    let mut stage = Stage::usual();
    let game = stage
        .queue
        .offer()
        .games()
        .find(|game| game.teams == [3, 3] && game.map == "yard")
        .unwrap();
    stage.running.push(Running::new(7, game, Arc::new([])));
    stage.add(party(
        1,
        2,
        "mod = race required, mod = race +5, map = moor +5, drop in, deadline 100",
    ));
    stage.join([3], "mod = race required");
    stage.running[0].free = vec![1, 1];
    stage.run_to(49);
    stage.running[0].free = vec![1, 2];
    stage.poll();
    assert!(stage.others.is_empty());
    stage.run_to(50);
    assert!(
        matches!(&stage.others[..], [Event::DropIn { into: 7, ticket, teams }] if ticket.id.0 == 1 && *teams == [1, 1])
    );
}

#[test]
fn a_private_room_gets_the_best_game_for_exactly_its_people() {
    let mut stage = Stage::usual();
    stage.join([9], "");
    let tickets =
        [ticket(1, "mod = race +5"), ticket(2, "map = yard +2, mod = tag +1"), ticket(3, "FFA -1")];
    let start = stage.queue.arrange(&tickets, stage.now).unwrap();
    assert_eq!(
        (start.game.to_string().as_str(), ids(&start)),
        ("race-teams 2v2 on yard", vec![1, 2, 3])
    );
    let refused =
        stage.queue.arrange(&[ticket(1, "FFA required"), ticket(2, "1v1 required")], stage.now);
    assert!(refused.unwrap_err().to_string().starts_with("no game for 2 suits"));
    assert_eq!(stage.queue.waiting(), 1);
}

#[test]
fn affinity_runs_from_opposite_wishes_to_the_same() {
    let affinity = |one: &str, other: &str| {
        let mut stage = Stage::usual();
        stage.join([1], one);
        stage.join([2], other);
        (stage.queue.affinity(TicketId(1), TicketId(2)).unwrap() * 100.0).round()
    };
    assert_eq!(affinity("mod = tag +10", "mod = tag +10"), 100.0);
    assert_eq!(affinity("mod = tag +10", "mod = tag -10"), -100.0);
    assert_eq!(affinity("game tag-duel", "game tag-ffa"), -100.0);
    assert_eq!(affinity("mod = tag +10", ""), 0.0);
    assert!((30.0..95.0).contains(&affinity("mod = tag +10, map = moor +8", "mod = tag +10")));
    assert_eq!(affinity("game tag-ffa, big map +10", "big map -10"), -100.0);
    assert_eq!(affinity("game tag-ffa", ""), 100.0);
}

#[test]
fn a_party_is_not_set_against_itself_in_a_duel() {
    let mut stage =
        Stage::new(&[listing("duel", "tag", Mode::Duel, &[2], &[map("moor", &[], 2)])], |_| {});
    stage.add(party(1, 2, ""));
    stage.run_to(200);
    stage.says(1, "seats a party of 2");
}

#[test]
fn a_party_gets_a_team_unless_its_order_asks_for_a_free_for_all() {
    for (order, mode) in [
        ("", Mode::Teams),
        ("FFA +1", Mode::Ffa),
        ("size ffa", Mode::Ffa),
        ("FFA required", Mode::Ffa),
    ] {
        let mut stage = Stage::usual();
        stage.add(party(1, 3, &format!("fill, deadline 0, {order}")));
        stage.run_to(60);
        assert_eq!(stage.started[0].1.game.mode, mode, "{order}");
    }
}

#[test]
fn a_wish_for_a_map_that_no_ticked_game_has_gets_a_note() {
    let on =
        |name: &str, ground: &str| listing(name, "tag", Mode::Duel, &[2], &[map(ground, &[], 2)]);
    let mut stage = Stage::new(&[on("high", "moor"), on("low", "yard")], |_| {});
    stage.join([1], "game high, map = yard +3, map = moor +1");
    stage.poll();
    assert_eq!(stage.status(1).notes, ["`map = yard +3` meets none of the games that are ticked"]);
}
