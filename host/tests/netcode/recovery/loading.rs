//! Saves, and going back to one.

use retick::net::Closed;
use retick::{Entry, LeavePolicy, Save};

use super::*;

fn running(launch: &Launch, corrupt: &[(u8, u32)]) -> Party {
    let mut party = Party::new(launch, network(40, 0, 0), corrupt);
    party.play_to(10);
    party.press(0, Motion::Save);
    party
}

fn numbers(situation: &Situation) -> Vec<u32> {
    situation.saves.iter().map(|slot| slot.number.0).collect()
}

#[test]
fn a_load_puts_every_machine_in_step_with_an_earlier_tick_and_a_later_frame() {
    for (launch, odd) in [(skirmish(3), 2), (skirmish(3), 0), (arena(3, Recovery::Ask), 1)] {
        let mut party = Party::new(&launch, network(150, 30, 10), &[(odd, 40)]);
        let watcher = party.join(Hello::spectator(), &[]);
        party.trial.authority.request_save();
        party.await_dialogs(&[0, 1, 2]);
        let halt = party.frame();
        party.load(0, 1);
        party.ends_in_groups(&[&[0, 1, 2, watcher]]);
        assert_eq!(party.trial.authority.game().tick(), party.frame().0 - halt.0);
        assert_eq!([0, 1, 2].map(|index| party.desyncs(index)), [[40]; 3]);
    }
}

#[test]
fn load_game_is_disabled_without_a_save() {
    let mut party = Party::new(&skirmish(2), network(40, 0, 0), &[(1, 20)]);
    party.await_dialogs(&[0, 1]);
    let choices = party.situation(0).choices;
    assert_eq!((choices.load, choices.carry_on, choices.save), (false, true, false));
    party.press(0, Motion::Load(SaveNumber(1)));
    assert_eq!(party.last_line(0), "Refused: the match has no save 1");
    assert!(Party::halted(2, 1).situation(0).choices.load);
}

#[test]
fn the_countdown_is_five_seconds_with_load_and_continue_disabled() {
    let mut party = Party::halted(2, 1);
    let frame = party.frame();
    party.trial.machines[0].peer.handle_motion(Motion::Load(SaveNumber(1))).unwrap();
    // The pick takes 20 ms to reach the server.
    party.rest(ms(20 + 1000));
    for index in 0..2 {
        let situation = party.situation(index);
        assert!(!situation.choices.load && !situation.choices.carry_on && situation.halt.is_some());
        assert!((ms(4000)..=ms(5000)).contains(&situation.countdown.unwrap().left));
    }
    for motion in [Motion::Continue, Motion::Load(SaveNumber(1))] {
        party.press(0, motion);
        assert_eq!(party.last_line(0), "Refused: a decision is already being carried out");
    }
    party.rest(ms(3300));
    assert_eq!(party.frame(), frame, "at 4.9 s");
    party.rest(ms(101));
    assert_eq!(party.steps[frame.0 as usize].log.loads(), Some(SaveNumber(1)), "at 5 s");
}

#[test]
fn every_machine_saves_one_frame_under_one_number_on_request_and_on_a_timer() {
    let options = changed(AuthorityOptions::default(), |it| it.autosave = Some(ms(500)));
    let mut party = Party::empty(&arena(2, Recovery::Ask), network(100, 20, 5), options);
    for seat in 0..2 {
        party.seat(seat, &[]);
    }
    party.play_to(5);
    party.press(0, Motion::Save);
    party.trial.authority.hold_at(Some(Frame(220)));
    party.play_to(220);
    party.rest(ms(2000));
    // Only the last four of the timer's are kept.
    let saves = party.situation(1).saves;
    assert!(saves.iter().map(|slot| (slot.number.0, slot.timed)).eq([
        (1, false),
        (4, true),
        (5, true),
        (6, true),
        (7, true)
    ]));
    assert!(saves[1..].iter().map(|slot| slot.frame.0).eq([96, 128, 160, 192]));
    for number in 1..=7 {
        let [server, first, second] =
            ["server", "0", "1"].map(|machine| fs::read(party.save_file(machine, number)).ok());
        assert!(
            server == first && first == second && server.is_none() == [2, 3].contains(&number),
            "save {number}"
        );
    }
    assert_eq!(party.lines(1), ["Saved as number 1"]);
}

