//! Desyncs in real matches, and what is done about them.

#[cfg(feature = "server")]
mod command;
mod continuing;
mod detection;
mod dialog;
mod files;
mod loading;
mod master;
mod resync;
mod seeded;
mod swaps;

use std::fs;
use std::ops::{Deref, DerefMut};
use std::path::PathBuf;

use retick::net::{
    AuthorityDriver, AuthorityOptions, FolderStorage, Hello, Motion, PeerDriver, PeerNews, Phase,
    Situation, Standing,
};
use retick::{Checksum, DesyncReport, Frame, Launch, Recovery, SaveNumber, Seat};
use retick_net::simulated::Conditions;
use retick_sim::{Corruption, Damage};
use retick_testkit::fixtures::changed;
use tempfile::TempDir;

use crate::real::{Bout, Diary, ENGINE, LIBRARY, launch, token};
use crate::{ms, network};

/// Under lockstep, with frames of 50 ms.
fn skirmish(players: usize) -> Launch {
    launch(&LIBRARY, "skirmish", players, 1)
}

/// Under rollback, with frames of 16 ms.
fn arena(players: usize, recovery: Recovery) -> Launch {
    let mut launch = launch(&LIBRARY, "arena", players, 1);
    launch.recovery = recovery;
    launch
}

/// A match whose machines each have a data folder. The machine at each place plays that seat.
struct Party {
    bout: Bout,
    data: TempDir,
}

impl Party {
    fn empty(launch: &Launch, conditions: Conditions, options: AuthorityOptions) -> Self {
        let data = TempDir::new().unwrap();
        let authority = AuthorityDriver::new(
            &ENGINE,
            launch,
            LIBRARY.content(),
            Diary::default(),
            options,
            ms(0),
        );
        let authority = authority
            .unwrap()
            .with_storage(FolderStorage::new(&data.path().join("server"), "match"));
        Self { bout: Bout::around(authority, conditions), data }
    }

    /// Every seat has a peer, and these go wrong at these frames.
    fn new(launch: &Launch, conditions: Conditions, corrupt: &[(u8, u32)]) -> Self {
        let mut party = Self::empty(launch, conditions, AuthorityOptions::default());
        for seat in 0..launch.players.len() as u8 {
            let frames =
                corrupt.iter().filter(|(whose, _)| *whose == seat).map(|(_, frame)| *frame);
            party.seat(seat, &frames.map(|frame| (frame, Damage::Position)).collect::<Vec<_>>());
        }
        party
    }

    /// A skirmish on a quiet line, with save 1 of frame 0, in which this seat has gone wrong and
    /// every dialog is open.
    fn halted(players: usize, odd: u8) -> Self {
        let mut party = Self::new(&skirmish(players), network(40, 0, 0), &[(odd, 20)]);
        party.trial.authority.request_save();
        party.await_dialogs(&Vec::from_iter(0..players));
        party.rest(ms(300));
        party
    }

    fn seat(&mut self, seat: u8, corruptions: &[(u32, Damage)]) -> usize {
        self.join(Hello::player(&token(seat)), corruptions)
    }

    fn join(&mut self, hello: Hello, corruptions: &[(u32, Damage)]) -> usize {
        let storage = FolderStorage::new(&self.folder(self.trial.machines.len()), "match");
        let mut peer =
            self.bout.peer(hello).with_cache(LIBRARY.content().clone()).with_storage(storage);
        for (frame, damage) in corruptions {
            peer.corrupt(Corruption { frame: Frame(*frame), damage: damage.clone() });
        }
        self.trial.add(peer, Vec::new())
    }

    fn folder(&self, machine: impl ToString) -> PathBuf {
        self.data.path().join(machine.to_string())
    }

    fn save_file(&self, machine: impl ToString, number: u32) -> PathBuf {
        self.folder(machine).join(format!("saves/match/{number}.save"))
    }

    fn reports(&self, machine: impl ToString) -> Vec<DesyncReport> {
        let files = fs::read_dir(self.folder(machine).join("reports")).into_iter().flatten();
        files
            .map(|file| DesyncReport::from_bytes(&fs::read(file.unwrap().path()).unwrap()).unwrap())
            .collect()
    }

    fn machine(&self, index: usize) -> &PeerDriver<Diary> {
        &self.trial.machines[index].peer
    }

    fn situation(&self, index: usize) -> Situation {
        self.machine(index).situation()
    }

