//! `retick queue-sim`, as a process.

use std::fs;
use std::process::{Command, Output};

use serde_json::{Value, json};

const EXCLUSIVE: &str = include_str!("scenarios/exclusive-wishes.toml");
const HOLD: &str = include_str!("scenarios/hold-for-one-more.toml");
const EVENING: &str = include_str!("scenarios/evening.toml");

fn simulate(scenario: &str, flags: &[&str]) -> Output {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("scenario.toml"), scenario).unwrap();
    fs::write(folder.path().join("maps.json"), retick_testkit::queue_model::MAP_LIST).unwrap();
    Command::new(env!("CARGO_BIN_EXE_retick"))
        .arg("queue-sim")
        .arg(folder.path().join("scenario.toml"))
        .args(flags)
        .output()
        .unwrap()
}

fn result(scenario: &str) -> Value {
    let output = simulate(scenario, &["--json"]);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

fn only_match(result: &Value) -> Value {
    let [played] = &result["matches"].as_array().unwrap()[..] else { panic!("{result}") };
    json!([played["at"], played["variant"], played["players"]])
}

#[test]
fn exclusive_wishes_count_once_and_the_game_starts_as_the_threshold_is_crossed() {
    let result = result(EXCLUSIVE);
    assert_eq!(result["tickets"][0], json!({"player": "a", "max_points": 26}));
    assert_eq!(only_match(&result), json!([200.0, "ca-ffa", ["a", "b", "c"]]));
    assert!(["tabula", "thrones"].contains(&result["matches"][0]["map"].as_str().unwrap()));
    assert_eq!(result["waiting"], json!([]));
}

#[test]
fn a_game_is_held_for_one_more() {
    assert_eq!(only_match(&result(HOLD)), json!([30.0, "ca-ffa", ["big", "p1", "p2", "p3", "p4"]]));
    let unheld = result(&format!("hold = 0\n{HOLD}"));
    assert_eq!(only_match(&unheld), json!([20.0, "ca-ffa", ["p1", "p2", "p3", "p4"]]));
    assert_eq!(
        unheld["waiting"][0]["reason"],
        "ca-ffa 3-player FFA on tabula needs 2 more players."
    );
}

#[test]
fn a_scenario_may_have_a_map_file_and_someone_who_declines() {
    let scenario = HOLD
        .replace("\"p4\"", "\"p4\"\ndecline = true")
        .replace("\"p1\"", "\"p1\"\norder = \"mixed map required\"");
    let result = result(&format!("map_file = \"maps.json\"\nready_check = 10\n{scenario}"));
    assert_eq!(only_match(&result), json!([30.0, "ca-ffa", ["big", "p1", "p2", "p3"]]));
    assert_eq!(
        json!([result["matches"][0]["map"], result["summary"]["declined"]]),
        json!(["Twin 2", 1])
    );
}

#[test]
fn a_population_is_generated_from_the_seed_and_summed_up_by_percentile() {
    let result = result(EVENING);
    let shown = String::from_utf8(simulate(EVENING, &[]).stdout).unwrap();
    assert!((160..280).contains(&result["tickets"].as_array().unwrap().len()));
    let waits = result["matches"]
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|played| played["waits"].as_array().unwrap());
    let mut waits: Vec<_> = waits.map(|wait| wait.as_f64().unwrap()).collect();
    waits.sort_by(f64::total_cmp);
    assert_eq!(result["summary"]["wait"]["50"], waits[(waits.len() - 1) / 2]);
    assert!(shown.contains(&format!("placed: {},", waits.len())) && shown.contains("█"), "{shown}");
    assert_ne!(String::from_utf8(simulate(EVENING, &["--seed", "5"]).stdout).unwrap(), shown);
}

#[test]
fn a_mistake_in_a_scenario_is_named_with_its_line() {
    for (from, to, expected) in [
        (">= 8 +10", ">= 8 +11", ":19: the wish `player count >= 8 +11` has the weight 11"),
        ("player count", "player cuont", ":19: there is no attribute `player cuont`"),
        ("deadline = 60", "deadline = -1", ":18: a time is a number of seconds"),
    ] {
        let output = simulate(&HOLD.replace(from, to), &["--json"]);
        let error = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.code() == Some(2) && output.stdout.is_empty() && error.contains(expected),
            "{error}"
        );
    }
}
