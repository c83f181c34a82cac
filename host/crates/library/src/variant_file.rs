//! Variant files: an admin's settings over a variant script.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use retick_core::log::{MAX_SEATS, NetMode, Recovery};
use retick_core::text::{printable, unknown};
use retick_core::toml_file::{FileError, TomlFile, fold_name};
use retick_script::wit::definition;
use retick_script::wit::definition::Game;
use retick_script::{Kind, Matchmaker, Mode, Script};
use retick_sim::{
    FRAME_MS, Launch, LeavePolicy, LinkPlan, MAX_SCRIPTS, Map, NamedFile, ParameterValue,
    REWIND_MS, ScriptUse,
};
use serde::Deserialize;
use serde::de::value::{Error as ValueError, StringDeserializer};
use toml::Spanned;

use crate::files::File;
use crate::parameters::{find_parameter, read_parameter, same_name};
use crate::{Divider, Library, LineUp, PlayerOption, Variant};

const MAX_LINE_UPS: usize = 256;
const MAX_EXTRAS: usize = 16;

/// A name with its position in the file, so that an error can point at it.
type Name = Spanned<String>;

/// The keys of a variant file. Those that are left out take the variant script's values.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
struct VariantKeys {
    script: Option<Name>,
    title: Option<String>,
    about: Option<String>,
    #[serde(rename = "mod")]
    mod_name: Option<String>,
    mode: Option<Name>,
    players: Option<Spanned<Vec<usize>>>,
    maps: Option<Vec<Name>>,
    abilities: Vec<Name>,
    frame_ms: Option<Spanned<u32>>,
    net_mode: Option<Name>,
    predict_all: Option<bool>,
    rewind_ms: Option<Spanned<u32>>,
    recovery: Option<Name>,
    on_leave: Option<Name>,
    recordings: Option<Name>,
    drop_in: Option<bool>,
    ranked: Option<bool>,
    extras: Option<Spanned<Vec<String>>>,
    rating_window: Option<Spanned<RatingWindow>>,
    parameters: BTreeMap<Name, Parameters>,
}

/// Who is offered a match's recording once it has ended.
#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum RecordingAudience {
    Everyone,
    Admin,
}

/// How far apart players' ratings may be at first, and what each minute of waiting adds.
#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
struct RatingWindow {
    start: f64,
    #[serde(default)]
    per_minute: f64,
}

/// The values for one script.
struct Parameters(Vec<(Name, Spanned<toml::Value>)>);

/// By hand only so that a key without its script gets a message that says so.
impl<'de> Deserialize<'de> for Parameters {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match BTreeMap::deserialize(deserializer) {
            Ok(table) => Ok(Self(table.into_iter().collect())),
            Err(_) => Err(serde::de::Error::custom(
                "a parameter is written `SCRIPT.NAME`, without quotes",
            )),
        }
    }
}

/// A compiled script, with the name and the parameters that a launch gives it.
struct ConfiguredScript {
    used: ScriptUse,
    script: Arc<Script>,
}

/// Combines a variant file with what its scripts declare.
struct VariantBuilder<'a> {
    library: &'a Library,
    source: TomlFile,
    settings: VariantKeys,
}

/// Builds the variant of a file. Without a file, it is the script of this name with its defaults.
pub fn define(library: &Library, name: &str, file: Option<&File>) -> Result<Variant, FileError> {
    let source = match file {
        Some(file) => TomlFile::new(&file.origin, &file.bytes.clone()?)?,
        None => TomlFile::new(&library.scripts[name].origin, b"")?,
    };
    let settings: VariantKeys = source.parse(&["parameters"])?;
    VariantBuilder { library, source, settings }.define(name)
}

impl Library {
    /// The keys of a variant's file, if it has one.
    #[doc(hidden)]
    pub fn settings(&self, variant: &str) -> Result<toml::Table, FileError> {
        let Some(file) = self.variant_files.get(variant) else { return Ok(toml::Table::new()) };
        TomlFile::new(&file.origin, &file.bytes.clone()?)?.parse(&["parameters"])
    }

