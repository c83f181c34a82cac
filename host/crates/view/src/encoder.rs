//! What one page has been sent, and what it is to be sent next.

use std::sync::Arc;

use retick_core::log::{Choice, Seat};

use crate::aliases::Aliases;
use crate::delta;
use crate::protocol::{MatchSetup, MatchStatus};
use crate::rows::{Rows, SceneEvent};
use crate::scene::{Picture, Scene, is_opening};

/// Turns a match's scenes into updates for one page.
pub struct SceneEncoder {
    seat: Option<Seat>,
    sent: Option<Arc<Scene>>,
    wants_own_components: bool,
    /// It is `None` while the page wants no views.
    views: Option<SentViews>,
    /// Used only if the match has secrets.
    aliases: Aliases,
}

/// What the next view builds on.
#[derive(Default)]
struct SentViews {
    /// The part of the last view's columns that this seat may see.
    columns: Vec<Arc<Rows>>,
    /// The number of the last batch of events, once there has been a view.
    batch: Option<u64>,
}

/// What brings a page up to a scene. It must be sent all of this, in this order.
pub struct Update {
    pub setup: Option<Arc<MatchSetup>>,
    pub status: Option<MatchStatus>,
    pub view: Option<Vec<u8>>,
}

impl SceneEncoder {
    /// A page without a seat only watches.
    pub fn new(seat: Option<Seat>) -> Self {
        Self {
            seat,
            sent: None,
            wants_own_components: false,
            views: Some(SentViews::default()),
            aliases: Aliases::default(),
        }
    }

    pub fn seat(&self) -> Option<Seat> {
        self.seat
    }

    /// Adds the game's own components and events to later views. The page starts afresh.
    pub fn include_own_components(&mut self) {
        if !self.wants_own_components {
            self.wants_own_components = true;
            self.sent = None;
        }
    }

    /// Makes the next update a whole one, with the set-up, for a page that has forgotten everything.
    pub fn restart(&mut self) {
        *self = Self { wants_own_components: self.wants_own_components, ..Self::new(self.seat) };
    }

    /// A choice that the page has made, with its entity as the match knows that. There is none if
    /// the entity has gone out of a view that has secrets.
    pub fn interpret(&self, mut choice: Choice) -> Option<Choice> {
        if choice.entity != 0 && self.sent.as_ref()?.setup.is_secret {
            choice.entity = self.aliases.entity(choice.entity)?;
        }
        Some(choice)
    }

    /// Leaves the views out of later updates.
    pub fn stop_views(&mut self) {
        self.views = None;
    }

    /// Makes the next view a whole one, for a page that has forgotten the earlier ones.
    pub fn restart_views(&mut self) {
        self.views = Some(SentViews::default());
    }

    /// Whether the page has all that it wants of this scene.
    pub fn has_sent(&self, scene: &Arc<Scene>) -> bool {
        let owes_first_view = scene.picture.is_some()
            && self.views.as_ref().is_some_and(|views| views.batch.is_none());
        self.sent.as_ref().is_some_and(|sent| Arc::ptr_eq(sent, scene)) && !owes_first_view
    }

    pub fn update(&mut self, scene: Arc<Scene>) -> Update {
        // A new set-up makes the page start afresh, as if it had been sent nothing.
        let setup = self.setup_of(&scene);
        let before = self.sent.take().filter(|sent| Arc::ptr_eq(self.setup_of(sent), setup));
        if before.is_none() && self.views.is_some() {
            self.restart_views();
        }
        let update = Update {
            setup: before.is_none().then(|| setup.clone()),
            status: self.new_status(before.as_deref(), &scene),
            view: scene.picture.as_ref().and_then(|picture| self.view(setup, picture)),
        };
        self.sent = Some(scene);
        update
    }

