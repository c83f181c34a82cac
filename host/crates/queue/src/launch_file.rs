//! Launch files: a match before it starts, as TOML that a person can read and change.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::ops::Range;
use std::sync::Arc;

use retick_core::content::ContentHash;
use retick_core::log::{MAX_NAME_BYTES, Seat};
use retick_core::profile::{Options, Profile, Record};
use retick_core::text::unknown;
use retick_core::toml_file::{FileError, TomlFile, VERSION, fold_name};
use retick_library::{LineUp, PlayerOption, Variant};
use retick_sim::{Launch, Map, MatchError, Player};
use serde::Deserialize;
use toml::Spanned;

use crate::{Layout, Member, Start, TeamMode, Ticket};

/// The seats, teams, boxes, seed, hashes and host of one match. Its other settings are its
/// variant's.
pub struct LaunchFile {
    source: TomlFile,
    keys: Keys,
}

/// The file as it is written.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Keys {
    variant: Spanned<String>,
    map: Option<Spanned<String>>,
    map_hash: Option<Spanned<String>>,
    seed: Option<Spanned<toml::Value>>,
    host: Option<Spanned<u8>>,
    start_boxes: Option<Spanned<Vec<[f32; 4]>>>,
    #[serde(default)]
    scripts: BTreeMap<Spanned<String>, Spanned<String>>,
    #[serde(default)]
    parameters: BTreeMap<String, BTreeMap<String, Spanned<toml::Value>>>,
    #[serde(alias = "seats")]
    seat: Vec<Spanned<SeatKeys>>,
}

/// One `[[seat]]` table.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SeatKeys {
    name: Option<String>,
    team: Option<u32>,
    #[serde(default)]
    computer: bool,
    #[serde(default)]
    options: BTreeMap<String, Picks>,
    rating: Option<f32>,
    party: Option<u32>,
    #[serde(default)]
    record: Record,
}

/// What a seat has picked for one option.
#[derive(Deserialize)]
#[serde(untagged, expecting = "an option takes the name of a choice, or a list of those")]
enum Picks {
    One(String),
    Several(Vec<String>),
}

impl Start {
    /// Its launch, with the map's own start boxes.
    pub fn launch(&self, variant: &Variant) -> Result<Launch, MatchError> {
        let Some(map) = variant.maps().iter().find(|map| map.name == self.game.map) else {
            return Err(MatchError::Launch(format!(
                "`{}` has no map `{}` to play on",
                variant.name(),
                self.game.map
            )));
        };
        let line_up = LineUp { mode: self.game.mode, teams: self.game.teams.clone() };
        let mut launch = variant.launch(&line_up, map, self.seed)?;
        for (player, member) in launch.players.iter_mut().zip(&self.seats) {
            if let Some(name) = member.as_ref().map(|member| &member.name) {
                player.name = name[..name.floor_char_boundary(MAX_NAME_BYTES)].into();
                player.computer = false;
            }
        }
        for (seat, member) in (0..).map(Seat).zip(&self.seats) {
            let Some(member) = member else { continue };
            let mut profile =
                member.profile_in(variant.name(), variant.mod_name(), variant.options());
            profile.party = self.party_of(member);
            *launch.profile_mut(seat) = profile;
        }
        Ok(launch)
    }

    /// The position of a person's ticket, if others are on it too.
    fn party_of(&self, member: &Member) -> Option<u32> {
        let is_with_others = |ticket: &Ticket| {
            ticket.members.len() > 1 && ticket.members.iter().any(|other| other.id == member.id)
        };
        self.tickets.iter().position(is_with_others).map(|position| position as u32)
    }
}

impl LaunchFile {
    /// The text of the file for a launch.
    pub fn write(launch: &Launch) -> String {
        let quoted = |text: &str| toml::Value::from(text).to_string();
        // A TOML integer is signed, so a larger seed is written as a string.
        let seed = i64::try_from(launch.seed)
            .map_or_else(|_| quoted(&launch.seed.to_string()), |seed| seed.to_string());
        let variant = quoted(&launch.variant);
        let map = quoted(&launch.map.name);
        let mut text =
            format!("version = {VERSION}\nvariant = {variant}\nmap = {map}\nseed = {seed}\n");
        // Writing to a string cannot fail.
        if let Some(Seat(host)) = launch.host {
            _ = writeln!(text, "host = {host}");
        }
        if let Some(Layout(boxes)) = Layout::of(launch) {
            _ = writeln!(text, "start_boxes = {boxes:?}");
        }
        text += "\n# Take a hash out to play whichever version is there.\n";
        _ = writeln!(text, "map_hash = \"{}\"\n\n[scripts]", launch.map.hash);
        for script in &launch.scripts {
            _ = writeln!(text, "{} = \"{}\"", quoted(&script.name), script.hash);
        }
        for (seat, Player { name, team, computer, .. }) in (0..).map(Seat).zip(&launch.players) {
            let computer = if *computer { "computer = true\n" } else { "" };
            _ = write!(text, "\n[[seat]]\nname = {}\nteam = {team}\n{computer}", quoted(name));
            write_profile(&mut text, launch.profile(seat));
        }
        text
    }

