//! The rules of the crate's layout.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::repository;

fn sources(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) if path.extension().is_some_and(|extension| extension != "rs") => Vec::new(),
        Err(_) => vec![path.with_extension("rs")],
    }
}

/// The crate's modules in the order of `lib.rs`, each with the names that `lib.rs` exports from it.
fn modules(root: &str) -> Vec<(&str, Vec<&str>)> {
    let names = root.lines().filter_map(|line| line.trim_start_matches("pub ").strip_prefix("mod ")?.strip_suffix(';'));
    let exports = |name: &str| {
        let lists =
            root.split("pub use ").filter_map(|rest| rest.split(';').next()?.strip_prefix(name)?.strip_prefix("::"));
        lists.flat_map(words).collect()
    };
    names.map(|name| (name, exports(name))).collect()
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character: char| !character.is_alphanumeric() && character != '_').filter(|word| !word.is_empty())
}

/// What some code names directly under `crate::`, outside comments and tests.
fn imports(code: &str) -> Vec<String> {
    let code = code.split("#[cfg(test)]\nmod tests {").next().unwrap();
    let code: String = code.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
    let first_words = |rest: &str| match rest.strip_prefix('{') {
        Some(list) => list
            .split(';')
            .next()
            .unwrap()
            .split(',')
            .filter_map(|item| words(item).next())
            .map(str::to_owned)
            .collect(),
        None => Vec::from_iter(words(rest).next().map(str::to_owned)),
    };
    code.split("crate::").skip(1).flat_map(first_words).collect()
}

#[test]
fn a_module_uses_only_those_above_it() {
    assert_eq!(imports("use crate::{A, b::C};\n// crate::d\nfn f() { crate::e::f() }"), ["A", "b", "e"]);
    let source = repository().join("host/src");
    let root = fs::read_to_string(source.join("lib.rs")).unwrap().replace("pub(crate) ", "pub ");
    let modules = modules(&root);
    let home = |import: &str| modules.iter().position(|(name, exports)| *name == import || exports.contains(&import));
    assert!(home("Match") > home("Engine") && home("Engine").is_some());

    for (rank, (name, _)) in modules.iter().enumerate() {
        for file in sources(&source.join(name)) {
            for import in imports(&fs::read_to_string(&file).unwrap()) {
                let from = home(&import).unwrap_or(rank);
                assert!(from <= rank, "{} uses `{import}`, which is below it", file.display());
                let is_sessions_own = ["log", "session"].contains(&modules[from].0);
                assert!(
                    *name != "session" || is_sessions_own,
                    "{} uses `{import}`, but knows only the log",
                    file.display()
                );
            }
        }
    }
}
