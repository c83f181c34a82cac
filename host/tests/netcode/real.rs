//! The drivers around real matches.

use std::error::Error;
use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;

use retick::net::{
    AuthorityDriver, AuthorityOptions, Closed, Controls, Hello, Native, PeerDriver, PeerNews,
    Phase, Step,
};
use retick::{
    Action, Entry, Frame, FrameLog, Input, Launch, Library, Match, MatchOptions, Point, Recorder,
    Recording, Replayer, Seat, SeededInputs,
};
use retick_net::simulated::{Conditions, Outage, Trial};
pub use retick_testkit::peers::ENGINE;

use crate::ms;

pub static LIBRARY: LazyLock<Library> = LazyLock::new(|| Library::builtin(&ENGINE));

/// The built-in files, and these.
pub fn library_with(files: &[(&str, &[u8])]) -> Library {
    LazyLock::force(&LIBRARY);
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap_or(Path::new("."))).unwrap();
        std::fs::write(path, bytes).unwrap();
    }
    Library::load(&ENGINE, &[folder.path()]).unwrap()
}

/// A launch with a person in every seat.
pub fn launch(library: &Library, variant: &str, players: usize, seed: u64) -> Launch {
    library.variant(variant).unwrap().launch_for(players, seed).unwrap()
}

pub fn token(seat: u8) -> String {
    format!("secret of seat {seat}")
}

/// Native state: a hash of the inputs, which can be made to go wrong.
#[derive(Debug, Default)]
pub struct Diary {
    pub hash: u64,
    pub corrupt: Option<Frame>,
}

impl Native for Diary {
    fn advance(&mut self, log: &FrameLog, game: &Match) {
        for action in log.inputs.iter().flat_map(|input| input.held.iter().chain(&input.presses)) {
            self.hash = self.hash.wrapping_mul(31).wrapping_add(action.at.x.unsigned_abs().into());
        }
        self.hash ^= u64::from(self.corrupt == Some(game.frame()));
    }

    fn save(&self) -> Vec<u8> {
        self.hash.to_le_bytes().into()
    }

    fn load(&mut self, saved: &[u8]) -> Result<(), Box<dyn Error + Send + Sync>> {
        self.hash = u64::from_le_bytes(saved.try_into()?);
        Ok(())
    }
}

pub struct Bout {
    pub trial: Trial<Diary>,
    pub steps: Vec<Step>,
}

impl Bout {
    /// A match whose seats are all reserved, and which nobody has joined.
    pub fn empty(
        library: &Library,
        launch: &Launch,
        conditions: Conditions,
        options: AuthorityOptions,
    ) -> Self {
        let authority = AuthorityDriver::new(
            &ENGINE,
            launch,
            library.content(),
            Diary::default(),
            options,
            ms(0),
        );
        Self::around(authority.unwrap(), conditions)
    }

    pub fn around(mut authority: AuthorityDriver<Diary>, conditions: Conditions) -> Self {
        let launch = authority.game().launch().clone();
        for seat in 0..launch.players.len() as u8 {
            authority.reserve(Seat(seat), &format!("Player {seat}"), &token(seat)).unwrap();
        }
        let trial = Trial::new(authority, conditions, launch.seed);
        Self { trial, steps: Vec::new() }
    }

    /// A built-in game whose first seats have peers.
    pub fn new(launch: &Launch, conditions: Conditions, peers: u8) -> Self {
        let mut bout = Self::empty(&LIBRARY, launch, conditions, AuthorityOptions::default());
        for seat in 0..peers {
            bout.add(Hello::player(&token(seat)), Vec::new());
        }
        bout
    }

    pub fn peer(&self, hello: Hello) -> PeerDriver<Diary> {
        PeerDriver::new(&ENGINE, hello, Diary::default(), self.trial.now())
    }

    /// Adds a peer that has the built-in files.
    pub fn add(&mut self, hello: Hello, outages: Vec<Outage>) -> usize {
        self.trial.add(self.peer(hello).with_cache(LIBRARY.content().clone()), outages)
    }

    pub fn phase(&self, index: usize) -> Phase {
        self.trial.machines[index].peer.phase()
    }