    /// Reads a file. `origin` is its name, for messages.
    pub fn parse(origin: &str, bytes: &[u8]) -> Result<Self, FileError> {
        let source = TomlFile::new(origin, bytes)?;
        let keys: Keys = source.parse(&["scripts", "parameters", "options", "record"])?;
        Ok(Self { source, keys })
    }

    /// The name of the variant that it is for.
    pub fn variant(&self) -> &str {
        self.keys.variant.get_ref().trim()
    }

    /// Whether it gives a seed. Without one, its launch has the seed 0.
    pub fn has_seed(&self) -> bool {
        self.keys.seed.is_some()
    }

    /// Its launch, if it fits the variant and every hash that it gives is that of the variant's
    /// file.
    pub fn launch(&self, variant: &Variant) -> Result<Launch, FileError> {
        let keys = &self.keys;
        if fold_name(self.variant()) != variant.name() {
            return Err(self.source.error(
                keys.variant.span(),
                &format!("this is not the variant `{}`", variant.name()),
            ));
        }
        let players = self.players()?;
        let seed = self.seed()?;
        let line_up = self.line_up(variant, &players)?;
        let map = self.map(variant, players.len())?;
        let place = keys.map.as_ref().map_or(0..0, Spanned::span);
        let mut launch = variant
            .launch(line_up, map, seed)
            .map_err(|error| self.source.error(place, &error.to_string()))?;
        launch.players = players;
        self.add_profiles(variant, &mut launch)?;
        for (script, parameters) in &keys.parameters {
            for (name, value) in parameters {
                let set = variant.set_parameter(&mut launch, script, name, value.get_ref());
                set.map_err(|why| self.source.error(value.span(), &why))?;
            }
        }
        if let Some(hash) = &keys.map_hash {
            self.check_hash(hash, &map.name, map.hash)?;
        }
        self.check_script_hashes(&launch)?;
        if let Some(boxes) = keys.start_boxes.as_ref().filter(|boxes| !boxes.get_ref().is_empty()) {
            let layout = Layout(boxes.get_ref().clone());
            let teams = launch.teams();
            // Spare boxes are allowed, which is how a free-for-all is checked. Too few are an
            // error.
            let mode =
                if layout.0.len() < teams { TeamMode::Teams(teams as u32) } else { TeamMode::Ffa };
            layout
                .check(map.size, mode)
                .map_err(|why| self.source.error(boxes.span(), &why.to_string()))?;
            layout.apply(&mut launch);
        }
        if let Some(host) = &keys.host {
            if launch.players.get(usize::from(*host.get_ref())).is_none_or(|player| player.computer)
            {
                return Err(self
                    .source
                    .error(host.span(), "the host must be the seat of a person, counted from 0"));
            }
            launch.host = Some(Seat(*host.get_ref()));
        }
        Ok(launch)
    }

