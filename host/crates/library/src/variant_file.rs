//! Variant files: an admin's settings over a variant script.

use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use retick_core::log::{MAX_SEATS, NetMode, Recovery};
use retick_core::text::{printable, unknown};
use retick_core::toml_file::{FileError, TomlFile, fold_name};
use retick_script::wit::definition;
use retick_script::wit::definition::Game;
use retick_script::{Kind, Mode, Script};
use retick_sim::{
    FRAME_MS, Launch, LeavePolicy, LinkPlan, MAX_SCRIPTS, Map, NamedFile, ParameterValue,
    REWIND_MS, ScriptUse,
};
use serde::Deserialize;
use toml::Spanned;

use crate::files::File;
use crate::{Library, LineUp, Variant};

const MAX_LINE_UPS: usize = 256;
const MAX_EXTRAS: usize = 16;

type Name = Spanned<String>;

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
struct Settings {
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
    drop_in: Option<bool>,
    ranked: Option<bool>,
    extras: Option<Spanned<Vec<String>>>,
    rating_window: Option<Spanned<Window>>,
    parameters: BTreeMap<Name, Parameters>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
struct Window {
    start: f64,
    #[serde(default)]
    per_minute: f64,
}

/// The values for one script.
struct Parameters(Vec<(Name, Spanned<toml::Value>)>);

/// By hand only so that a key without its script gets a message that says so.
impl<'de> Deserialize<'de> for Parameters {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let table =
            BTreeMap::deserialize(deserializer).map(|table| Self(table.into_iter().collect()));
        table.map_err(|_| {
            serde::de::Error::custom("a parameter is written `SCRIPT.NAME`, without quotes")
        })
    }
}

struct VariantBuilder<'a> {
    library: &'a Library,
    source: TomlFile,
    settings: Settings,
}

/// The variant of a file, or without one, that of the script with this name as it stands.
pub fn define(library: &Library, name: &str, file: Option<&File>) -> Result<Variant, FileError> {
    let source = match file {
        Some(file) => TomlFile::new(&file.origin, &file.bytes.clone()?)?,
        None => TomlFile::new(&library.scripts[name].origin, b"")?,
    };
    let settings: Settings = source.parse(&["parameters"])?;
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
        let settings = Settings {
            parameters: [(unplaced(&fold_name(script)), value)].into(),
            ..Settings::default()
        };
        let definer =
            VariantBuilder { library: self, source: TomlFile::new(script, b"")?, settings };
        definer
            .line_ups(&definer.game(&definer.script(&unplaced(script), Kind::Variant)?)?, MAX_SEATS)
    }
}

/// A name that stands in no line of the file.
fn unplaced(name: &str) -> Name {
    Spanned::new(0..0, name.into())
}

