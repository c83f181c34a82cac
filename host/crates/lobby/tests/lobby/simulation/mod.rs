//! The real lobby and queue, among made-up players, nodes and storage that may fail at any step.
//!
//! A run has a stormy half, with crashes, lost connections and failed writes, and then a calm one.
//! It checks that:
//! - nobody holds two seats, after every step;
//! - no ticket vanishes: whoever has been told that they wait is in the queue, keeps their place
//!   over a lost connection, and gets a seat once all is calm;
//! - each result is stored once, and no node forgets one before that.
//!
//! `RETICK_SEEDS=0..100000 cargo test --test lobby simulation` runs other seeds than the usual
//! ones.

mod database;
mod nodes;
mod players;
mod world;

use std::ops::Range;

use world::{PlantedFault, Tally, World};

fn seeds() -> Range<u64> {
    let Ok(text) = std::env::var("RETICK_SEEDS") else { return 0..400 };
    let (start, end) = text.split_once("..").expect("RETICK_SEEDS is a range such as 0..1000");
    start.parse().unwrap()..end.parse().unwrap()
}

#[test]
fn results_seats_and_tickets_survive_crashes_and_failed_writes() {
    let mut tally = Tally::new();
    for seed in seeds() {
        let counts =
            World::run(seed, None).unwrap_or_else(|violation| panic!("seed {seed}: {violation}"));
        for (name, count) in counts {
            *tally.entry(name).or_default() += count;
        }
    }
    println!("{tally:#?}");
    // A run that never got this far would pass for nothing.
    let situations = [
        "lobby crashes",
        "node crashes",
        "failed writes",
        "failed launches",
        "cancelled launches",
        "lost matches",
        "moved matches",
        "repeated results",
        "results of former hosts",
        "stored results",
        "party seats",
        "private seats",
        "drop-ins",
        "ready checks",
        "kept tickets",
    ];
    for situation in situations.into_iter().filter(|_| seeds().count() >= 100) {
        assert!(tally.contains_key(situation), "there were no {situation}");
    }
}

#[test]
fn a_seed_gives_the_same_run_again() {
    assert_eq!(World::run(7, None), World::run(7, None));
}

#[test]
fn planted_faults_are_caught() {
    let faults = [
        (PlantedFault::AcknowledgeFailedWrite, "was acknowledged before it was stored"),
        (PlantedFault::LoseLaunchFailure, "still waits"),
        (PlantedFault::ForgetWaitAtRestart, "has lost their ticket"),
    ];
    for (fault, expected) in faults {
        let mut violations = (0..100).filter_map(|seed| World::run(seed, Some(fault)).err());
        assert!(
            violations.any(|violation| violation.contains(expected)),
            "{fault:?} went unnoticed"
        );
    }
}