    pub fn control(&self, name: &str, at: [f32; 2]) -> Action {
        let control =
            self.trial.authority.game().controls().iter().position(|control| control.name == name);
        Action { control: control.unwrap() as u8, at: Point::from_units(at), origin: None }
    }

    pub fn rest(&mut self, time: Duration) {
        self.steps.extend(self.trial.run_for(time).unwrap());
    }

    /// Every peer that is playing works its controls at random.
    pub fn play(&mut self, time: Duration) {
        let frame = self.trial.authority.game().launch().frame_length();
        let inputs = SeededInputs::new(
            self.trial.authority.game(),
            self.trial.authority.game().launch().seed,
        );
        for _ in 0..time.as_millis() / frame.as_millis() {
            let beat = Frame((self.trial.now().as_millis() / frame.as_millis()) as u32);
            for index in 0..self.trial.machines.len() {
                if let (Phase::Playing, Some(seat)) =
                    (self.phase(index), self.trial.machines[index].peer.seat())
                {
                    let Input { held, presses, .. } = inputs.input(seat, beat);
                    self.trial.handle_controls(index, &Controls::new(held, presses)).unwrap();
                }
            }
            self.rest(frame);
        }
    }

    pub fn entries(&self) -> Vec<(Frame, Entry)> {
        self.steps
            .iter()
            .flat_map(|step| step.log.entries.iter().map(|entry| (step.frame, entry.clone())))
            .collect()
    }

    pub fn entries_seen_by(&self, index: usize) -> Vec<(Frame, Entry)> {
        let mut entries = Vec::new();
        for news in &self.trial.machines[index].news {
            if let PeerNews::Confirmed { frame, log, .. } = news {
                entries.extend(log.entries.iter().map(|entry| (*frame, entry.clone())));
            }
        }
        entries
    }

    /// Records the match, which began under this launch, and checks that every frame replays.
    pub fn replays(&self, first: &Launch, library: &Library) {
        let mut recorder = Recorder::new(Vec::new(), first, library.content()).unwrap();
        for step in &self.steps {
            if let Some(swap) = &step.swap {
                recorder.attach(swap).unwrap();
            }
            recorder.record(&step.log, step.checksum).unwrap();
        }
        let recording = Recording::read(&recorder.finish().unwrap()[..]).unwrap();
        let mut game =
            Match::new(&ENGINE, recording.launch(), recording.content(), MatchOptions::default())
                .unwrap();
        let mut replayer = Replayer::new(&recording).unwrap();
        for (log, checksum) in recording.frames().map(Result::unwrap) {
            replayer.step(&mut game, &log).unwrap();
            assert_eq!(game.checksum(game.frame()).unwrap(), checksum);
        }
        assert_eq!(game.frame(), self.trial.authority.game().frame());
    }

    /// Ends the match, and checks that no press went astray and that all who stayed agree on every
    /// frame.
    pub fn finish_in_step(&mut self) {
        for _ in 0..100 {
            if self.trial.presses().waiting > 0 {
                self.rest(ms(100));
            }
        }
        let presses = self.trial.presses();
        assert_eq!((presses.waiting, presses.wrong), (0, 0));
        let stayed: Vec<_> = (0..self.trial.machines.len())
            .filter(|&it| !matches!(self.phase(it), Phase::Closed(_)))
            .collect();
        self.trial.authority.finish();
        self.rest(ms(20_000));
        assert!(self.trial.authority.is_done() && !stayed.is_empty());
        let last = self.steps.last().unwrap();
        let authority = &self.trial.authority;
        for machine in stayed.into_iter().map(|index| &self.trial.machines[index]) {
            assert_eq!(machine.peer.phase(), Phase::Closed(Closed::Ended));
            let game = machine.peer.game().unwrap();
            assert_eq!(
                (game.frame(), machine.peer.confirmed_checksum().unwrap()),
                (last.frame.next(), last.checksum)
            );
            assert_eq!(machine.peer.native().hash, authority.native().hash);
            for news in &machine.news {
                match news {
                    PeerNews::Confirmed { frame, checksum, .. } => {
                        assert_eq!(*checksum, self.steps[frame.0 as usize].checksum)
                    }
                    PeerNews::Desync { frame } => panic!("a desync at frame {frame}"),
                    _ => {}
                }
            }
        }
    }
}
