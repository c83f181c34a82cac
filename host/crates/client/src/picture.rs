//! What is on the screen, and how that differs from what was there before.

use std::sync::Arc;

use retick_core::log::{Frame, Seat};
use retick_session::MatchResult;
use retick_sim::{Column, Control, Entity, Event, Player, Rect, Schema};
use retick_view::protocol::{MatchSetup, MatchStatus, MessageLine};
use retick_view::{Packer, Rows, View, ViewEvent};

use crate::placement::{self, Placer};
use crate::timeline::Span;
use crate::{Changes, Placed};

/// What one seat may see of one instant of a match, and what has changed since the last update.
///
/// The floats of the well-known components and events are rounded to steps of 1/256. A game's own
/// are exact, and are left out of a match with secrets.
pub struct Picture {
    setup: Arc<MatchSetup>,
    seat: Option<Seat>,
    status: MatchStatus,
    walls: Vec<Rect>,
    placer: Placer,
    event_kinds: Vec<(Arc<Schema>, Packer)>,
    column_packers: Vec<Packer>,

    /// The view that the columns were unpacked from.
    view: View,
    columns: Vec<Column>,
    /// All that have a component, in rising order.
    entities: Vec<Entity>,
    positions: Vec<Placed>,

    is_first: bool,
    changes: Vec<Changes>,
    appeared: Vec<Entity>,
    gone: Vec<Entity>,
    events: Vec<Event>,
    messages: Vec<MessageLine>,
}

/// What stays the same until the next [first](Self::is_first) picture.
impl Picture {
    /// The game's name, for players.
    pub fn title(&self) -> &str {
        &self.setup.title
    }

    /// The player's seat. A spectator has none.
    pub fn seat(&self) -> Option<Seat> {
        self.seat
    }

    /// The game's controls. An [`Action`](retick_core::log::Action) names one by its position here.
    pub fn controls(&self) -> &[Control] {
        &self.setup.controls
    }

    /// The position of the control with this name.
    pub fn control(&self, name: &str) -> Option<u8> {
        self.controls().iter().position(|control| control.name == name)?.try_into().ok()
    }

    /// The map's width and height, in map units.
    pub fn map_size(&self) -> [f32; 2] {
        self.setup.map.size
    }

    /// The map's walls.
    pub fn walls(&self) -> &[Rect] {
        &self.walls
    }
}

/// How things are now.
impl Picture {
    /// The frame that the columns are from.
    pub fn frame(&self) -> Frame {
        self.view.frame
    }

    /// The game's own clock in that frame.
    pub fn tick(&self) -> u32 {
        self.view.tick
    }

    /// Every component, with the entities that have it.
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// The component with this name.
    pub fn column(&self, name: &str) -> Option<&Column> {
        Some(&self.columns[self.index_of(name)?])
    }

    /// Where to draw each entity that is on the map, in rising order. These are blended between
    /// frames, so they move in every picture, and they follow `view.attach`.
    pub fn positions(&self) -> &[Placed] {
        &self.positions
    }

    /// One of the [`positions`](Self::positions).
    pub fn position(&self, entity: Entity) -> Option<[f32; 2]> {
        placement::find(&self.positions, entity)
    }

    /// Who is in each seat.
    pub fn players(&self) -> &[Player] {
        &self.status.players
    }

    /// Who has won, once that is final.
    pub fn result(&self) -> Option<&MatchResult> {
        self.status.result.as_ref()
    }

    /// Why no frames are running, for the player to read.
    pub fn notice(&self) -> Option<&str> {
        self.status.notice.as_deref()
    }

    /// The latest few faults of scripts.
    pub fn faults(&self) -> &[String] {
        &self.status.faults
    }

    fn index_of(&self, component: &str) -> Option<usize> {
        self.columns.iter().position(|column| column.schema().name == component)
    }
}

/// What is new since the last update.
impl Picture {
    /// Whether this picture starts afresh, as after a swap of scripts or a lost connection. The
    /// controls and components may be different. All earlier entities are [`gone`](Self::gone), and
    /// all present ones have [`appeared`](Self::appeared), so handle those in that order.
    pub fn is_first(&self) -> bool {
        self.is_first
    }

