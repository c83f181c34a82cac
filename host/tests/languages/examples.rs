//! What `retick new` makes, as it stands.

use std::fs;
use std::path::Path;

use retick::queue::{Candidate, Comparison, Condition};
use retick::{Library, Mode};
use retick_testkit::fixtures::assert_contains;

use crate::play::*;
use crate::projects::*;

/// The example ability's, by the colour of its burst.
fn count_casts(run: &[World]) -> usize {
    run.iter()
        .flat_map(|world| &world.events)
        .filter(|(_, words)| words.contains(&0xb388_ffff))
        .count()
}

/// The example's own test passes. It fails once the script runs out of fuel, which only the real
/// host counts.
fn check_unit_tests(language: &str, folder: &Path) {
    assert!(run(folder, "retick test").0.ends_with("1 passed, 0 failed\n"), "{language}");

    let (file, line, endless) = match language {
        "rust" => {
            ("lib.rs", "me.start_cooldown", "for n in 0..1u64 << 31 { std::hint::black_box(n); }")
        }
        "c" => ("main.c", "rt_start_cooldown", "for (volatile int n = 0;; n = 0) {}"),
        "js" => ("main.js", "me.startCooldown", "for (;;) {}"),
        "python" => ("main.py", "me.start_cooldown", "while me: pass\n   "),
        _ => ("main.lua", "me:start_cooldown", "while true do end"),
    };
    edit(&folder.join("src").join(file), line, &format!("{endless} {line}"));
    let output = attempt(folder, "retick test");
    let printed = String::from_utf8(output.stdout).unwrap();
    assert_eq!(output.status.code(), Some(1), "{printed}");
    assert_contains(&printed, "ran out of fuel");
    if !["rust", "c"].contains(&language) {
        assert_contains(&printed, &format!("a frame) (at src/{file}:"));
    }
}

#[test]
fn the_same_ability_gives_the_same_world() {
    let runs = in_each(|language| {
        let folder = new(language, "ability", "--name jump");
        build(language, &folder);
        let worlds = play(&Library::load(&ENGINE, &[&folder]).unwrap(), "jump", FRAMES);
        check_unit_tests(language, &folder);
        worlds
    });
    assert_alike(&runs);
    assert!(count_casts(&runs[0]) >= 10);

    // The comparison notices a jump that is longer by the least that a float can be.
    let planted = new("c", "planted", "--name jump");
    edit(&planted.join("src/main.c"), "rt_aim(me), 6)", "rt_aim(me), 6.0000005f)");
    build("c", &planted);
    assert!(
        difference(&runs[0], &play(&Library::load(&ENGINE, &[planted]).unwrap(), "jump", FRAMES))
            .is_some()
    );
}

#[test]
fn the_ability_in_the_readme_jumps_and_cools_down() {
    let readme = fs::read_to_string(repository().join("README.md")).unwrap();
    let script = readme.split("```").find_map(|block| block.strip_prefix("lua")).unwrap();
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("blink.lua"), script).unwrap();
    fs::write(folder.path().join("readme.toml"), "script = 'arena'\nabilities = ['blink']")
        .unwrap();

    let worlds = play(&Library::load(&ENGINE, &[folder]).unwrap(), "readme", 300);
    let place = |world: &World, entity: &u32| {
        let (entities, words) = &world.columns["position"];
        [0, 1].map(|axis| f32::from_bits(words[2 * entities.binary_search(entity).unwrap() + axis]))
    };
    // How far each caster moved on the frame when its cooldown of 500 frames began.
    let mut jumps = Vec::new();
    for (tick, pair) in (1..).zip(worlds.windows(2)) {
        let Some((casters, timers)) = pair[1].columns.get("ability.blink") else { continue };
        for (caster, _) in casters
            .iter()
            .zip(timers.chunks(4))
            .filter(|(_, timers)| timers[..2] == [tick, tick + 500])
        {
            let [x, y] = place(&pair[0], caster);
            let [to_x, to_y] = place(&pair[1], caster);
            jumps.push((to_x - x).hypot(to_y - y));
        }
    }
    // The arena itself moves a fighter by less than 1 in a frame.
    assert!(
        jumps.iter().any(|jump| *jump > 2.0) && jumps.iter().all(|jump| *jump < 7.0),
        "{jumps:?}"
    );
}

#[test]
fn the_same_scoring_rules_give_the_same_shares() {
    let game = |mode, players, map: &str, tags: &[&str]| Candidate {
        variant: "arena-duel".into(),
        mod_name: if players == 2 { "arena" } else { "skirmish" }.into(),
        mode,
        players,
        map: map.into(),
        map_tags: tags.iter().map(|tag| (*tag).into()).collect(),
    };
    let games =
        [game(Mode::Duel, 2, "foundry", &["land", "small"]), game(Mode::Teams, 12, "ford", &[])];
    let wishes = [
        ("duel", Condition::None, [1.0, 0.0]),
        ("crowd", Condition::None, [0.25, 1.0]),
        ("close quarters", Condition::None, [1.0, 0.0]),
        ("seats", Condition::Number(Comparison::AtLeast, 2.5), [0.0, 1.0]),
        ("place", Condition::Name("Ford".into()), [0.0, 1.0]),
        ("rules", Condition::Name("arena".into()), [1.0, 0.0]),
    ];
    in_each(|language| {
        let folder = new(language, "scoring", "--kind scoring --name wishes");
        build(language, &folder);
        let mut scorer = Library::load(&ENGINE, &[folder]).unwrap().scorer().unwrap();
        let built_in = 13;
        assert_eq!(scorer.attributes().len(), built_in + wishes.len());
        for (index, (name, wish, shares)) in (built_in..).zip(&wishes) {
            assert_eq!(scorer.attributes()[index].name, *name);
            assert_eq!(scorer.rate(index, wish, &games).unwrap(), shares, "{language}: {name}");
        }
    });
}

