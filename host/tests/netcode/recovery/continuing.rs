//! Continue makes one game of each group that agrees.

use retick::net::{AuthorityEvent, Closed};
use retick::{Entry, LeavePolicy, LeaveReason};

use super::*;

fn continued(launch: &Launch, corrupt: &[(u8, u32)]) -> Party {
    let mut party = Party::new(launch, network(150, 30, 10), corrupt);
    carry_on(&mut party, &Vec::from_iter(0..launch.players.len()));
    party
}

/// The first of these machines is their master.
fn carry_on(party: &mut Party, machines: &[usize]) {
    party.await_dialogs(machines);
    party.press(machines[0], Motion::Continue);
    party
        .until("play", |party| machines.iter().all(|&index| party.situation(index).halt.is_none()));
}

fn computers(party: &Party, index: usize) -> Vec<bool> {
    party.machine(index).game().unwrap().players().iter().map(|player| player.computer).collect()
}

#[test]
fn the_odd_peer_and_the_rest_drop_each_other_and_play_on() {
    for launch in [skirmish(3), arena(3, Recovery::Ask)] {
        let mut party = continued(&launch, &[(2, 30)]);
        let halt = party.halts(0)[0];
        party.ends_in_groups(&[&[0, 1], &[2]]);
        let leave = |seat| (halt, Entry::Leave { seat: Seat(seat), reason: LeaveReason::Lost });
        assert_eq!(
            [party.entries_seen_by(0), party.entries_seen_by(2)],
            [vec![leave(2)], vec![leave(0), leave(1)]]
        );
        assert_eq!(
            [computers(&party, 1), computers(&party, 2)],
            [[false, false, true], [true, true, false]]
        );
        assert_eq!(party.last_line(2), "Out of sync, and now in another game: Player 0, Player 1");
        assert!(party.trial.events.contains(&AuthorityEvent::Split { seats: vec![Seat(2)] }));
        assert_eq!(
            [1, 2].map(|index| party.situation(index).master),
            [Some(Seat(0)), Some(Seat(2))]
        );

        let own_inputs = party.news(2, |news| match news {
            PeerNews::Confirmed { frame, log, .. } if *frame > halt => Some(log.inputs[2].clone()),
            _ => None,
        });
        assert!(
            own_inputs.iter().any(|input| *input != Default::default()),
            "the relayed seat still plays"
        );
    }
}

#[test]
fn the_dropped_go_the_way_of_anyone_who_leaves() {
    let mut launch = skirmish(2);
    launch.leave_policy = LeavePolicy::Remove;
    let mut party = continued(&launch, &[(1, 30)]);
    party.ends_in_groups(&[&[0], &[1]]);
    for (index, gone) in [(0, 1), (1, 0)] {
        let owners = party.machine(index).game().unwrap().column("owner").unwrap();
        let owned = |seat| owners.rows().filter(|(_, row)| row.uint("seat") == Some(seat)).count();
        assert!(
            owned(gone) < 3 && owned(index as u32) > 20,
            "{} and {}",
            owned(gone),
            owned(index as u32)
        );
    }
}

#[test]
fn two_against_two() {
    let mut party = Party::new(&skirmish(4), network(150, 30, 10), &[(1, 30), (3, 30)]);
    party.await_dialogs(&[0, 1, 2, 3]);
    party.rest(ms(2000));
    assert_eq!(
        [party.list(0), party.list(3)],
        ["0 ok, 1 desynced, 2 ok, 3 desynced", "0 desynced, 1 ok, 2 desynced, 3 ok"]
    );
    carry_on(&mut party, &[0, 1, 2, 3]);
    party.ends_in_groups(&[&[0, 2], &[1, 3]]);
    party.press(3, Motion::Say("just us".into()));
    party.rest(ms(1000));
    assert_eq!([0, 1].map(|index| party.last_line(index) == "Player 3: just us"), [false, true]);
}

