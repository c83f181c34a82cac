//! Who decides.

use super::*;

#[test]
fn the_lowest_seat_is_master_until_it_leaves_and_then_the_lowest_still_held() {
    let mut party = Party::new(&skirmish(3), network(40, 0, 0), &[]);
    party.play_to(5);
    assert_eq!([0, 1, 2].map(|index| party.situation(index).master), [Some(Seat(0)); 3]);
    party.quit(0);
    assert_eq!([1, 2].map(|index| party.situation(index).master), [Some(Seat(1)); 2]);
    let back = party.seat(0, &[]);
    party.until("the return", |party| !party.trial.authority.game().players()[0].computer);
    assert_eq!(party.situation(back).master, Some(Seat(1)));
    party.quit(1);
    assert_eq!(party.situation(2).master, Some(Seat(0)));
}

#[test]
fn a_computer_player_is_never_master() {
    let mut launch = skirmish(3);
    launch.players[0].computer = true;
    launch.host = Some(Seat(0));
    let mut party = Party::empty(&launch, network(40, 0, 0), AuthorityOptions::default());
    for seat in 1..3 {
        party.seat(seat, &[]);
    }
    party.trial.authority.request_save();
    party.play_to(5);
    party.load(0, 1);
    assert_eq!(party.master(), Some(Seat(1)));
    for index in 0..2 {
        party.quit(index);
    }
    assert_eq!(party.master(), None);
}

#[test]
fn the_host_is_master_from_the_start_only_in_the_lowest_seat_and_after_a_load_if_still_playing() {
    for (host, leaves, after) in [(0, false, 0), (2, false, 2), (2, true, 0)] {
        let mut launch = skirmish(3);
        launch.host = Some(Seat(host));
        let mut party = Party::new(&launch, network(40, 0, 0), &[(1, 10)]);
        party.trial.authority.request_save();
        party.await_dialogs(&[0, 1, 2]);
        assert_eq!(party.master(), Some(Seat(0)));
        if leaves {
            party.quit(host.into());
        }
        party.load(0, 1);
        assert_eq!([0, 1].map(|index| party.situation(index).master), [Some(Seat(after)); 2]);
    }
}

#[test]
fn decisions_from_anyone_else_are_refused() {
    let mut party = Party::halted(3, 2);
    for (index, motion) in
        [(1, Motion::Continue), (2, Motion::Load(SaveNumber(1))), (1, Motion::Save)]
    {
        party.press(index, motion);
        assert_eq!(party.last_line(index), "Refused: only the master can decide that");
    }
    let now = party.trial.now();
    assert!(
        party.trial.authority.handle_motion(now, Seat(0), &Motion::Continue).is_err(),
        "the seat is a peer's"
    );
    party.rest(ms(6000));
    assert!(party.situation(0).halt.is_some() && party.lines(0) == ["Saved as number 1"]);
}

#[test]
fn when_the_master_leaves_the_dialog_nobody_takes_over() {
    let mut party = Party::halted(3, 2);
    let frame = party.frame();
    party.quit(0);
    for motion in [Motion::Continue, Motion::Load(SaveNumber(1))] {
        party.press(1, motion);
        assert_eq!(party.last_line(1), "Refused: only the master can decide that");
    }
    party.rest(ms(60_000));
    let situation = party.situation(1);
    assert_eq!((situation.master, situation.choices), (Some(Seat(0)), Default::default()));
    assert_eq!((party.frame(), party.list(1)), (frame, "0 quit, 1 ok, 2 desynced".into()));
    assert!(situation.may_quit(Seat(1)));
}

#[test]
fn continue_waits_for_a_machine_that_has_not_reached_the_halt() {
    let mut party = Party::new(&arena(3, Recovery::Ask), network(40, 0, 0), &[(1, 40), (2, 40)]);
    party.play_to(20);
    party.trial.machines[2].frozen = true;
    party.await_dialogs(&[0, 1]);
    party.press(0, Motion::Continue);
    party.rest(ms(3000));
    assert!(party.situation(0).halt.is_some() && !party.situation(0).choices.carry_on);
    party.trial.machines[2].frozen = false;
    party.until("play", |party| party.situation(0).halt.is_none());
    party.ends_in_groups(&[&[0], &[1, 2]]);
}
