//! A variant: a game that can be launched.

use std::collections::BTreeSet;
use std::sync::Arc;

use retick_core::log::Seat;
use retick_core::profile::Options;
use retick_core::text::unknown;
use retick_core::toml_file::{FileError, fold_name};
use retick_script::{Mode, Script};
use retick_sim::{LINE_UPS, Launch, Map, MatchError, NamedFile, ParameterValue, Player};
use serde::Serialize;

use crate::parameters::{find_parameter, read_parameter, same_name};
use crate::{Divider, PlayerOption};

/// One way to divide a game's seats into teams.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct LineUp {
    /// The mode that players ask for.
    pub mode: Mode,
    /// The number of seats on each team.
    pub teams: Vec<u32>,
}

impl LineUp {
    /// The number of seats.
    pub fn seats(&self) -> usize {
        self.teams.iter().map(|seats| *seats as usize).sum()
    }
}

/// A variant script with its settings, ability scripts and maps, all known to fit together.
pub struct Variant {
    /// A launch that lacks players and a seed.
    pub(super) template: Launch,
    pub(super) about: String,
    pub(super) mod_name: String,
    pub(super) line_ups: Vec<LineUp>,
    pub(super) maps: Vec<Arc<Map>>,
    /// The assets that each map brings.
    pub(super) map_assets: Vec<Vec<NamedFile>>,
    pub(super) options: Vec<PlayerOption>,
    pub(super) divider: Option<Arc<Divider>>,
    pub(super) drop_in: bool,
    pub(super) ranked: bool,
    pub(super) extras: Vec<String>,
    pub(super) rating_window: Option<(f64, f64)>,
    /// A line of its file that has no effect.
    pub(super) validation_error: Option<FileError>,
    /// The engine holds compiled scripts only weakly, so this keeps them from being compiled again.
    pub(super) scripts: Vec<Arc<Script>>,
}

impl Variant {
    /// Its name.
    pub fn name(&self) -> &str {
        &self.template.variant
    }

    /// The name that players see.
    pub fn title(&self) -> &str {
        &self.template.title
    }

    /// One line that tells players what to do.
    pub fn about(&self) -> &str {
        &self.about
    }

    /// The name of its mod, which groups the variants of one game.
    pub fn mod_name(&self) -> &str {
        &self.mod_name
    }

    /// The ways to fill it, each of which fits at least one of its maps.
    pub fn line_ups(&self) -> &[LineUp] {
        &self.line_ups
    }

    /// Its maps.
    pub fn maps(&self) -> &[Arc<Map>] {
        &self.maps
    }

    /// Whether a person may take over a computer seat while a match runs.
    pub fn drop_in(&self) -> bool {
        self.drop_in
    }

    /// Whether its results change ratings.
    pub fn ranked(&self) -> bool {
        self.ranked
    }

    /// Words for what sets it apart, in lower case, which players can ask to have on or off.
    pub fn extras(&self) -> &[String] {
        &self.extras
    }

    /// How far apart its players' ratings may be at once, and what each minute of waiting adds.
    #[doc(hidden)]
    pub fn rating_window(&self) -> Option<(f64, f64)> {
        self.rating_window
    }

    /// What each of its players picks.
    pub fn options(&self) -> &[PlayerOption] {
        &self.options
    }

    #[doc(hidden)]
    pub fn divider(&self) -> Option<&Arc<Divider>> {
        self.divider.as_ref()
    }

    /// Whether its matches have [secrets](Launch::is_secret).
    pub fn is_secret(&self) -> bool {
        self.template.is_secret()
    }

    /// Sets what a seat's player has picked in one of its launches. Options that are left out take
    /// their defaults.
    pub fn set_options(
        &self,
        launch: &mut Launch,
        seat: Seat,
        picks: &Options,
    ) -> Result<(), MatchError> {
        let options = PlayerOption::complete(&self.options, picks);
        let options = options.map_err(|error| MatchError::Launch(error.to_string()))?;
        launch.profile_mut(seat).options = options;
        Ok(())
    }

