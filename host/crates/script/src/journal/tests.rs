//! The journal against a model that keeps whole copies.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

const DEPTH: usize = 5;

#[derive(Clone, Debug)]
enum Step {
    Change { region: usize, len: Option<usize>, writes: Vec<(usize, usize, u8)> },
    Rewind(usize),
    Check(usize),
}

fn step() -> impl Strategy<Value = Step> {
    let len = prop_oneof![0..4 * BLOCK, (0..4usize).prop_map(|blocks| blocks * BLOCK)];
    let writes = prop::collection::vec(
        (0..4 * BLOCK, prop_oneof![3 => 1..40usize, 1 => 1..3 * BLOCK], 0..3u8),
        0..4,
    );
    let change = (0..2usize, prop::option::of(len), writes)
        .prop_map(|(region, len, writes)| Step::Change { region, len, writes });
    prop_oneof![
        3 => change,
        1 => (0..=DEPTH).prop_map(Step::Rewind),
        2 => (0..=DEPTH).prop_map(Step::Check),
    ]
}

fn journal_of(regions: &[Vec<u8>], image: &[u8]) -> Journal {
    let mut journal = Journal::new(
        regions.iter().map(|_| Arc::new(Image::of(image))),
        Depth { seals: DEPTH, bytes: 150 * BLOCK },
    );
    for (region, bytes) in regions.iter().enumerate() {
        journal.record_all(region, bytes);
    }
    journal.seal_as_first();
    journal
}

proptest! {
    #![proptest_config(Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn it_agrees_with_whole_copies(
        steps in prop::collection::vec(step(), 1..40),
        checks_every_version: bool,
    ) {
        let image = [[1; BLOCK], [0; BLOCK]].concat();
        let mut live = vec![image.clone(), Vec::new()];
        let mut journal = journal_of(&live, &image);
        let mut copies = vec![live.clone()];
        for step in steps {
            match step {
                Step::Change { region, len, writes } => {
                    let bytes = &mut live[region];
                    bytes.resize(len.unwrap_or(bytes.len()), 0);
                    for (at, count, byte) in writes {
                        for place in bytes.iter_mut().skip(at).take(count) {
                            *place = byte;
                        }
                    }
                    journal.record_all(region, bytes);
                    journal.seal();
                    copies.push(live.clone());
                    if checks_every_version {
                        prop_assert_eq!(journal.checksum(0), journal_of(&live, &[]).checksum(0));
                    }
                }
                Step::Rewind(back) => {
                    let back = back.min(journal.retained());
                    let mut touched = Vec::new();
                    journal.rewind(back, &mut touched);
                    copies.truncate(copies.len() - back);
                    for place in touched {
                        live[place.region].resize(journal.len(place.region), 0xee);
                        journal.restore(place, &mut live[place.region]);
                    }
                    prop_assert!(Some(&live) == copies.last());
                }
                Step::Check(back) => {
                    let back = back.min(journal.retained());
                    let copy = &copies[copies.len() - 1 - back];
                    prop_assert!([journal.read(back, 0), journal.read(back, 1)] == copy[..]);
                    prop_assert_eq!(journal.checksum(back), journal_of(copy, &[]).checksum(0));
                }
            }
        }
    }
}

#[test]
fn the_checksum_sees_position_length_and_region() {
    let a = vec![1; BLOCK];
    let b = vec![2; BLOCK];
    let states = [
        [[&a[..], &b].concat(), vec![]],
        [[&b[..], &a].concat(), vec![]],
        [[&a[..], &b, &[0]].concat(), vec![]],
        [vec![], [&a[..], &b].concat()],
    ];
    let sums: std::collections::HashSet<_> =
        states.iter().map(|state| journal_of(state, &[]).checksum(0)).collect();
    assert_eq!(sums.len(), states.len());
}

#[test]
fn the_ring_holds_changed_lines_only() {
    let mut live = vec![7; 100 * BLOCK];
    let mut journal = journal_of(std::slice::from_ref(&live), &[]);
    for frame in 0..20 {
        live[frame * BLOCK] = 0;
        journal.record_all(0, &live);
        journal.seal();
    }
    assert_eq!(
        journal.ring.iter().map(|undo| undo.bytes).collect::<Vec<_>>(),
        [size_of::<([u32; 2], OldBlock)>() + LINE; DEPTH]
    );

    // Two frames that change everything are more than it has room for.
    for byte in [1, 2] {
        journal.record_all(0, &vec![byte; live.len()]);
        journal.seal();
    }
    assert_eq!((journal.retained(), journal.read(1, 0)), (1, vec![1; live.len()]));
}

#[test]
fn blocks_are_copied_blindly_only_near_those_that_changed() {
    let mut live = vec![7; 100 * BLOCK];
    let mut journal = journal_of(std::slice::from_ref(&live), &[]);
    live[..10 * BLOCK].fill(8);
    journal.record_all(0, &live);
    journal.seal();
    assert_eq!(journal.ring[0].changes.len(), 2 * STRETCH);
    assert_eq!([journal.read(0, 0), journal.read(1, 0)], [live, vec![7; 100 * BLOCK]]);
}
