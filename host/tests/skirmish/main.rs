//! The rules of the built-in `skirmish`, played through the library.

mod support;

use std::collections::BTreeSet;

use retick::{Entry, FrameLog, LeaveReason, Seat};
use support::*;

const SECOND: u32 = 20;
const BUILD: [&str; 3] = ["build-raiders", "build-gunners", "build-guards"];

#[test]
fn bases_lie_in_their_teams_start_boxes() {
    let boxes = [([2.0, 6.0], [46.0, 118.0]), ([154.0, 6.0], [198.0, 118.0])];
    for side in [1, 3, 8] {
        let bases = Table::built_in("skirmish", &[side, side], "steppe").bases();
        assert_eq!(bases.len() as u32, 2 * side);
        for (index, base) in bases.iter().enumerate() {
            let (min, max) = boxes[(base.seat / side) as usize];
            assert!(inside(base.at, min, max), "{base:?}");
            assert!(
                bases[..index].iter().all(|other| distance(base.at, other.at) > 15.0),
                "{bases:?}"
            );
        }
    }
}

#[test]
fn without_a_box_for_every_team_bases_spread_over_the_starts() {
    let places: Vec<_> =
        Table::built_in("skirmish", &[1; 4], "quarry").bases().iter().map(|base| base.at).collect();
    assert_eq!(places, [[12.0, 10.0], [108.0, 10.0], [108.0, 66.0], [12.0, 66.0]]);
}

#[test]
fn the_starting_units_are_shared_out_exactly() {
    let table = Table::custom(PLAIN, &[1; 3], &only_units(11));
    assert_eq!([0, 1, 2].map(|seat| table.units_of(seat).len()), [4, 4, 3]);
}

#[test]
fn a_base_makes_the_chosen_kind_every_second_up_to_the_cap() {
    let mut table =
        Table::custom(YARD, &[1, 1], &parameters(&[("start-units", 0), ("unit-cap", 6)]));
    table.press(0, "build-guards", [0.0; 2]);
    table.run(SECOND - 2);
    assert_eq!(table.units(), []);
    table.run(1);
    assert_eq!(table.values("skirmish.unit", "kind"), [2, 0]);
    table.press(1, "build-gunners", [0.0; 2]);
    table.run(10 * SECOND);
    assert_eq!(table.values("skirmish.unit", "kind"), [2, 0, 2, 1, 2, 1]);
    assert!(table.hud().contains(&"Guards, to beat raiders".into()), "{:?}", table.hud());
}

#[test]
fn new_units_go_to_the_latest_order() {
    let mut table =
        Table::custom(YARD, &[1, 1], &parameters(&[("start-units", 0), ("unit-cap", 8)]));
    table.press(0, "order", [5.0, 27.0]);
    table.run(12 * SECOND);
    let near =
        |seat, to| table.units_of(seat).iter().filter(|unit| distance(unit.at, to) < 4.0).count();
    assert_eq!((near(0, [5.0, 27.0]), near(1, [50.0, 10.0])), (4, 4));
}

#[test]
fn a_box_selects_exactly_the_own_units_inside() {
    let mut table = Table::custom(YARD, &[1, 1], &only_units(80));
    let min = [9.0, 2.0];
    let max = [58.0, 11.0];
    let (own, foreign): (Vec<Piece>, Vec<Piece>) = table
        .units()
        .into_iter()
        .filter(|unit| inside(unit.at, min, max))
        .partition(|unit| unit.seat == 0);
    assert!((5..35).contains(&own.len()) && !foreign.is_empty());
    let own: Vec<_> = own.iter().map(|unit| unit.id).collect();

    table.drag(0, [max[0], min[1]], [min[0], max[1]]);
    assert_eq!(table.selected(), own);
    let strokes = table.field("view.shape", "stroke");
    assert_eq!(
        table.ids("skirmish.unit").into_iter().filter(|id| strokes[id] != [0]).collect::<Vec<_>>(),
        own
    );

    let one = table.units_of(0)[7];
    let beside = [one.at[0] + 0.2, one.at[1]];
    table.drag(0, beside, beside);
    assert_eq!(table.selected(), [one.id]);
    table.press(0, "select-all", [0.0; 2]);
    assert_eq!(table.selected(), table.units_of(0).iter().map(|unit| unit.id).collect::<Vec<_>>());
    table.drag(0, [20.0, 20.0], [20.0, 20.0]);
    assert_eq!(table.selected(), [0; 0]);
}

