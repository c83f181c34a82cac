//! Snapshots and recordings, whole and damaged.

use std::sync::LazyLock;

use proptest::prelude::*;
use retick::{Frame, Match, MatchOptions, Recorder, Recording, SeededInputs, Snapshot};
use retick_testkit::fixtures::*;
use xxhash_rust::xxh3::xxh3_64;

static GAME: LazyLock<Folder> =
    LazyLock::new(|| Folder::new(&["lab", "rogue"], "script = 'lab'\nabilities = ['rogue']"));

static RECORDED: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let mut game = GAME.start();
    let mut recorder =
        Recorder::new(Vec::new(), game.launch(), GAME.library(&ENGINE).content()).unwrap();
    let inputs = SeededInputs::new(&game, 1);
    for frame in (0..200).map(Frame) {
        let mut log = inputs.log(frame);
        log.entries.extend(game.step(&log).unwrap().verdicts());
        recorder.record(&log, checksum(&mut game)).unwrap();
    }
    recorder.finish().unwrap()
});

/// Plays a recording from nothing but itself, and returns its number of frames.
fn verify(recording: &Recording) -> u32 {
    let mut game =
        Match::new(&ENGINE, recording.launch(), recording.content(), MatchOptions::default())
            .unwrap();
    for (log, expected) in recording.frames().map(Result::unwrap) {
        game.step(&log).unwrap();
        assert_eq!(checksum(&mut game), expected);
    }
    game.frame().0
}

fn saved() -> Vec<u8> {
    let mut game = GAME.start();
    idle(&mut game, 10);
    game.snapshot(Frame(8)).unwrap().to_bytes()
}

#[test]
fn a_recording_that_was_cut_short_plays_up_to_the_cut() {
    let read = |bytes: &[u8]| {
        Recording::read(bytes).map(|recording| (verify(&recording), recording.is_whole()))
    };
    assert_eq!(read(&RECORDED).unwrap(), (200, true));
    assert_eq!(read(&RECORDED[..RECORDED.len() - 1]).unwrap(), (200, false));
    assert_eq!(read(&RECORDED[..RECORDED.len() - 40]).unwrap(), (192, false));
    assert_eq!(
        read(&[&RECORDED[..RECORDED.len() - 25], &[0; 4096]].concat()).unwrap(),
        (200, false)
    );
    assert_contains(
        &read(&RECORDED[..5000]).unwrap_err().to_string(),
        "cut short within its scripts and assets",
    );
}

#[test]
fn other_files_and_other_versions_are_named() {
    let refusal = |bytes: &[u8]| Recording::read(bytes).err().unwrap().to_string();
    assert_eq!(refusal(&saved()), "this is not a Retick recording");
    assert_eq!(refusal(&[]), "this is not a Retick recording");
    assert_eq!(
        refusal(&[&RECORDED[..8], &[9, 0, 0, 0]].concat()),
        "this recording has format version 9, and this Retick reads version 1"
    );
    assert_eq!(
        Snapshot::from_bytes(&RECORDED).unwrap_err().to_string(),
        "this is not a Retick snapshot"
    );

    let recording = Recording::read(&RECORDED[..]).unwrap();
    let mut launch = recording.launch().clone();
    launch.simulation = 7;
    let error =
        Match::new(&ENGINE, &launch, recording.content(), MatchOptions::default()).err().unwrap();
    assert_contains(&error.to_string(), "it is for simulation version 7, and this is version 2");
}

#[test]
fn a_snapshot_of_another_match_is_refused() {
    let mut game = GAME.start_on(&ENGINE, MatchOptions::default(), |launch| launch.seed += 1);
    assert_contains(
        &game.load_snapshot(&Snapshot::from_bytes(&saved()).unwrap()).unwrap_err().to_string(),
        "it is of another match",
    );
}

/// A snapshot's fields, for making ones that are wrong on the inside.
type Parts = ([u8; 32], u32, u64, Vec<Vec<u8>>);

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn any_changed_byte_of_a_file_is_noticed(place: prop::sample::Index, flip in 1..=255u8) {
        let changed = |mut bytes: Vec<u8>| {
            let place = place.index(bytes.len());
            bytes[place] ^= flip;
            bytes
        };
        prop_assert!(Recording::read(&changed(RECORDED.clone())[..]).is_err());
        prop_assert!(Snapshot::from_bytes(&changed(saved())).is_err());
    }

    #[test]
    fn a_forged_snapshot_leaves_the_match_as_it_was(part in 0..3usize, near_start: bool, place: prop::sample::Index, flip in 1..=255u8) {
        let file = saved();
        let mut parts: Parts = postcard::from_bytes(&file[20..]).unwrap();
        let mut bytes = zstd::decode_all(&parts.3[part][..]).unwrap();
        let place = place.index(if near_start { 48 } else { bytes.len() });
        bytes[place] ^= flip;
        parts.3[part] = zstd::encode_all(&bytes[..], 1).unwrap();
        let body = postcard::to_stdvec(&parts).unwrap();
        let forged = Snapshot::from_bytes(&[&file[..12], &xxh3_64(&body).to_le_bytes(), &body].concat()).unwrap();

        let mut game = GAME.start();
        idle(&mut game, 2);
        let before = checksum(&mut game);
        prop_assert!(game.load_snapshot(&forged).is_err());
        prop_assert_eq!((game.frame(), checksum(&mut game)), (Frame(2), before));
    }
}
