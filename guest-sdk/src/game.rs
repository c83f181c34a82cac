//! The game that a variant script offers.

pub use definition::{LeavePolicy, NetMode, Recovery};

use crate::bindings::definition;
use crate::{Entrant, Mode, PlayerOption};

/// See [`Game::divide`].
pub type Divide = fn(teams: &[u32], entrants: &[Entrant]) -> Result<Vec<u32>, String>;

/// A game on offer. It starts with 16 ms frames, rollback, 220 ms of history, resync, the computer
/// taking over from players who leave, and no drop-in.
///
/// ```
/// # use retick_sdk::prelude::*;
/// fn define() -> Result<Game, String> {
///     Ok(Game::new("tag", "Tag", "Catch the others.").line_up(Mode::Ffa, &[1, 1, 1]).maps(&["yard"]))
/// }
/// ```
pub struct Game {
    pub(crate) definition: definition::Game,
    pub(crate) options: Vec<PlayerOption>,
    pub(crate) divide: Option<Divide>,
}

impl Game {
    /// A game of a mod, with the title that players see and one line that tells them what to do.
    pub fn new(mod_name: &str, title: &str, about: &str) -> Self {
        let definition = definition::Game {
            title: title.into(),
            about: about.into(),
            mod_name: mod_name.into(),
            line_ups: Vec::new(),
            maps: Vec::new(),
            abilities: Vec::new(),
            frame_ms: 16,
            net_mode: NetMode::Rollback,
            predict_all: false,
            rewind_ms: 220,
            recovery: Recovery::Resync,
            leave_policy: LeavePolicy::Computer,
            drop_in: false,
            ranked: false,
            extras: Vec::new(),
            rating_window: None,
        };
        Self { definition, options: Vec::new(), divide: None }
    }

    /// Adds a way to fill the game, as the number of seats on each team.
    /// Of several with the same size, the first is the usual one.
    pub fn line_up(mut self, mode: Mode, teams: &[u32]) -> Self {
        self.definition.line_ups.push(definition::LineUp { mode, teams: teams.into() });
        self
    }

    /// Adds the line-ups that some text lists, such as a parameter's. Commas divide them. Each is
    /// the seats of its teams, as in `1v1` or `2v2v2`; or `ffa N`; or `teams N`, for two teams with
    /// so many seats in all. `N` may be a range.
    ///
    /// ```
    /// # use retick_sdk::prelude::*;
    /// assert!(Game::new("tag", "Tag", "Catch the others.").line_ups("1v1, ffa 3-8, 2v2v2, teams 5").is_ok());
    /// assert!(Game::new("tag", "Tag", "Catch the others.").line_ups("ffa 1000").is_err());
    /// ```
    pub fn line_ups(mut self, text: &str) -> Result<Self, String> {
        for part in text.split(',').map(str::trim).filter(|part| !part.is_empty()) {
            let wrong = || {
                format!(
                    "`{part}` is not a line-up such as `1v1`, `2v2v2`, `ffa 3-8` or `teams 6`, of 1 to 64 seats"
                )
            };
            self.definition
                .line_ups
                .extend(read_line_ups(&part.to_ascii_lowercase()).ok_or_else(wrong)?);
        }
        Ok(self)
    }

    /// Adds maps by name.
    pub fn maps(mut self, names: &[&str]) -> Self {
        self.definition.maps.extend(names.iter().map(|name| (*name).into()));
        self
    }

    /// Adds ability scripts by name.
    pub fn abilities(mut self, names: &[&str]) -> Self {
        self.definition.abilities.extend(names.iter().map(|name| (*name).into()));
        self
    }

    /// Sets the length of a frame, 1 to 250 milliseconds.
    pub fn frame_ms(mut self, frame_ms: u32) -> Self {
        self.definition.frame_ms = frame_ms;
        self
    }

    /// Sets how machines keep in step, and what happens when they do not.
    pub fn net(mut self, mode: NetMode, recovery: Recovery) -> Self {
        self.definition.net_mode = mode;
        self.definition.recovery = recovery;
        self
    }

    /// Draws everything as predicted, as fighting games do, rather than the player's own entities
    /// alone.
    pub fn predict_all(mut self) -> Self {
        self.definition.predict_all = true;
        self
    }

    /// Sets how far back [`World::get_seen`](crate::World::get_seen) reaches, 0 to 1,000
    /// milliseconds.
    pub fn rewind_ms(mut self, rewind_ms: u32) -> Self {
        self.definition.rewind_ms = rewind_ms;
        self
    }

    /// Sets what happens to the seat of a person who leaves.
    pub fn on_leave(mut self, policy: LeavePolicy) -> Self {
        self.definition.leave_policy = policy;
        self
    }

    /// Lets a person take over a computer seat while the match runs.
    pub fn drop_in(mut self) -> Self {
        self.definition.drop_in = true;
        self
    }

    /// Has results change ratings, in matches with no computer player.
    pub fn ranked(mut self) -> Self {
        self.definition.ranked = true;
        self
    }

    /// Adds words for what sets it apart, which players can ask to have on or off.
    pub fn extras(mut self, names: &[&str]) -> Self {
        self.definition.extras.extend(names.iter().map(|name| (*name).into()));
        self
    }

    /// Sets how far apart its players' ratings may be at once, and what each minute of waiting
    /// adds.
    pub fn rating_window(mut self, start: f32, per_minute: f32) -> Self {
        self.definition.rating_window = Some(definition::RatingWindow { start, per_minute });
        self
    }

    /// Adds something that each player picks before a match. A game has at most 8 such options.
    pub fn option(mut self, option: PlayerOption) -> Self {
        self.options.push(option);
        self
    }

    /// Has the queue ask a function for the teams of a group that it has matched.
    ///
    /// The function gets the number of seats on each team. It gives each entrant a team, or says
    /// what the group lacks, for its players to read. The computer takes the seats that are left. A
    /// party must stay on one team, unless every team has one seat, and the same question must get
    /// the same answer.
    pub fn divide(mut self, divide: Divide) -> Self {
        self.divide = Some(divide);
        self
    }
}

fn read_line_ups(text: &str) -> Option<Vec<definition::LineUp>> {
    let seats =
        |text: &str| text.trim().parse().ok().filter(|seats: &u32| (1..=64).contains(seats));
    let range = |text: &str| {
        let (least, most) = text.split_once('-').unwrap_or((text, text));
        Some(seats(least)?..=seats(most)?).filter(|range| !range.is_empty())
    };
    let line_up = |mode, teams| definition::LineUp { mode, teams };
    if let Some(sizes) = text.strip_prefix("ffa") {
        return Some(
            range(sizes)?.map(|size| line_up(Mode::Ffa, vec![1; size as usize])).collect(),
        );
    }
    if let Some(sizes) = text.strip_prefix("teams") {
        return range(sizes)?
            .map(|size| (size > 1).then(|| line_up(Mode::Teams, vec![size.div_ceil(2), size / 2])))
            .collect();
    }
    let teams: Vec<_> = text.split('v').map(seats).collect::<Option<_>>()?;
    let mode = match teams[..] {
        [_] => return None,
        [1, 1] => Mode::Duel,
        _ if teams.iter().all(|seats| *seats == 1) => Mode::Ffa,
        _ => Mode::Teams,
    };
    Some(vec![line_up(mode, teams)])
}
