//! A server with an admin at hand, and scripts to give it. The benchmark uses this too.

#![allow(dead_code)]

use std::fs;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::process::Output;
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

use crate::harness::{Server, retick};
use crate::support::wat_script;

/// The arena with the script `probe`.
pub const PROBED: &str = "script = 'arena'\nabilities = ['probe']\nmaps = ['foundry']\nframe_ms = 8\n";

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

/// Waits until something is found. Only a test that is failing waits long.
#[track_caller]
pub fn until<T>(what: &str, mut find: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(120);
    loop {
        if let Some(found) = find() {
            return found;
        }
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

pub struct Depot {
    server: Server,
    pub token: String,
    agent: ureq::Agent,
}

impl Deref for Depot {
    type Target = Server;

    fn deref(&self) -> &Server {
        &self.server
    }
}

impl Depot {
    /// With these files in its scripts folder, `mods`.
    pub fn start(files: &[(&str, &[u8])]) -> Self {
        let folder = Self::folder();
        files.iter().for_each(|(name, bytes)| write(&folder.path().join("mods").join(name), bytes));
        Self::run(folder)
    }

    /// With the variant `probed`, whose script says `one`.
    pub fn probed() -> Self {
        Self::start(&[("probe.wasm", &probe("one")), ("probed.toml", PROBED.as_bytes())])
    }

    /// The tests' servers share their compiled code.
    pub fn folder() -> TempDir {
        let (folder, cache) = (TempDir::new().unwrap(), Path::new(env!("CARGO_TARGET_TMPDIR")).join("compiled"));
        for path in [&cache, &folder.path().join("mods"), &folder.path().join("retick-data")] {
            fs::create_dir_all(path).unwrap();
        }
        #[cfg(unix)]
        std::os::unix::fs::symlink(cache, folder.path().join("retick-data/compiled")).unwrap();
        folder
    }

    pub fn run(folder: TempDir) -> Self {
        write(&folder.path().join("retick.toml"), "gather_ms = 0");
        let server =
            Server::run(folder, &["serve", "--listen", "127.0.0.1:0", "--scripts", "mods", "--config", "retick.toml"]);
        let token = fs::read_to_string(server.folder.path().join("retick-data/admin-token")).unwrap().trim().into();
        let agent = ureq::Agent::config_builder().http_status_as_error(false).proxy(None).build().into();
        Self { server, token, agent }
    }

    /// Kills it, and gives its folder.
    pub fn kill(mut self) -> TempDir {
        std::mem::replace(&mut self.server.folder, TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn put(&self, name: &str, bytes: impl AsRef<[u8]>) {
        write(&self.path("mods").join(name), bytes);
    }

    /// The status and the body.
    pub fn request(&self, method: &str, route: &str, headers: &[(&str, &str)], body: &[u8]) -> (u16, Value) {
        let request =
            ureq::http::Request::builder().method(method).uri(format!("http://{}/admin/api/{route}", self.address));
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        let mut response = self.agent.run(request.body(body).unwrap()).unwrap();
        let body = response.body_mut().read_to_vec().unwrap();
        (response.status().as_u16(), serde_json::from_slice(&body).unwrap_or_default())
    }

    /// The error is the server's reason.
    pub fn send(&self, method: &str, route: &str, body: &[u8]) -> Result<Value, String> {
        match self.request(method, route, &[("Authorization", &format!("Bearer {}", self.token))], body) {
            (200, answer) => Ok(answer),
            (status, answer) => Err(answer["error"].as_str().unwrap_or_else(|| panic!("{route}: {status}")).into()),
        }
    }

    pub fn read(&self, route: &str) -> Value {
        self.send("GET", route, b"").unwrap()
    }

    pub fn post(&self, route: &str, form: Value) -> Result<Value, String> {
        self.send("POST", route, form.to_string().as_bytes())
    }

    pub fn upload(&self, name: &str, bytes: impl AsRef<[u8]>) -> Result<Value, String> {
        self.send("POST", &format!("upload?name={name}"), bytes.as_ref())
    }

    /// What is listed for a file such as `script/probe`, or null.
    pub fn file(&self, key: &str) -> Value {
        let ((role, name), list) = (key.split_once('/').unwrap(), self.read("files"));
        find(&list["files"], |file| file["role"] == role && file["name"] == name)
    }

    pub fn variant(&self, name: &str) -> Value {
        find(&self.read("files")["variants"], |variant| variant["name"] == name)
    }

    /// Waits until the version in use has these bytes, and gives its number.
    #[track_caller]
    pub fn await_use(&self, key: &str, bytes: impl AsRef<[u8]>) -> u64 {
        let hash = retick::ContentHash::of(bytes.as_ref()).to_string();
        until(&format!("{key} is taken"), || {
            let file = self.file(key);
            find(&file["versions"], |version| version["number"] == file["active"] && version["hash"] == hash)["number"]
                .as_u64()
        })
    }

    #[track_caller]
    pub fn await_refusal(&self, key: &str) -> String {
        until(&format!("{key} is refused"), || self.file(key)["refused"].as_str().map(str::to_owned))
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
            format!("{}: {refused}{}", entry["by"].as_str().unwrap(), entry["what"].as_str().unwrap())
        };
        self.read("audit")["entries"].as_array().unwrap().iter().rev().map(line).collect()
    }

    /// Runs `retick admin` beside the server. Gives the exit status, and all that it printed.
    pub fn admin(&self, arguments: &[&str]) -> (i32, String) {
        let mut command = retick(self.folder.path());
        command.env_remove("RETICK_ADMIN_TOKEN").args(["admin", "--server", &self.address]).args(arguments);
        printed(&command.output().unwrap())
    }

    /// What a `retick admin` that must succeed printed.
    #[track_caller]
    pub fn order(&self, arguments: &[&str]) -> String {
        let (status, text) = self.admin(arguments);
        assert_eq!(status, 0, "{arguments:?}: {text}");
        text
    }
}

pub fn printed(output: &Output) -> (i32, String) {
    (output.status.code().unwrap(), String::from_utf8([&output.stdout[..], &output.stderr].concat()).unwrap())
}

/// The first in a list that fits, or null.
pub fn find(list: &Value, fits: impl Fn(&Value) -> bool) -> Value {
    list.as_array().into_iter().flatten().find(|item| fits(item)).cloned().unwrap_or_default()
}

pub fn write(path: &Path, bytes: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, bytes).unwrap();
}