#[test]
fn three_ways_at_once() {
    let mut party = Party::empty(&skirmish(3), network(150, 30, 10), AuthorityOptions::default());
    party.seat(0, &[]);
    party.seat(1, &[(30, Damage::Position)]);
    party.seat(2, &[(30, Damage::Memory)]);
    carry_on(&mut party, &[0, 1, 2]);
    party.ends_in_groups(&[&[0], &[1], &[2]]);
    assert_eq!([0, 1, 2].map(|index| party.desyncs(index)), [[30]; 3]);
}

#[test]
fn a_corrupted_master_splits_off_and_the_server_and_its_pages_follow_the_rest() {
    let mut party = Party::empty(&skirmish(3), network(150, 30, 10), AuthorityOptions::default());
    party.seat(0, &[(30, Damage::Position)]);
    party.seat(1, &[]);
    party.trial.authority.admit_local(Seat(2), "Page").unwrap();
    party.await_dialogs(&[0, 1]);
    party.rest(ms(2000));
    assert_eq!(party.list(0), "0 ok, 1 desynced, 2 desynced");
    let seen_by_pages = party.trial.authority.situation().halt.unwrap().players;
    assert!(seen_by_pages.iter().map(|it| it.standing).eq([
        Standing::Desynced,
        Standing::Ok,
        Standing::Ok
    ]));
    carry_on(&mut party, &[0, 1]);
    party.ends_in_groups(&[&[1], &[0]]);
    assert_eq!((party.master(), computers(&party, 1)), (Some(Seat(1)), vec![true, false, false]));
}

#[test]
fn a_relayed_game_can_diverge_again_and_split_or_load_while_the_servers_runs_on() {
    for loads in [false, true] {
        let mut party =
            Party::new(&skirmish(3), network(150, 30, 10), &[(1, 20), (2, 20), (2, 100)]);
        carry_on(&mut party, &[0, 1, 2]);
        party.press(1, Motion::Save);
        party.await_dialogs(&[1, 2]);
        party.rest(ms(2000));
        assert_eq!(
            [0, 1, 2].map(|index| party.desyncs(index)),
            [vec![20], vec![20, 100], vec![20, 100]]
        );
        assert_eq!((party.halts(1), party.list(1)), (party.halts(2), "1 ok, 2 desynced".into()));
        assert_eq!((party.phase(0), party.reports(2).len()), (Phase::Playing, 2));
        if loads {
            party.press(1, Motion::Load(SaveNumber(1)));
            party.until("the load", |party| party.last_line(2) == "Loaded save 1");
            party.ends_in_groups(&[&[0], &[1, 2]]);
        } else {
            carry_on(&mut party, &[1, 2]);
            party.ends_in_groups(&[&[0], &[1], &[2]]);
        }
    }
}

#[test]
fn the_servers_game_can_diverge_again_too() {
    let mut party = continued(&skirmish(3), &[(2, 20), (1, 70)]);
    carry_on(&mut party, &[0, 1]);
    party.ends_in_groups(&[&[0], &[1], &[2]]);
    assert_eq!([0, 1, 2].map(|index| party.desyncs(index)), [vec![20, 70], vec![20, 70], vec![20]]);
}

#[test]
fn a_relayed_game_outlasts_the_servers_own() {
    let mut party = continued(&skirmish(2), &[(1, 20)]);
    party.trial.authority.finish_own();
    party.play(ms(3000));
    assert_eq!([party.phase(0), party.phase(1)], [Phase::Closed(Closed::Ended), Phase::Playing]);
    assert!(!party.trial.authority.is_done());
    party.quit(1);
    party.rest(ms(2000));
    assert!(party.trial.authority.is_done());
}

#[test]
fn a_relayed_player_who_connects_again_comes_to_the_servers_game() {
    let mut party = continued(&skirmish(2), &[(1, 20)]);
    let again = party.seat(1, &[]);
    party.until("the return", |party| party.phase(again) == Phase::Playing);
    party.ends_in_groups(&[&[0, again]]);
    assert_eq!(
        (party.phase(1), computers(&party, 0)),
        (Phase::Closed(Closed::Replaced), vec![false, false])
    );
}
