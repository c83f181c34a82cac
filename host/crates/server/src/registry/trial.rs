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

use super::error::{ChangeError, PlayError, Refusal};

/// A changed variant is played for this many frames, or for this long if that comes first.
const FRAMES: u32 = 300;
const MAX_TIME: Duration = Duration::from_secs(2);
/// A slow variant is still played for this many frames.
const MIN_FRAMES: u32 = 10;

/// The most games that a changed scoring script rates in its trial.
const MAX_CANDIDATES: usize = 64;

/// The checks of one set of changes, which make the library `new` of `old`.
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
                return Err(Refusal { error: flaw.into(), culprit: Some(key.clone()) });
            }
        }
        for key in self.unseen {
            if let Some(objection) = self.new.objection(key) {
                // A variant file may be right once another map has come.
                let culprit = (key.role != Role::Variant).then(|| key.clone());
                return Err(Refusal { error: objection.into(), culprit });
            }
        }
        self.check_packs()?;
        self.check_variants()?;
        self.check_scoring()?;
        Ok(())
    }

    /// A pack that was bad before, and has not changed, is no reason to refuse.
    fn check_packs(&self) -> Result<(), ChangeError> {
        for (name, flaw) in self.new.bad_packs() {
            if self.changed.contains(&Key::new(Role::Pack, name))
                || self.old.bad_packs().all(|(known, _)| known != name)
            {
                return Err(flaw.into());
            }
        }
        Ok(())
    }

    fn check_variants(&self) -> Result<(), ChangeError> {
        for (name, variant) in self.new.offered() {
            match variant {
                Ok(variant) if self.play => self.try_variant(variant)?,
                Ok(_) => {}
                Err(error) if self.has_changed(&Key::new(Role::Variant, name)) => {
                    return Err(error.into());
                }
                // A new variant script may come before the maps or the variant file that it needs.
                Err(error)
                    if self.was_offered(name)
                        && (self.new.has_variant_file(name)
                            || !self.old.has_variant_file(name)) =>
                {
                    return Err(ChangeError::BreaksVariant { variant: name.clone(), error });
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
    fn try_variant(&self, variant: &Arc<Variant>) -> Result<(), ChangeError> {
        let before = self.old.variant(variant.name()).map(|old| launches(old)).unwrap_or_default();
        let changed = launches(variant).into_iter().filter(|launch| !before.contains(launch));
        for (index, launch) in changed.enumerate() {
            let old = before.iter().find(|old| old.map.name == launch.map.name);
            if index > 0 && (before.is_empty() || old.is_some_and(|old| old.map == launch.map)) {
                continue;
            }
            let Err(error) = play(self.engine, self.new, &launch) else { continue };
            // A script that faulted before, and has not changed, must not stand in the way of the
            // others.
            if let Some(old) = old
                && let PlayError::Fault(fault) = &*error
                && old.scripts.contains(&launch.scripts[usize::from(fault.index)])
                && play(self.engine, self.old, old).is_err()
            {
                continue;
            }
            return Err(ChangeError::TrialMatch {
                variant: variant.name().into(),
                map: launch.map.name.clone(),
                error,
            });
        }
        Ok(())
    }

    fn check_scoring(&self) -> Result<(), ChangeError> {
        for name in self.new.scoring_scripts() {
            if self.has_changed(&Key::new(Role::Script, name)) {
                self.try_scoring(name)?;
            }
        }
        Ok(())
    }

    fn try_scoring(&self, name: &str) -> Result<(), ChangeError> {
        let mut scorer = self.new.lone_scorer(name)?;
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
            rated.map_err(|error| ChangeError::TrialScoring {
                attribute: attribute.name,
                error: Box::new(error),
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
        let nearest_to_two = fitting.min_by_key(|line_up| line_up.seats().abs_diff(2))?;
        let mut launch = variant.launch(nearest_to_two, map, 1).ok()?;
        for player in launch.players.iter_mut().step_by(2) {
            player.computer = false;
        }
        Some(launch)
    };
    variant.maps().iter().filter_map(on).collect()
}

/// Plays the first frames of a match with seeded inputs, up to the first fault.
fn play(engine: &Engine, library: &Library, launch: &Launch) -> Result<(), Box<PlayError>> {
    let mut options = MatchOptions::default();
    // Nothing is rolled back, and a fork would leave the trial's thread of low priority.
    options.history = 0;
    options.fork_above_fuel = None;
    let mut game =
        Match::new(engine, launch, library.content(), options).map_err(PlayError::Match)?;
    let inputs = SeededInputs::new(&game, 1);
    let began = Instant::now();
    for frame in 0..FRAMES {
        if frame >= MIN_FRAMES && began.elapsed() >= MAX_TIME {
            break;
        }
        let report = game.step(&inputs.log(Frame(frame))).map_err(PlayError::Match)?;
        if let Some(fault) = report.faults.into_iter().next() {
            return Err(Box::new(PlayError::Fault(fault)));
        }
    }
    Ok(())
}
