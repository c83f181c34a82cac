//! The odd machine takes the server's state.

use retick::net::Closed;

use super::*;

fn resyncing_skirmish(players: usize) -> Launch {
    let mut launch = skirmish(players);
    launch.recovery = Recovery::Resync;
    launch
}

#[test]
fn arena_resyncs_and_skirmish_asks() {
    let policy = |variant| launch(&LIBRARY, variant, 2, 1).recovery;
    assert_eq!(["arena", "skirmish"].map(policy), [Recovery::Resync, Recovery::Ask]);
}

#[test]
fn the_odd_machine_is_back_within_a_second_and_nobody_is_halted() {
    for launch in [arena(3, Recovery::Resync), resyncing_skirmish(3)] {
        let mut party = Party::new(&launch, network(150, 30, 2), &[(1, 40)]);
        party.until("the desync", |party| party.desyncs(1) == [40]);
        let found = party.trial.now();
        let frame = party.frame();
        party.until("agreement", |party| {
            let machine = party.machine(1);
            let truth = party.steps[machine.confirmed_frame().unwrap().0 as usize - 1].checksum;
            machine.confirmed_checksum() == Some(truth) && party.phase(1) == Phase::Playing
        });
        assert!(party.trial.now() - found < ms(1000), "{:?}", party.trial.now() - found);
        let rest = ms(2000) - (party.trial.now() - found);
        party.play(rest);
        assert!((party.frame().0 - frame.0) * launch.frame_ms >= 1800, "the others played on");

        party.ends_in_groups(&[&[0, 1, 2]]);
        assert_eq!(
            [0, 2].map(|index| (party.desyncs(index), party.halts(index))),
            [(vec![], vec![]), (vec![], vec![])]
        );
        assert_eq!((party.entries(), party.trial.presses().wrong), (vec![], 0));
        let diagnosis = party.reports("server")[0].compare(&party.reports(1)[0]).unwrap();
        assert_eq!((diagnosis.state_frame, diagnosis.differences.len()), (Some(Frame(40)), 1));
    }
}

#[test]
fn a_peer_that_keeps_diverging_is_dropped_and_the_rest_play_on() {
    let mut party = Party::new(
        &resyncing_skirmish(3),
        network(150, 30, 10),
        &[20, 60, 100, 140].map(|frame| (1, frame)),
    );
    party.until("the drop", |party| matches!(party.phase(1), Phase::Closed(_)));
    assert_eq!(
        (party.phase(1), party.desyncs(1)),
        (Phase::Closed(Closed::OutOfSync), vec![20, 60, 100, 140])
    );
    party.ends_in_groups(&[&[0, 2]]);
}

#[test]
fn a_minute_in_step_wipes_the_slate() {
    let mut launch = resyncing_skirmish(2);
    launch.frame_ms = 250;
    let mut party =
        Party::new(&launch, network(40, 0, 0), &[10, 20, 30, 280].map(|frame| (1, frame)));
    party.rest(ms(75_000));
    assert_eq!((party.phase(1), party.desyncs(1)), (Phase::Playing, vec![10, 20, 30, 280]));
}