#[test]
fn the_computer_plays_for_whoever_has_left_since_and_newcomers_keep_their_seats() {
    let mut launch = skirmish(3);
    launch.leave_policy = LeavePolicy::Remove;
    launch.players[2].computer = true;
    let mut party = Party::empty(&launch, network(40, 0, 0), AuthorityOptions::default());
    for seat in 0..2 {
        party.seat(seat, &[]);
    }
    party.play_to(10);
    party.press(0, Motion::Save);
    party.quit(1);
    let late = party.seat(2, &[]);
    party.until("the fetch", |party| numbers(&party.situation(late)) == [1]);
    assert_eq!(
        fs::read(party.save_file(late, 1)).unwrap(),
        fs::read(party.save_file("server", 1)).unwrap()
    );
    party.load(0, 1);
    party.ends_in_groups(&[&[0, late]]);
    let game = party.trial.authority.game();
    assert!(game.players().iter().map(|player| player.computer).eq([false, true, false]));
    assert!(
        game.column("owner").unwrap().rows().filter(|(_, row)| row.uint("seat") == Some(1)).count()
            > 20
    );
    assert_eq!(
        party.news(late, |news| matches!(news, PeerNews::Loaded { .. }).then_some(())).len(),
        1
    );
}

#[test]
fn a_save_made_while_out_of_sync_is_the_servers_on_every_machine() {
    let mut party = Party::new(&skirmish(2), network(400, 0, 0), &[(1, 20)]);
    party.play_to(21);
    party.trial.authority.request_save();
    party.await_dialogs(&[0, 1]);
    assert!(party.situation(0).saves[0].frame > Frame(20));
    party.load(0, 1);
    party.ends_in_groups(&[&[0, 1]]);
    assert_eq!(party.desyncs(1), [20]);
}

#[test]
fn a_machine_that_cannot_load_its_own_save_says_why_and_leaves() {
    let mut party = Party::halted(3, 2);
    fs::remove_file(party.save_file(1, 1)).unwrap();
    party.load(0, 1);
    let why = "save 1 cannot be loaded: this machine does not have it";
    assert_eq!(party.phase(1), Phase::Closed(Closed::CannotLoad(why.into())));
    party.ends_in_groups(&[&[0, 2]]);
    assert_eq!(party.last_line(2), "Player 1 has left the match");
}

#[test]
fn a_page_that_is_master_loads_the_servers_save() {
    let mut party = Party::empty(&skirmish(2), network(40, 0, 0), AuthorityOptions::default());
    party.trial.authority.admit_local(Seat(0), "Page").unwrap();
    party.seat(1, &[(30, Damage::Position)]);
    let press = |party: &mut Party, motion| {
        let now = party.trial.now();
        party.trial.authority.handle_motion(now, Seat(0), &motion).unwrap();
    };
    party.play_to(10);
    press(&mut party, Motion::Save);
    party.await_dialogs(&[0]);
    press(&mut party, Motion::Load(SaveNumber(1)));
    party.until("the load", |party| party.last_line(0) == "Loaded save 1");
    party.ends_in_groups(&[&[0]]);
}

#[test]
fn a_running_match_runs_on_through_the_countdown_and_its_recording_replays() {
    let mut party = running(&skirmish(2), &[]);
    let saved = party.situation(0).saves[0];
    let picked = party.frame();
    party.load(0, 1);
    party.finish_in_step();
    let loaded = party.steps.iter().find(|step| step.log.loads().is_some()).unwrap().frame;
    assert!((100..=103).contains(&(loaded.0 - picked.0)), "{picked} to {loaded}");
    assert_eq!(party.trial.authority.game().tick(), saved.tick + party.frame().0 - loaded.0);
    assert!(party.halts(1).is_empty());
    party.replays(&skirmish(2), &LIBRARY);
}

