//! The game that an ability script is written for.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use retick_library::files::{File, Files, Key, Role};
use retick_script::{Engine, Script};

/// The game of an ability script that names none.
pub const USUAL_GAME: &str = "arena";
/// The variant that is made up to try an ability script in.
const MADE_UP: &str = "retick-trial";
/// The keys that a variant with one more script does not take from its game. It is not to change
/// the game's ratings.
const NOT_INHERITED: [&str; 5] = ["script", "title", "abilities", "ranked", "rating_window"];

pub struct Game {
    /// The variant's.
    pub name: String,
    title: String,
    /// The other keys of its file.
    settings: toml::Table,
    /// The variant script, and then its ability scripts.
    pub scripts: Vec<(String, Arc<Script>)>,
}

impl Game {
    pub fn load(engine: &Engine, folders: &[PathBuf], name: &str) -> Result<Self> {
        let library = crate::library_for(engine, folders, name)?;
        let variant = library.variant(name)?;
        let mut scripts = Vec::new();
        for used in variant.launch_for(variant.line_ups()[0].seats(), 0)?.scripts {
            let component =
                library.content().get(used.hash.0).expect("a library holds its variants' scripts");
            scripts.push((used.name, engine.script(component)?));
        }
        let mut settings = library.settings(variant.name())?;
        settings.retain(|key, _| !NOT_INHERITED.contains(&key));
        Ok(Self { name: variant.name().into(), title: variant.title().into(), settings, scripts })
    }

    /// Whether a script and a control of this name would take the place of the game's own.
    pub fn uses(&self, name: &str) -> bool {
        let has_control =
            |script: &Script| script.manifest.controls.iter().any(|control| control.name == name);
        self.name == name
            || self.scripts.iter().any(|(own, script)| own == name || has_control(script))
    }

    /// A variant file for the game with one more ability script.
    pub fn variant_file(&self, ability: &str) -> String {
        let text = |text: &str| toml::Value::from(text);
        let others =
            self.scripts[1..].iter().map(|(name, _)| name.as_str()).filter(|name| *name != ability);
        let abilities = toml::Value::from(others.chain([ability]).collect::<Vec<_>>());
        let script = text(&self.scripts[0].0);
        let title = text(&format!("{} with {ability}", self.title));
        format!("script = {script}\ntitle = {title}\nabilities = {abilities}\n{}", self.settings)
    }
}

/// Where `check` and `dev` try a script.
pub struct Trial<'a> {
    pub script: &'a str,
    pub is_ability: bool,
    /// The variant of `--for`, and the one that the script's project is written for.
    pub wanted: Option<&'a str>,
    pub written_for: Option<&'a str>,
}

impl Trial<'_> {
    /// The name of the variant to play, among the files of these folders. An ability script is
    /// played in the variant of its own name. If there is none, or another is wanted, this adds one
    /// to the files.
    pub fn variant(
        &self,
        engine: &Engine,
        folders: &[PathBuf],
        files: &mut Files,
    ) -> Result<String> {
        let has_own = files.by_key.contains_key(&Key::new(Role::Variant, self.script));
        if !self.is_ability || has_own && self.wanted.is_none() {
            return Ok(self.wanted.unwrap_or(self.script).into());
        }
        let game =
            Game::load(engine, folders, self.wanted.or(self.written_for).unwrap_or(USUAL_GAME))?;
        let text = game.variant_file(self.script);
        let file =
            File::new(format!("{} with {}", game.name, self.script), Ok(text.as_bytes().into()));
        files.by_key.insert(Key::new(Role::Variant, MADE_UP), file);
        Ok(MADE_UP.into())
    }
}
