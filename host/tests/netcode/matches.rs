//! Real matches that survive their players.

use retick::net::{
    AuthorityDriver, AuthorityEvent, Closed, Controls, Hello, PeerDriver, PeerNews, Phase,
};
use retick::{Engine, EngineOptions, Entry, Frame, Launch, LeaveReason, Limits, NetMode, Seat};
use retick_net::simulated::Direction;

use crate::real::{Bout, Diary, ENGINE, LIBRARY, launch, token};
use crate::seeded::for_each_seed;
use crate::{Random, ms, network, outage};

/// A game in each net mode.
fn games(players: usize) -> [Launch; 2] {
    let games = ["arena", "skirmish"].map(|variant| launch(&LIBRARY, variant, players, 1));
    assert_eq!([games[0].net_mode, games[1].net_mode], [NetMode::Rollback, NetMode::Lockstep]);
    games
}

fn one_entity_engine() -> Engine {
    let mut limits = Limits::default();
    limits.entities = 1;
    Engine::new(EngineOptions::default().with_limits(limits)).unwrap()
}

const LOST: Entry = Entry::Leave { seat: Seat(2), reason: LeaveReason::Lost };

#[test]
fn one_sided_loss_removes_a_peer_on_the_same_frame_for_every_player_and_spectator() {
    for (launch, direction) in
        games(3).iter().flat_map(|launch| [(launch, Direction::Up), (launch, Direction::Down)])
    {
        let mut bout = Bout::new(launch, network(150, 30, 10), 2);
        bout.add(Hello::player(&token(2)), vec![outage(5000, 1_000_000, direction)]);
        let spectator = bout.add(Hello::spectator(), Vec::new());
        bout.play(ms(12_000));
        bout.finish_in_step();
        assert!(matches!(bout.entries()[..], [(_, LOST)]), "{:?}", bout.entries());
        for index in [0, 1, spectator] {
            assert_eq!(bout.entries_seen_by(index), bout.entries());
        }
    }
}

#[test]
fn after_ten_seconds_of_outage_a_peer_is_back_in_its_seat_and_in_step() {
    for launch in games(3) {
        let mut bout = Bout::new(&launch, network(150, 30, 10), 2);
        bout.add(Hello::player(&token(2)), vec![outage(4000, 10_000, Direction::Both)]);
        bout.play(ms(13_500));
        assert!(bout.trial.authority.game().players()[2].computer, "the computer has taken over");
        bout.play(ms(6000));
        assert_eq!(
            (bout.phase(2), bout.trial.machines[2].peer.seat()),
            (Phase::Playing, Some(Seat(2)))
        );
        assert!(
            matches!(&bout.entries()[..], [(_, LOST), (_, Entry::Join { seat: Seat(2), name })] if name == "Player 2")
        );
        assert!(!bout.trial.authority.game().players()[2].computer);
        assert!(
            bout.steps.iter().rev().take(30).any(|step| !step.log.inputs[2].presses.is_empty()
                || !step.log.inputs[2].held.is_empty())
        );
        bout.finish_in_step();
    }
}

#[test]
fn a_late_joiner_takes_a_computer_seat_from_a_snapshot_with_native_state() {
    for mut launch in games(3) {
        launch.players[2].computer = true;
        let mut bout = Bout::new(&launch, network(150, 30, 10), 2);
        bout.play(ms(6000));
        assert_ne!(bout.trial.authority.native().hash, 0);
        let joiner = bout.add(Hello::player(&token(2)), Vec::new());
        bout.play(ms(4000));
        assert!(
            matches!(bout.trial.machines[joiner].news[0], PeerNews::Loaded { frame } if frame > Frame(50))
        );
        assert!(matches!(bout.entries()[..], [(_, Entry::Join { seat: Seat(2), .. })]));
        bout.trial.machines[0].peer.quit();
        bout.play(ms(1200));
        assert_eq!(bout.entries()[1].1, Entry::Leave { seat: Seat(0), reason: LeaveReason::Quit });
        bout.finish_in_step();
    }
}

#[test]
fn a_planted_corruption_is_caught_on_its_frame() {
    for mut launch in games(3) {
        launch.recovery = retick::Recovery::Resync;
        let mut bout = Bout::new(&launch, network(150, 30, 10), 2);
        let diary = Diary { hash: 0, corrupt: Some(Frame(60)) };
        bout.trial
            .add(PeerDriver::new(&ENGINE, Hello::player(&token(2)), diary, ms(0)), Vec::new());
        bout.play(ms(12_000));
        let desyncs = |index: usize| -> Vec<_> {
            let news = bout.trial.machines[index].news.iter();
            news.filter_map(
                |news| if let PeerNews::Desync { frame } = news { Some(*frame) } else { None },
            )
            .collect()
        };
        assert_eq!([0, 1, 2].map(desyncs), [vec![], vec![], vec![Frame(60)]]);
        let events = &bout.trial.events[..];
        assert!(
            matches!(
                events,
                [AuthorityEvent::Desync { seat: Some(Seat(2)), frame: Frame(60), .. }]
            ),
            "{events:?}"
        );
    }
}

#[test]
fn a_peer_whose_scripts_go_another_way_is_caught_too() {
    let cramped = one_entity_engine();
    let mut bout = Bout::new(&launch(&LIBRARY, "arena", 2, 1), network(150, 30, 10), 1);
    bout.trial.add(
        PeerDriver::new(&cramped, Hello::player(&token(1)), Diary::default(), ms(0)),
        Vec::new(),
    );
    bout.play(ms(8000));
    let events = &bout.trial.events[..];
    assert!(
        matches!(events, [AuthorityEvent::Desync { seat: Some(Seat(1)), frame: Frame(1), .. }, ..]),
        "{events:?}"
    );
}

