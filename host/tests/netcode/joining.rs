//! The handshake, tokens, files and limits of the drivers.

use retick::net::{
    AuthorityDriver, AuthorityEvent, AuthorityOptions, Closed, Connection, Controls, FolderCache,
    Hello, InputError, NetError, PROTOCOL_VERSION, PeerDriver, Phase, Progress, Transmit,
};
use retick::{ContentHash, Seat};
use retick_net::simulated::Direction;
use retick_testkit::fixtures::changed;

use crate::hostile::maybe_damaged;
use crate::real::{Bout, ENGINE, LIBRARY, launch, token};
use crate::{Random, ms, network, outage};

fn duel(peers: u8) -> Bout {
    Bout::new(&launch(&LIBRARY, "arena", 2, 1), network(50, 0, 0), peers)
}

fn refusal(bout: &mut Bout, hello: Hello) -> String {
    let index = bout.add(hello, Vec::new());
    bout.rest(ms(200));
    let Phase::Closed(Closed::Refused(reason)) = bout.phase(index) else {
        panic!("{:?}", bout.phase(index))
    };
    reason
}

#[test]
fn a_version_mismatch_names_both_versions() {
    let mut bout = duel(0);
    let ours = Hello::spectator().simulation;
    let reason = refusal(&mut bout, changed(Hello::spectator(), |it| it.protocol = 200));
    assert_eq!(
        reason,
        format!("the peer has protocol version 200, and the server has {PROTOCOL_VERSION}")
    );
    let reason = refusal(&mut bout, changed(Hello::spectator(), |it| it.simulation = 9999));
    assert_eq!(reason, format!("the peer has simulation version 9999, and the server has {ours}"));
}

#[test]
fn a_token_speaks_for_its_seat_alone() {
    let mut bout = duel(0);
    for wrong in ["", "secret of seat", "secret of seat 2", "SECRET OF SEAT 0"] {
        assert_eq!(
            refusal(&mut bout, Hello::player(wrong)),
            "the token is for no seat of this match"
        );
    }
    bout.trial.authority.revoke(Seat(0));
    assert_eq!(
        refusal(&mut bout, Hello::player(&token(0))),
        "the token is for no seat of this match"
    );
    assert!(!format!("{:?}", Hello::player(&token(1))).contains("secret"));

    bout.trial.authority.admit_local(Seat(0), "Tab").unwrap();
    let player = bout.add(Hello::player(&token(1)), Vec::new());
    let spectator = bout.add(Hello::spectator(), Vec::new());
    bout.play(ms(2000));
    assert_eq!(bout.trial.machines[player].peer.seat(), Some(Seat(1)));
    assert_eq!(
        bout.trial.machines[spectator].peer.handle_controls(&Controls::default()),
        Err(InputError::NotSeated)
    );
    assert!(bout.steps.iter().all(|step| step.log.inputs[0].held.is_empty()));
    assert!(bout.steps.iter().any(|step| !step.log.inputs[1].held.is_empty()));
    bout.finish_in_step();
    assert_eq!(refusal(&mut bout, Hello::player(&token(1))), "the match is over");
}

#[test]
fn spectators_past_the_limit_are_refused_and_players_are_not() {
    let options = changed(AuthorityOptions::default(), |it| it.max_spectators = 1);
    let mut bout =
        Bout::empty(&LIBRARY, &launch(&LIBRARY, "arena", 2, 1), network(50, 0, 0), options);
    bout.add(Hello::spectator(), Vec::new());
    assert_eq!(refusal(&mut bout, Hello::spectator()), "the match is limited to 1 watching");
    let player = bout.add(Hello::player(&token(0)), Vec::new());
    bout.rest(ms(1000));
    assert_eq!(bout.phase(player), Phase::Waiting);
}

#[test]
fn connections_that_say_nothing_are_limited_in_number_and_in_time() {
    let mut bout = duel(0);
    for id in 1000..1300 {
        bout.trial.authority.connect(ms(0), Connection(id));
    }
    let closed = |bout: &Bout| {
        bout.trial
            .events
            .iter()
            .filter(|event| matches!(event, AuthorityEvent::Closed { .. }))
            .count()
    };
    bout.rest(ms(9900));
    assert_eq!(closed(&bout), 300 - 256);
    bout.rest(ms(300));
    assert_eq!(closed(&bout), 300);
}

/// The progress that a new peer with this cache shows until it has its files.
fn fetch(bout: &mut Bout, cache: &FolderCache) -> Vec<Progress> {
    let index = bout.trial.add(bout.peer(Hello::spectator()).with_cache(cache.clone()), Vec::new());
    let mut progress = Vec::new();
    for _ in 0..2000 {
        bout.rest(ms(1));
        if let Phase::Fetching(now) = bout.phase(index) {
            progress.push(now);
        }
    }
    assert_eq!(bout.phase(index), Phase::Waiting);
    progress
}

