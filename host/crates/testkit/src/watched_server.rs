//! A server that follows a scripts folder, and scripts to give it.

use std::ops::Deref;

use serde_json::Value;
use tempfile::TempDir;

use crate::fixtures::wat_script;
use crate::server::{Server, folder, until, write};

/// The arena with the script `probe`.
pub const PROBED: &str =
    "script = 'arena'\nabilities = ['probe']\nmaps = ['foundry']\nframe_ms = 8\n";

/// An ability that logs `probe says WORD` on every 20th tick, and traps from some tick on.
pub fn probe_until(word: &str, trap_from: u32) -> Vec<u8> {
    let line = format!("probe says {word}.");
    let fields = format!(
        r#"(import "retick:rules/log@1.0.0" "write" (func $write (param i32 i32 i32)))
        (data (memory $main) (i32.const 2048) "{line}")"#
    );
    let body = format!(
        "(if (i32.eqz (i32.rem_u (local.get $tick) (i32.const 20)))
            (then (call $write (i32.const 1) (i32.const 2048) (i32.const {}))))
        (if (i32.ge_u (local.get $tick) (i32.const {trap_from})) (then unreachable))",
        line.len()
    );
    wat_script(1, &fields, &body)
}

pub fn probe(word: &str) -> Vec<u8> {
    probe_until(word, u32::MAX)
}

pub struct WatchedServer(Server);

impl Deref for WatchedServer {
    type Target = Server;

    fn deref(&self) -> &Server {
        &self.0
    }
}

impl WatchedServer {
    /// With these files in its scripts folder, `mods`.
    pub fn start(files: &[(&str, &[u8])]) -> Self {
        let folder = folder(&[]);
        for (name, bytes) in files {
            write(&folder.path().join("mods").join(name), bytes);
        }
        Self::run(folder)
    }

    /// With the variant `probed`, whose script says `one`.
    pub fn probed() -> Self {
        Self::start(&[("probe.wasm", &probe("one")), ("probed.toml", PROBED.as_bytes())])
    }

    pub fn run(folder: TempDir) -> Self {
        write(&folder.path().join("retick.toml"), "queue.deadline_ms = 0");
        Self(Server::start_in(folder, &[]))
    }

    /// Kills it, and gives its folder.
    pub fn kill(self) -> TempDir {
        self.0.into_folder()
    }

    pub fn put(&self, name: &str, bytes: impl AsRef<[u8]>) {
        write(&self.path("mods").join(name), bytes);
    }

    /// What is listed for a file such as `script/probe`, or null.
    pub fn file(&self, key: &str) -> Value {
        let (role, name) = key.split_once('/').unwrap();
        let list = self.read("files");
        find(&list["files"], |file| file["role"] == role && file["name"] == name)
    }

    pub fn variant(&self, name: &str) -> Value {
        find(&self.read("files")["variants"], |variant| variant["name"] == name)
    }

    /// Waits until the version in use has these bytes, and gives its number.
    #[track_caller]
    pub fn await_use(&self, key: &str, bytes: impl AsRef<[u8]>) -> u64 {
        let hash = retick_core::content::ContentHash::of(bytes.as_ref()).to_string();
        until(&format!("{key} is taken"), || {
            let file = self.file(key);
            find(&file["versions"], |version| {
                version["number"] == file["active"] && version["hash"] == hash
            })["number"]
                .as_u64()
        })
    }

    #[track_caller]
    pub fn await_refusal(&self, key: &str) -> String {
        until(&format!("{key} is refused"), || {
            self.file(key)["refused"].as_str().map(str::to_owned)
        })
    }

    /// Waits until the log has this text after all that it has now.
    #[track_caller]
    pub fn await_log(&self, text: &str) {
        let from = self.log().len();
        until(&format!("`{text}` is logged"), || self.log()[from..].contains(text).then_some(()));
    }

    pub fn audit(&self) -> Vec<String> {
        let line = |entry: &Value| {
            let refused = if entry["refused"].is_null() { "" } else { "refused to " };
            format!(
                "{}: {refused}{}",
                entry["by"].as_str().unwrap(),
                entry["what"].as_str().unwrap()
            )
        };
        self.read("audit")["entries"].as_array().unwrap().iter().rev().map(line).collect()
    }
}

/// The first in a list that fits, or null.
pub fn find(list: &Value, fits: impl Fn(&Value) -> bool) -> Value {
    list.as_array().into_iter().flatten().find(|item| fits(item)).cloned().unwrap_or_default()
}