#[test]
fn an_order_moves_the_selection_alone_and_round_the_wall() {
    let mut table = Table::custom(YARD, &[1, 1], &only_units(60));
    let before = table.units();
    table.drag(0, [11.0, 0.0], [20.0, 20.0]);
    let sent = table.selected();
    assert!((5..25).contains(&sent.len()));
    let goal = [34.0, 16.0];
    table.press(0, "order", goal);
    let mut through_the_gap = BTreeSet::new();
    table.run_until(25 * SECOND, |table| {
        for unit in table.units() {
            assert!(!inside(unit.at, [29.0, 0.0], [31.0, 23.99]), "{unit:?} is in the wall");
            through_the_gap.extend(inside(unit.at, [29.0, 24.0], [31.0, 32.0]).then_some(unit.id));
        }
        table.on_duty() == 0
    });
    assert_eq!(Vec::from_iter(through_the_gap), sent);
    for (was, is) in before.iter().zip(table.units()) {
        if sent.contains(&is.id) {
            assert!(is.at[0] > 31.0 && distance(is.at, goal) < 4.0, "{is:?}");
        } else {
            assert_eq!(*was, is);
        }
    }
}

#[test]
fn a_crowd_comes_to_rest_apart_and_then_changes_no_word() {
    let mut table = Table::custom(YARD, &[1, 1], &only_units(400));
    table.send_all(0, [22.0, 12.0]);
    table.run(20 * SECOND);
    let units = table.units_of(0);
    for (index, unit) in units.iter().enumerate() {
        assert!(
            units[..index].iter().all(|other| distance(unit.at, other.at) > 0.69),
            "{unit:?} is crowded"
        );
    }
    let seen = |table: &Table| {
        ["position", "view.shape"].map(|name| table.game.column(name).unwrap().words().to_vec())
    };
    let at_rest = seen(&table);
    table.run(SECOND);
    assert!(seen(&table) == at_rest);
}

#[test]
fn stop_halts_the_selection() {
    let mut table = Table::custom(YARD, &[1, 1], &only_units(1));
    let start = table.units()[0].at;
    table.send_all(0, [10.0, 30.0]);
    table.run(SECOND);
    table.press(0, "stop", [0.0; 2]);
    let stopped = table.units();
    assert!((4.0..5.5).contains(&distance(start, stopped[0].at)), "{stopped:?}");
    table.run(2 * SECOND);
    assert_eq!(table.units(), stopped);
}

#[test]
fn orders_into_a_wall_off_the_map_or_into_a_closed_room_all_end() {
    let map = "title = 'Room'\nsize = [60.5, 32.5]\nstarts = [[10, 10], [55, 28]]\n\
               walls = [[20.3, 4.6, 0.2, 11.1], [30, 0, 1, 8], [30, 7, 8, 1], [37, 0, 1, 8]]";
    for (goal, ends_near) in
        [([20.4, 10.0], [20.0, 10.0]), ([-8e6, 8e6], [0.0, 32.0]), ([34.0, 3.0], [10.0, 10.0])]
    {
        let mut table = Table::custom(map, &[1, 1], &only_units(20));
        table.send_all(0, goal);
        table.run_until(20 * SECOND, |table| table.on_duty() == 0);
        assert!(
            table.units_of(0).iter().all(|unit| distance(unit.at, ends_near) < 4.5),
            "{:?}",
            table.units_of(0)
        );
    }
}

/// Two raiders meet in the middle. Gives each health that the first has on its way down.
fn duel(abilities: &str) -> Vec<u32> {
    let mut table = Table::custom(PLAIN, &[1, 1], &format!("{abilities}\n{}", only_units(2)));
    table.send_all(0, [40.0, 10.0]);
    table.send_all(1, [40.0, 10.0]);
    let mut healths = Vec::new();
    table.run_until(30 * SECOND, |table| {
        healths.extend(table.units_of(0).first().map(|unit| unit.health));
        table.units().len() < 2
    });
    healths.dedup();
    healths
}

#[test]
fn foes_that_meet_trade_blows_until_one_falls() {
    assert_eq!(duel(""), [70, 64, 58, 52, 46, 40, 34, 28, 22, 16, 10, 4]);
}