    /// The entities that have come into view, in rising order.
    pub fn appeared(&self) -> &[Entity] {
        &self.appeared
    }

    /// Those that have gone out of it.
    pub fn gone(&self) -> &[Entity] {
        &self.gone
    }

    /// Who has gained, changed and lost the component with this name.
    pub fn changes(&self, component: &str) -> Option<&Changes> {
        Some(&self.changes[self.index_of(component)?])
    }

    /// The cosmetic events that are due. Each comes once, even if a rollback repeats its frame.
    pub fn events(&self) -> &[Event] {
        &self.events
    }

    /// Chat and news.
    pub fn messages(&self) -> &[MessageLine] {
        &self.messages
    }
}

/// How a reader keeps it up to date.
impl Picture {
    /// An empty picture. A decoder must have accepted the set-up.
    pub(crate) fn new(setup: Arc<MatchSetup>, seat: Option<Seat>) -> Self {
        let empty = |schema: &Schema| Column::from_rows(schema.clone().into(), vec![], vec![]);
        let event_kind = |schema: &Schema| (Arc::new(schema.clone()), Packer::new(schema));
        let count = setup.components.len();
        Self {
            seat,
            status: MatchStatus::default(),
            walls: setup.map.wall_rects(),
            placer: Placer::new(&setup),
            event_kinds: setup.events.iter().map(event_kind).collect(),
            column_packers: setup.components.iter().map(Packer::new).collect(),
            view: View { frame: Frame(0), tick: 0, columns: vec![Arc::<Rows>::default(); count] },
            columns: setup.components.iter().map(empty).collect(),
            entities: Vec::new(),
            positions: Vec::new(),
            is_first: true,
            changes: vec![Changes::default(); count],
            appeared: Vec::new(),
            gone: Vec::new(),
            events: Vec::new(),
            messages: Vec::new(),
            setup,
        }
    }

    /// Takes the place of another set-up's picture. An id may now mean something else.
    pub(crate) fn succeed(&mut self, earlier: Option<Self>) {
        if let Some(earlier) = earlier {
            self.gone = earlier.entities;
            self.messages.splice(..0, earlier.messages);
        }
    }

    /// Forgets what was new, events and messages too.
    pub(crate) fn clear_changes(&mut self) {
        self.is_first = false;
        self.changes.iter_mut().for_each(Changes::clear);
        self.appeared.clear();
        self.gone.clear();
        self.events.clear();
        self.messages.clear();
    }

    pub(crate) fn follow_status(&mut self, mut status: MatchStatus) {
        self.messages.append(&mut status.lines);
        self.status = status;
    }

    /// The changes must have been cleared since the last call.
    pub(crate) fn show(&mut self, span: Span<'_>) {
        for (index, (old, new)) in self.view.columns.iter().zip(&span.from.columns).enumerate() {
            if !Arc::ptr_eq(old, new) {
                self.changes[index].compare(old, new);
                let schema = self.columns[index].schema().clone();
                let words = self.column_packers[index].unpack(&new.words);
                self.columns[index] = Column::from_rows(schema, new.entities.clone(), words);
            }
        }
        self.view.clone_from(span.from);
        if self.changes.iter().any(|changes| changes.added.len() + changes.removed.len() > 0) {
            self.follow_entities();
        }
        self.placer.place(&span, &mut self.positions);

        for ViewEvent { kind, words, .. } in span.events {
            let (schema, packer) = &self.event_kinds[kind];
            self.events.push(Event::from_view(kind, schema.clone(), packer.unpack(&words)));
        }
    }

    fn follow_entities(&mut self) {
        let mut entities: Vec<_> =
            self.columns.iter().flat_map(Column::entities).copied().collect();
        // A stable sort merges the columns, which are sorted already.
        entities.sort();
        entities.dedup();
        let lacks = |list: &[Entity], entity: &Entity| list.binary_search(entity).is_err();
        self.appeared.extend(entities.iter().filter(|entity| lacks(&self.entities, entity)));
        self.gone.extend(self.entities.iter().filter(|entity| lacks(&entities, entity)));
        self.entities = entities;
    }
}
