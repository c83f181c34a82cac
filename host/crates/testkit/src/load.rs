//! A server whose matches are started by its admin, and what the system says of it.

use std::collections::BTreeMap;
use std::fs;
use std::ops::Deref;
use std::path::Path;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::fixtures::wat_script;
use crate::server::{Server, retick};

/// The arena for four, which nobody wins.
pub const FOUR: &str = "script = 'arena'\nplayers = [4]\nmode = 'ffa'\n\
    parameters.arena = { score-limit = 10000, time-limit = 86400 }\n";

pub struct Rig(Server);

impl Deref for Rig {
    type Target = Server;

    fn deref(&self) -> &Server {
        &self.0
    }
}

impl Rig {
    /// It has the variant `four`, and for each of these abilities a variant of that name which adds
    /// it.
    pub fn start(config: &str, abilities: &[(&str, &[u8])]) -> Self {
        let mut files = vec![("mods/four.toml".to_owned(), FOUR.as_bytes().to_vec())];
        for (name, script) in abilities {
            files.push((format!("mods/{name}.wasm"), script.to_vec()));
            files.push((
                format!("mods/{name}.toml"),
                format!("{FOUR}abilities = ['{name}']").into(),
            ));
        }
        Self(Server::start(
            config,
            &files.iter().map(|(name, bytes)| (&**name, &**bytes)).collect::<Vec<_>>(),
        ))
    }

    /// Starts a match of four computer players, and gives its name.
    pub fn launch(&self, variant: &str, seed: usize) -> Result<String, String> {
        let file = format!(
            "variant = '{variant}'\nseed = {seed}\n{}",
            "[[seat]]\ncomputer = true\n".repeat(4)
        );
        Ok(self.send("POST", "launch?name=four.toml", file.as_bytes())?["name"]
            .as_str()
            .unwrap()
            .into())
    }

    pub fn end(&self, name: &str) {
        self.post("end", json!({ "match": name })).unwrap();
    }

    /// Without their prefix.
    pub fn metrics(&self) -> BTreeMap<String, f64> {
        let text = String::from_utf8(self.get("/metrics").1).unwrap();
        let lines = text.lines().filter_map(|line| line.strip_prefix("retick_")?.split_once(' '));
        lines.filter_map(|(name, value)| Some((name.to_owned(), value.parse().ok()?))).collect()
    }

    /// Only a run that is failing waits long.
    #[track_caller]
    pub fn until(&self, holds: impl Fn(&BTreeMap<String, f64>) -> bool) {
        let deadline = Instant::now() + Duration::from_secs(120);
        while !holds(&self.metrics()) {
            assert!(Instant::now() < deadline, "it stands at {:?}", self.metrics());
            std::thread::sleep(Duration::from_millis(100));
        }
    }

    /// Starts `retick load` against it.
    pub fn load(&self, flags: &str) -> Load {
        let mut command = retick(self.folder.path());
        command
            .args(["load", &self.address, "--json", "--log", "warn"])
            .args(flags.split_whitespace());
        Load(command.stdout(Stdio::piped()).spawn().unwrap())
    }

    /// One of the files that Linux keeps on the server's process.
    pub fn proc(&self, name: &str) -> String {
        fs::read_to_string(format!("/proc/{}/{name}", self.child.id())).unwrap()
    }

    /// The names of its threads.
    pub fn threads(&self) -> Vec<String> {
        let tasks = fs::read_dir(format!("/proc/{}/task", self.child.id())).unwrap().flatten();
        let name =
            |task: &Path| Some(fs::read_to_string(task.join("comm")).ok()?.trim().to_owned());
        tasks.filter_map(|task| name(&task.path())).collect()
    }
}

pub struct Load(pub Child);

impl Load {
    /// Waits for it to stop by itself, and gives its exit status and its summary.
    pub fn finish(mut self) -> (i32, Value) {
        let summary = serde_json::from_reader(self.0.stdout.take().unwrap()).unwrap_or_default();
        (self.0.wait().unwrap().code().unwrap(), summary)
    }
}

impl Drop for Load {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// The sum of a figure in KiB, such as `Pss`, wherever it stands in this text.
pub fn kib(text: &str, name: &str) -> usize {
    let values = text
        .lines()
        .filter_map(|line| line.strip_prefix(name)?.strip_prefix(':')?.strip_suffix("kB"));
    values.map(|value| value.trim().parse::<usize>().unwrap()).sum()
}

/// An ability that uses most of its fuel in every frame, on divisions that wait for one another.
pub fn heavy_script() -> Vec<u8> {
    let body = "(loop $again
        (local.set $tick (i32.div_u (i32.const -1) (i32.or (local.get $tick) (i32.const 77))))
        (local.set $i (i32.add (local.get $i) (i32.const 1)))
        (br_if $again (i32.lt_u (local.get $i) (i32.const 5000000))))
        (i32.store (i32.const 1024) (local.get $tick))";
    wat_script(1, "", body)
}
