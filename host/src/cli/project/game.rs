//! The game that an ability script is written for.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;

use crate::Engine;
use crate::script::Script;

/// The game of an ability script that names none.
pub const USUAL_GAME: &str = "arena";

pub struct Game {
    /// The variant's.
    pub name: String,
    title: String,
    /// The variant script, and then its ability scripts.
    pub scripts: Vec<(String, Arc<Script>)>,
}

impl Game {
    pub fn load(engine: &Engine, folders: &[PathBuf], name: &str) -> Result<Self> {
        let library = crate::cli::library_for(engine, folders, name)?;
        let variant = library.variant(name)?;
        let mut scripts = Vec::new();
        for used in variant.launch_for(variant.line_ups()[0].seats(), 0)?.scripts {
            let component = library.content().get(used.hash.0).expect("a library holds its variants' scripts");
            scripts.push((used.name, engine.script(component)?));
        }
        Ok(Self { name: variant.name().into(), title: variant.title().into(), scripts })
    }

    /// Whether a script and a control of this name would take the place of the game's own.
    pub fn uses(&self, name: &str) -> bool {
        let has_control = |script: &Script| script.manifest.controls.iter().any(|control| control.name == name);
        self.name == name || self.scripts.iter().any(|(own, script)| own == name || has_control(script))
    }

    /// A variant file for the game with one more ability script.
    pub fn variant_file(&self, ability: &str) -> String {
        let text = |text: &str| toml::Value::from(text);
        let others = self.scripts[1..].iter().map(|(name, _)| name.as_str()).filter(|name| *name != ability);
        let abilities = toml::Value::from(others.chain([ability]).collect::<Vec<_>>());
        let (script, title) = (text(&self.scripts[0].0), text(&format!("{} with {ability}", self.title)));
        format!("script = {script}\ntitle = {title}\nabilities = {abilities}\n")
    }
}
