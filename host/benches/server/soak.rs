//! A server under swaps, and matches and players that come and go, must level off.

use std::collections::VecDeque;
use std::fs;
use std::thread::sleep;
use std::time::{Duration, Instant};

use retick_testkit::fixtures::repository;
use retick_testkit::load::{Rig, kib};
use retick_testkit::timing::fresh;
use serde_json::json;

use crate::CONFIG;

const ROUND: Duration = Duration::from_secs(1);
const ROUNDS_PER_SWAP: usize = 5;

/// The first is for warming up. The second and the last are compared.
const PARTS: usize = 5;

/// Each with how much it may rise: by so much, and by this share.
const GAUGES: [(&str, usize, f64); 4] = [
    ("KiB of memory", 4096, 0.1),
    ("mappings", 50, 0.1),
    ("descriptors", 10, 0.0),
    ("threads", 2, 0.0),
];

/// It has so many matches of computer players, and about as many players.
pub fn run(computers: usize, length: Duration) {
    let script = fs::read(repository().join("host/assets/scripts/grapple.wasm")).unwrap();
    let rig = Rig::start(CONFIG, &[("hooked", &script)]);
    let seconds = length.as_secs() + 1;
    let half = computers.div_ceil(2);
    let load = rig.load(&format!(
        "--variant hooked --pages {half} --peers {half} --full-peers 1 --stay 8 --seconds {seconds}"
    ));
    let mut running: VecDeque<_> =
        (0..computers).map(|seed| rig.launch("hooked", seed).unwrap()).collect();

    let began = Instant::now();
    let mut samples = Vec::new();
    let mut swaps = 0;
    while began.elapsed() < length {
        let round = samples.len();
        rig.end(&running.pop_front().unwrap());
        running.push_back(rig.launch("hooked", computers + round).unwrap());
        if round % ROUNDS_PER_SWAP == 0 {
            rig.upload("hooked.wasm", fresh(&script)).unwrap();
            let plans = rig.post("plan", json!({})).unwrap();
            let plans: Vec<_> =
                plans["matches"].as_array().unwrap().iter().map(|plan| &plan["id"]).collect();
            rig.post("swap", json!({ "plans": plans })).unwrap();
            swaps += 1;
        }
        sleep(ROUND);
        samples.push(sample(&rig));
    }

    let (status, summary) = load.finish();
    let metrics = rig.metrics();
    let swapped = rig.log().matches("its scripts were swapped").count();
    let matches = metrics["matches_started_total"];
    let seats = &summary["seats"];
    println!(
        "soak: {} s, {matches} matches, {seats} seats taken, {swaps} versions swapped in {swapped} times",
        length.as_secs()
    );
    assert!(samples.len() >= 2 * PARTS, "it was too short to tell");
    let has_grown = |&(gauge, (name, slack, share)): &(usize, (&str, usize, f64))| {
        let median = |part: usize| {
            let part = &samples[part * samples.len() / PARTS..(part + 1) * samples.len() / PARTS];
            let mut values: Vec<_> = part.iter().map(|sample: &[usize; 4]| sample[gauge]).collect();
            values.sort_unstable();
            values[values.len() / 2]
        };
        let medians: [_; PARTS] = std::array::from_fn(median);
        println!("  {name}: {medians:?}");
        medians[PARTS - 1] > slack + (medians[1] as f64 * (1.0 + share)) as usize
    };
    let grown: Vec<_> =
        GAUGES.into_iter().enumerate().filter(has_grown).map(|(_, (name, ..))| name).collect();
    assert!(grown.is_empty(), "these keep growing: {grown:?}");
    assert!(
        status == 0 && swapped >= swaps * computers / 2,
        "the players or the swaps failed: {summary}"
    );
    assert_eq!([metrics["script_faults_total"], metrics["desyncs_total"]], [0.0; 2]);
    println!("  nothing keeps growing");
}

fn sample(rig: &Rig) -> [usize; 4] {
    let descriptors = fs::read_dir(format!("/proc/{}/fd", rig.child.id())).unwrap().count();
    [
        kib(&rig.proc("smaps_rollup"), "Pss"),
        rig.proc("maps").lines().count(),
        descriptors,
        rig.threads().len(),
    ]
}