#[test]
fn a_mistake_is_shown_with_its_place() {
    in_each(|language| {
        let folder = new(language, "mistake", "--kind scoring");
        let main = fs::read_dir(folder.join("src")).unwrap().next().unwrap().unwrap();
        fs::write(main.path(), "\n\n\n\n\n\nnot a ( program").unwrap();
        let output = attempt(&folder, "retick --log warn build");
        let errors = String::from_utf8_lossy(&output.stderr);
        let file = main.file_name().into_string().unwrap();
        assert_eq!(output.status.code(), Some(1), "{errors}");
        assert_contains(&errors, &format!("src/{file}:7"));
        assert!(errors.lines().count() < 25, "{errors}");
    });
}

#[test]
fn typescript_is_checked_against_the_sdk() {
    let folder = new("ts", "mistake", "--name blink");
    edit(&folder.join("src/main.ts"), "amount: DAMAGE.get()", "amount: me.position()");
    fs::write(folder.join("src/other.ts"), "// A comment.\n\nexport enum Kind { A }").unwrap();
    let errors = String::from_utf8(attempt(&folder, TSC).stdout).unwrap();
    let errors: Vec<_> = errors.lines().collect();
    assert!(
        errors.len() == 2 && errors[0].ends_with("'Vec2' is not assignable to type 'number'."),
        "{errors:?}"
    );

    let errors = String::from_utf8(attempt(&folder, "retick --log warn pack").stderr).unwrap();
    assert!(errors.starts_with("only types are taken out"), "{errors}");
    assert_contains(&errors, "(at src/other.ts:3)");
}

#[test]
fn lua_is_checked_against_the_sdk() {
    let folder = new("lua", "mistyped", "--name blink");
    edit(&folder.join("src/main.lua"), "me:channel(300)", "me:channel(me:position()) me:chanel()");
    let output =
        attempt(&folder, "lua-language-server --check . --logpath target/lua-language-server");
    let printed = String::from_utf8(output.stdout).unwrap();
    assert_contains(&printed, "Cannot assign `retick.Vec2` to parameter `number`");
    assert_contains(&printed, "Undefined field `chanel`");
}

#[test]
fn python_is_built_again_only_for_another_library() {
    let folder = new("python", "imports", "--name imports");
    let main = folder.join("src/main.py");
    let builds = |text: &str| {
        fs::write(&main, format!("{text}\ndef rules(rules): pass")).unwrap();
        let log = run(&folder, "retick build").1;
        (log.matches("building Python").count(), log)
    };
    assert_eq!(builds("import heapq").0, 1);
    fs::write(folder.join("src/heapq.py"), "WORD = 'own'").unwrap();
    let (count, log) = builds("import heapq, math\nprint(heapq.WORD)");
    assert!(count == 0 && log.contains("src/main.py: own"), "{log}");
    // Python looks for the file in order to quote it.
    let (count, log) = builds("pattern = '\\d'");
    assert!(count == 0 && log.contains("src/main.py:1: SyntaxWarning"), "{log}");
    assert_eq!(builds("def later():\n    from html import parser").0, 1);

    // Only componentize-py's own build has files.
    fs::write(folder.join("src/data.txt"), "from a file").unwrap();
    let (_, log) =
        builds("import pathlib\nprint(pathlib.Path(__file__).with_name('data.txt').read_text())");
    assert_contains(&log, "top level uses files");
}

#[test]
fn a_project_is_built_before_it_is_packed() {
    let folder = new("c", "packed", "--name frost");
    let summary: serde_json::Value =
        serde_json::from_str(&run(&folder, "retick pack --json").0).unwrap();
    assert_eq!(summary["files"], serde_json::json!(["frost.wasm", "variants/frost.toml"]));
    let server = tempfile::tempdir().unwrap();
    fs::copy(folder.join(summary["file"].as_str().unwrap()), server.path().join("frost.rtpack"))
        .unwrap();
    assert!(
        count_casts(&play(&Library::load(&ENGINE, &[server.path()]).unwrap(), "frost", 300)) > 0
    );

    edit(&folder.join("src/main.c"), "RT_DONE", "RT_DOEN");
    let output = attempt(&folder, "retick pack --json");
    let summary: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    assert!(
        output.status.code() == Some(1) && summary["errors"].as_str().unwrap().contains("RT_DOEN"),
        "{summary}"
    );
}
