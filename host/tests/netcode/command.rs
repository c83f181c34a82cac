//! `retick sim` on a simulated network.

use std::process::{Command, Output};

use serde_json::{Value, json};

fn retick(line: &str, more: &[&str]) -> Output {
    Command::new(env!("CARGO_BIN_EXE_retick")).args(line.split(' ')).args(more).output().unwrap()
}

fn summary(output: &Output, status: i32) -> Value {
    assert_eq!(output.status.code(), Some(status), "{output:?}");
    serde_json::from_slice(&output.stdout).unwrap()
}

fn in_step(variant: &str, players: usize, frames: u32, network: &str) -> Value {
    in_step_with(&[], variant, players, frames, network)
}

/// Plays a match that must end with equal checksums and no press lost.
fn in_step_with(more: &[&str], variant: &str, players: usize, frames: u32, network: &str) -> Value {
    let line = format!("sim {variant} --players {players} --frames {frames} --json {network}");
    let summary = summary(&retick(&line, more), 0);
    assert_eq!(summary["frames"], frames);
    assert_eq!(summary["checksums"], json!(vec![summary["checksum"].as_str().unwrap(); players]));
    assert_eq!(summary["desync_frames"], json!(vec![[0; 0]; players]));
    assert_eq!((&summary["presses_lost"], &summary["faults"]), (&json!(0), &json!([])));
    assert!(summary["presses"].as_u64().unwrap() > u64::from(frames) / 100, "{summary}");
    assert!(network.contains("outage") || summary["presses_abandoned"] == 0, "{summary}");
    summary
}

fn rates(summary: &Value) -> [u64; 2] {
    ["bytes_per_second_up", "bytes_per_second_down"].map(|key| summary[key].as_u64().unwrap())
}

const BAD: &str = "--rtt 150 --jitter 30 --loss 10";
const TERRIBLE: &str = "--rtt 400 --jitter 30 --loss 30";

#[test]
fn four_peers_stay_in_step_for_ten_thousand_frames_under_rollback() {
    assert!(in_step("arena", 4, 10_000, BAD)["resimulated"].as_u64().unwrap() > 10_000);
}

#[test]
fn four_peers_stay_in_step_for_ten_thousand_frames_under_lockstep() {
    // A frame of `arena` costs a quarter of one of `skirmish`.
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("paced.toml"), "script = 'arena'\nnet_mode = 'lockstep'")
        .unwrap();
    let scripts = ["--scripts", folder.path().to_str().unwrap()];
    assert_eq!(in_step_with(&scripts, "paced", 4, 10_000, BAD)["resimulated"], 0);
}

#[test]
fn peers_stay_in_step_with_no_delay_at_all() {
    in_step("arena", 4, 2000, "--rtt 0");
    in_step("skirmish", 4, 1000, "--rtt 0");
}

#[test]
fn peers_stay_in_step_at_400_ms_with_30_percent_loss() {
    in_step("arena", 4, 1000, TERRIBLE);
    in_step("skirmish", 4, 1000, TERRIBLE);
}

#[test]
fn peers_stay_in_step_with_7_ms_frames() {
    for network in [BAD, TERRIBLE] {
        let seconds = in_step("arena-duel", 2, 1000, network)["seconds"].as_f64().unwrap();
        assert!((6.9..7.1).contains(&seconds), "{seconds}");
    }
}

#[test]
fn sixteen_peers_stay_in_step() {
    in_step("skirmish", 16, 250, BAD);
}

#[test]
fn an_eight_player_arena_peer_costs_under_16_kilobytes_a_second_each_way() {
    let rates = rates(&in_step("arena", 8, 400, BAD));
    assert!(rates.iter().all(|rate| (3000..16_000).contains(rate)), "{rates:?}");
}

#[test]
fn the_cost_does_not_grow_with_the_number_of_units() {
    let [few, many] =
        ["skirmish", "skirmish-horde"].map(|variant| rates(&in_step(variant, 2, 200, "--rtt 150")));
    assert!(
        few.iter().zip(many).all(|(&few, many)| many < few + few / 20),
        "{few:?} against {many:?}"
    );
}

#[test]
fn a_seed_gives_one_run_whose_recording_replays() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("match.retick");
    let line = format!(
        "sim arena --players 3 --bots 1 --frames 600 --json {BAD} --outage 1@2000+6000:down --seed"
    );
    let first = summary(&retick(&line, &["5", "--record", file.to_str().unwrap()]), 0);
    assert_eq!(first, summary(&retick(&line, &["5"]), 0));
    assert_ne!(first["checksum"], summary(&retick(&line, &["6"]), 0)["checksum"]);
    let replayed = summary(&retick("replay --json", &[file.to_str().unwrap()]), 0);
    assert_eq!((&replayed["frames"], &replayed["checksum"]), (&json!(600), &first["checksum"]));
}

#[test]
fn a_peer_that_never_gets_through_fails_the_check() {
    let summary = summary(&retick("sim arena --frames 10 --loss 100 --rtt 500 --json", &[]), 1);
    assert_eq!(summary["checksums"], json!([null, null]));
}

#[test]
fn bad_flags_are_refused_by_name() {
    for (flags, complaint) in [
        ("--loss 101", "give a number from 0 to 100"),
        ("--loss NaN", "give a number from 0 to 100"),
        ("--rtt 99999", "--rtt"),
        ("--outage 1@5", "write it as in 1@5000+10000"),
        ("--outage 2@0+1", "--outage names seat 2, but the seats are 0 to 1"),
        ("--rtt 10 --rollback 4", "cannot be used with"),
    ] {
        let output = retick(&format!("sim arena {flags}"), &[]);
        assert_eq!(output.status.code(), Some(2), "{flags}");
        assert!(String::from_utf8_lossy(&output.stderr).contains(complaint), "{output:?}");
    }
}
