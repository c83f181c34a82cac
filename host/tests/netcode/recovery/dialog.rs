//! The list, the chat, the heartbeats and quitting.

use retick::net::{Closed, Message};
use retick::{Entry, LeaveReason};
use retick_session::DATAGRAM_OVERHEAD_BYTES;

use super::*;

#[test]
fn each_machine_lists_the_players_as_it_sees_them() {
    let mut party = Party::halted(3, 2);
    assert_eq!([0, 1].map(|index| party.list(index)), ["0 ok, 1 ok, 2 desynced"; 2]);
    assert_eq!(party.list(2), "0 desynced, 1 desynced, 2 ok");
    let situation = party.situation(2);
    assert_eq!(
        (situation.master, &*situation.halt.unwrap().players[1].name),
        (Some(Seat(0)), "Player 1")
    );

    party.quit(1);
    assert_eq!(
        [party.list(0), party.list(2)],
        ["0 ok, 1 quit, 2 desynced", "0 desynced, 1 quit, 2 ok"]
    );
    assert_eq!([party.last_line(0), party.last_line(2)], ["Player 1 has left the match"; 2]);
    assert_eq!(party.phase(1), Phase::Closed(Closed::Quit));
    party.press(0, Motion::Continue);
    assert!(
        party
            .entries()
            .iter()
            .any(|(_, it)| *it == Entry::Leave { seat: Seat(1), reason: LeaveReason::Quit })
    );
}

#[test]
fn the_master_may_quit_at_once_and_the_others_after_ten_seconds() {
    let mut party = Party::new(&skirmish(2), network(40, 0, 0), &[(1, 20)]);
    party.play_to(18);
    while party.situation(1).halt.is_none() {
        party.rest(ms(1));
    }
    let may_quit = |party: &mut Party, wait| {
        party.rest(wait);
        let now = party.trial.now();
        party.trial.machines[1].peer.update(now).unwrap();
        [0, 1].map(|seat| party.situation(1).may_quit(Seat(seat)))
    };
    assert_eq!(may_quit(&mut party, ms(0)), [true, false]);
    assert_eq!(may_quit(&mut party, ms(9900)), [true, false]);
    assert_eq!(may_quit(&mut party, ms(100)), [true, true]);
}

#[test]
fn no_frames_are_sent_and_each_side_sends_a_heartbeat_a_second() {
    let mut party = Party::halted(2, 1);
    party.rest(ms(1000));
    let frame = party.frame();
    let before = party.trial.machines[1].datagram_bytes();
    party.rest(ms(120_000));
    for (after, before) in party.trial.machines[1].datagram_bytes().into_iter().zip(before) {
        // A datagram with no frame in it has about 15 bytes of its own.
        let each = (after - before) as usize / 120 - DATAGRAM_OVERHEAD_BYTES;
        assert!(
            (10..=20).contains(&each),
            "{each} bytes a second, besides one datagram's overhead"
        );
    }
    assert_eq!((party.frame(), party.list(0)), (frame, "0 ok, 1 desynced".into()));
}

fn is_listed_as_quit(party: &Party, seat: usize) -> bool {
    party.trial.authority.situation().halt.unwrap().players[seat].standing == Standing::Quit
}

#[test]
fn a_player_is_dropped_25_s_after_their_last_heartbeat() {
    let mut party = Party::halted(3, 2);
    party.rest(ms(7000));
    let sent = party.trial.machines[1].datagram_bytes()[0];
    while party.trial.machines[1].datagram_bytes()[0] == sent {
        party.rest(ms(1));
    }
    party.trial.machines[1].frozen = true;
    party.rest(ms(20 + 24_900));
    assert!(!is_listed_as_quit(&party, 1));
    party.rest(ms(100));
    party.rest(ms(1));
    assert!(is_listed_as_quit(&party, 1));
    party.rest(ms(100));
    assert_eq!(
        (party.list(0), party.last_line(0)),
        ("0 ok, 1 quit, 2 desynced".into(), "Player 1: connection lost".into())
    );
}

#[test]
fn silence_from_before_the_dialog_counts_from_its_opening() {
    let mut party = Party::new(&arena(3, Recovery::Ask), network(40, 0, 0), &[(2, 90)]);
    party.play_to(10);
    party.trial.machines[1].frozen = true;
    while party.trial.authority.situation().halt.is_none() {
        party.rest(ms(1));
    }
    party.rest(ms(24_900));
    assert!(!is_listed_as_quit(&party, 1));
    party.rest(ms(100));
    party.rest(ms(1));
    assert!(is_listed_as_quit(&party, 1));
}

#[test]
fn a_peer_gives_a_silent_server_25_s_too() {
    let mut party = Party::halted(2, 1);
    party.trial.machines[1].reconnects = false;
    party.rest(ms(3000));
    let sent = party.trial.machines[1].datagram_bytes()[1];
    while party.trial.machines[1].datagram_bytes()[1] == sent {
        party.rest(ms(1));
    }
    party.trial.machines[1].cable.down.conditions.loss = 1.0;
    party.rest(ms(20 + 24_900));
    assert_eq!(party.phase(1), Phase::Waiting);
    party.rest(ms(100));
    party.rest(ms(1));
    assert_eq!(party.phase(1), Phase::Closed(Closed::Lost));
}