    /// The map that the file names, or else the variant's first with room for the players.
    fn map<'a>(&self, variant: &'a Variant, players: usize) -> Result<&'a Arc<Map>, FileError> {
        let maps = variant.maps();
        let Some(name) = &self.keys.map else {
            return Ok(maps.iter().find(|map| map.max_players >= players).unwrap_or(&maps[0]));
        };
        maps.iter().find(|map| map.name == fold_name(name.get_ref())).ok_or_else(|| {
            let known = maps.iter().map(|map| map.name.as_str());
            let why = unknown("playable map of this variant named", name.get_ref(), known);
            self.source.error(name.span(), &why)
        })
    }

    fn check_script_hashes(&self, launch: &Launch) -> Result<(), FileError> {
        for (name, hash) in &self.keys.scripts {
            let Some(script) = launch.scripts.iter().find(|script| script.name == *name.get_ref())
            else {
                let known = launch.scripts.iter().map(|script| script.name.as_str());
                return Err(self.source.error(
                    name.span(),
                    &unknown("script in this variant named", name.get_ref(), known),
                ));
            };
            self.check_hash(hash, &script.name, script.hash.0)?;
        }
        Ok(())
    }

    fn players(&self) -> Result<Vec<Player>, FileError> {
        let mut players = Vec::new();
        for (seat, written) in (0_u32..).zip(&self.keys.seat) {
            let SeatKeys { name, team, computer, .. } = written.get_ref();
            let kind = if *computer { "Bot" } else { "Player" };
            let name = name.clone().unwrap_or_else(|| format!("{kind} {}", seat + 1));
            let team = team.unwrap_or(seat);
            if name.len() > MAX_NAME_BYTES || name.contains(char::is_control) {
                let why = format!("a name is one line of at most {MAX_NAME_BYTES} bytes");
                return Err(self.source.error(written.span(), &why));
            }
            // This also bounds the list of teams that `line_up` allocates.
            if team as usize >= self.keys.seat.len() {
                let why = "teams are counted from 0, and none may be empty";
                return Err(self.source.error(written.span(), why));
            }
            let mut player = Player::computer(name, team);
            player.computer = *computer;
            players.push(player);
        }
        Ok(players)
    }

    fn add_profiles(&self, variant: &Variant, launch: &mut Launch) -> Result<(), FileError> {
        for (seat, written) in (0..).map(Seat).zip(&self.keys.seat) {
            let SeatKeys { options, rating, party, record, .. } = written.get_ref();
            let refuse = |why: String| self.source.error(written.span(), &why);
            let picks = |(name, picks): (&String, &Picks)| match picks {
                Picks::One(pick) => (name.clone(), vec![pick.clone()]),
                Picks::Several(picks) => (name.clone(), picks.clone()),
            };
            let typed: Options = options.iter().map(picks).collect();
            let mut profile = Profile::default();
            profile.options = PlayerOption::complete(variant.options(), &typed)
                .map_err(|why| refuse(why.to_string()))?;
            profile.rating = *rating;
            profile.party = *party;
            profile.record = record.clone();
            profile.check().map_err(|why| refuse(why.to_string()))?;
            // A launch without profiles is stored as it always was.
            if profile != Profile::default() {
                *launch.profile_mut(seat) = profile;
            }
        }
        Ok(())
    }

    fn seed(&self) -> Result<u64, FileError> {
        let Some(written) = &self.keys.seed else { return Ok(0) };
        let seed = match written.get_ref() {
            toml::Value::Integer(seed) => u64::try_from(*seed).ok(),
            toml::Value::String(seed) => seed.trim().parse().ok(),
            _ => None,
        };
        seed.ok_or_else(|| self.source.error(written.span(), "the seed is a whole number, from 0"))
    }

    fn line_up<'a>(
        &self,
        variant: &'a Variant,
        players: &[Player],
    ) -> Result<&'a LineUp, FileError> {
        let mut teams =
            vec![0; players.iter().map(|player| player.team as usize + 1).max().unwrap_or(0)];
        for player in players {
            teams[player.team as usize] += 1;
        }
        variant.line_ups().iter().find(|line_up| line_up.teams == teams).ok_or_else(|| {
            let shown =
                |teams: &[u32]| teams.iter().map(u32::to_string).collect::<Vec<_>>().join("v");
            let known: Vec<_> =
                variant.line_ups().iter().map(|line_up| shown(&line_up.teams)).collect();
            let place: Range<_> = self.keys.seat.first().map_or(0..0, Spanned::span);
            let why = format!(
                "the seats make `{}`, and `{}` is played as {}",
                shown(&teams),
                variant.name(),
                known.join(", ")
            );
            self.source.error(place, &why)
        })
    }

    fn check_hash(
        &self,
        written: &Spanned<String>,
        name: &str,
        ours: ContentHash,
    ) -> Result<(), FileError> {
        let why = match written.get_ref().trim().parse::<ContentHash>() {
            Ok(hash) if hash == ours => return Ok(()),
            Ok(_) => format!(
                "`{name}` is now another version, {ours}; take this line out to play that one"
            ),
            Err(error) => error.to_string(),
        };
        Err(self.source.error(written.span(), &why))
    }
}

/// Adds the keys of a `[[seat]]` that give a profile.
fn write_profile(text: &mut String, profile: &Profile) {
    // Writing to a string cannot fail.
    if let Some(rating) = profile.rating {
        _ = writeln!(text, "rating = {rating:?}");
    }
    if let Some(party) = profile.party {
        _ = writeln!(text, "party = {party}");
    }
    if !profile.options.is_empty() {
        _ = writeln!(text, "options = {}", toml::Value::from(profile.options.clone()));
    }
    if !profile.record.is_empty() {
        _ = writeln!(text, "record = {}", toml::Value::from(profile.record.clone()));
    }
}
