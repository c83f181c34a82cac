//! Which files of a folder or a pack are scripts, and what they become.

use std::collections::BTreeMap;
use std::fs;

use retick::{Content, Engine, EngineOptions, Library, Match, MatchOptions, SeededInputs};
use retick_library::pack::{Pack, PackManifest};
use retick_testkit::fixtures::*;

use crate::support::*;

fn manifest(language: &str) -> String {
    format!("[project]\nname = 'probe'\nversion = '1'\nlanguage = '{language}'")
}

fn first_lines(folder: &Folder) -> Vec<String> {
    lines(&idle(&mut folder.start(), 1))
}

/// A Lua script that logs this in every frame.
fn says(word: &str) -> String {
    format!("function rules(rules) rules:system('say', {{}}, function() print({word}) end) end")
}

#[test]
fn a_file_is_the_kind_of_script_that_it_defines() {
    for language in ["lua", "js"] {
        let read = |kind: &str| {
            let path = format!("scripts/examples/{language}/{kind}.{language}");
            fs::read(repository().join(path)).unwrap()
        };
        let folder = Folder::new(&[], "script = 'hill'\nabilities = ['probe']\nmaps = ['foundry']")
            .with(&format!("hill.{language}"), read("variant"))
            .with(&format!("Probe/Probe.{}", language.to_uppercase()), read("ability"))
            .with(&format!("scoring.{language}"), read("scoring"));
        let library = folder.library(&ENGINE);
        assert_eq!(library.problems(), []);
        assert_eq!(library.scorer().unwrap().attributes()[1].name, "crowd");
        let controls = folder.start().controls().to_vec();
        assert_eq!(Vec::from_iter(controls.iter().map(|it| &*it.name)), ["move", "aim", "blink"]);
    }
}

#[test]
fn the_same_source_gives_the_same_script_however_it_is_saved() {
    let other_engine = Engine::new(changed(EngineOptions::default(), |it| {
        it.portable = true;
        it.limits.fuel /= 50;
    }));
    let other_engine = other_engine.unwrap();
    for extension in ["lua", "js"] {
        let hash = |engine: &Engine, bytes: &[u8]| {
            let folder = arena_with_probe().with(&format!("probe.{extension}"), bytes);
            probe_hash(&folder.library(engine))
        };
        let text = example(extension);
        let plain = hash(&ENGINE, text.as_bytes());
        let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        let utf16: Vec<_> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_eq!(hash(&ENGINE, windows.as_bytes()), plain);
        assert_eq!(hash(&ENGINE, &utf16), plain);
        assert_eq!(hash(&other_engine, text.as_bytes()), plain);
        assert_ne!(hash(&ENGINE, text.replace("300", "301").as_bytes()), plain);
    }
}

#[test]
fn a_match_needs_only_the_scripts_bytes() {
    let library = arena_with_probe().with("probe.lua", example("lua")).library(&ENGINE);
    let mut game = start(&library, "test", 2);
    let launch = game.launch().clone();

    // A library that has not made the script yet still finds it by its hash.
    let fresh = arena_with_probe().with("probe.lua", example("lua")).library(&PORTABLE);
    let mut content = Content::default();
    for hash in launch.content() {
        content.insert(fresh.content().get(hash).unwrap().clone());
    }
    let mut peer = Match::new(&PORTABLE, &launch, &content, MatchOptions::default()).unwrap();
    let inputs = SeededInputs::new(&game, 1);
    for _ in 0..300 {
        let log = inputs.log(game.frame());
        game.step(&log).unwrap();
        peer.step(&log).unwrap();
    }
    assert_eq!(checksum(&mut game), checksum(&mut peer));
}