#[test]
fn sixteen_peers_stay_in_step_under_rollback_too() {
    let mut launch = launch(&LIBRARY, "skirmish", 16, 1);
    launch.net_mode = NetMode::Rollback;
    let mut bout = Bout::new(&launch, network(150, 30, 10), 16);
    while !bout.trial.machines.iter().all(|machine| machine.peer.statistics().rollbacks > 50) {
        assert!(bout.trial.now() < ms(12_000), "too few rollbacks");
        bout.play(ms(500));
    }
    bout.finish_in_step();
}

#[test]
fn others_are_drawn_from_the_frame_that_inputs_name() {
    for predict_all in [false, true] {
        let mut launch = launch(&LIBRARY, "arena", 2, 1);
        launch.predict_all = predict_all;
        let mut bout = Bout::new(&launch, network(150, 0, 0), 2);
        bout.play(ms(5000));
        let peer = &bout.trial.machines[0].peer;
        let confirmed = peer.confirmed_frame().unwrap();
        let predicted = peer.game().unwrap().frame();
        assert!(predicted.0 > confirmed.0 + 8);
        assert_eq!(peer.confirmed_columns().is_none(), predict_all);

        let press = bout.control("dash", [123.0, 45.0]);
        bout.trial.handle_controls(0, &Controls::new(Vec::new(), vec![press])).unwrap();
        bout.rest(ms(500));
        let step =
            bout.steps.iter().find(|step| step.log.inputs[0].presses.contains(&press)).unwrap();
        let named = step.frame.0 - u32::from(step.log.inputs[0].behind);
        assert_eq!(Frame(named), if predict_all { predicted } else { confirmed });
    }
}

#[test]
fn cosmetic_events_come_once_however_often_their_frame_is_run() {
    let mut bout = Bout::new(&launch(&LIBRARY, "arena", 2, 1), network(150, 0, 0), 2);
    bout.rest(ms(4000));
    // Seat 1 keeps seat 0 rolling back with its pointer, while seat 0 dashes once.
    bout.trial.machines[0].news.clear();
    let before = bout.steps.len();
    let rollbacks = bout.trial.machines[0].peer.statistics().rollbacks;
    let dash = Controls::new(Vec::new(), vec![bout.control("dash", [0.0; 2])]);
    for step in 0..60 {
        let held = vec![bout.control("aim", [step as f32, 0.0])];
        bout.trial.handle_controls(1, &Controls::new(held, Vec::new())).unwrap();
        if step == 20 {
            bout.trial.handle_controls(0, &dash).unwrap();
        }
        bout.rest(ms(16));
    }
    let machine = &bout.trial.machines[0];
    assert!(machine.peer.statistics().rollbacks > rollbacks + 40);
    let shown = machine
        .news
        .iter()
        .filter_map(|news| if let PeerNews::Cosmetic(event) = news { Some(event) } else { None });
    let emitted: Vec<_> =
        bout.steps[before..].iter().flat_map(|step| &step.report.events).collect();
    assert!(!emitted.is_empty());
    assert_eq!(shown.collect::<Vec<_>>(), emitted);
}

#[test]
fn peers_obey_and_report_the_faults_that_only_the_authority_found() {
    let launch = launch(&LIBRARY, "arena", 2, 1);
    let strict = one_entity_engine();
    let authority = AuthorityDriver::new(
        &strict,
        &launch,
        LIBRARY.content(),
        Diary::default(),
        Default::default(),
        ms(0),
    );
    let mut bout = Bout::around(authority.unwrap(), network(150, 30, 10));
    for seat in 0..2 {
        bout.add(Hello::player(&token(seat)), Vec::new());
    }
    bout.play(ms(4000));
    bout.finish_in_step();
    let found: Vec<_> =
        bout.steps.iter().flat_map(|step| &step.report.faults).map(|fault| fault.frame).collect();
    let news = bout.trial.machines[0].news.iter();
    let reported: Vec<_> = news
        .filter_map(|news| if let PeerNews::Fault(it) = news { Some(it.frame) } else { None })
        .collect();
    assert!(!found.is_empty());
    assert_eq!(reported, found);
}

#[test]
fn seeded_matches_end_in_step() {
    for_each_seed("seeded_matches", 0..48, |seed| {
        let random = &mut Random(seed);
        let (variant, players) = random.pick(&[
            ("arena", 2),
            ("arena", 3),
            ("arena-hooks", 3),
            ("skirmish", 2),
            ("skirmish", 3),
        ]);
        let conditions = network(
            random.pick(&[0, 40, 150, 300]),
            random.pick(&[0, 30]),
            random.pick(&[0, 10, 25]),
        );
        let mut bout =
            Bout::new(&launch(&LIBRARY, variant, players, seed), conditions, players as u8 - 1);
        let direction = random.pick(&[Direction::Up, Direction::Down, Direction::Both]);
        let trouble = outage(random.below(4000), random.pick(&[0, 300, 2000, 6000]), direction);
        let end = trouble.during.end.max(ms(4000));
        bout.add(Hello::player(&token(players as u8 - 1)), vec![trouble]);
        bout.play(ms(random.below(3000)));
        bout.add(Hello::spectator(), Vec::new());
        bout.play(end - bout.trial.now());
        for _ in 0..60 {
            bout.play(ms(400));
            if (0..=players).all(|index| bout.phase(index) == Phase::Playing)
                && bout.steps.len() > 100
            {
                break;
            }
        }
        assert!((0..=players).all(|index| bout.phase(index) != Phase::Closed(Closed::Lost)));
        bout.finish_in_step();
    });
}
