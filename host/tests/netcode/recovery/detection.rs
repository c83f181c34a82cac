//! Every machine finds one frame, and none finds one that is not there.

use retick::NetMode;
use retick::net::{AuthorityEvent, Controls};
use retick_sim::Difference;

use super::*;

#[test]
fn every_machine_names_one_frame_halts_at_one_frame_and_writes_its_report() {
    for launch in [skirmish(3), arena(3, Recovery::Ask)] {
        let mut party = Party::new(&launch, network(150, 30, 10), &[(1, 40)]);
        party.await_dialogs(&[0, 1, 2]);
        party.rest(ms(2000));
        let halt = party.frame();
        assert!(
            party.trial.events.contains(&AuthorityEvent::Halted { desync: Frame(40), frame: halt })
        );
        for index in 0..3 {
            assert_eq!((party.desyncs(index), party.halts(index)), (vec![40], vec![halt]));
            // Nothing is left of what was predicted.
            let machine = party.machine(index);
            assert_eq!(
                (machine.game().unwrap().frame(), machine.confirmed_frame()),
                (halt, Some(halt))
            );
            assert!(launch.net_mode == NetMode::Lockstep || machine.statistics().rollbacks > 0);
        }
        for machine in ["server", "0", "1", "2"] {
            let [report] = &party.reports(machine)[..] else {
                panic!("{machine} should have one report")
            };
            assert_eq!(
                (report.frame(), report.states().next().unwrap().frame()),
                (Frame(40), Frame(40))
            );
        }
    }
}

#[test]
fn mispredicting_every_early_input_at_300_ms_raises_no_alarm() {
    let mut party = Party::new(&arena(2, Recovery::Ask), network(300, 0, 0), &[]);
    party.until("the start", |party| (0..2).all(|index| party.phase(index) == Phase::Playing));
    for beat in 0..120 {
        for index in 0..2 {
            let held = vec![
                party.control("aim", [beat as f32 / 8.0, 3.0]),
                party.control("move", [1.0, 0.0]),
            ];
            party.trial.handle_controls(index, &Controls::new(held, Vec::new())).unwrap();
        }
        party.rest(ms(16));
    }
    party.rest(ms(500));
    let aims: Vec<_> = party.steps.iter().map(|step| &step.log.inputs[1].held).collect();
    assert!(
        aims.windows(2).filter(|pair| pair[0] != pair[1]).count() >= 110,
        "each input differs from its guess"
    );
    assert!((0..2).all(|index| party.machine(index).statistics().resimulated > 500));
    assert_eq!(party.trial.events, []);
    party.finish_in_step();
    assert!(["server", "0", "1"].iter().all(|machine| party.reports(machine).is_empty()));
}

#[test]
fn a_report_holds_the_build_the_match_and_the_recent_frames() {
    let party = Party::halted(2, 1);
    let [server, agreeing, odd] =
        ["server", "0", "1"].map(|machine| party.reports(machine).remove(0));
    assert_eq!(
        [&server, &agreeing, &odd].map(DesyncReport::machine),
        ["server", "seat-0", "seat-1"]
    );
    assert!(odd.build().starts_with(concat!("retick ", env!("CARGO_PKG_VERSION"))));
    assert_eq!(odd.launch(), &skirmish(2));
    let logs: Vec<_> = party.steps.iter().map(|step| (step.frame.next(), &step.log)).collect();
    assert_eq!(odd.recent().map(|(frame, log, _)| (frame, log)).collect::<Vec<_>>(), logs);

    let same = server.compare(&agreeing).unwrap();
    assert_eq!((same.first_frame, same.state_frame, same.differences), (None, None, vec![]));
    assert_eq!(agreeing.compare(&odd).unwrap().first_frame, Some(Frame(20)));
}

#[test]
fn a_comparison_finds_a_planted_field_a_byte_of_memory_and_the_games_own_state() {
    let mut party = Party::empty(&skirmish(4), network(40, 0, 0), AuthorityOptions::default());
    party.seat(0, &[]);
    party.seat(1, &[(20, Damage::Field { component: "owner".into(), field: "team".into() })]);
    party.seat(2, &[(20, Damage::Memory)]);
    let peer = PeerDriver::new(
        &ENGINE,
        Hello::player(&token(3)),
        Diary { hash: 0, corrupt: Some(Frame(20)) },
        ms(0),
    );
    let peer = peer.with_storage(FolderStorage::new(&party.folder(3), "match"));
    party.trial.add(peer.with_cache(LIBRARY.content().clone()), Vec::new());
    party.await_dialogs(&[0, 1, 2, 3]);
    let differences = |machine: usize| {
        let diagnosis = party.reports("server")[0].compare(&party.reports(machine)[0]).unwrap();
        assert_eq!(
            (diagnosis.first_frame, diagnosis.state_frame),
            (Some(Frame(20)), Some(Frame(20)))
        );
        diagnosis.differences
    };
    let game = party.trial.authority.game();
    let (entity, row) = game.column("owner").unwrap().rows().next().unwrap();
    let [a, b] = [0, 21].map(|mask| (row.uint("team").unwrap() ^ mask).to_string());
    assert_eq!(
        differences(1),
        [Difference::Field { entity, component: "owner".into(), field: "team".into(), a, b }]
    );
    let end = game.usage().next().unwrap().memory_bytes;
    let script = "skirmish".into();
    let a = "00".into();
    let b = "15".into();
    assert_eq!(
        differences(2),
        [Difference::Memory { script, memory: 0, start: end - 1, end, a, b }]
    );
    assert!(
        matches!(&differences(3)[..], [Difference::Other { what, .. }] if what.starts_with("the game's own state"))
    );
}

#[test]
fn a_spectator_that_goes_wrong_halts_nobody() {
    let mut party = Party::new(&skirmish(2), network(40, 0, 0), &[]);
    let watcher = party.join(Hello::spectator(), &[(20, Damage::Position)]);
    party.play_to(40);
    assert_eq!([0, 1, watcher].map(|index| party.desyncs(index)), [vec![], vec![], vec![20]]);
    party.ends_in_groups(&[&[0, 1, watcher]]);
}

#[test]
fn a_desync_after_the_outcome_is_final_halts_nobody() {
    let mut party = Party::new(&skirmish(2), network(40, 0, 0), &[(1, 20)]);
    party.trial.authority.mark_decided();
    party.play_to(40);
    party.ends_in_groups(&[&[0, 1]]);
    party.press(0, Motion::Save);
    assert_eq!(party.last_line(0), "Refused: the match is over");
}
