//! Storage that would lose what it is given stops the start, or fails `/healthz`.

use std::fs;
use std::io::{Seek, SeekFrom, Write};
use std::path::Path;

use retick_testkit::server::{Server, until};

use crate::support::{assert_contains, expect_exit, start};

/// Both a start and a check must fail, with this cause.
#[track_caller]
fn assert_refused(folder: &Path, data: &str, cause: &str) {
    for flags in [&["--check"][..], &["--listen", "127.0.0.1:0"]] {
        assert_contains(
            &expect_exit(2, folder, &[&["serve", "--data", data], flags].concat()),
            cause,
        );
    }
}

#[track_caller]
fn await_health(server: &Server, status: &str, cause: &str) {
    let (head, body) = until("its health changes", || {
        Some(server.get("/healthz")).filter(|(head, _)| head[9..12] == *status)
    });
    let body = String::from_utf8(body).unwrap();
    assert!(
        body.contains(cause) && !body.contains(server.folder.path().to_str().unwrap()),
        "{head}{body}"
    );
}

fn empty(database: &Path) {
    fs::write(database, "").unwrap();
}

fn delete(database: &Path) {
    fs::remove_file(database).unwrap();
}

/// Overwrites every page but the first.
fn damage(database: &Path) {
    let mut file = fs::File::options().write(true).open(database).unwrap();
    let length = file.metadata().unwrap().len();
    file.seek(SeekFrom::Start(4096)).unwrap();
    file.write_all(&vec![0x55; length as usize - 4096]).unwrap();
}

#[test]
fn a_folder_that_cannot_be_written_stops_the_start_and_a_check_makes_none() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("file"), "").unwrap();
    // Not even root can write in these.
    for data in ["file", "file/data", "/proc/retick-data", "/proc/sys"] {
        assert_refused(folder.path(), data, "the data folder cannot be written");
    }
    assert_contains(
        &expect_exit(0, folder.path(), &["serve", "--check", "--data", "new/data"]),
        "fine",
    );
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
fn a_database_that_is_spoilt_fails_the_health_check_takes_no_change_and_stops_the_next_start() {
    for (spoil, running, stopped) in [
        (empty as fn(&Path), "deleted or emptied", "it is missing or empty"),
        (delete, "deleted or emptied", "it is missing or empty"),
        (damage, "is damaged", "is damaged"),
    ] {
        let server = start("", &[]);
        let _ann = server.visit("Ann");
        server.order(&["invite", "sesame"]);
        await_health(&server, "200", "ok");
        spoil(&server.path("retick-data/retick.db"));
        for order in [&["ban", "Ann"][..], &["mute", "Ann"], &["invite", "other"]] {
            let (status, text) = server.admin(order);
            assert!(status == 1 && text.contains("database"), "{order:?}: {text}");
        }
        await_health(&server, "503", running);
        assert_contains(&server.log(), "storage is failing: retick.db");
        assert_refused(server.into_folder().path(), "retick-data", stopped);
    }
}

#[test]
fn a_folder_that_stops_taking_writes_fails_the_health_check_until_it_is_mended() {
    let server = start("", &[]);
    fs::write(server.path("retick-data/saves"), "").unwrap();
    await_health(&server, "503", "the folder `saves` cannot be written");
    fs::remove_file(server.path("retick-data/saves")).unwrap();
    await_health(&server, "200", "ok");

    server.upload("extra.toml", "script = 'arena'").unwrap();
    fs::remove_file(server.path("retick-data/versions/ledger.json")).unwrap();
    await_health(&server, "503", "ledger.json has been deleted or emptied");
    assert_contains(
        &server.upload("other.toml", "script = 'arena'").unwrap_err(),
        "cannot be written",
    );
    assert_refused(server.into_folder().path(), "retick-data", "ledger.json");
}
