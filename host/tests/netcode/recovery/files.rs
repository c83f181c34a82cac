//! Saves and reports on disk, and what can go wrong there.

use std::time::{Duration, SystemTime};

use retick::net::{Closed, Storage};
use retick::{Match, MatchOptions, Save};

use super::*;

/// A running match with saves 1 and 2.
fn saved_twice() -> Party {
    let mut party = Party::new(&skirmish(3), network(40, 0, 0), &[]);
    party.play_to(5);
    for _ in 0..2 {
        party.press(0, Motion::Save);
    }
    party
}

/// Each way to spoil this save, and the error that it gives.
fn spoilt(party: &Party) -> [(Vec<u8>, &'static str); 5] {
    let whole = fs::read(party.save_file("server", 2)).unwrap();
    let flipped =
        |place: usize| [&whole[..place], &[whole[place] ^ 2], &whole[place + 1..]].concat();
    let other = launch(&LIBRARY, "skirmish", 3, 4);
    let mut other =
        Match::new(&ENGINE, &other, LIBRARY.content(), MatchOptions::default()).unwrap();
    [
        (whole[..whole.len() / 2].to_vec(), "the save is damaged: it was cut short or changed"),
        (flipped(whole.len() / 2), "the save is damaged: it was cut short or changed"),
        (flipped(8), "this save has format version 3, and this Retick reads version 1"),
        (Save::take(&mut other, SaveNumber(2)).unwrap().to_bytes(), "it is of another match"),
        (fs::read(party.save_file("server", 1)).unwrap(), "its file holds save 1"),
    ]
}

#[test]
fn a_spoilt_save_on_the_server_is_refused_and_the_match_and_older_saves_are_intact() {
    let mut party = saved_twice();
    for (bytes, why) in spoilt(&party) {
        fs::write(party.save_file("server", 2), bytes).unwrap();
        party.press(0, Motion::Load(SaveNumber(2)));
        assert_eq!(party.last_line(0), format!("Refused: save 2 cannot be loaded: {why}"));
        assert_eq!(party.situation(1).countdown, None);
        party.play(ms(500));
    }
    assert_eq!(party.trial.authority.game().tick(), party.frame().0);
    party.load(0, 1);
    party.finish_in_step();
}

#[test]
fn a_spoilt_save_on_a_peer_leaves_its_state_untouched() {
    let mut party = saved_twice();
    let [_, flipped, _, foreign, _] = spoilt(&party);
    fs::write(party.save_file(1, 2), &flipped.0).unwrap();
    fs::write(party.save_file(2, 2), &foreign.0).unwrap();
    party.load(0, 2);
    for (index, (_, why)) in [(1, flipped), (2, foreign)] {
        assert_eq!(
            party.phase(index),
            Phase::Closed(Closed::CannotLoad(format!("save 2 cannot be loaded: {why}")))
        );
        let game = party.machine(index).game().unwrap();
        assert_eq!(game.tick(), game.frame().0);
    }
    party.ends_in_groups(&[&[0]]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_said_and_harms_neither_the_match_nor_older_saves() {
    let mut party = saved_twice();
    let older = fs::read(party.save_file("server", 2)).unwrap();
    for (machine, number) in [("server", 3), ("1", 4)] {
        std::os::unix::fs::symlink(
            "/dev/full",
            party.save_file(machine, number).with_extension("save.part"),
        )
        .unwrap();
        party.press(0, Motion::Save);
        let line =
            format!("Save {number} could not be written: No space left on device (os error 28)");
        assert!(party.lines(1).contains(&line), "{:?}", party.lines(1));
        assert_eq!(party.lines(2).contains(&line), machine == "server");
        let names = fs::read_dir(party.save_file(machine, 1).parent().unwrap()).unwrap();
        assert!(
            names
                .flatten()
                .all(|file| !file.file_name().to_string_lossy().starts_with(&number.to_string()))
        );
    }
    let offered =
        |index| party.situation(index).saves.iter().map(|slot| slot.number.0).collect::<Vec<_>>();
    assert_eq!([offered(0), offered(1)], [vec![1, 2, 4], vec![1, 2]]);
    assert_eq!(fs::read(party.save_file("server", 2)).unwrap(), older);
    party.load(0, 2);
    party.finish_in_step();
}

#[test]
fn a_save_names_its_scripts_which_lie_beside_it_and_an_exported_one_holds_them() {
    let party = saved_twice();
    let path = party.save_file(1, 2);
    let save = Save::from_bytes(&fs::read(&path).unwrap()).unwrap();
    let script = save.launch().scripts[0].hash;
    assert!(script == skirmish(3).scripts[0].hash && save.content().get(script.0).is_none());

    let exported = Save::from_bytes(&FolderStorage::export(&path).unwrap()).unwrap();
    let mut game =
        Match::new(&ENGINE, exported.launch(), exported.content(), MatchOptions::default())
            .unwrap();
    game.load_snapshot(exported.snapshot()).unwrap();
    assert_eq!(
        game.checksum(save.frame()).unwrap(),
        party.steps[save.frame().0 as usize - 1].checksum
    );

    fs::remove_file(path.with_file_name("files").join(script.to_string())).unwrap();
    assert_eq!(
        FolderStorage::export(&path).unwrap_err().to_string(),
        format!("the save is damaged: its file {script} is missing")
    );
}

#[test]
fn reports_and_the_saves_of_old_matches_are_bounded_in_number_and_age() {
    let party = Party::halted(2, 1);
    let data = party.folder("elsewhere");
    let report = party.reports(1).remove(0);
    let make = |path: PathBuf, hours: u64| {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        let file = fs::File::open(&path).or_else(|_| fs::File::create(&path)).unwrap();
        file.set_modified(SystemTime::now() - Duration::from_secs(3600 * hours)).unwrap();
    };
    let count = |folder: &str| fs::read_dir(data.join(folder)).unwrap().count();
    make(data.join("reports/stale.report"), 15 * 24);
    make(data.join("reports/notes.txt"), 15 * 24);
    FolderStorage::new(&data, "../new").write_report(&report).unwrap();
    assert!(count("reports") == 2 && data.join("reports/___new-frame-20-seat-1.report").exists());
    for age in 1..=120 {
        make(data.join(format!("reports/{age}.report")), age);
    }
    FolderStorage::new(&data, "../new").write_report(&report).unwrap();
    assert!(count("reports") == 101 && data.join("reports/99.report").exists());

    for age in 2..30 {
        fs::create_dir_all(data.join(format!("saves/{age}/files"))).unwrap();
        make(data.join(format!("saves/{age}")), age);
    }
    let save = Save::from_bytes(&fs::read(party.save_file(0, 1)).unwrap()).unwrap();
    FolderStorage::new(&data, "new").write_save(&save, LIBRARY.content()).unwrap();
    assert!(count("saves") == 20 && data.join("saves/20").exists());
}

#[test]
fn a_report_that_was_cut_or_changed_is_refused() {
    let bytes = Party::halted(2, 1).reports(1)[0].to_bytes();
    for place in (0..bytes.len()).step_by(bytes.len() / 50) {
        assert!(DesyncReport::from_bytes(&bytes[..place]).is_err());
        assert!(
            DesyncReport::from_bytes(
                &[&bytes[..place], &[!bytes[place]], &bytes[place + 1..]].concat()
            )
            .is_err()
        );
    }
}
