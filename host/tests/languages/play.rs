//! Matches whose worlds can be compared, whatever their scripts are written in.

use std::collections::BTreeMap;
use std::fs;

use retick::{
    Frame, Launch, Library, Match, MatchOptions, Recorder, Report, SeededInputs, Snapshot,
};
use retick_testkit::fixtures::changed;

use crate::projects::{ENGINE, LANGUAGES, workshop};

pub const FRAMES: u32 = 1000;

/// All that a frame left, other than scripts' memories.
#[derive(Debug, PartialEq)]
pub struct World {
    /// The entities and words of each component that any entity has.
    pub columns: BTreeMap<String, (Vec<u32>, Vec<u32>)>,
    pub events: Vec<(String, Vec<u32>)>,
    pub lines: Vec<String>,
    progress: f32,
    pub ranks: Option<Vec<u32>>,
}

impl World {
    pub fn of(game: &Match, report: &Report) -> Self {
        assert_eq!(report.faults, []);
        let columns = game.columns().iter().filter(|column| !column.entities().is_empty());
        Self {
            columns: columns
                .map(|it| (it.schema().name.clone(), (it.entities().into(), it.words().into())))
                .collect(),
            events: report
                .events
                .iter()
                .map(|event| (event.schema.name.clone(), event.words.clone()))
                .collect(),
            lines: report.lines.iter().map(|line| line.text.clone()).collect(),
            progress: game.progress(),
            ranks: game.outcome().map(|outcome| outcome.ranks.clone()),
        }
    }
}

pub fn start(library: &Library, launch: &Launch) -> Match {
    Match::new(&ENGINE, launch, library.content(), MatchOptions::default()).unwrap()
}

/// The world after each frame, with a computer in the last of four seats. A second copy of the
/// match is rolled back before every frame and reloaded halfway, and must have the same checksums,
/// which cover the scripts' memories. A third takes no fast path, and must have the same world.
pub fn play(library: &Library, variant: &str, frames: u32) -> Vec<World> {
    let mut launch = library
        .variant(variant)
        .unwrap_or_else(|error| panic!("{error}"))
        .launch_for(4, 7)
        .unwrap();
    launch.players[3].computer = true;
    let mut straight = start(library, &launch);
    let mut shaken = start(library, &launch);
    let mut plain = start(library, &changed(launch.clone(), |it| it.simulation = 1));
    let inputs = SeededInputs::new(&straight, 1);
    let wrong = SeededInputs::new(&straight, 2);
    let mut worlds = Vec::new();
    for frame in (0..frames).map(Frame) {
        if frame.0 == frames / 2 {
            let saved = shaken.snapshot(frame).unwrap().to_bytes();
            shaken = start(library, &launch);
            shaken.load_snapshot(&Snapshot::from_bytes(&saved).unwrap()).unwrap();
        }
        for _ in 0..=frame.0 % 3 {
            shaken.step(&wrong.log(shaken.frame())).unwrap();
        }
        shaken.rewind(frame).unwrap();
        shaken.step(&inputs.log(frame)).unwrap();
        let report = straight.step(&inputs.log(frame)).unwrap();
        let world = World::of(&straight, &report);
        let report = plain.step(&inputs.log(frame)).unwrap();
        assert_eq!(World::of(&plain, &report), world, "frame {frame}");
        worlds.push(world);
        assert_eq!(
            shaken.checksum(frame.next()).unwrap(),
            straight.checksum(frame.next()).unwrap(),
            "frame {frame}"
        );
    }
    worlds
}

/// Leaves a recording for `tests/browser/slow/toolchains.test.js`, which replays it in the page.
pub fn record_for_browsers(library: &Library, variant: &str, name: &str) {
    let launch = library.variant(variant).unwrap().launch_for(4, 7).unwrap();
    let mut game = start(library, &launch);
    let inputs = SeededInputs::new(&game, 1);
    let mut recorder = Recorder::new(Vec::new(), &launch, library.content()).unwrap();
    for frame in (0..200).map(Frame) {
        let log = inputs.log(frame);
        assert_eq!(game.step(&log).unwrap().faults, []);
        recorder.record(&log, game.checksum(frame.next()).unwrap()).unwrap();
    }
    let folder = workshop().join("recordings");
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join(format!("{name}.retick")), recorder.finish().unwrap()).unwrap();
}

/// The first frame on which two runs differ.
pub fn difference(ours: &[World], theirs: &[World]) -> Option<usize> {
    assert_eq!(ours.len(), theirs.len());
    ours.iter().zip(theirs).position(|(ours, theirs)| ours != theirs)
}

#[track_caller]
pub fn assert_alike(runs: &[Vec<World>]) {
    for (language, run) in LANGUAGES.iter().zip(runs) {
        if let Some(frame) = difference(&runs[0], run) {
            let ours = &runs[0][frame];
            let theirs = &run[frame];
            let same = |name: &&String| ours.columns.get(*name) == theirs.columns.get(*name);
            let name = ours.columns.keys().chain(theirs.columns.keys()).find(|name| !same(name));
            panic!(
                "{language} differs from rust on frame {frame}, in {name:?}:\n{ours:?}\n{theirs:?}"
            );
        }
    }
}

pub fn count_events(run: &[World], name: &str) -> usize {
    run.iter().flat_map(|world| &world.events).filter(|(kind, _)| kind == name).count()
}