    /// What a variant script offers when its parameter `line-ups` is this text, whatever its maps
    /// have room for.
    #[doc(hidden)]
    pub fn line_ups(&self, script: &str, text: &str) -> Result<Vec<LineUp>, FileError> {
        let value =
            Parameters(vec![(unplaced(retick_sim::LINE_UPS), Spanned::new(0..0, text.into()))]);
        let settings = VariantKeys {
            parameters: [(unplaced(&fold_name(script)), value)].into(),
            ..VariantKeys::default()
        };
        let builder =
            VariantBuilder { library: self, source: TomlFile::new(script, b"")?, settings };
        let script = builder.script(&unplaced(script), Kind::Variant)?;
        builder.line_ups(&builder.game(&script)?, MAX_SEATS)
    }
}

/// A name that does not come from the file. Errors about it name the file but no line.
fn unplaced(name: &str) -> Name {
    Spanned::new(0..0, name.into())
}

impl VariantBuilder<'_> {
    fn define(&self, name: &str) -> Result<Variant, FileError> {
        let settings = &self.settings;
        let script_name = settings.script.clone().unwrap_or(unplaced(name));
        let variant_script = self.script(&script_name, Kind::Variant)?;
        let game = self.game(&variant_script)?;
        let scripts = self.with_abilities(variant_script, &game)?;
        let plan = self.link(&scripts)?;
        let (options, divider) = self.terms(&scripts[0])?;
        let maps = self.maps(&game)?;

        let text = |own: &Option<String>, default: &str| {
            printable(own.as_deref().unwrap_or(default).trim(), 200)
        };
        let mut template = Launch::blank(name, NamedFile::new(&maps[0].name, maps[0].hash));
        template.title = text(&settings.title, &game.title);
        template.frame_ms = self.number("frame_ms", &settings.frame_ms, game.frame_ms, FRAME_MS)?;
        template.rewind_ms =
            self.number("rewind_ms", &settings.rewind_ms, game.rewind_ms, REWIND_MS)?;
        template.predict_all = settings.predict_all.unwrap_or(game.predict_all);
        template.net_mode = self.choice(&settings.net_mode)?.unwrap_or(match game.net_mode {
            definition::NetMode::Lockstep => NetMode::Lockstep,
            definition::NetMode::Rollback => NetMode::Rollback,
        });
        template.recovery = self.choice(&settings.recovery)?.unwrap_or(match game.recovery {
            definition::Recovery::Resync => Recovery::Resync,
            definition::Recovery::Ask => Recovery::Ask,
        });
        template.leave_policy =
            self.choice(&settings.on_leave)?.unwrap_or(match game.leave_policy {
                definition::LeavePolicy::Computer => LeavePolicy::Computer,
                definition::LeavePolicy::Remove => LeavePolicy::Remove,
            });
        template.scripts = scripts.iter().map(|script| script.used.clone()).collect();
        template.assets = self.assets(&scripts)?;
        template.supplement.is_secret = plan.has_secrets();
        template.supplement.hides_recording =
            self.choice(&settings.recordings)? == Some(RecordingAudience::Admin);
        let most_players = maps.iter().map(|map| map.max_players).max().unwrap_or(0);
        let line_ups = self.line_ups(&game, most_players)?;
        Ok(Variant {
            template,
            about: text(&settings.about, &game.about),
            mod_name: text(&settings.mod_name, &game.mod_name),
            validation_error: self.unplayable_map(&line_ups),
            line_ups,
            map_assets: maps
                .iter()
                .map(|map| self.library.map_assets(&map.name).to_vec())
                .collect(),
            maps,
            options,
            divider,
            drop_in: settings.drop_in.unwrap_or(game.drop_in),
            ranked: settings.ranked.unwrap_or(game.ranked),
            extras: self.extras(&game)?,
            rating_window: self.rating_window(&game)?,
            scripts: scripts.into_iter().map(|configured| configured.script).collect(),
        })
    }

    /// The variant script, then the abilities that it asks for, then those that the file adds.
    fn with_abilities(
        &self,
        variant_script: ConfiguredScript,
        game: &Game,
    ) -> Result<Vec<ConfiguredScript>, FileError> {
        let mut scripts = vec![variant_script];
        let required = game.abilities.iter().map(|name| unplaced(name));
        for name in required.chain(self.settings.abilities.iter().cloned()) {
            if scripts.len() == MAX_SCRIPTS {
                let why = format!("a match has at most {MAX_SCRIPTS} scripts");
                return Err(self.error(name.span(), why));
            }
            let ability = self.script(&name, Kind::Ability)?;
            if scripts.iter().all(|earlier| earlier.used.name != ability.used.name) {
                scripts.push(ability);
            }
        }
        Ok(scripts)
    }

    /// Checks that the file has parameters for no other scripts, and that these can be linked.
    fn link(&self, scripts: &[ConfiguredScript]) -> Result<LinkPlan, FileError> {
        let names = || scripts.iter().map(|script| script.used.name.as_str());
        for key in self.settings.parameters.keys() {
            if !names().any(|name| same_name(name, key.get_ref())) {
                let why = unknown("script in this variant named", key.get_ref(), names());
                return Err(self.error(key.span(), why));
            }
        }
        let manifests = scripts.iter().map(|configured| &configured.script.manifest);
        let named: Vec<_> = names().zip(manifests).collect();
        // Linking now reports a clash at load, and not at the first match.
        LinkPlan::new(&named).map_err(|error| self.error(0..0, error.to_string()))
    }

    /// The variant script's options, and its team hook if it has one.
    fn terms(
        &self,
        ConfiguredScript { used, script }: &ConfiguredScript,
    ) -> Result<(Vec<PlayerOption>, Option<Arc<Divider>>), FileError> {
        let parameters = used.parameters.iter().map(ParameterValue::to_wit).collect();
        let Some(matchmaker) = Matchmaker::new(script, parameters) else {
            return Ok((Vec::new(), None));
        };
        let refuse = |why: String| self.error(0..0, format!("the script `{}`: {why}", used.name));
        let terms = matchmaker.terms().map_err(|error| refuse(error.to_string()))?;
        let options =
            PlayerOption::declared(terms.options).map_err(|error| refuse(error.to_string()))?;
        Ok((options, terms.divides.then(|| Divider::new(matchmaker).into())))
    }

    /// A script, with the file's values for its parameters.
    fn script(&self, written: &Name, kind: Kind) -> Result<ConfiguredScript, FileError> {
        let name = known_as(written, ".wasm", &self.library.scripts);
        let script = self.library.script(&name, kind, |why| self.error(written.span(), why))?;
        let declared = &script.manifest.parameters;
        let mut parameters: Vec<_> =
            declared.iter().map(|parameter| ParameterValue::from_wit(&parameter.default)).collect();
        let tables = self
            .settings
            .parameters
            .iter()
            .filter(|(script, _)| same_name(script.get_ref(), &name));
        for (key, given) in tables.flat_map(|(_, table)| &table.0) {
            let index = find_parameter(&name, &script, key.get_ref());
            let index = index.map_err(|why| self.error(key.span(), why))?;
            let value = read_parameter(&name, &script, index, given.get_ref());
            parameters[index] = value.map_err(|why| self.error(given.span(), why))?;
        }
        Ok(ConfiguredScript { used: ScriptUse::new(name, script.hash, parameters), script })
    }

    /// Asks the variant script for its game, which may depend on its parameters.
    fn game(&self, configured: &ConfiguredScript) -> Result<Game, FileError> {
        let ConfiguredScript { used, script } = configured;
        let parameters: Vec<_> = used.parameters.iter().map(ParameterValue::to_wit).collect();
        script.define(&parameters).map_err(|why| {
            self.error(0..0, format!("the script `{}` defines no game: {why}", used.name))
        })
    }

    /// The file's maps or else the script's, each once.
    fn maps(&self, game: &Game) -> Result<Vec<Arc<Map>>, FileError> {
        let known = &self.library.maps;
        let mut maps = Vec::<Arc<Map>>::new();
        let names = match &self.settings.maps {
            Some(names) => names.clone(),
            None => game.maps.iter().map(|name| unplaced(name)).collect(),
        };
        for written in names {
            let name = known_as(&written, ".toml", known);
            let missing = || {
                self.error(written.span(), unknown("map", &name, known.keys().map(String::as_str)))
            };
            let map = known.get(&name).ok_or_else(missing)?.clone()?;
            if maps.iter().all(|earlier| earlier.name != name) {
                maps.push(map);
            }
        }
        if maps.is_empty() {
            Err(self.error(0..0, "the variant has no maps".into()))
        } else {
            Ok(maps)
        }
    }

    /// The script's line-ups that have at most `room` seats and suit the file's `mode` and
    /// `players`.
    fn line_ups(&self, game: &Game, room: usize) -> Result<Vec<LineUp>, FileError> {
        let VariantKeys { mode, players, .. } = &self.settings;
        let line_up = |offered: &definition::LineUp| LineUp {
            mode: Mode::from_wit(offered.mode),
            teams: offered.teams.clone(),
        };
        let mut line_ups: Vec<_> = game.line_ups.iter().map(line_up).collect();
        let is_valid = |line_up: &LineUp| {
            !line_up.teams.contains(&0) && (1..=MAX_SEATS).contains(&line_up.seats())
        };
        if !(1..=MAX_LINE_UPS).contains(&line_ups.len()) || !line_ups.iter().all(is_valid) {
            let rule = format!(
                "a game has 1 to {MAX_LINE_UPS} line-ups, each of 1 to {MAX_SEATS} seats with no \
                 empty team"
            );
            return Err(self.error(0..0, rule));
        }
        if let (Some(wanted), Some(written)) = (self.choice::<Mode>(mode)?, mode) {
            line_ups.retain(|line_up| line_up.mode == wanted);
            if line_ups.is_empty() {
                return Err(self.error(
                    written.span(),
                    format!("the script has no line-up for the mode `{wanted}`"),
                ));
            }
        }
        line_ups.retain(|line_up| line_up.seats() <= room);
        if let Some(players) = players {
            let sizes: BTreeSet<_> = line_ups.iter().map(LineUp::seats).collect();
            if players.get_ref().is_empty()
                || players.get_ref().iter().any(|size| !sizes.contains(size))
            {
                let sizes = Vec::from_iter(sizes);
                return Err(self.error(
                    players.span(),
                    format!("the sizes that the script, mode and maps allow are {sizes:?}"),
                ));
            }
            line_ups.retain(|line_up| players.get_ref().contains(&line_up.seats()));
        }
        if line_ups.is_empty() {
            return Err(self.error(
                0..0,
                format!("no line-up fits the maps, which have room for {room} players"),
            ));
        }
        Ok(line_ups)
    }

    /// The first of the file's own maps that is too small for every line-up.
    fn unplayable_map(&self, line_ups: &[LineUp]) -> Option<FileError> {
        let fewest = line_ups.iter().map(LineUp::seats).min()?;
        let known = &self.library.maps;
        self.settings.maps.iter().flatten().find_map(|written| {
            let map = known.get(&known_as(written, ".toml", known))?.as_ref().ok()?;
            if map.max_players >= fewest {
                return None;
            }
            let why = format!(
                "the map `{}` has room for {}, and the smallest line-up is of {fewest}",
                map.name, map.max_players
            );
            Some(self.error(written.span(), why))
        })
    }

    /// The file's extras or else the script's, in lower case and sorted.
    fn extras(&self, game: &Game) -> Result<Vec<String>, FileError> {
        let written =
            self.settings.extras.clone().unwrap_or_else(|| Spanned::new(0..0, game.extras.clone()));
        let extras: BTreeSet<_> = written.get_ref().iter().map(|name| fold_name(name)).collect();
        let is_plain = |name: &String| {
            (1..=32).contains(&name.len())
                && name.chars().all(|letter| letter.is_alphanumeric() || " -_".contains(letter))
        };
        let problem = if extras.len() > MAX_EXTRAS || !extras.iter().all(is_plain) {
            format!(
                "a variant has at most {MAX_EXTRAS} extras, each of 1 to 32 letters, digits, \
                 spaces and dashes"
            )
        } else if extras.contains("ranked") {
            "`ranked` is an extra of every variant that has `ranked = true`".into()
        } else {
            return Ok(extras.into_iter().collect());
        };
        Err(self.error(written.span(), problem))
    }

    fn rating_window(&self, game: &Game) -> Result<Option<(f64, f64)>, FileError> {
        let written = match (&self.settings.rating_window, game.rating_window) {
            (Some(written), _) => written.clone(),
            (None, Some(declared)) => {
                let start = declared.start.into();
                let per_minute = declared.per_minute.into();
                Spanned::new(0..0, RatingWindow { start, per_minute })
            }
            (None, None) => return Ok(None),
        };
        let RatingWindow { start, per_minute } = *written.get_ref();
        if ![start, per_minute].iter().all(|number| (0.0..=1e6).contains(number)) {
            let why = "a rating window's numbers are from 0 to a million";
            return Err(self.error(written.span(), why.into()));
        }
        Ok(Some((start, per_minute)))
    }

    /// The assets that the scripts declare, in order of id.
    fn assets(&self, scripts: &[ConfiguredScript]) -> Result<Vec<NamedFile>, FileError> {
        let known = &self.library.assets;
        let mut assets = BTreeMap::<u32, NamedFile>::new();
        for ConfiguredScript { used, script } in scripts {
            for name in &script.manifest.assets {
                let missing = || {
                    format!(
                        "the script `{}` needs a file, but {}",
                        used.name,
                        unknown("asset", name, known.keys().map(String::as_str))
                    )
                };
                let hash = known.get(name).ok_or_else(|| self.error(0..0, missing()))?.clone()?;
                let asset = NamedFile::new(name, hash);
                // An id is a 32-bit hash of the name, so two names can collide.
                let replaced = assets.insert(asset.id(), asset);
                if let Some(other) = replaced
                    && other.name != *name
                {
                    return Err(self.error(
                        0..0,
                        format!(
                            "the assets `{name}` and `{}` have the same id; rename one",
                            other.name
                        ),
                    ));
                }
            }
        }
        Ok(assets.into_values().collect())
    }

    /// The file's value or else the script's, checked against its range.
    fn number(
        &self,
        key: &str,
        own: &Option<Spanned<u32>>,
        default: u32,
        range: RangeInclusive<u32>,
    ) -> Result<u32, FileError> {
        let value = own.clone().unwrap_or(Spanned::new(0..0, default));
        if !range.contains(value.get_ref()) {
            let (least, most) = range.into_inner();
            let why = format!("{key} is {value}, and must be from {least} to {most}");
            return Err(self.error(value.span(), why));
        }
        Ok(value.into_inner())
    }

    /// Reads one of an enum's names, in any letter case.
    fn choice<T: for<'de> Deserialize<'de>>(
        &self,
        written: &Option<Name>,
    ) -> Result<Option<T>, FileError> {
        let Some(written) = written else { return Ok(None) };
        let folded = StringDeserializer::<ValueError>::new(fold_name(written.get_ref()));
        match T::deserialize(folded) {
            Ok(value) => Ok(Some(value)),
            Err(error) => {
                // serde says "unknown variant", which in this file would seem to mean the game.
                let why = error.to_string().replace("variant", "value");
                Err(self.error(written.span(), why))
            }
        }
    }

    fn error(&self, span: Range<usize>, message: String) -> FileError {
        self.source.error(span, &message)
    }
}

/// The library's name for a file that someone wrote, perhaps with its extension.
fn known_as<T>(written: &Name, extension: &str, known: &BTreeMap<String, T>) -> String {
    let name = fold_name(written.get_ref()).replace(' ', "-");
    let name = name.strip_suffix(extension).unwrap_or(&name);
    // An exact match wins, since `a-b` and `a_b` may both exist.
    if known.contains_key(name) {
        return name.into();
    }
    let alike = known.keys().map(String::as_str).find(|known| same_name(known, name));
    alike.unwrap_or(name).into()
}