#[test]
fn missing_files_are_fetched_with_progress_and_cached_and_a_damaged_one_is_fetched_again() {
    let launch = launch(&LIBRARY, "arena", 2, 1);
    let mut bout = Bout::new(&launch, network(50, 10, 0), 0);
    let folder = tempfile::tempdir().unwrap();
    let cache = FolderCache::new(folder.path().join("not yet made"));
    let progress = fetch(&mut bout, &cache);
    assert!(progress.is_sorted_by_key(|progress| progress.received));
    assert!(
        progress.iter().any(|progress| 0 < progress.received && progress.received < progress.total)
    );
    let path = |hash: ContentHash| folder.path().join("not yet made").join(hash.to_string());
    for hash in launch.content() {
        assert_eq!(ContentHash::of(&std::fs::read(path(hash)).unwrap()), hash);
    }

    assert!(fetch(&mut bout, &cache).iter().all(|progress| progress.total == 0));

    let hash = launch.content()[0];
    std::fs::write(path(hash), b"cut short").unwrap();
    let size = LIBRARY.content().get(hash).unwrap().len() as u64;
    assert_eq!(fetch(&mut bout, &cache).last().unwrap().total, size);
    assert_eq!(ContentHash::of(&std::fs::read(path(hash)).unwrap()), hash);
}

#[test]
fn a_stalled_fetch_holds_bounded_memory_and_is_given_up() {
    let launch = launch(&LIBRARY, "arena", 2, 1);
    let mut bout = Bout::new(&launch, network(50, 0, 0), 0);
    bout.trial.authority.hold_at(Some(retick::Frame(0)));
    let index =
        bout.trial.add(bout.peer(Hello::spectator()), vec![outage(60, 1_000_000, Direction::Down)]);
    bout.rest(ms(59_000));
    let Phase::Fetching(Progress { received: 0, total }) = bout.phase(index) else {
        panic!("{:?}", bout.phase(index))
    };
    let queued = bout.trial.machines[index].cable.down.queued_message_bytes();
    assert!(queued > 0 && queued < 263_000 && (queued as u64) < total, "{queued} of {total}");
    bout.rest(ms(2000));
    assert_eq!(bout.phase(index), Phase::Closed(Closed::Lost));
    assert!(matches!(bout.trial.events[..], [AuthorityEvent::Closed { reason: Closed::Lost, .. }]));
}

#[test]
fn an_authority_without_a_file_of_its_launch_says_which() {
    let launch = launch(&LIBRARY, "arena", 2, 1);
    let made = AuthorityDriver::new(
        &ENGINE,
        &launch,
        &Default::default(),
        (),
        AuthorityOptions::default(),
        ms(0),
    );
    assert!(
        matches!(made, Err(NetError::MissingContent(hash)) if launch.content().contains(&hash))
    );
}

/// Joins a peer to an authority directly, through a function that may change each transmit.
fn relay(
    cached: bool,
    mut change: impl FnMut(Transmit) -> Transmit,
) -> (Phase, Result<(), NetError>) {
    let mut bout = duel(0);
    let authority = &mut bout.trial.authority;
    authority.admit_local(Seat(1), "Tab").unwrap();
    authority.connect(ms(0), Connection(7));
    let cache = if cached { LIBRARY.content().clone() } else { Default::default() };
    let mut peer =
        PeerDriver::new(&ENGINE, Hello::player(&token(0)), crate::real::Diary::default(), ms(0))
            .with_cache(cache);
    for now in (0..400).step_by(8).map(ms) {
        while let Some(transmit) = peer.poll_transmit() {
            match change(transmit) {
                Transmit::Datagram(bytes) => authority.handle_datagram(now, Connection(7), &bytes),
                Transmit::Message(bytes) => authority.handle_message(now, Connection(7), &bytes),
                Transmit::Close => authority.close(Connection(7), Closed::Lost),
            }
        }
        while authority.step(now).unwrap().is_some() {}
        while let Some((_, transmit)) = authority.poll_transmit() {
            match change(transmit) {
                Transmit::Datagram(bytes) => peer.handle_datagram(now, &bytes),
                Transmit::Message(bytes) => peer.handle_message(now, &bytes),
                Transmit::Close => peer.close(Closed::Lost),
            }
        }
        if let Err(error) = peer.update(now) {
            return (peer.phase(), Err(error));
        }
    }
    (peer.phase(), Ok(()))
}

#[test]
fn a_file_that_does_not_match_its_hash_is_refused() {
    assert_eq!(relay(false, |transmit| transmit).0, Phase::Playing);
    let (phase, _) = relay(false, |mut transmit| {
        if let Transmit::Message(bytes) = &mut transmit
            && bytes.len() > 16_000
        {
            bytes[100] ^= 1;
        }
        transmit
    });
    assert!(
        matches!(&phase, Phase::Closed(Closed::Violation(why)) if why.ends_with("has another hash")),
        "{phase:?}"
    );
}

#[test]
fn damaged_handshakes_snapshots_and_logs_panic_neither_driver() {
    let mut closed = 0;
    let mut errors = 0;
    for seed in 0..300 {
        let random = &mut Random(seed);
        let (phase, result) = relay(true, |transmit| maybe_damaged(random, 12, transmit));
        closed += u32::from(matches!(phase, Phase::Closed(_)));
        errors += u32::from(result.is_err());
    }
    assert!(closed > 100 && errors > 0, "{closed} closed, {errors} with a bad snapshot");
}