#[test]
fn lifesteal_added_in_the_variant_file_heals_attackers() {
    let healths = duel("abilities = ['lifesteal']");
    // A fifth of each blow of 6 is 1, and the remainders make 2 of every fifth.
    let gains: Vec<_> =
        healths.windows(2).filter(|pair| pair[1] > pair[0]).map(|pair| pair[1] - pair[0]).collect();
    assert!(gains.len() > 10 && gains.iter().all(|gain| [1, 2].contains(gain)), "{healths:?}");
    assert_eq!(gains[..10].iter().sum::<u32>(), 12, "{healths:?}");
    assert!(healths.iter().all(|health| *health <= 70));
}

#[test]
fn each_kind_beats_its_prey_in_equal_numbers() {
    for (hunter, prey) in [(0, 1), (1, 2), (2, 0)] {
        let settings = parameters(&[("start-units", 0), ("unit-cap", 120), ("batch", 60)]);
        let mut table = Table::custom(PLAIN, &[1, 1], &settings);
        table.press(0, BUILD[hunter], [0.0; 2]);
        table.press(1, BUILD[prey], [0.0; 2]);
        table.run(4 * SECOND);
        let armies =
            [0, 1].map(|seat| table.units_of(seat).iter().map(|unit| unit.id).collect::<Vec<_>>());
        for seat in [0, 1] {
            table.send_all(seat, [40.0, 10.0]);
            // Reinforcements stay away.
            table.drag(seat, [40.0, 39.0], [40.0, 39.0]);
            table.press(seat, "order", [[2.0, 2.0], [78.0, 2.0]][seat]);
        }
        let survivors = |table: &Table, seat: usize| {
            table.ids("skirmish.unit").iter().filter(|id| armies[seat].contains(id)).count()
        };
        table.run_until(60 * SECOND, |table| survivors(table, 0) == 0 || survivors(table, 1) == 0);
        assert!(survivors(&table, 0) >= 20, "{} left {}", BUILD[hunter], survivors(&table, 0));
    }
}

#[test]
fn a_site_is_taken_in_five_seconds_and_then_makes_units() {
    let mut table =
        Table::custom(YARD, &[1, 1], &parameters(&[("start-units", 0), ("unit-cap", 200)]));
    let site = [20.0, 26.0];
    table.press(0, "order", site);
    table.run_until(10 * SECOND, |table| table.values("skirmish.site", "claim") == [1]);
    assert!(table.units_of(0).iter().any(|unit| distance(unit.at, site) <= 3.5));
    assert_eq!(table.run_until(10 * SECOND, |table| table.site_holder() == Some(0)), 90);
    table.run(12 * SECOND);
    assert_eq!(table.units_of(0).len(), table.units_of(1).len() + 3);
}

#[test]
fn a_site_changes_hands_once_its_holder_has_left() {
    let mut table = Table::custom(PLAIN, &[1, 1], &only_units(2));
    table.send_all(0, [40.0, 32.0]);
    table.run_until(20 * SECOND, |table| table.site_holder() == Some(0));
    table.send_all(0, [5.0, 35.0]);
    table.run(5 * SECOND);
    assert_eq!(table.site_holder(), Some(0));
    table.send_all(1, [40.0, 32.0]);
    table.run_until(20 * SECOND, |table| table.site_holder() == Some(1));
}

#[test]
fn a_seat_without_a_base_is_out_and_the_last_one_wins() {
    let settings = parameters(&[("start-units", 60), ("unit-cap", 0), ("base-health", 200)]);
    let mut table = Table::custom(PLAIN, &[1; 3], &settings);
    table.send_all(1, [40.0, 32.0]);
    table.send_all(2, [5.0, 38.0]);
    table.run(3 * SECOND);
    table.send_all(0, [40.0, 2.0]);
    table.run_until(60 * SECOND, |table| table.site_holder().is_some());
    table.send_all(0, [70.0, 10.0]);
    table.run_until(60 * SECOND, |table| table.bases().len() == 2);
    assert_eq!((table.units_of(1), table.ranks()), (vec![], None));
    assert_ne!(table.site_holder(), Some(1));

    table.send_all(0, [70.0, 30.0]);
    table.run_until(60 * SECOND, |table| table.bases().len() == 1);
    assert_eq!(table.ranks(), Some(vec![0, 2, 1]));

    table.send_all(0, [40.0, 5.0]);
    table.run(20 * SECOND);
    assert!(
        table.units().iter().all(|unit| distance(unit.at, [40.0, 5.0]) < 5.0),
        "the world runs on"
    );
    assert_eq!(table.hud().iter().filter(|value| value.ends_with(" wins")).count(), 1);
}

