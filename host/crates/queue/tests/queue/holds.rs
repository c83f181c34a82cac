//! Looking ahead, and rooms.

use std::sync::Arc;

use retick_queue::*;
use retick_script::Mode;

use crate::stage::*;

const SOON: &str = "FFA required, mod = tag +10, player count >= 6 +10";

/// Three could start at once, and the ticket 9 accepts a game of four at half its deadline.
fn with_latecomer(deadline: u64, others: &str) -> Stage {
    let mut stage = Stage::usual();
    stage.join([9], &format!("{SOON}, deadline {deadline}"));
    stage.join(1..=3, &format!("FFA required, {others}"));
    stage.poll();
    stage
}

#[test]
fn a_game_is_held_only_if_the_wait_is_brief_and_within_every_deadline() {
    for (deadline, others, expected) in [
        (60, "deadline 300", (30.0, vec![1, 2, 3, 9])),
        (62, "deadline 300", (0.0, vec![1, 2, 3])),
        (40, "deadline 20", (20.0, vec![1, 2, 3, 9])),
        (40, "deadline 19", (0.0, vec![1, 2, 3])),
    ] {
        let mut stage = with_latecomer(deadline, others);
        stage.run_to(100);
        assert_eq!(stage.matches(), [expected]);
    }
}

#[test]
fn a_hold_ends_when_the_awaited_player_leaves_and_is_not_renewed_for_others() {
    let mut stage = with_latecomer(60, "deadline 300");
    stage.run_to(10);
    stage.says(1, "is ready, and waits up to 20 s for others");
    stage.queue.cancel(TicketId(9), stage.now);
    stage.poll();
    assert_eq!(stage.matches(), [(10.0, vec![1, 2, 3])]);

    let mut stage = with_latecomer(60, "deadline 300");
    stage.run_to(25);
    stage.join([10], &format!("{SOON}, deadline 20"));
    stage.run_to(100);
    assert_eq!(stage.matches(), [(30.0, vec![1, 2, 3, 9])]);
}

#[test]
fn a_full_game_is_held_if_two_smaller_ones_will_place_more() {
    let mut stage =
        Stage::new(&[listing("ffa", "tag", Mode::Ffa, &[3, 4], &[map("moor", &[], 8)])], |_| {});
    stage.join(1..=4, "deadline 300");
    stage.join(5..=6, "player count = 3 required, deadline 300");
    stage.poll();
    assert_eq!(stage.started.len(), 2);

    let mut listings = usual();
    listings[1].line_ups.truncate(2);
    let mut stage = Stage::new(&listings, |_| {});
    stage.join(1..=4, "FFA required");
    stage.join(5..=6, "1v1 forbidden, mod = race +10, deadline 20");
    stage.run_to(100);
    assert_eq!(
        stage.matches().iter().map(|(at, who)| (*at, who.len())).collect::<Vec<_>>(),
        [(20.0, 3); 2]
    );
}

fn with_running_match(order: &str, ends_in: u64) -> Stage {
    let mut stage = Stage::usual();
    let tickets: Arc<[_]> = (11..=13).map(|id| ticket(id, order)).collect();
    let mut running = Running::new(1, stage.queue.offer().games().nth(3).unwrap(), tickets);
    running.ends_in = Some(secs(ends_in));
    stage.running.push(running);
    stage.join(1..=3, "FFA required, deadline 300");
    stage.poll();
    stage
}

#[test]
fn a_game_waits_for_a_match_that_is_about_to_free_players_who_want_a_bigger_one() {
    let big = "player count >= 6 +10";
    let mut stage = with_running_match(big, 12);
    stage.says(1, "a match that is about to end");
    stage.run_to(12);
    stage.join(11..=13, big);
    stage.poll();
    assert_eq!(stage.matches(), [(12.0, vec![1, 2, 3, 11, 12, 13])]);

    assert_eq!(with_running_match(big, 45).matches(), [(0.0, vec![1, 2, 3])]);
    assert_eq!(with_running_match("FFA +5", 12).matches(), [(0.0, vec![1, 2, 3])]);
    let mut overrun = with_running_match(big, 12);
    overrun.run_to(100);
    assert_eq!(overrun.matches(), [(30.0, vec![1, 2, 3])]);
    let mut deserted = with_running_match(big, 12);
    deserted.run_to(15);
    deserted.running.clear();
    deserted.poll();
    assert_eq!(deserted.matches(), [(15.0, vec![1, 2, 3])]);
}

