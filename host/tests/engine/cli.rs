//! `retick sim` and `retick replay`, as processes.

use std::fs;
use std::path::Path;
use std::process::{Command, Output};
use std::sync::LazyLock;

use retick::{Recorder, Recording};
use retick_testkit::fixtures::*;
use serde_json::Value;
use tempfile::TempDir;

fn retick(folder: &Path, arguments: &str) -> Output {
    Command::new(env!("CARGO_BIN_EXE_retick"))
        .args(arguments.split(' '))
        .current_dir(folder)
        .output()
        .unwrap()
}

fn json(folder: &Path, arguments: &str) -> Value {
    let output = retick(folder, &format!("{arguments} --json"));
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

fn anywhere(arguments: &str) -> Value {
    json(&std::env::temp_dir(), arguments)
}

const ARENA: &str = "sim arena --players 4 --frames 10000 --seed 1";
static STRAIGHT: LazyLock<Value> = LazyLock::new(|| anywhere(ARENA));

#[test]
fn rollback_ends_on_the_checksum_of_a_straight_run() {
    let rolled = anywhere(&format!("{ARENA} --rollback 8"));
    assert_eq!(rolled["checksum"], STRAIGHT["checksum"]);
    assert_eq!(
        [&rolled["frames"], &rolled["resimulated"], &STRAIGHT["resimulated"]],
        [10_000, 80_000, 0]
    );
    assert_eq!(rolled["faults"], serde_json::json!([]));
    // Seed 4 is played on the same one of the three maps.
    assert_ne!(anywhere(&ARENA.replace("seed 1", "seed 4"))["checksum"], STRAIGHT["checksum"]);
}

#[test]
fn a_snapshot_loaded_in_a_new_process_stays_in_step() {
    let folder = TempDir::new().unwrap();
    json(folder.path(), &format!("{} --save half.save", ARENA.replace("10000", "5000")));
    assert_eq!(
        json(folder.path(), &format!("{ARENA} --load half.save --portable"))["checksum"],
        STRAIGHT["checksum"]
    );
}

#[test]
fn threads_and_tracking_do_not_change_the_checksum() {
    let run = |more: &str| {
        anywhere(&format!("sim arena-hooks --players 6 --bots 3 --frames 3000 {more}"))
    };
    let one = run("--threads 1");
    let two = run("--threads 2");
    assert!(one["forks"] == 0 && two["forks"].as_u64() > Some(100), "{one} {two}");
    assert_eq!(
        [&two["checksum"], &run("--portable --rollback 2")["checksum"]],
        [&one["checksum"]; 2]
    );
}

#[test]
fn logging_does_not_change_the_checksum() {
    let folder = Folder::new(&["lab", "armour"], "script = 'lab'\nabilities = ['armour']");
    let [on, off] = ["debug", "off"].map(|level| {
        retick(
            folder.path(),
            &format!("sim test --scripts . --frames 50 --rollback 3 --log {level}"),
        )
    });
    let log = String::from_utf8(on.stderr).unwrap();
    assert_eq!(log.matches("armour, frame 49: late 50").count(), 1, "{log}");
    assert_contains(&log, "scripts' memories");
    assert_eq!((on.stdout, off.stderr.len()), (off.stdout, 0));
}

#[test]
fn a_recording_plays_where_its_scripts_are_not() {
    let elsewhere = TempDir::new().unwrap();
    let folder = Folder::new(&["lab", "rogue"], "script = 'lab'\nabilities = ['rogue']");
    let played =
        json(folder.path(), "sim test --scripts . --frames 300 --rollback 2 --record match.retick");
    assert_eq!(
        [&played["faults"][0]["script"], &played["faults"][0]["system"]],
        ["rogue", "misbehave"]
    );
    assert_eq!(
        (played["faults"].as_array().unwrap().len(), &played["faults"][0]["frame"]),
        (1, &3.into())
    );
    fs::rename(folder.path().join("match.retick"), elsewhere.path().join("match.retick")).unwrap();
    drop(folder);

    let replayed = json(elsewhere.path(), "replay match.retick");
    assert_eq!(
        (&replayed["frames"], &replayed["checksum"]),
        (&played["frames"], &played["checksum"])
    );
    assert_eq!(replayed["faults"][0]["frame"], 3);
}

#[test]
fn replay_catches_a_planted_difference() {
    let folder = TempDir::new().unwrap();
    json(folder.path(), "sim arena --frames 400 --record true.retick");
    let recording =
        Recording::read(fs::File::open(folder.path().join("true.retick")).unwrap()).unwrap();
    let mut recorder = Recorder::new(Vec::new(), recording.launch(), recording.content()).unwrap();
    for (frame, (mut log, checksum)) in recording.frames().map(Result::unwrap).enumerate() {
        if frame == 250 {
            for action in &mut log.inputs[1].held {
                action.at.x += 300;
            }
        }
        recorder.record(&log, checksum).unwrap();
    }
    fs::write(folder.path().join("false.retick"), recorder.finish().unwrap()).unwrap();

    let output = retick(folder.path(), "replay false.retick --json");
    assert_eq!(output.status.code(), Some(1));
    assert_eq!(serde_json::from_slice::<Value>(&output.stdout).unwrap()["desync_frame"], 250);
}

#[test]
fn bad_input_exits_with_2_and_says_why() {
    let folder = Folder::new(&[], "script = 'cut'").with("cut.wasm", &fixture("lab")[..999]);
    for (arguments, expected) in [
        ("sim arna", "there is no variant `arna`; did you mean `arena`?"),
        ("sim arena --players 9", "`arena` is not played by 9"),
        ("sim arena --frames=-1", "--frames"),
        ("sim arena --scripts absent", "absent: the folder cannot be read"),
        ("sim test --scripts .", "cut.wasm: the file is truncated"),
        ("sim arena --record absent/match.retick", "cannot write absent/match.retick"),
        ("sim arena --load test.toml", "test.toml: this is not a Retick save"),
        ("replay cut.wasm", "cut.wasm: this is not a Retick recording"),
        ("replay absent.retick", "absent.retick: "),
    ] {
        let output = retick(folder.path(), &format!("{arguments} --json"));
        assert_contains(&String::from_utf8_lossy(&output.stderr), expected);
        assert_eq!((output.status.code(), output.stdout.len()), (Some(2), 0), "{arguments}");
    }
}

/// The files are sparse, and the process may take less memory than reading one would need.
#[cfg(target_os = "linux")]
#[test]
fn a_huge_file_is_refused_by_its_header_or_its_size_without_being_read() {
    let folder = TempDir::new().unwrap();
    for (name, header, mebibytes) in [
        ("video", &b"RIFF"[..], 1000),
        ("huge.save", b"RetickSv\x01", 1025),
        ("huge.report", b"RetickDs\x01", 1025),
    ] {
        fs::write(folder.path().join(name), header).unwrap();
        fs::File::options()
            .write(true)
            .open(folder.path().join(name))
            .unwrap()
            .set_len(mebibytes << 20)
            .unwrap();
    }
    for (arguments, expected) in [
        ("sim arena --load video", "video: this is not a Retick save"),
        ("sim arena --load huge.save", "huge.save: the file is larger than the limit of 1 GiB"),
        ("diff video video", "video: this is not a Retick report"),
        ("diff huge.report video", "huge.report: the file is larger than the limit of 1 GiB"),
        ("queue-sim video", "the file is larger than the limit of 1 MiB"),
        ("check video", "the file is larger than the limit of 64 MiB"),
    ] {
        let line = format!("ulimit -d 400000 && exec \"$0\" {arguments}");
        let mut shell = Command::new("sh");
        let output = shell
            .args(["-c", &line, env!("CARGO_BIN_EXE_retick")])
            .current_dir(&folder)
            .output()
            .unwrap();
        assert_eq!(output.status.code(), Some(2), "{arguments}: {output:?}");
        assert_contains(&String::from_utf8_lossy(&output.stderr), expected);
    }
}