    fn setup_of<'a>(&self, scene: &'a Scene) -> &'a Arc<MatchSetup> {
        if self.wants_own_components { &scene.whole_setup } else { &scene.setup }
    }

    /// The status if it has changed, with only those lines that are new and for this page.
    fn new_status(&self, before: Option<&Scene>, scene: &Scene) -> Option<MatchStatus> {
        if before.is_some_and(|before| Arc::ptr_eq(&before.status, &scene.status)) {
            return None;
        }
        let last_line = before.and_then(|before| before.status.lines.last());
        let read = last_line.map_or(0, |line| line.number);
        let mut status = MatchStatus::clone(&scene.status);
        status.lines.retain(|line| {
            // An older line for this seat was an answer to the page before.
            let is_current = before.is_some() || line.is_about_return();
            line.number > read && line.to.is_none_or(|to| is_current && Some(to) == self.seat)
        });
        Some(status)
    }

    fn view(&mut self, setup: &MatchSetup, picture: &Picture) -> Option<Vec<u8>> {
        let sent = self.views.as_mut()?;
        let newest = picture.batches.last().map_or(0, |batch| batch.number);
        // A page that has just arrived is not shown what happened before it did, unless the match
        // has only just begun.
        let missed = if is_opening(picture.frame, setup.frame_ms) { 0 } else { newest };
        let shown = sent.batch.replace(newest).unwrap_or(missed);
        let batches = picture.batches.iter().filter(|batch| batch.number > shown);
        let events = batches.flat_map(|batch| &batch.events);
        let is_wanted =
            |event: &&SceneEvent| event.kind < setup.events.len() && event.is_for(self.seat);
        let mut events: Vec<SceneEvent> = events.filter(is_wanted).cloned().collect();
        let mut columns = picture.columns_for(setup, self.seat);
        if setup.is_secret {
            columns = self.aliases.rename(&setup.components, &columns);
            for event in &mut events {
                self.aliases.rename_fields(&setup.events[event.kind], &mut event.words);
            }
        }
        let view = delta::encode(picture.frame, picture.tick, &sent.columns, &columns, &events);
        sent.columns = columns;
        Some(view)
    }
}

#[cfg(test)]
mod tests {
    use retick_core::log::Frame;

    use super::*;
    use crate::decoder::tests::schema;
    use crate::scene::Batch;

    /// A scene in which each frame so far has had one event, whose one word is that frame.
    fn scene_at(frame: u32, first: &Scene) -> Arc<Scene> {
        let batch = |frame: u32| {
            let words = vec![frame.cast_signed()];
            let event =
                SceneEvent { frame: Frame(frame), kind: 0, words, only: None, secret: None };
            Arc::new(Batch { number: frame.into(), events: vec![event] })
        };
        let batches = (1..=frame).map(batch).collect();
        let picture = Picture {
            frame: Frame(frame),
            tick: 0,
            columns: Vec::new(),
            secrets: Vec::new(),
            batches,
        };
        Arc::new(Scene { picture: Some(picture.into()), ..first.clone() })
    }

    fn blank() -> Scene {
        // Its frames are so long that the match is past its opening.
        let events = vec![schema("view.tick", "uint", 1)];
        let setup = Arc::new(MatchSetup { frame_ms: 10_000, events, ..MatchSetup::default() });
        let status = Arc::default();
        Scene { whole_setup: setup.clone(), setup, status, files: [].into(), picture: None }
    }

    #[test]
    fn a_page_that_skips_scenes_gets_each_event_since_it_came_once() {
        let first = blank();
        let mut encoder = SceneEncoder::new(None);
        let mut show = |frame| {
            let Update { setup, status, view } = encoder.update(scene_at(frame, &first));
            (view.unwrap(), setup.is_some(), status.is_some())
        };
        assert_eq!(show(1), (vec![1, 0, 0], true, true));
        assert_eq!(show(4), (vec![4, 0, 0, 2, 0, 4, 1, 0, 6, 0, 0, 8], false, false));
        assert_eq!(show(4), (vec![4, 0, 0], false, false));
        assert_eq!(show(5), (vec![5, 0, 0, 0, 0, 10], false, false));
    }

    #[test]
    fn a_page_that_comes_back_to_views_is_not_shown_the_events_between() {
        let first = blank();
        let mut encoder = SceneEncoder::new(None);
        encoder.update(scene_at(1, &first));
        encoder.stop_views();
        let latest = scene_at(4, &first);
        assert_eq!(encoder.update(latest.clone()).view, None);
        assert!(encoder.has_sent(&latest));
        encoder.restart_views();
        assert!(!encoder.has_sent(&latest));
        assert_eq!(encoder.update(latest).view, Some(vec![4, 0, 0]));
    }
}