#[test]
fn the_end_of_a_match_is_told_from_past_lengths_and_from_who_is_out() {
    let past = [secs(100), secs(300), secs(320), secs(900)];
    assert_eq!(time_left(secs(200), &[], 5, 0), None);
    assert_eq!(time_left(secs(200), &past, 5, 0), Some(secs(120)));
    assert_eq!(time_left(secs(200), &[], 5, 2), Some(secs(200)));
    assert_eq!(time_left(secs(1000), &past, 5, 0), Some(secs(250)));
    let left = [0, 1, 2, 3, 4].map(|out| time_left(secs(200), &past, 5, out).unwrap());
    assert!(
        left[1..].is_sorted_by(|a, b| a > b) && left[3] < secs(30) && left[4].is_zero(),
        "{left:?}"
    );
}

#[test]
fn an_open_room_shows_its_guests_and_waits_a_little_for_anyone_to_join() {
    let mut stage = Stage::new(&usual(), |options| options.room_wait = secs(10));
    stage.join(1..=2, "FFA required, map = yard +4");
    stage.run_to(5);
    let rooms = stage.queue.rooms(stage.now);
    let shown: Vec<_> = rooms.iter().map(|room| (room.id.0.as_str(), room.players)).collect();
    assert_eq!(
        shown,
        [("tag-duel", 0), ("tag-ffa", 2), ("race-teams", 0), ("tag-ffa/ffa/yard", 2)]
    );
    assert_eq!((rooms[3].game.as_ref().unwrap().seats(), rooms[3].starts_in), (3, None));

    stage.join([3], "room tag-ffa/ffa/yard");
    stage.run_to(8);
    let room = stage.queue.rooms(stage.now).pop().unwrap();
    assert_eq!(
        (room.guests, room.joined, room.starts_in),
        (vec![TicketId(1), TicketId(2)], vec![TicketId(3)], Some(7.0))
    );
    stage.join([4], "room tag-ffa");
    stage.run_to(100);
    assert_eq!(
        (stage.matches(), stage.started[0].1.game.map.as_str()),
        (vec![(15.0, vec![1, 2, 3, 4])], "yard")
    );

    stage.join(5..=6, "1v1 +1");
    stage.poll();
    assert_eq!(stage.matches()[1], (100.0, vec![5, 6]), "a game that cannot grow does not wait");
    let refused = stage.queue.join(ticket(7, "room tag-ffa/ffa/mars"), stage.now);
    assert_eq!(refused.unwrap_err().to_string(), "there is no room `tag-ffa/ffa/mars`");
}

#[test]
fn ticks_and_extras_never_relax_and_their_holders_move_among_the_standing_rooms() {
    let mut listings = usual();
    listings[0].ranked = true;
    listings[2].extras = vec!["night".into()];
    let mut stage = Stage::new(&listings, |_| {});
    let standing = |stage: &Stage| {
        let mut rooms = stage.queue.rooms(stage.now).into_iter();
        rooms.find(|room| room.guests.contains(&TicketId(1))).unwrap().id.0
    };
    stage.join([1], "game tag-ffa, game Race-Teams, size ffa, size small teams, without ranked");
    stage.join([2], "with ranked");
    stage.run_to(1000);
    assert_eq!(standing(&stage), "tag-ffa");
    stage.join(3..=4, "with night");
    stage.join([5], "size big teams");
    stage.run_to(2000);
    assert_eq!((standing(&stage).as_str(), stage.started.len()), ("race-teams", 0));
    stage.join([6], "mod = race +3");
    stage.poll();
    assert_eq!(stage.matches(), [(2000.0, vec![1, 3, 4, 6])]);
}
