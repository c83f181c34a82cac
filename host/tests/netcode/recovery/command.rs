//! `retick sim --corrupt` and `retick diff`.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

/// The exit status, and what was printed.
fn retick(folder: &Path, line: &str) -> (i32, String) {
    let output = Command::new(env!("CARGO_BIN_EXE_retick"))
        .current_dir(folder)
        .args(line.split(' '))
        .output()
        .unwrap();
    let status = output.status.code().unwrap();
    (status, String::from_utf8(if status == 2 { output.stderr } else { output.stdout }).unwrap())
}

fn sim(folder: &Path, flags: &str) -> Value {
    let line = format!(
        "sim skirmish --players 3 --frames 120 --rtt 150 --jitter 30 --loss 10 --json {flags}"
    );
    let (status, text) = retick(folder, &line);
    assert_eq!(status, 0, "{text}");
    serde_json::from_str(&text).unwrap()
}

#[test]
fn each_of_the_three_recoveries_ends_in_step() {
    let folder = TempDir::new().unwrap();
    for (how, desyncs, groups) in [
        ("resync", json!([[], [40], []]), json!([[0, 1, 2]])),
        ("continue", json!([[40], [40], [40]]), json!([[0, 2], [1]])),
        ("load", json!([[40], [40], [40]]), json!([[0, 1, 2]])),
    ] {
        let summary =
            sim(folder.path(), &format!("--corrupt 1@40 --recover {how} --record {how}.retick"));
        assert_eq!((&summary["desync_frames"], &summary["groups"]), (&desyncs, &groups));
        let agrees = [0, 1, 2].map(|seat| summary["checksums"][seat] == summary["checksum"]);
        assert_eq!(
            (agrees, &summary["presses_lost"]),
            ([true, how != "continue", true], &json!(0))
        );
        assert!(
            summary["checksums"][1].is_string()
                && summary["halt_frames"][0] == summary["halt_frames"][1]
        );
        let (status, replayed) = retick(folder.path(), &format!("replay {how}.retick"));
        assert!(
            status == 0 && replayed.contains(summary["checksum"].as_str().unwrap()),
            "{replayed}"
        );
    }
}

#[test]
fn diff_names_the_frame_and_the_field_or_the_memory() {
    let folder = TempDir::new().unwrap();
    sim(folder.path(), "--corrupt 1@40:owner.team --corrupt 2@40:memory --recover load --data .");
    let diff = |machine: &str, flags: &str| {
        let [server, other] =
            ["server", machine].map(|it| format!("reports/skirmish-1-frame-40-{it}.report"));
        retick(folder.path(), format!("diff {server} {other} {flags}").trim())
    };
    let (status, text) = diff("seat-1", "");
    assert!(status == 1 && text.contains("The first frame that differs is 40"), "{text}");
    assert!(text.trim().ends_with("component `owner`, field `team`: 0 against 41"), "{text}");
    let found: Value = serde_json::from_str(&diff("seat-2", "--json").1).unwrap();
    let [memory] = &found["differences"].as_array().unwrap()[..] else { panic!("{found}") };
    assert_eq!(
        json!([found["first_frame"], memory["kind"], memory["script"], memory["b"]]),
        json!([40, "memory", "skirmish", "29"])
    );
    assert_eq!(diff("seat-0", "").0, 0);

    let save = "saves/skirmish-1-seat-0/1.save";
    let (status, error) = retick(folder.path(), &format!("diff {save} {save}"));
    assert!(status == 2 && error.contains("1.save: this is not a Retick report"), "{error}");
    assert_eq!(retick(folder.path(), &format!("sim skirmish --load {save} --frames 5")).0, 0);
}

#[test]
fn a_save_plays_on_where_its_variant_is_unknown() {
    let folder = TempDir::new().unwrap();
    std::fs::write(folder.path().join("mine.toml"), "script = 'arena'").unwrap();
    let (_, made) = retick(folder.path(), "sim mine --scripts . --frames 20 --save mine.save");
    assert_eq!(retick(folder.path(), "sim Mine --frames 20 --load mine.save"), (0, made));
}

#[test]
fn a_corruption_that_makes_no_sense_is_refused() {
    for (flags, why) in [
        ("--corrupt 1", "write it as in 1@500"),
        ("--corrupt 2@5", "--corrupt names seat 2, but the seats are 0 to 1"),
        ("--corrupt 1@50", "--corrupt names frame 50, but --frames is 50"),
        ("--corrupt 1@5:owner.teem", "there is no field `teem`; did you mean `team`?"),
    ] {
        let (status, error) =
            retick(Path::new("."), &format!("sim skirmish --players 2 --frames 50 {flags}"));
        assert!(status == 2 && error.contains(why), "{error}");
    }
}
