//! Fixture scripts, and matches made of them.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, LazyLock, Mutex};

use retick_core::log::{Action, FrameLog, Input, Point};
use retick_library::{Library, Variant};
use retick_script::{Engine, EngineOptions};
use retick_sim::{Launch, Match, MatchOptions, Report};
use tempfile::TempDir;

use crate::cached_engine;
pub use crate::repository;

pub const YARD: &str = "size = [20, 10]\nwalls = [[8, 2, 2, 4]]\nstarts = [[1, 1], [19, 9]]\n";

pub static ENGINE: LazyLock<Engine> = LazyLock::new(|| cached_engine(EngineOptions::default()));
pub static PORTABLE: LazyLock<Engine> =
    LazyLock::new(|| cached_engine(changed(EngineOptions::default(), |it| it.portable = true)));

/// A script of `tests/scripts`, as a core module with embedded WIT.
pub fn fixture(name: &str) -> Vec<u8> {
    static BUILT: LazyLock<PathBuf> = LazyLock::new(|| {
        let mut build = Command::new("bash");
        build.arg(repository().join("scripts/wasm-cargo")).args([
            "build",
            "--quiet",
            "--release",
            "--examples",
        ]);
        assert!(build.current_dir(repository().join("tests/scripts")).status().unwrap().success());
        repository().join("scripts/target/wasm32-unknown-unknown/release/examples")
    });
    fs::read(BUILT.join(format!("{name}.wasm"))).unwrap()
}

/// An ability script in the text format, with one system, `go`, that runs `body`. It uses the first
/// kibibyte of its memory, and returns the list whose address and length are at address 256.
pub fn wat_script(pages: usize, fields: &str, body: &str) -> Vec<u8> {
    embed_wit(
        "ability",
        &format!(
            r#"(module {fields}
                (memory $main (export "memory") {pages})
                ;; The manifest's last list is its systems, and a system begins with its name and stage.
                (data (memory $main) (i32.const 56) "\80\00\00\00\01\00\00\00go")
                (data (memory $main) (i32.const 128) "\40\00\00\00\02\00\00\00\02")
                (func (export "cabi_realloc") (param i32 i32 i32 i32) (result i32) i32.const 512)
                (func (export "retick:rules/systems@1.0.0#describe") (result i32) i32.const 0)
                (func (export "retick:rules/systems@1.0.0#run") (param i32) (param $tick i32) (param i32 i32 i32 i32)
                    (result i32) (local $i i32) {body} i32.const 256))"#
        ),
    )
}

pub fn embed_wit(world: &str, text: &str) -> Vec<u8> {
    with_world(wat::parse_str(text).unwrap(), world)
}

pub fn with_world(mut module: Vec<u8>, world: &str) -> Vec<u8> {
    let mut resolve = wit_parser::Resolve::new();
    let (package, _) = resolve.push_dir(repository().join("wit")).unwrap();
    let world = resolve.select_world(&[package], Some(world)).unwrap();
    wit_component::embed_component_metadata(
        &mut module,
        &resolve,
        world,
        wit_component::StringEncoding::UTF8,
    )
    .unwrap();
    module
}

/// A value with some of its fields set.
pub fn changed<T>(mut value: T, change: impl FnOnce(&mut T)) -> T {
    change(&mut value);
    value
}

/// A scripts folder with the map `yard`.
pub struct Folder(TempDir);

impl Folder {
    /// With these fixtures, and `test.toml`.
    pub fn new(fixtures: &[&str], variant: &str) -> Self {
        let folder =
            Self(TempDir::new().unwrap()).with("maps/yard.toml", YARD).with("test.toml", variant);
        fixtures
            .iter()
            .fold(folder, |folder, name| folder.with(&format!("{name}.wasm"), fixture(name)))
    }

    pub fn with(self, path: &str, bytes: impl AsRef<[u8]>) -> Self {
        let path = self.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
        self
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn library(&self, engine: &Engine) -> Library {
        Library::load(engine, &[self.path()]).unwrap()
    }

    /// Why the variant `test` does not load, with the folder's path left out.
    pub fn error(&self) -> String {
        let error = self.library(&ENGINE).variant("test").unwrap_err().to_string();
        error.replace(&format!("{}{}", self.path().display(), std::path::MAIN_SEPARATOR), "")
    }

    /// A match of `test` for two.
    pub fn start(&self) -> Match {
        self.start_on(&ENGINE, MatchOptions::default(), |_| {})
    }

    pub fn start_on(
        &self,
        engine: &Engine,
        options: MatchOptions,
        change: impl FnOnce(&mut Launch),
    ) -> Match {
        /// Keeps scripts compiled from one test to the next.
        static KEPT: Mutex<Vec<Arc<Variant>>> = Mutex::new(Vec::new());
        let library = self.library(engine);
        let variant = library.variant("test").unwrap_or_else(|error| panic!("{error}"));
        KEPT.lock().unwrap().push(variant.clone());
        let mut launch = variant.launch_for(2, 1).unwrap();
        change(&mut launch);
        Match::new(engine, &launch, library.content(), options).unwrap()
    }
}

/// A frame in which seat 0 operates these controls, towards a point.
pub fn operate(game: &Match, controls: &[&str], at: [f32; 2]) -> FrameLog {
    let mut input = Input::default();
    for name in controls {
        let control = game.controls().iter().position(|control| control.name == *name).unwrap();
        let list = if game.controls()[control].kind.is_held() {
            &mut input.held
        } else {
            &mut input.presses
        };
        list.push(Action { control: control as u8, at: Point::from_units(at), origin: None });
    }
    FrameLog { inputs: vec![input], entries: Vec::new() }
}

pub fn step(game: &mut Match, controls: &[&str]) -> Report {
    game.step(&operate(game, controls, [1.0, 0.0])).unwrap()
}

pub fn idle(game: &mut Match, frames: usize) -> Vec<Report> {
    (0..frames).map(|_| step(game, &[])).collect()
}

pub fn checksum(game: &mut Match) -> retick_core::log::Checksum {
    game.checksum(game.frame()).unwrap()
}

/// One word of each row of a component.
pub fn values(game: &Match, component: &str, field: &str) -> Vec<u32> {
    game.column(component).unwrap().rows().map(|(_, row)| row.uint(field).unwrap()).collect()
}

/// What was logged, as `FRAME: TEXT`.
pub fn lines(reports: &[Report]) -> Vec<String> {
    reports
        .iter()
        .flat_map(|report| &report.lines)
        .map(|line| format!("{}: {}", line.frame, line.text))
        .collect()
}

#[track_caller]
pub fn assert_contains(text: &str, expected: &str) {
    assert!(text.contains(expected), "expected `{expected}` in:\n{text}");
}

/// A property test's settings: seeded, and with no files left behind.
pub fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config {
        cases,
        rng_seed,
        failure_persistence: None,
        ..Default::default()
    }
}
