//! Which of a match's components and events are in its scenes, and in what order.

use std::sync::Arc;

use retick_core::log::NetMode;
use retick_sim::{Match, Schema};

use crate::packer::Packer;
use crate::protocol::{AssetLink, MatchSetup};
use crate::rows::is_well_known;

/// The well-known components and events come first, so they have the same positions in both
/// set-ups, and one scene serves pages of either kind.
pub(crate) struct Layout {
    pub setup: Arc<MatchSetup>,
    /// See [`Scene::whole_setup`](crate::Scene::whole_setup).
    pub whole_setup: Arc<MatchSetup>,
    /// For each of the whole set-up's components, its position among the match's columns.
    pub columns: Vec<usize>,
    pub column_packers: Vec<Packer>,
    /// For each of the match's events that may be shown, its position in the whole set-up.
    pub events: Vec<Option<(usize, Packer)>>,
}

impl Layout {
    pub fn new(game: &Match, assets: Vec<AssetLink>) -> Self {
        let launch = game.launch();
        let components: Vec<&Schema> = game.columns().iter().map(|all| &**all.schema()).collect();
        let events: Vec<&Schema> = game.event_schemas().iter().map(|schema| &**schema).collect();
        let columns = shown_order(&components, launch.is_secret());
        let kinds = shown_order(&events, launch.is_secret());

        let whole_setup = MatchSetup {
            title: launch.title.clone(),
            frame_ms: launch.frame_ms,
            rolls_back: launch.net_mode == NetMode::Rollback,
            is_secret: launch.is_secret(),
            launch: launch.public_id().to_string(),
            map: game.map().into(),
            controls: game.controls().to_vec(),
            components: columns.iter().map(|&index| components[index].clone()).collect(),
            events: kinds.iter().map(|&index| events[index].clone()).collect(),
            assets,
        };
        let mut setup = whole_setup.clone();
        setup.components.retain(|schema| is_well_known(&schema.name));
        setup.events.retain(|schema| is_well_known(&schema.name));

        let place_event = |(index, schema): (usize, &&Schema)| {
            Some((kinds.iter().position(|&kind| kind == index)?, Packer::new(schema)))
        };
        Self {
            columns,
            column_packers: whole_setup.components.iter().map(Packer::new).collect(),
            events: events.iter().enumerate().map(place_event).collect(),
            setup: Arc::new(setup),
            whole_setup: Arc::new(whole_setup),
        }
    }

    /// Follows a change of scripts. A page starts afresh when its set-up is another `Arc`, so one
    /// that has not changed is kept.
    pub fn follow(&mut self, game: &Match, assets: Vec<AssetLink>) {
        let old = std::mem::replace(self, Self::new(game, assets));
        if old.setup == self.setup {
            self.setup = old.setup;
        }
        if old.whole_setup == self.whole_setup {
            self.whole_setup = old.whole_setup;
        }
    }

    pub fn setup_for(&self, wants_own_components: bool) -> &MatchSetup {
        if wants_own_components { &self.whole_setup } else { &self.setup }
    }
}

/// The positions of the well-known schemas, and then of the game's own unless it has secrets.
fn shown_order(schemas: &[&Schema], is_secret: bool) -> Vec<usize> {
    let (mut order, own): (Vec<_>, Vec<_>) =
        (0..schemas.len()).partition(|&index| is_well_known(&schemas[index].name));
    if !is_secret {
        order.extend(own);
    }
    order
}
