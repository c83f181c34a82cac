//! Records, from a launch or the log to the closing frame.

use retick::{Choice, Conclusion, Entry, Frame, LeaveReason, Match, Profile, Record, Seat};
use retick_testkit::fixtures::{assert_contains, changed, checksum, idle, lines};

use crate::support::*;

fn record(tallies: &[(&str, i64)]) -> Record {
    tallies.iter().map(|(name, value)| (name.to_string(), *value)).collect()
}

/// Each seat with what its person's record becomes, if that was empty.
fn settled(game: &mut Match, conclusion: &Conclusion) -> Vec<(u8, Record)> {
    let settlement = game.settle(conclusion).unwrap();
    assert_eq!(settlement.faults, []);
    let updates = settlement.updates.iter();
    updates.map(|it| (it.seat.0, changed(Record::new(), |record| _ = it.apply(record)))).collect()
}

#[test]
fn a_newcomer_brings_a_profile_and_whoever_they_replace_has_forfeited() {
    let library = library(PARLOUR, "");
    let mut launch = launch(&library, 3);
    launch.players[2].computer = true;
    let mut game = start(&library, &launch);
    enter(&mut game, &[Entry::Leave { seat: Seat(1), reason: LeaveReason::Quit }]);

    let mut profile = launch.profile(Seat(1)).clone();
    profile.record = record(&[("won", 7)]);
    let join = Entry::Join { seat: Seat(1), name: "Cy".into() };
    enter(&mut game, &[join, Entry::Profile { seat: Seat(1), profile: profile.clone().into() }]);
    let shown = choose(&mut game, 1, Choice::new(0, SHOW).with_text("Cy"));
    assert_contains(&lines(&[shown])[1], "Cy has clubs, and has won 7");

    // It is part of the state.
    let snapshot = game.snapshot(game.frame()).unwrap();
    game.rewind(Frame(1)).unwrap();
    assert_eq!(game.profile(Seat(1)), launch.profile(Seat(1)));
    game.load_snapshot(&snapshot).unwrap();
    assert_eq!(game.profile(Seat(1)), &profile);

    choose(&mut game, 1, Choice::new(0, WIN));
    let conclusion = game.conclusion();
    let expected = [(0, "lost"), (1, "forfeited"), (1, "won")];
    let expected = expected.map(|(seat, ending)| (seat, record(&[("best", 1), (ending, 1)])));
    assert_eq!(settled(&mut game, &conclusion), expected);
}

#[test]
fn the_closing_frame_leaves_no_trace_in_the_match() {
    let library = library(PARLOUR, "");
    let [mut closed, mut other] = [(); 2].map(|()| start(&library, &launch(&library, 2)));
    idle(&mut closed, 3);
    assert_eq!(settled(&mut closed, &Conclusion::default())[0].1["undecided"], 1);
    idle(&mut closed, 3);
    idle(&mut other, 6);
    assert_eq!(checksum(&mut closed), checksum(&mut other));
}

#[test]
fn matches_that_overlap_lose_no_update() {
    let win = |stake: u32| {
        let library = library(PARLOUR, &format!("parameters.parlour.stake = {stake}"));
        let mut launch = launch(&library, 2);
        launch.profile_mut(Seat(0)).record = record(&[("won", 10)]);
        let mut game = start(&library, &launch);
        choose(&mut game, 0, Choice::new(0, WIN));
        game.settle(&game.conclusion()).unwrap().updates.remove(0)
    };
    let mut stored = record(&[("won", 10)]);
    for update in [win(5), win(2)] {
        update.apply(&mut stored);
    }
    assert_eq!(stored, record(&[("best", 5), ("won", 17)]));
}

#[test]
fn a_record_that_is_too_large_or_written_too_early_is_a_fault() {
    let library = library(PARLOUR, "parameters.parlour.names = 31");
    let mut game = start(&library, &launch(&library, 2));
    let early = choose(&mut game, 0, Choice::new(0, REMEMBER));
    assert_contains(&early.faults[0].message, "only once `retick.verdict` has come");
    let settlement = game.settle(&Conclusion::default()).unwrap();
    assert_contains(&settlement.faults[0].message, "a record has at most 32 numbers");
    assert_eq!(settlement.updates, []);

    let mut oversized = Profile::default();
    oversized.record = (0..33).map(|number| (format!("n{number}"), 0)).collect();
    enter(&mut game, &[Entry::Profile { seat: Seat(0), profile: oversized.into() }]);
    assert_eq!(game.profile(Seat(0)).record, Record::new());
}
