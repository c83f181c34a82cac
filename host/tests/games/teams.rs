//! The queue with a team hook.

use std::time::Duration;

use retick::queue::{Event, Member, Offer, PlayerId, Queue, QueueOptions, Start, Ticket, TicketId};
use retick_testkit::fixtures::assert_contains;

use crate::support::*;

/// Gives each of two sides one heart. The computer counts as one.
const ONE_HEART: &str = "
  local teams, hearts, others = {}, 0, 0
  for index, entrant in ipairs(entrants) do
    if entrant.profile:option('suit') == 'hearts' then
      teams[index], hearts = hearts, hearts + 1
    else
      teams[index], others = others, others + 1
    end
  end
  if hearts > 2 or others > 2 then return nil, 'each side needs one heart' end
  return teams";

/// A queue for two against two with this hook, and for a duel of `arena`.
fn queue(hook: &str) -> Queue {
    let game = format!(
        "line_ups = {{ {{ mode = 'teams', teams = {{ 2, 2 }} }} }},
         divide = function(_, entrants) {hook} end, --"
    );
    let library = library(&PARLOUR.replace("line_ups =", &game), "");
    let variants = ["test", "arena-duel"].map(|name| library.variant(name).unwrap());
    Queue::new(Offer::of(variants), None, QueueOptions::default())
}

fn member(id: u64, suit: &str) -> Member {
    let mut member = Member::new(PlayerId(id), suit);
    member.options = [("test".into(), [("suit".into(), vec![suit.into()])].into())].into();
    member
}

fn join(queue: &mut Queue, id: u64, suits: &[&str], order: &str) {
    let members = (0..).zip(suits).map(|(nth, suit)| member(100 * id + nth, suit));
    let ticket = Ticket::new(TicketId(id), members.collect(), order.parse().unwrap());
    queue.join(ticket, Duration::ZERO).unwrap();
}

/// The matches that start in the first so many seconds.
fn starts(queue: &mut Queue, seconds: u64) -> Vec<Start> {
    let mut starts = Vec::new();
    for half_second in 0..=2 * seconds {
        while let Some(event) = queue.poll(Duration::from_millis(500 * half_second), &[], 1000) {
            let Event::Start(start) = event else { panic!("{event:?}") };
            starts.push(start);
        }
    }
    starts
}

/// Each side's suits, in order.
fn sides(start: &Start) -> Vec<String> {
    let suit =
        |seat: &Option<Member>| seat.as_ref().map_or("computer".into(), |it| it.name.clone());
    let side = |seats: &[Option<Member>]| {
        let mut suits: Vec<String> = seats.iter().map(suit).collect();
        suits.sort();
        suits.join(" ")
    };
    start.seats.chunks(2).map(side).collect()
}

#[test]
fn a_refused_group_is_told_what_it_lacks_and_plays_once_that_comes() {
    let mut queue = queue(ONE_HEART);
    for id in 1..=5 {
        join(&mut queue, id, &[if id == 5 { "hearts" } else { "clubs" }], "game test");
    }
    assert!(starts(&mut queue, 0).is_empty());
    let reason = queue.explain(TicketId(1), Duration::ZERO).unwrap().reason;
    assert_eq!(reason, "Parlour 2v2 on parlour cannot start: each side needs one heart.");

    join(&mut queue, 6, &["hearts"], "game test");
    let [start] = &starts(&mut queue, 0)[..] else { panic!() };
    assert_eq!(sides(start), ["clubs hearts", "clubs hearts"]);
    assert_eq!(start.tickets.iter().map(|it| it.id.0).collect::<Vec<_>>(), [1, 2, 5, 6]);
}

#[test]
fn the_few_who_are_needed_are_found_in_a_crowd() {
    let mut queue = queue(ONE_HEART);
    for id in 1..=2000 {
        join(&mut queue, id, &[if id % 100 == 0 { "hearts" } else { "clubs" }], "game test");
    }
    let starts = starts(&mut queue, 0);
    assert_eq!(starts.len(), 10);
    assert!(starts.iter().all(|start| sides(start) == ["clubs hearts", "clubs hearts"]));
}

#[test]
fn those_who_are_refused_get_another_game_or_the_computer() {
    let mut queue = self::queue(ONE_HEART);
    for id in 1..=4 {
        join(&mut queue, id, &["clubs"], "deadline 10");
    }
    let games: Vec<_> = starts(&mut queue, 0).into_iter().map(|start| start.game.variant).collect();
    assert_eq!(games, ["arena-duel", "arena-duel"]);

    let mut queue = self::queue(ONE_HEART);
    for id in 1..=4 {
        join(&mut queue, id, &["clubs"], "game test, deadline 10, fill");
    }
    let filled: Vec<_> = starts(&mut queue, 10).iter().flat_map(sides).collect();
    assert_eq!(filled, ["clubs computer"; 4]);
}

#[test]
fn a_hook_that_faults_or_answers_badly_is_left_out() {
    let hooks = ["error('no')", "while true do end", "return { 0, 0, 0, 0 }", "return { 9 }"];
    for hook in hooks.into_iter().chain(["return { 0, 1, 0, 1 }"]) {
        let mut queue = queue(hook);
        join(&mut queue, 1, &["clubs", "clubs"], "game test");
        join(&mut queue, 2, &["hearts", "hearts"], "game test");
        let [start] = &starts(&mut queue, 0)[..] else { panic!("{hook}") };
        let mut sides = sides(start);
        sides.sort();
        assert_eq!(sides, ["clubs clubs", "hearts hearts"], "{hook}");
    }
}

#[test]
fn a_slow_hook_is_asked_a_little_at_a_time_until_everyone_plays() {
    let mut queue = queue(&format!("for _ = 1, 200000 do end {ONE_HEART}"));
    for id in 1..=40 {
        let mut member = member(id, if id % 2 == 0 { "hearts" } else { "clubs" });
        let rating = retick::queue::Rating { mean: 20.0 + id as f64 / 8.0, deviation: 1.0 };
        member.ratings.insert("parlour".into(), rating);
        let ticket = Ticket::new(TicketId(id), vec![member], "game test".parse().unwrap());
        queue.join(ticket, Duration::ZERO).unwrap();
    }
    let at_once = starts(&mut queue, 0).len();
    assert!(at_once < 10, "{at_once}");
    assert_eq!(at_once + starts(&mut queue, 60).len(), 10);
}

#[test]
fn a_ticket_with_a_bad_pick_is_refused() {
    let ticket = Ticket::new(TicketId(1), vec![member(1, "stars")], Default::default());
    let error = queue(ONE_HEART).join(ticket, Duration::ZERO).unwrap_err();
    assert_contains(&error.to_string(), "in `test`, there is no choice for `suit` named `stars`");
}
