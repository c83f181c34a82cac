//! Deciding whether a changed library is fit for new matches.
//!
//! The files that changed must be sound, and whatever worked before must still work.

use std::sync::Arc;
use std::time::{Duration, Instant};

use retick_core::log::Frame;
use retick_library::files::{Key, Role};
use retick_library::{Library, Variant};
use retick_script::{Comparison, Condition, Engine, Operand};
use retick_sim::{Launch, Match, MatchOptions, SeededInputs};

/// A changed variant is played for this many frames, or for this long if that comes first.
const FRAMES: u32 = 300;
const MAX_TIME: Duration = Duration::from_secs(2);
const MAX_CANDIDATES: usize = 64;

pub struct Refusal {
    pub why: String,
    /// The file, if it is bad whatever else changes.
    pub culprit: Option<Key>,
}

pub struct Trial<'a> {
    pub engine: &'a Engine,
    pub old: &'a Library,
    pub new: &'a Library,
    pub changed: &'a [Key],
    /// Those of them that the server has never had in this version.
    pub unseen: &'a [Key],
    /// Whether to play the variants that have changed, and not only to put them together.
    pub play: bool,
}

impl Trial<'_> {
    pub fn run(&self) -> Result<(), Refusal> {
        for key in self.changed.iter().filter(|key| self.new.given().by_key.contains_key(key)) {
            if let Some(flaw) = self.new.flaw(key) {
                return Err(Refusal { why: flaw.to_string(), culprit: Some(key.clone()) });
            }
        }
        for key in self.unseen {
            if let Some(objection) = self.new.objection(key) {
                // A variant file may be right once another map has come.
                let culprit = (key.role != Role::Variant).then(|| key.clone());
                return Err(Refusal { why: objection.to_string(), culprit });
            }
        }
        self.check_packs()
            .and_then(|()| self.check_variants())
            .and_then(|()| self.check_scoring())
            .map_err(|why| Refusal { why, culprit: None })
    }

    fn check_packs(&self) -> Result<(), String> {
        let is_news = |name: &String| {
            self.changed.contains(&Key::new(Role::Pack, name))
                || self.old.bad_packs().all(|(known, _)| known != name)
        };
        self.new
            .bad_packs()
            .find(|(name, _)| is_news(name))
            .map_or(Ok(()), |(_, flaw)| Err(flaw.to_string()))
    }

    fn check_variants(&self) -> Result<(), String> {
        for (name, variant) in self.new.offered() {
            match variant {
                Ok(variant) if self.play => self.try_variant(variant)?,
                Ok(_) => {}
                Err(error) if self.has_changed(&Key::new(Role::Variant, name)) => {
                    return Err(error.to_string());
                }
                // A new variant script may come before the maps or the variant file that it needs.
                Err(error)
                    if self.was_offered(name)
                        && (self.new.has_variant_file(name)
                            || !self.old.has_variant_file(name)) =>
                {
                    return Err(format!("it would break the variant `{name}`: {error}"));
                }
                Err(_) => {}
            }
        }
        Ok(())
    }

    fn has_changed(&self, key: &Key) -> bool {
        self.new.provider(key).is_some_and(|provider| self.changed.contains(&provider))
    }

    fn was_offered(&self, name: &str) -> bool {
        self.old.offered().any(|(known, variant)| known == name && variant.is_ok())
    }

    /// Plays it on one map, and on each of its maps that is new.
    fn try_variant(&self, variant: &Arc<Variant>) -> Result<(), String> {
        let before = self.old.variant(variant.name()).map(|old| launches(old)).unwrap_or_default();
        let changed = launches(variant).into_iter().filter(|launch| !before.contains(launch));
        for (index, launch) in changed.enumerate() {
            let old = before.iter().find(|old| old.map.name == launch.map.name);
            if index > 0 && (before.is_empty() || old.is_some_and(|old| old.map == launch.map)) {
                continue;
            }
            let Err((script, why)) = play(self.engine, self.new, &launch) else { continue };
            // A script that faulted before, and has not changed, must not stand in the way of the
            // others.
            let is_old_trouble = old.is_some_and(|old| {
                let has_not_changed =
                    script.is_some_and(|script| old.scripts.contains(&launch.scripts[script]));
                has_not_changed && play(self.engine, self.old, old).is_err()
            });
            if !is_old_trouble {
                return Err(format!(
                    "in a trial of `{}` on `{}`, {why}",
                    variant.name(),
                    launch.map.name
                ));
            }
        }
        Ok(())
    }

    fn check_scoring(&self) -> Result<(), String> {
        if !self.has_changed(&Key::new(Role::Script, "scoring")) {
            return Ok(());
        }
        let mut scorer = self.new.scorer().map_err(|error| error.to_string())?;
        let games: Vec<_> = self
            .new
            .variants()
            .flat_map(|variant| variant.sample_games())
            .take(MAX_CANDIDATES)
            .collect();
        let Some(first) = games.first().filter(|_| self.play) else { return Ok(()) };
        for (index, attribute) in scorer.attributes().to_vec().into_iter().enumerate() {
            let condition = match attribute.operand {
                Operand::Number => Condition::Number(Comparison::AtLeast, 4.0),
                Operand::MapName => Condition::Name(first.map.clone()),
                Operand::ModName => Condition::Name(first.mod_name.clone()),
                _ => Condition::None,
            };
            let rated = scorer.rate(index, &condition, &games);
            rated.map_err(|error| {
                format!("in a trial of the attribute `{}`, {error}", attribute.name)
            })?;
        }
        Ok(())
    }
}

/// A small match on each map, with a person in every other seat.
fn launches(variant: &Variant) -> Vec<Launch> {
    let on = |map: &Arc<retick_sim::Map>| {
        let fitting =
            variant.line_ups().iter().filter(|line_up| line_up.seats() <= map.max_players);
        let mut launch = variant
            .launch(fitting.min_by_key(|line_up| line_up.seats().abs_diff(2))?, map, 1)
            .ok()?;
        for player in launch.players.iter_mut().step_by(2) {
            player.computer = false;
        }
        Some(launch)
    };
    variant.maps().iter().filter_map(on).collect()
}

/// The error has the position of the script that faulted, if one did.
fn play(
    engine: &Engine,
    library: &Library,
    launch: &Launch,
) -> Result<(), (Option<usize>, String)> {
    let failed = |error: retick_sim::MatchError| (None, error.to_string());
    let mut options = MatchOptions::default();
    options.history = 0;
    options.fork_above_fuel = None;
    let mut game = Match::new(engine, launch, library.content(), options).map_err(failed)?;
    let inputs = SeededInputs::new(&game, 1);
    let began = Instant::now();
    for frame in
        (0..FRAMES).map(Frame).take_while(|frame| frame.0 < 10 || began.elapsed() < MAX_TIME)
    {
        if let Some(fault) = game.step(&inputs.log(frame)).map_err(failed)?.faults.first() {
            return Err((Some(fault.index.into()), fault.to_string()));
        }
    }
    Ok(())
}