#[test]
fn a_desync_during_that_countdown_writes_reports_and_opens_no_dialog() {
    let mut party = running(&skirmish(2), &[]);
    party.press(0, Motion::Load(SaveNumber(1)));
    let picked = party.frame().0;
    party.until("the load", |party| party.last_line(0) == "Loaded save 1");
    let loaded =
        party.entries().iter().find(|(_, entry)| matches!(entry, Entry::Load { .. })).unwrap().0.0;
    // The last is heard of only after the load has run.
    for frame in [picked + 20, loaded] {
        let mut party = running(&skirmish(2), &[(1, frame)]);
        party.load(0, 1);
        party.ends_in_groups(&[&[0, 1]]);
        for index in 0..2 {
            assert_eq!(
                (party.desyncs(index), party.halts(index), party.reports(index).len()),
                (vec![frame], vec![], 1)
            );
        }
        assert_eq!(party.reports("server").len(), 1);
    }
}

#[test]
fn under_resync_only_a_player_who_is_alone_saves_and_loads() {
    let mut party = running(&arena(2, Recovery::Resync), &[]);
    assert_eq!(
        party.last_line(0),
        "Refused: this game can be saved and loaded only while nobody else plays"
    );
    party.quit(1);
    party.press(0, Motion::Save);
    assert_eq!(party.last_line(0), "Saved as number 1");
}

#[test]
fn a_restarted_authority_resumes_from_its_last_sound_save_and_its_log() {
    let mut party = running(&skirmish(2), &[]);
    party.press(0, Motion::Save);
    party.load(0, 1);
    party.press(0, Motion::Save);
    party.play(ms(500));
    let log = || party.steps.iter().map(|step| (step.log.clone(), step.checksum));
    let restart = |log: Vec<_>| {
        let fresh = AuthorityDriver::new(
            &ENGINE,
            &skirmish(2),
            LIBRARY.content(),
            Diary::default(),
            Default::default(),
            ms(0),
        );
        fresh
            .unwrap()
            .with_storage(FolderStorage::new(&party.folder("server"), "match"))
            .resume(log)
    };
    let third = Save::from_bytes(&fs::read(party.save_file("server", 3)).unwrap()).unwrap();
    assert_eq!(restart(Vec::new()).unwrap().checksum(), third.snapshot().checksum());

    // From save 2, the log leads through the load of save 1.
    fs::write(party.save_file("server", 3), b"RetickSv").unwrap();
    let resumed = restart(log().collect()).unwrap();
    let before = &party.trial.authority;
    assert_eq!(
        (resumed.checksum(), resumed.native().hash),
        (before.checksum(), before.native().hash)
    );
    // On its way it passes the frame of the damaged save, and writes that again.
    assert_eq!(numbers(&resumed.situation()), [1, 2, 3]);
    let rewritten = Save::from_bytes(&fs::read(party.save_file("server", 3)).unwrap()).unwrap();
    assert_eq!(rewritten.snapshot().checksum(), third.snapshot().checksum());
    let wrong = log().map(|(log, checksum)| (log, Checksum(checksum.0 ^ 1))).collect();
    assert!(
        restart(wrong).err().unwrap().to_string().contains("does not give the recorded checksum")
    );

    let mut again = Party { bout: Bout::around(resumed, network(40, 0, 0)), data: party.data };
    for seat in 0..2 {
        again.seat(seat, &[]);
    }
    again.until("play", |party| (0..2).all(|index| numbers(&party.situation(index)) == [1, 2, 3]));
    again.press(0, Motion::Save);
    assert_eq!(again.last_line(1), "Saved as number 4");
    again.load(0, 2);
    again.ends_in_groups(&[&[0, 1]]);
}