    /// Changes a script's parameter in one of its launches. What the variant script has defined,
    /// such as its line-ups, stays as it is.
    #[doc(hidden)]
    pub fn set_parameter(
        &self,
        launch: &mut Launch,
        script: &str,
        name: &str,
        value: &toml::Value,
    ) -> Result<(), String> {
        let mut scripts = launch.scripts.iter_mut().zip(&self.scripts);
        let Some((used, compiled)) =
            scripts.find(|(used, _)| same_name(&used.name, &fold_name(script)))
        else {
            let known = self.template.scripts.iter().map(|used| used.name.as_str());
            return Err(unknown("script in this variant named", script, known));
        };
        let index = find_parameter(&used.name, compiled, name)?;
        if compiled.manifest.parameters[index].name == LINE_UPS {
            return Err(format!("the seats give a launch its line-up, and not `{LINE_UPS}`"));
        }
        used.parameters[index] = read_parameter(&used.name, compiled, index, value)?;
        let values: Vec<_> =
            launch.scripts[0].parameters.iter().map(ParameterValue::to_wit).collect();
        let game = self.scripts[0].define(&values);
        game.map(drop).map_err(|why| format!("the script then defines no game: {why}"))
    }

    /// A launch with the computer in every seat. Seats are numbered team by team.
    pub fn launch(&self, line_up: &LineUp, map: &Map, seed: u64) -> Result<Launch, MatchError> {
        if !self.line_ups.contains(line_up)
            || !self.maps.iter().any(|own| own.hash == map.hash)
            || line_up.seats() > map.max_players
        {
            let name = self.name();
            let teams = &line_up.teams;
            let map = &map.name;
            return Err(MatchError::Launch(format!(
                "`{name}` has no game with teams of {teams:?} on the map `{map}`"
            )));
        }
        let teams =
            (0..).zip(&line_up.teams).flat_map(|(team, seats)| (0..*seats).map(move |_| team));
        let bots = (1u32..)
            .zip(teams)
            .map(|(number, team)| Player::computer(format!("Bot {number}"), team));
        let mut launch = self.template.clone();
        launch.seed = seed;
        launch.map = NamedFile::new(&map.name, map.hash);
        launch.players = bots.collect();
        let index = self.maps.iter().position(|own| own.hash == map.hash && own.name == map.name);
        launch.assets.extend(index.into_iter().flat_map(|index| self.map_assets[index].clone()));
        if !self.options.is_empty() {
            for seat in (0..).map(Seat).take(launch.players.len()) {
                self.set_options(&mut launch, seat, &Options::new())?;
            }
        }
        Ok(launch)
    }

    /// A launch of the usual line-up with so many seats, on a map that the seed picks. People are
    /// in every seat, named `Player 1` and so on.
    pub fn launch_for(&self, players: usize, seed: u64) -> Result<Launch, MatchError> {
        let Some(line_up) = self.line_ups.iter().find(|line_up| line_up.seats() == players) else {
            let sizes: BTreeSet<_> = self.line_ups.iter().map(LineUp::seats).collect();
            let sizes = sizes.iter().map(usize::to_string).collect::<Vec<_>>().join(", ");
            return Err(MatchError::Launch(format!(
                "`{}` is not played by {players}; its sizes are {sizes}",
                self.name()
            )));
        };
        // This is not empty, since every line-up fits at least one map.
        let maps: Vec<_> = self.maps.iter().filter(|map| map.max_players >= players).collect();
        let map = maps[(seed % maps.len() as u64) as usize];
        let mut launch = self.launch(line_up, map, seed)?;
        for (number, player) in (1..).zip(&mut launch.players) {
            player.name = format!("Player {number}");
            player.computer = false;
        }
        Ok(launch)
    }

    /// The name of its variant script.
    pub(super) fn script_name(&self) -> &str {
        &self.template.scripts[0].name
    }
}

impl std::fmt::Debug for Variant {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Variant").field("name", &self.name()).finish_non_exhaustive()
    }
}
