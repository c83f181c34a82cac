//! Projects in each language, made and built by the binary.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::Mutex;

pub use retick_testkit::fixtures::ENGINE;

pub const LANGUAGES: [&str; 5] = ["rust", "c", "js", "python", "lua"];

/// The repository's TypeScript compiler, from a project in the [`workshop`].
pub const TSC: &str = "../../../node_modules/.bin/tsc";

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// Where `tests/run languages` leaves the projects.
pub fn workshop() -> PathBuf {
    repository().join("target/languages")
}

/// A command in a folder, with the toolchains that `tests/run` installs first on its path.
pub fn command(program: &str, folder: &Path) -> Command {
    let mut command = Command::new(program);
    let binary = Path::new(env!("CARGO_BIN_EXE_retick")).parent().unwrap().display();
    let tools = std::env::var("LANGUAGE_TOOLS").expect("run this through `tests/run languages`");
    command
        .current_dir(folder)
        .env("PATH", format!("{binary}:{tools}:{}", std::env::var("PATH").unwrap()));
    for inherited in
        ["CARGO", "RUSTC", "RUSTUP_TOOLCHAIN", "LD_LIBRARY_PATH", "CARGO_PROFILE_DEV_OPT_LEVEL"]
    {
        command.env_remove(inherited);
    }
    command
}

pub fn attempt(folder: &Path, line: &str) -> Output {
    command("bash", folder).args(["-euc", line]).output().unwrap()
}

/// Runs a line of shell, and returns its standard output and error.
#[track_caller]
pub fn run(folder: &Path, line: &str) -> (String, String) {
    let output = attempt(folder, line);
    let [printed, errors] =
        [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
    assert!(output.status.success(), "`{line}` failed in {}:\n{printed}{errors}", folder.display());
    (printed, errors)
}

/// A new project in `LANGUAGE-LABEL`.
pub fn new(language: &str, label: &str, flags: &str) -> PathBuf {
    let folder = workshop().join(format!("{language}-{label}"));
    _ = fs::remove_dir_all(&folder);
    run(&workshop(), &format!("retick new {language}-{label} --lang {language} {flags}"));
    if language == "rust" {
        seed_rust_project(&folder);
    }
    // Otherwise each project would compile its interpreter, which for Python takes many seconds.
    retick_testkit::share_compiled_code(&folder.join("target"));
    folder
}

/// Copies built dependencies into a new project.
pub fn seed_rust_project(folder: &Path) {
    run(folder, &format!("'{}/tests/seed-rust-project' .", repository().display()));
}

/// Builds a project, which must give no warning and pass its language's type checker.
pub fn build(language: &str, folder: &Path) {
    match language {
        "js" | "ts" => _ = run(folder, TSC),
        "lua" => {
            _ = run(folder, "lua-language-server --check . --logpath target/lua-language-server")
        }
        "python" => {
            // They take turns at one cache, so that the standard library is checked once.
            static CACHE: Mutex<()> = Mutex::new(());
            let _turn = CACHE.lock();
            run(folder, "mypy --cache-dir ../mypy");
        }
        _ => {}
    }
    assert_eq!(run(folder, "retick --log warn build").1, "", "{}", folder.display());
}

pub fn edit(file: &Path, from: &str, to: &str) {
    let text = fs::read_to_string(file).unwrap();
    assert!(text.contains(from), "there is no `{from}` in {}", file.display());
    fs::write(file, text.replacen(from, to, 1)).unwrap();
}

/// The result for each language, worked out side by side.
pub fn in_each<R: Send>(work: impl Fn(&'static str) -> R + Sync) -> [R; LANGUAGES.len()] {
    std::thread::scope(|scope| {
        let work = &work;
        LANGUAGES
            .map(|language| scope.spawn(move || work(language)))
            .map(|thread| thread.join().unwrap())
    })
}

#[test]
fn a_rust_project_keeps_the_flags_of_its_cargo_config() {
    let folder = new("rust", "flags", "");
    fs::create_dir(folder.join(".cargo")).unwrap();
    fs::write(
        folder.join(".cargo/config.toml"),
        "build.rustflags = ['--cfg', 'own', '--check-cfg', 'cfg(own)']",
    )
    .unwrap();
    let source = fs::read_to_string(folder.join("src/lib.rs")).unwrap();
    fs::write(
        folder.join("src/lib.rs"),
        source + "\n#[cfg(own)]\ncompile_error!(\"the flag has come\");",
    )
    .unwrap();
    let errors = String::from_utf8(attempt(&folder, "retick build").stderr);
    assert!(errors.as_ref().unwrap().contains("error: the flag has come"), "{errors:?}");
}

#[test]
fn rust_projects_that_share_a_target_folder_each_get_their_own_script() {
    let first = new("rust", "first", "--kind scoring");
    let second = new("rust", "second", "--kind scoring");
    // This edit is older than the first project's build, so cargo would take that for up to date.
    fs::write(second.join("src/lib.rs"), "compile_error!(\"this is the second\");").unwrap();
    let shared = first.join("target");
    let line = format!("CARGO_TARGET_DIR='{}' retick build", shared.display());

    run(&first, &line);
    let errors = String::from_utf8(attempt(&second, &line).stderr).unwrap();
    assert!(errors.contains("error: this is the second"), "{errors}");
}