#[test]
fn at_the_time_limit_the_strongest_wins_and_equals_tie() {
    for (total, ranks) in [(7, [0, 1, 1]), (6, [0, 0, 0])] {
        let settings = parameters(&[("start-units", total), ("unit-cap", 0), ("time-limit", 2)]);
        let mut table = Table::custom(PLAIN, &[1; 3], &settings);
        table.run(2 * SECOND - 1);
        assert_eq!(table.ranks(), None);
        table.run(1);
        assert_eq!(table.ranks().unwrap(), ranks);
    }
}

#[test]
fn the_computer_takes_over_from_a_leaver_and_beats_an_idle_player() {
    let mut table = Table::custom(YARD, &[1, 1], "");
    table.run(5 * SECOND);
    assert_eq!(table.selected(), [0; 0]);
    let leave = Entry::Leave { seat: Seat(0), reason: LeaveReason::Quit };
    table.step(&FrameLog { inputs: Vec::new(), entries: vec![leave] });
    table.run_until(30 * SECOND, |table| table.site_holder() == Some(0));
    table.run_until(480 * SECOND, |table| table.ranks().is_some());
    assert_eq!(table.ranks(), Some(vec![0, 1]));
}

#[test]
fn a_match_of_computers_ends_with_a_base_razed() {
    let mut table = Table::built_in("skirmish", &[1, 1], "ford");
    let frames = table.run_until(480 * SECOND, |table| table.ranks().is_some());
    assert!(frames > 180 * SECOND, "{frames}");
    let [base] = table.bases()[..] else { panic!("{:?}", table.bases()) };
    assert_eq!(table.ranks().unwrap()[base.seat as usize], 0);
}

#[test]
fn five_thousand_units_fight_alike_under_forced_rollback() {
    let [mut straight, mut rolled] =
        [(); 2].map(|()| Table::built_in("skirmish-horde", &[1; 16], "steppe"));
    let first = straight.ids("skirmish.unit");
    assert_eq!(first.len(), 5000);
    let wrong = Entry::Join { seat: Seat(3), name: "Nobody".into() };
    for round in 0..40 {
        let frame = rolled.game.frame();
        rolled.step(&FrameLog { inputs: Vec::new(), entries: vec![wrong.clone()] });
        rolled.send_all(3, [5.0 * round as f32, 60.0]);
        rolled.game.rewind(frame).unwrap();
        for _ in 0..8 {
            straight.run(1);
            rolled.run(1);
            assert!(straight.events <= 40, "{} events in a frame", straight.events);
        }
        let frame = straight.game.frame();
        assert_eq!(straight.game.checksum(frame).unwrap(), rolled.game.checksum(frame).unwrap());
    }
    let left = straight.ids("skirmish.unit");
    assert!(first.iter().filter(|id| left.binary_search(id).is_err()).count() > 500, "they fought");
}

#[test]
fn fifty_thousand_units_march_within_the_default_fuel() {
    let map = "title = 'Vast'\nsize = [640, 400]\nwalls = [[316, 120, 8, 40]]\nstarts = [[232, 200], [408, 200]]";
    let mut table = Table::custom_computers(map, &[1, 1], &only_units(50_000));
    table.run(9);
    assert_eq!(table.ids("skirmish.unit").len(), 50_000);
    table.run(3 * SECOND);
    assert!(table.on_duty() > 45_000);
}

#[test]
fn allied_bases_stand_apart_in_a_box_that_is_too_tight_for_them() {
    let map = "size = [80, 40]
        starts = [[10, 10], [10, 30], [70, 10], [70, 30]]
        start_boxes = [[0, 0, 0.2, 0.2], [60, 20, 0.5, 0.5]]";
    let mut table = Table::custom(map, &[2, 2], "players = [4]\nmode = 'teams'");
    table.run(2);
    let bases = table.bases();
    assert_eq!(bases.len(), 4);
    for (index, base) in bases.iter().enumerate() {
        assert!(inside(base.at, [0.0, 0.0], [80.0, 40.0]), "{base:?}");
        assert!(bases[..index].iter().all(|other| distance(base.at, other.at) > 3.0), "{bases:?}");
    }
}