#[test]
fn a_project_is_a_script_without_a_build() {
    let lua = arena_with_probe()
        .with("mods/probe/retick.toml", manifest("lua"))
        .with("mods/probe/src/main.lua", says("require('words.first') .. require('words').last"))
        .with("mods/probe/src/words/first.lua", "return 'one '")
        .with("mods/probe/src/words/init.lua", "#!/usr/bin/lua\nreturn { last = 'two' }");
    assert_eq!(first_lines(&lua), ["0: one two"]);

    // These imports are as version 0.1.0 had them written, with an SDK of its own.
    let typescript = arena_with_probe()
        .with("retick.toml", manifest("js"))
        .with("sdk/retick.js", "import 'retick:rules/log@1.0.0';")
        .with("deploy.js", "const token = 'for-nobody';")
        .with("node_modules/shout/index.js", "export default (text) => text.toUpperCase();")
        .with("src/words.ts", "export const word: string = 'three';")
        .with(
            "src/main.js",
            "import { log } from '../sdk/retick.js';\nimport { word } from './words.js';\n\
             import shout from '../node_modules/shout/index.js';\n\
             export const rules = (rules) => rules.system('say', {}, () => log.info(shout(word)));",
        );
    assert_eq!(first_lines(&typescript), ["0: THREE"]);
    let library = typescript.library(&ENGINE);
    let script = library.content().get(probe_hash(&library).0).unwrap();
    let holds = |text: &str| script.windows(text.len()).any(|bytes| bytes == text.as_bytes());
    assert!(holds("Permission is hereby granted") && !holds("for-nobody"));
}

#[test]
fn stray_source_is_no_script() {
    let script = "export function rules() { not a program";
    let folder = Folder::new(&[], "script = 'arena'")
        .with("eslint.config.js", "export default [{ rules: {} }];")
        .with("grapple.js", "console.log('it has the name of a built-in script');")
        .with("Café notes.lua", b"-- \xe9")
        .with("types.d.ts", "import {} from 'retick'; export function rules(): void;")
        .with("sdk/rules.js", script)
        .with("old/src/main.js", script)
        .with("rusty/retick.toml", manifest("rust"))
        .with("rusty/src/main.js", script);
    let library = folder.library(&ENGINE);
    assert_eq!(library.problems(), []);
    assert!(library.given().of_role(retick_library::files::Role::Script).next().is_none());
}

#[test]
fn source_gives_way_only_to_what_other_tools_have_built() {
    let lone = arena_with_probe().with("probe.lua", says("'old'"));
    let library = lone.library(&ENGINE);
    let built = library.content().get(probe_hash(&library).0).unwrap().clone();
    let project = |wasm: &[u8]| {
        let folder = arena_with_probe().with("retick.toml", manifest("lua"));
        folder.with("src/main.lua", says("'new'")).with("probe.wasm", wasm)
    };
    assert_eq!(first_lines(&project(&built)), ["0: new"]);

    let foreign = retick_testkit::watched_server::probe("wasm");
    assert_eq!(first_lines(&project(&foreign)), ["0: probe says wasm."]);
    assert_eq!(project(&foreign).library(&ENGINE).problems(), []);
    let both = lone.with("probe.wasm", &foreign);
    assert_eq!(first_lines(&both), ["0: probe says wasm."]);
    assert_contains(&both.library(&ENGINE).problems()[0].to_string(), "probe.lua: it is left out");

    let twice = arena_with_probe().with("probe.lua", says("1")).with("probe.js", example("js"));
    assert_contains(&twice.error(), "has the same name; rename one");
}

#[test]
fn a_pack_may_hold_source() {
    let manifest = changed(PackManifest::default(), |it| it.name = "probes".into());
    let files = BTreeMap::from([("probe.lua".to_owned(), says("'packed'").as_bytes().into())]);
    let folder = arena_with_probe().with("probes.rtpack", Pack::write(&manifest, &files).unwrap());
    assert_eq!(first_lines(&folder), ["0: packed"]);
}

#[test]
fn the_built_in_mines_are_laid_and_go_off() {
    let library = Library::builtin(&ENGINE);
    let variant = library.variant("arena-mines").unwrap();
    let line_up = variant.line_ups().iter().find(|line_up| line_up.seats() == 8).unwrap();
    let launch = variant.launch(line_up, &variant.maps()[0], 1).unwrap();
    let mut game =
        Match::new(&ENGINE, &launch, library.content(), MatchOptions::default()).unwrap();
    let mut blasts = 0;
    for report in idle(&mut game, 4000) {
        assert_eq!(report.faults, []);
        let is_blast = |event: &&retick::Event| event.row().uint("colour") == Some(0xff5a_3cff);
        blasts += report.events.iter().filter(is_blast).count();
    }
    assert!(blasts >= 5, "{blasts}");
}