#[test]
fn a_player_who_stops_answering_during_play_gets_the_same_line() {
    let mut party = Party::new(&skirmish(2), network(40, 0, 0), &[]);
    party.play_to(10);
    party.trial.machines[1].frozen = true;
    party.rest(ms(6000));
    assert_eq!(party.lines(0), ["Player 1: connection lost"]);
}

#[test]
fn a_long_pause_in_the_dialog_does_not_count_against_anyone_afterwards() {
    let mut party = Party::halted(3, 2);
    party.trial.machines[1].frozen = true;
    party.rest(ms(20_000));
    party.press(0, Motion::Continue);
    party.trial.machines[1].frozen = false;
    party.ends_in_groups(&[&[0, 1], &[2]]);
    assert!(party.lines(0).iter().all(|line| !line.contains("lost")), "{:?}", party.lines(0));
}

#[test]
fn chat_reaches_everyone_in_the_dialog_as_in_play() {
    let mut party = Party::empty(&skirmish(3), network(40, 0, 0), AuthorityOptions::default());
    party.seat(0, &[]);
    party.seat(1, &[(30, Damage::Position)]);
    party.trial.authority.admit_local(Seat(2), "Page").unwrap();
    party.join(Hello::spectator(), &[]);
    party.play_to(10);
    party.press(0, Motion::Say("  good\r\n\u{1b}<b>luck\u{202e} ".into()));
    party.await_dialogs(&[0, 1, 2]);
    party.press(1, Motion::Say("not me".into()));
    let now = party.trial.now();
    party.trial.authority.handle_motion(now, Seat(2), &Motion::Say("load?".into())).unwrap();
    party.trial.authority.announce("back in five");
    party.rest(ms(300));
    let lines = ["Player 0: good <b>luck", "Player 1: not me", "Page: load?", "back in five"];
    for index in 0..3 {
        assert_eq!(party.lines(index), lines);
    }
    assert_eq!(
        party.trial.messages.iter().map(|(_, message)| message.to_string()).collect::<Vec<_>>(),
        lines
    );
    assert!(party.trial.machines[2].peer.handle_motion(Motion::Say("boo".into())).is_err());
}

#[test]
fn team_chat_reaches_only_the_team() {
    let mut launch = skirmish(4);
    for (player, team) in launch.players.iter_mut().zip([0, 1, 0, 1]) {
        player.team = team;
    }
    let mut party = Party::empty(&launch, network(40, 0, 0), AuthorityOptions::default());
    for seat in 0..3 {
        party.seat(seat, &[]);
    }
    party.trial.authority.admit_local(Seat(3), "Page").unwrap();
    party.join(Hello::spectator(), &[]);
    party.play_to(10);
    party.press(0, Motion::SayToTeam("go left".into()));
    let now = party.trial.now();
    party.trial.authority.handle_motion(now, Seat(3), &Motion::SayToTeam("wait".into())).unwrap();
    party.rest(ms(300));

    let heard = [0, 1, 2, 3].map(|machine| party.lines(machine).join("|"));
    let (left, wait) = ("[team] Player 0: go left", "[team] Page: wait");
    assert_eq!(heard, [left, wait, left, ""]);
    let local = party.trial.messages.iter().map(|(to, message)| (*to, message.to_string()));
    assert_eq!(local.collect::<Vec<_>>(), [(Some(Seat(3)), wait.to_owned())]);

    party.trial.authority.mute(Seat(0), true);
    party.press(0, Motion::SayToTeam("psst".into()));
    assert_eq!([party.last_line(0), party.last_line(2)], ["Refused: you are muted", left]);
}

#[test]
fn chat_has_limits_and_a_seat_can_be_muted() {
    let mut party = Party::halted(2, 1);
    party.press(1, Motion::Say("x".repeat(401)));
    assert_eq!(party.last_line(1), "Refused: a line of chat is at most 400 bytes");
    for line in 0..100 {
        party.trial.machines[1].peer.handle_motion(Motion::Say(line.to_string())).unwrap();
    }
    party.rest(ms(3000));
    assert_eq!(party.lines(1).iter().filter(|line| line.contains("too much at once")).count(), 1);
    party.trial.authority.mute(Seat(1), true);
    party.press(1, Motion::Say("psst".into()));
    assert_eq!(party.last_line(1), "Refused: you are muted");
    let heard =
        party.news(0, |news| matches!(news, PeerNews::Message(Message::Chat { .. })).then_some(()));
    assert_eq!(heard.len(), 6);
}

#[test]
fn a_peer_that_comes_again_during_the_dialog_has_the_servers_state() {
    let mut party = Party::halted(2, 1);
    let again = party.seat(1, &[]);
    party.await_dialogs(&[again]);
    party.rest(ms(300));
    assert_eq!([party.list(0), party.list(again)], ["0 ok, 1 ok"; 2]);
    party.press(0, Motion::Continue);
    party.ends_in_groups(&[&[0, again]]);
}
