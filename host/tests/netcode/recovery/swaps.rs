//! Live swaps among peers, and the ways back to the scripts before them.

use std::sync::LazyLock;

use retick::net::{Closed, Controls};
use retick::{Entry, Library, Swap};
use retick_testkit::fixtures::{fixture, values, wat_script};

use super::*;
use crate::real::library_with;

fn with_fuse(script: &[u8]) -> Library {
    library_with(&[
        ("fuse.wasm", script),
        ("fused.toml", b"script = 'arena'\nabilities = ['fuse']"),
    ])
}

static FIRST: LazyLock<Library> = LazyLock::new(|| with_fuse(&fixture("fuse")));
static SECOND: LazyLock<Library> = LazyLock::new(|| with_fuse(&fixture("fuse2")));

impl Party {
    /// Three seats under the first version, of which so many have peers.
    fn fused(change: impl FnOnce(&mut Launch), conditions: Conditions, peers: u8) -> Self {
        let mut launch = launch(&FIRST, "fused", 3, 1);
        for player in &mut launch.players[usize::from(peers)..] {
            player.computer = true;
        }
        change(&mut launch);
        let bout = Bout::empty(&FIRST, &launch, conditions, AuthorityOptions::default());
        let mut party = Self { bout, data: TempDir::new().unwrap() };
        for seat in 0..peers {
            party.seat(seat, &[]);
        }
        party.play_to(10);
        party
    }

    fn swap_to(&mut self, library: &Library) {
        let game = self.trial.authority.game();
        let wanted = launch(library, "fused", 3, 1);
        let mut content = library.content().clone();
        for hash in game.launch().content() {
            content.insert(game.content().get(hash).unwrap().clone());
        }
        let swap = Swap::new(&ENGINE, game.launch(), &wanted, &content).unwrap();
        self.trial.authority.swap(swap).unwrap();
    }

    fn swapped_at(&self) -> Option<Frame> {
        self.steps.iter().rev().find(|step| step.swap.is_some()).map(|step| step.frame)
    }

    fn reconnections(&self, index: usize) -> usize {
        self.news(index, |news| matches!(news, PeerNews::Closed(Closed::Lost)).then_some(())).len()
    }

    fn runs_second_version(&self, index: usize) -> bool {
        self.machine(index).game().unwrap().column("bangs").unwrap().schema().find("new").is_some()
    }
}

#[test]
fn timers_that_are_pending_at_a_swap_fire_once_on_every_peer_under_loss() {
    let mut party = Party::fused(|_| {}, network(150, 30, 10), 3);
    let light = party.control("light", [0.0; 2]);
    let mut lit = 0;
    party.rest(ms(3000));
    let fuses = |party: &Party| values(party.trial.authority.game(), "fuse", "due").len();
    let before = values(party.trial.authority.game(), "bangs", "old")[0] as usize + fuses(&party);
    party.swap_to(&SECOND);
    let asked_at = party.frame();
    while party.swapped_at().is_none() {
        assert!(party.frame().0 < asked_at.0 + 600);
        if party.frame().0.is_multiple_of(10) {
            party.trial.handle_controls(0, &Controls::new(Vec::new(), vec![light])).unwrap();
        }
        party.rest(ms(16));
    }
    let swap = party.swapped_at().unwrap();
    assert!(fuses(&party) > 0, "no timer is pending");
    for index in 0..3 {
        let game = party.machine(index).game().unwrap();
        assert!(
            game.frame() > swap.next() && !party.runs_second_version(index),
            "it has nothing to roll back"
        );
    }
    for step in party.steps.iter().filter(|step| (asked_at..=swap).contains(&step.frame)) {
        lit += step.log.inputs[0]
            .presses
            .iter()
            .filter(|press| press.control == light.control)
            .count();
    }

    party.rest(ms(2000));
    party.finish_in_step();
    for index in 0..3 {
        let [old, new] = ["old", "new"]
            .map(|field| values(party.machine(index).game().unwrap(), "bangs", field)[0]);
        assert_eq!(
            ((old + new) as usize, new > 0, party.reconnections(index)),
            (before + lit, true, 0)
        );
        let swaps = party
            .entries_seen_by(index)
            .into_iter()
            .filter(|(_, entry)| matches!(entry, Entry::Swap { .. }));
        assert_eq!(swaps.map(|(frame, _)| frame).collect::<Vec<_>>(), [swap]);
    }
}

#[test]
fn a_late_joiner_and_a_recording_follow_swaps_under_lockstep() {
    let mut party =
        Party::fused(|launch| launch.net_mode = retick::NetMode::Lockstep, network(80, 10, 5), 2);
    let first = party.trial.authority.game().launch().clone();
    party.swap_to(&SECOND);
    party.until("the swap", |party| party.swapped_at().is_some());
    let late = party.seat(2, &[]);
    party.until("the join", |party| party.phase(late) == Phase::Playing);
    assert!(party.runs_second_version(late));
    party.swap_to(&FIRST);
    party.until("the swap back", |party| !party.runs_second_version(late));
    party.finish_in_step();
    party.replays(&first, &FIRST);
}

#[test]
fn a_save_from_before_a_swap_brings_its_scripts_back_to_a_late_joiner_too() {
    let mut party = Party::fused(|launch| launch.recovery = Recovery::Ask, network(40, 0, 0), 2);
    party.press(0, Motion::Save);
    party.swap_to(&SECOND);
    party.until("the swap", |party| party.swapped_at().is_some());
    let late = party.seat(2, &[]);
    party.until("the save", |party| !party.situation(late).saves.is_empty());
    party.load(0, 1);
    party.ends_in_groups(&[&[0, 1, late]]);
    for index in 0..3 {
        assert_eq!((party.runs_second_version(index), party.reconnections(index)), (false, 0));
    }
}

#[test]
fn a_peer_that_cannot_get_ready_delays_a_swap_by_thirty_seconds_and_joins_again() {
    let mut party = Party::fused(|launch| launch.frame_ms = 50, network(40, 0, 0), 1);
    let slow = party.join(Hello::spectator(), &[]);
    party.until("the spectator", |party| party.phase(slow) == Phase::Playing);
    let asked_at = party.frame();
    party.swap_to(&SECOND);
    party.trial.machines[slow].frozen = true;
    party.until("the swap", |party| party.swapped_at().is_some());
    assert!(
        (599..=601).contains(&(party.swapped_at().unwrap().0 - asked_at.0)),
        "{asked_at} {:?}",
        party.swapped_at()
    );
    party.trial.machines[slow].frozen = false;
    party.until("its return", |party| {
        party.runs_second_version(slow) && party.phase(slow) == Phase::Playing
    });
    party.finish_in_step();
}

#[test]
fn a_peer_compiles_a_new_script_while_it_plays_on() {
    let mut party = Party::fused(|_| {}, network(40, 0, 0), 1);
    // An engine of its own has compiled nothing.
    let engine = retick::Engine::new(retick::EngineOptions::default()).unwrap();
    let now = party.trial.now();
    let watcher = party
        .trial
        .add(PeerDriver::new(&engine, Hello::spectator(), Diary::default(), now), Vec::new());
    party.until("the spectator", |party| party.phase(watcher) == Phase::Playing);
    party.swap_to(&with_fuse(&wat_script(1, "", "")));
    party.until("the swap", |party| {
        party.machine(watcher).game().unwrap().column("bangs").is_none()
    });
    assert_eq!(party.reconnections(watcher), 0);
    party.finish_in_step();
}