impl VariantBuilder<'_> {
    fn define(&self, name: &str) -> Result<Variant, FileError> {
        let settings = &self.settings;
        let first =
            self.script(&settings.script.clone().unwrap_or(unplaced(name)), Kind::Variant)?;
        let game = self.game(&first)?;
        let mut scripts = vec![first];
        for ability in game
            .abilities
            .iter()
            .map(|name| unplaced(name))
            .chain(settings.abilities.iter().cloned())
        {
            if scripts.len() == MAX_SCRIPTS {
                return Err(self
                    .error(ability.span(), format!("a match has at most {MAX_SCRIPTS} scripts")));
            }
            let script = self.script(&ability, Kind::Ability)?;
            if scripts.iter().all(|(earlier, _)| earlier.name != script.0.name) {
                scripts.push(script);
            }
        }
        let names = || scripts.iter().map(|(used, _)| used.name.as_str());
        if let Some(stray) = settings
            .parameters
            .keys()
            .find(|key| !names().any(|name| same_name(name, key.get_ref())))
        {
            return Err(self.error(
                stray.span(),
                unknown("script in this variant named", stray.get_ref(), names()),
            ));
        }
        let manifests: Vec<_> =
            names().zip(scripts.iter().map(|(_, script)| &script.manifest)).collect();
        LinkPlan::new(&manifests).map_err(|why| self.error(0..0, why))?;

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
        template.net_mode = self.word(&settings.net_mode)?.unwrap_or(match game.net_mode {
            definition::NetMode::Lockstep => NetMode::Lockstep,
            definition::NetMode::Rollback => NetMode::Rollback,
        });
        template.recovery = self.word(&settings.recovery)?.unwrap_or(match game.recovery {
            definition::Recovery::Resync => Recovery::Resync,
            definition::Recovery::Ask => Recovery::Ask,
        });
        template.leave_policy = self.word(&settings.on_leave)?.unwrap_or(match game.leave_policy {
            definition::LeavePolicy::Computer => LeavePolicy::Computer,
            definition::LeavePolicy::Remove => LeavePolicy::Remove,
        });
        template.scripts = scripts.iter().map(|(used, _)| used.clone()).collect();
        template.assets = self.assets(&scripts)?;
        let line_ups =
            self.line_ups(&game, maps.iter().map(|map| map.max_players).max().unwrap_or(0))?;
        Ok(Variant {
            template,
            about: text(&settings.about, &game.about),
            mod_name: text(&settings.mod_name, &game.mod_name),
            objection: self.unplayable_map(&line_ups),
            line_ups,
            maps,
            drop_in: settings.drop_in.unwrap_or(game.drop_in),
            ranked: settings.ranked.unwrap_or(game.ranked),
            extras: self.extras(&game)?,
            rating_window: self.rating_window(&game)?,
            _scripts: scripts.into_iter().map(|(_, script)| script).collect(),
        })
    }

    /// A script, with the file's values for its parameters.
    fn script(&self, written: &Name, kind: Kind) -> Result<(ScriptUse, Arc<Script>), FileError> {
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
            let Some(index) =
                declared.iter().position(|parameter| same_name(&parameter.name, key.get_ref()))
            else {
                let known = declared.iter().map(|parameter| parameter.name.as_str());
                return Err(self.error(
                    key.span(),
                    unknown(&format!("parameter of `{name}` named"), key.get_ref(), known),
                ));
            };
            let value = match given.get_ref() {
                toml::Value::Integer(integer) => ParameterValue::Integer(*integer),
                toml::Value::Float(number) => ParameterValue::Number(*number),
                toml::Value::Boolean(flag) => ParameterValue::Flag(*flag),
                toml::Value::String(text) => ParameterValue::Text(text.clone()),
                // No parameter takes this, so it gets the message that says what is wanted.
                _ => ParameterValue::Number(f64::NAN),
            };
            let refuse =
                |wanted| self.error(given.span(), format!("`{name}.{key}` must be {wanted}"));
            parameters[index] = value.fit(&declared[index]).map_err(refuse)?;
        }
        Ok((ScriptUse::new(name, script.hash, parameters), script))
    }

    fn game(&self, (used, script): &(ScriptUse, Arc<Script>)) -> Result<Game, FileError> {
        let parameters: Vec<_> = used.parameters.iter().map(ParameterValue::to_wit).collect();
        let answer = script.define(&parameters).map_err(|error| error.to_string()).flatten();
        answer.map_err(|why| {
            self.error(0..0, format!("the script `{}` defines no game: {why}", used.name))
        })
    }

    fn maps(&self, game: &Game) -> Result<Vec<Arc<Map>>, FileError> {
        let known = &self.library.maps;
        let mut maps = Vec::<Arc<Map>>::new();
        for written in self
            .settings
            .maps
            .clone()
            .unwrap_or_else(|| game.maps.iter().map(|name| unplaced(name)).collect())
        {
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

    fn line_ups(&self, game: &Game, room: usize) -> Result<Vec<LineUp>, FileError> {
        let Settings { mode, players, .. } = &self.settings;
        let line_up = |offered: &definition::LineUp| LineUp {
            mode: Mode::ALL[offered.mode as usize].0,
            teams: offered.teams.clone(),
        };
        let mut line_ups: Vec<_> = game.line_ups.iter().map(line_up).collect();
        let is_sound = |line_up: &LineUp| {
            !line_up.teams.contains(&0) && (1..=MAX_SEATS).contains(&line_up.seats())
        };
        if !(1..=MAX_LINE_UPS).contains(&line_ups.len()) || !line_ups.iter().all(is_sound) {
            let rule = format!(
                "a game has 1 to {MAX_LINE_UPS} line-ups, each of 1 to {MAX_SEATS} seats with no empty team"
            );
            return Err(self.error(0..0, rule));
        }
        if let (Some(wanted), Some(written)) = (self.word::<Mode>(mode)?, mode) {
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
            let sizes: std::collections::BTreeSet<_> = line_ups.iter().map(LineUp::seats).collect();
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
            let Map { name, max_players, .. } = &**known.get(&known_as(written, ".toml", known))?.as_ref().ok()?;
            let why =
                || format!("the map `{name}` has room for {max_players}, and the smallest line-up is of {fewest}");
            (*max_players < fewest).then(|| self.error(written.span(), why()))
        })
    }

    fn extras(&self, game: &Game) -> Result<Vec<String>, FileError> {
        let written =
            self.settings.extras.clone().unwrap_or_else(|| Spanned::new(0..0, game.extras.clone()));
        let extras: std::collections::BTreeSet<_> =
            written.get_ref().iter().map(|name| fold_name(name)).collect();
        let is_plain = |name: &String| {
            (1..=32).contains(&name.len())
                && name.chars().all(|letter| letter.is_alphanumeric() || " -_".contains(letter))
        };
        let problem = if extras.len() > MAX_EXTRAS || !extras.iter().all(is_plain) {
            format!(
                "a variant has at most {MAX_EXTRAS} extras, each of 1 to 32 letters, digits, spaces and dashes"
            )
        } else if extras.contains("ranked") {
            "`ranked` is an extra of every variant that has `ranked = true`".into()
        } else {
            return Ok(extras.into_iter().collect());
        };
        Err(self.error(written.span(), problem))
    }

    fn rating_window(&self, game: &Game) -> Result<Option<(f64, f64)>, FileError> {
        let scripts = game
            .rating_window
            .map(|own| Window { start: own.start.into(), per_minute: own.per_minute.into() });
        let Some(written) =
            self.settings.rating_window.clone().or(scripts.map(|own| Spanned::new(0..0, own)))
        else {
            return Ok(None);
        };
        let Window { start, per_minute } = *written.get_ref();
        match [start, per_minute].iter().all(|number| (0.0..=1e6).contains(number)) {
            true => Ok(Some((start, per_minute))),
            false => Err(self
                .error(written.span(), "a rating window's numbers are from 0 to a million".into())),
        }
    }

    fn assets(&self, scripts: &[(ScriptUse, Arc<Script>)]) -> Result<Vec<NamedFile>, FileError> {
        let known = &self.library.assets;
        let mut assets = BTreeMap::<u32, NamedFile>::new();
        for (used, script) in scripts {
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
                if let Some(other) =
                    assets.insert(asset.id(), asset).filter(|other| other.name != *name)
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
        match own.clone().unwrap_or(Spanned::new(0..0, default)) {
            value if range.contains(value.get_ref()) => Ok(value.into_inner()),
            value => Err(self.error(
                value.span(),
                format!("{key} is {value}, and must be from {} to {}", range.start(), range.end()),
            )),
        }
    }

    /// One of an enum's names, in any letter case.
    fn word<T: for<'de> Deserialize<'de>>(
        &self,
        word: &Option<Name>,
    ) -> Result<Option<T>, FileError> {
        let read = |word: &Name| {
            let folded = serde::de::value::StringDeserializer::<serde::de::value::Error>::new(
                fold_name(word.get_ref()),
            );
            T::deserialize(folded).map_err(|error| {
                self.error(word.span(), error.to_string().replace("variant", "value"))
            })
        };
        word.as_ref().map(read).transpose()
    }

    fn error(&self, span: Range<usize>, message: String) -> FileError {
        self.source.error(span, &message)
    }
}

/// Whether two names differ at most in `-` against `_`.
fn same_name(a: &str, b: &str) -> bool {
    a.replace('_', "-") == b.replace('_', "-")
}

/// The library's name for a file that someone wrote, perhaps with its extension.
fn known_as<T>(written: &Name, extension: &str, known: &BTreeMap<String, T>) -> String {
    let name = fold_name(written.get_ref()).replace(' ', "-");
    let name = name.strip_suffix(extension).unwrap_or(&name);
    let alike = || known.keys().map(String::as_str).find(|known| same_name(known, name));
    if known.contains_key(name) { name } else { alike().unwrap_or(name) }.into()
}