    fn frame(&self) -> Frame {
        self.trial.authority.game().frame()
    }

    fn until(&mut self, what: &str, holds: impl Fn(&Self) -> bool) {
        for _ in 0..1200 {
            if holds(self) {
                return;
            }
            self.play(ms(50));
        }
        panic!("a minute has passed, and not yet {what}");
    }

    fn play_to(&mut self, frame: u32) {
        self.until("the frame", |party| party.frame() >= Frame(frame));
    }

    fn await_dialogs(&mut self, machines: &[usize]) {
        self.until("the dialogs", |party| {
            machines.iter().all(|&index| party.situation(index).halt.is_some())
        });
    }

    /// Makes a motion, and leaves time for the answer on a quiet line.
    fn press(&mut self, index: usize, motion: Motion) {
        self.trial.machines[index].peer.handle_motion(motion).unwrap();
        self.rest(ms(300));
    }

    fn quit(&mut self, index: usize) {
        self.trial.machines[index].peer.quit();
        self.rest(ms(300));
    }

    /// Has this master load a save, and plays until that has happened.
    fn load(&mut self, master: usize, number: u32) {
        let before = self.steps.len();
        self.press(master, Motion::Load(SaveNumber(number)));
        self.until("the load", |party| {
            party.steps[before..].iter().any(|step| step.log.loads().is_some())
        });
        self.play(ms(500));
    }

    /// The dialog's list, as in `0 ok, 1 desynced`.
    fn list(&self, index: usize) -> String {
        let players = self.situation(index).halt.unwrap().players;
        let word = |standing: Standing| format!("{standing:?}").to_lowercase();
        players
            .iter()
            .map(|player| format!("{} {}", player.seat, word(player.standing)))
            .collect::<Vec<_>>()
            .join(", ")
    }

    fn news<T>(&self, index: usize, pick: impl Fn(&PeerNews) -> Option<T>) -> Vec<T> {
        self.trial.machines[index].news.iter().filter_map(pick).collect()
    }

    fn desyncs(&self, index: usize) -> Vec<u32> {
        self.news(
            index,
            |news| if let PeerNews::Desync { frame } = news { Some(frame.0) } else { None },
        )
    }

    fn halts(&self, index: usize) -> Vec<Frame> {
        self.news(index, |news| {
            if let PeerNews::Halted { frame, .. } = news { Some(*frame) } else { None }
        })
    }

    fn lines(&self, index: usize) -> Vec<String> {
        self.news(index, |news| {
            if let PeerNews::Message(message) = news { Some(message.to_string()) } else { None }
        })
    }

    fn last_line(&self, index: usize) -> String {
        self.lines(index).pop().unwrap_or_default()
    }

    fn master(&self) -> Option<Seat> {
        self.trial.authority.situation().master
    }

    /// Plays on for a second, and then checks which machines have one state. The first group is the
    /// server's.
    fn ends_in_groups(&mut self, groups: &[&[usize]]) {
        let end = Frame(self.frame().0 + 1000 / self.trial.authority.game().launch().frame_ms + 40);
        self.trial.authority.hold_at(Some(end));
        let members = groups.concat();
        self.until("the end", |party| {
            party.frame() == end
                && members.iter().all(|&index| party.machine(index).confirmed_frame() == Some(end))
        });
        self.rest(ms(1500));
        let state = |index: usize| self.machine(index).confirmed_checksum().unwrap();
        let mut states: Vec<Checksum> = vec![self.trial.authority.checksum()];
        for (place, group) in groups.iter().enumerate() {
            if place > 0 {
                assert!(!states.contains(&state(group[0])), "{group:?} is a game of its own");
                states.push(state(group[0]));
            }
            for &index in *group {
                assert_eq!(state(index), states[place], "machine {index}");
                let situation = self.situation(index);
                assert_eq!(
                    (situation.relayed, situation.halt),
                    (place > 0, None),
                    "machine {index}"
                );
                assert!(!matches!(self.phase(index), Phase::Closed(_)), "machine {index}");
            }
        }
        self.trial.authority.hold_at(None);
    }
}

impl Deref for Party {
    type Target = Bout;

    fn deref(&self) -> &Bout {
        &self.bout
    }
}

impl DerefMut for Party {
    fn deref_mut(&mut self) -> &mut Bout {
        &mut self.bout
    }
}
