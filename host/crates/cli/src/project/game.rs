//! The game that an ability script is written for.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use retick_library::files::{File, Files, Key, Role};
use retick_script::{Engine, Script};

/// The game of an ability script that names none.
pub(crate) const DEFAULT_GAME: &str = "arena";
/// The name of the variant that is generated to try an ability script in.
const GENERATED_VARIANT: &str = "retick-trial";
/// The keys that a generated variant does not copy from its game. It sets the first three itself,
/// and it must not affect the game's ratings.
const NOT_INHERITED: [&str; 5] = ["script", "title", "abilities", "ranked", "rating_window"];

/// A variant with its compiled scripts.
pub(crate) struct Game {
    /// The variant's name.
    pub(crate) name: String,
    title: String,
    /// The other keys of its file.
    settings: toml::Table,
    /// The variant script, and then its ability scripts.
    pub(crate) scripts: Vec<NamedScript>,
}

/// One of a game's scripts.
pub(crate) struct NamedScript {
    pub(crate) name: String,
    pub(crate) script: Arc<Script>,
}

impl Game {
    pub(crate) fn load(engine: &Engine, folders: &[PathBuf], name: &str) -> Result<Self> {
        let library = crate::library_for(engine, folders, name)?;
        let variant = library.variant(name)?;
        let mut scripts = Vec::new();
        // Any launch will do, as only its list of scripts is read.
        for used in variant.launch_for(variant.line_ups()[0].seats(), 0)?.scripts {
            let component =
                library.content().get(used.hash.0).expect("a library holds its variants' scripts");
            scripts.push(NamedScript { name: used.name, script: engine.script(component)? });
        }
        let mut settings = library.settings(variant.name())?;
        settings.retain(|key, _| !NOT_INHERITED.contains(&key));
        Ok(Self { name: variant.name().into(), title: variant.title().into(), settings, scripts })
    }

    /// Whether a script and a control of this name would take the place of the game's own.
    pub(crate) fn uses(&self, name: &str) -> bool {
        let has_control =
            |script: &Script| script.manifest.controls.iter().any(|control| control.name == name);
        self.name == name
            || self.scripts.iter().any(|used| used.name == name || has_control(&used.script))
    }

    /// A variant file for the game with one more ability script.
    pub(crate) fn variant_file(&self, ability: &str) -> String {
        // A TOML value prints with the quotes and escapes that it needs.
        let text = |text: &str| toml::Value::from(text);
        let others =
            self.scripts[1..].iter().map(|used| used.name.as_str()).filter(|name| *name != ability);
        let abilities = toml::Value::from(others.chain([ability]).collect::<Vec<_>>());
        let script = text(&self.scripts[0].name);
        let title = text(&format!("{} with {ability}", self.title));
        format!("script = {script}\ntitle = {title}\nabilities = {abilities}\n{}", self.settings)
    }
}

/// What decides the variant in which `check` and `dev` play a script.
pub(crate) struct VariantChoice<'a> {
    pub(crate) script: &'a str,
    pub(crate) is_ability: bool,
    /// The variant that `--for` names.
    pub(crate) wanted: Option<&'a str>,
    /// The variant that the project's manifest names.
    pub(crate) written_for: Option<&'a str>,
}

impl VariantChoice<'_> {
    /// The name of the variant to play, among the files of these folders. An ability script is
    /// played in the variant of its own name. If there is none, or another is wanted, this adds one
    /// to the files.
    pub(crate) fn resolve(
        &self,
        engine: &Engine,
        folders: &[PathBuf],
        files: &mut Files,
    ) -> Result<String> {
        let has_own = files.by_key.contains_key(&Key::new(Role::Variant, self.script));
        if !self.is_ability || (has_own && self.wanted.is_none()) {
            return Ok(self.wanted.unwrap_or(self.script).into());
        }
        let base = self.wanted.or(self.written_for).unwrap_or(DEFAULT_GAME);
        let game = Game::load(engine, folders, base)?;
        let text = game.variant_file(self.script);
        let file =
            File::new(format!("{} with {}", game.name, self.script), Ok(text.as_bytes().into()));
        files.by_key.insert(Key::new(Role::Variant, GENERATED_VARIANT), file);
        Ok(GENERATED_VARIANT.into())
    }
}
