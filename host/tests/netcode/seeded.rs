//! Many matches, each with troubles that follow from its seed.
//!
//! `RETICK_SEEDS=300..5000` runs more, and `RETICK_SEEDS=77` replays one.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use retick::Seat;
use retick_net::simulated::Direction;
use retick_session::{Closed, Settings};

use crate::fake::World;
use crate::{MODES, Random, ms, network, outage};

/// Plays each seed, and names the one that fails.
pub fn for_each_seed(test: &str, usual: Range<u64>, play: impl Fn(u64)) {
    let number =
        |text: &str| text.trim().parse::<u64>().expect("RETICK_SEEDS is a seed or FIRST..END");
    let seeds = std::env::var("RETICK_SEEDS").map_or(usual, |text| match text.split_once("..") {
        Some((first, end)) => number(first)..number(end),
        None => number(&text)..number(&text) + 1,
    });
    assert!(!seeds.is_empty(), "RETICK_SEEDS names no seed");
    for seed in seeds {
        let passed = catch_unwind(AssertUnwindSafe(|| play(seed))).is_ok();
        assert!(
            passed,
            "seed {seed} failed; replay it with: RETICK_SEEDS={seed} cargo test --test netcode {test}"
        );
    }
}

#[test]
fn seeded_sessions_end_in_step() {
    for_each_seed("seeded_sessions", 0..300, |seed| {
        let random = &mut Random(seed);
        let settings = Settings::new(random.pick(&MODES), ms(random.pick(&[7, 16, 16, 50, 100])));
        let conditions = network(
            random.pick(&[0, 30, 150, 400]),
            random.pick(&[0, 10, 60]),
            random.pick(&[0, 10, 30]),
        );
        let people: Vec<_> = (0..1 + random.below(5)).map(|_| random.below(4) > 0).collect();
        let mut world = World::empty(settings, &people, conditions, seed);
        world.snapshot_padding = random.pick(&[0, 40_000]);
        let add = |world: &mut World, random: &mut Random, seat| {
            let direction = random.pick(&[Direction::Up, Direction::Down, Direction::Both]);
            let trouble =
                outage(random.below(7000), random.pick(&[0, 0, 300, 2500, 7000]), direction);
            let index = world.add(seat, vec![trouble]);
            world.machines[index].reconnects = true;
            world.machines[index].clock_rate =
                if world.now.is_zero() { random.pick(&[0.995, 1.0, 1.005]) } else { 1.0 };
        };
        let seats =
            |wanted| (0..).map(Seat).zip(&people).filter(move |&(_, &person)| person == wanted);
        for (seat, _) in seats(true) {
            add(&mut world, random, Some(seat));
        }
        world.run_for(ms(random.below(4000)));
        for (seat, _) in seats(false) {
            add(&mut world, random, Some(seat));
        }
        add(&mut world, random, None);
        world.run_for(ms(2000));

        let chosen = random.below(world.machines.len() as u64) as usize;
        world.machines[chosen].frozen = true;
        world.run_for(ms(random.pick(&[0, 200, 3000])));
        world.machines[chosen].frozen = false;
        if random.below(4) == 0 {
            world.machines[chosen].reconnects = false;
            world.machines[chosen].peer.quit();
        }
        world.run_for(ms(24_000) - world.now);
        assert!(world.authority.is_running());
        for machine in world.machines.iter().filter(|machine| machine.reconnects) {
            assert_eq!(machine.peer.closed(), None::<&Closed>);
        }
        world.finish_in_step();
    });
}
