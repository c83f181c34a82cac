//! Where entities are at an instant between two views.

use std::ops::Range;

use retick_sim::{Entity, FieldKind};
use retick_view::protocol::MatchSetup;
use retick_view::{Rows, unpack_float};

use crate::timeline::Span;

/// Chains of `view.attach` end here, which also ends cycles.
const MAX_ATTACHMENTS: usize = 8;
/// A move that is faster than this is a teleport, and is not blended.
const MAX_MAP_LENGTHS_PER_SECOND: f32 = 2.0;
/// After a gap in the views, a longer move would be a teleport however long the gap was.
const MAX_BLENDED_SECONDS: f32 = 0.25;

/// Where to draw an entity.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct Placed {
    /// Its id.
    pub entity: Entity,
    /// In map units.
    pub at: [f32; 2],
}

/// Knows where a set-up's views keep positions and attachments.
pub(crate) struct Placer {
    position: Option<FieldPlace>,
    /// The fields `to` and `offset` of `view.attach`.
    attachment: Option<(FieldPlace, FieldPlace)>,
    frame_seconds: f32,
    map_length: f32,
}

struct FieldPlace {
    column: usize,
    words: Range<usize>,
}

impl Placer {
    pub fn new(setup: &MatchSetup) -> Self {
        let find = |component: &str, field: &str, kind: FieldKind, words: usize| {
            let column = setup.components.iter().position(|schema| schema.name == component)?;
            let mut layout = setup.components[column].layout();
            let (found, place) = layout.find(|(found, _)| found.name == field)?;
            (found.kind == kind && found.words == words)
                .then_some(FieldPlace { column, words: place })
        };
        let holder = find("view.attach", "to", FieldKind::Entity, 1);
        Self {
            position: find("position", "at", FieldKind::Float, 2),
            attachment: holder.zip(find("view.attach", "offset", FieldKind::Float, 2)),
            frame_seconds: setup.frame_ms as f32 / 1000.0,
            map_length: setup.map.size[0].max(setup.map.size[1]),
        }
    }

    /// Fills `placed` with every entity that is somewhere, in rising order.
    pub fn place(&self, span: &Span<'_>, placed: &mut Vec<Placed>) {
        placed.clear();
        let Some(position) = &self.position else { return };
        let frames = span.to.frame.since(span.from.frame).unwrap_or(0);
        let seconds = (frames as f32 * self.frame_seconds).min(MAX_BLENDED_SECONDS);
        let leap = self.map_length * MAX_MAP_LENGTHS_PER_SECOND * seconds;
        placed.extend(blend_points(span, position, leap));

        if let Some((holder, offset)) = &self.attachment {
            let offsets: Vec<_> = blend_points(span, offset, leap).collect();
            attach(&span.from.columns[holder.column], holder.words.start, &offsets, placed);
        }
        placed.retain(|Placed { at, .. }| at.iter().all(|part| part.is_finite()));
    }
}

/// A field's point in each row of the earlier view, moved towards the later one's unless that is
/// further than `leap`.
fn blend_points(span: &Span<'_>, field: &FieldPlace, leap: f32) -> impl Iterator<Item = Placed> {
    let point = |row: &[i32]| [0, 1].map(|axis| unpack_float(row[field.words.start + axis]));
    let mut later_rows = span.to.columns[field.column].iter().peekable();
    span.from.columns[field.column].iter().map(move |(entity, row)| {
        let [x, y] = point(row);
        while later_rows.next_if(|(later, _)| *later < entity).is_some() {}
        let later = later_rows.next_if(|(later, _)| *later == entity);
        let [later_x, later_y] = later.map_or([x, y], |(_, row)| point(row));
        let [dx, dy] = [later_x - x, later_y - y];
        let is_blended = dx * dx + dy * dy <= leap * leap;
        let at = if is_blended { [x + dx * span.blend, y + dy * span.blend] } else { [x, y] };
        Placed { entity, at }
    })
}

/// Puts each attached entity at its offset from what holds it, whatever its own position.
fn attach(attachments: &Rows, holder_word: usize, offsets: &[Placed], placed: &mut Vec<Placed>) {
    if offsets.is_empty() {
        return;
    }
    let locate = |entity: Entity| {
        let mut link = entity;
        let [mut x, mut y] = [0.0; 2];
        for _ in 0..=MAX_ATTACHMENTS {
            let Some(row) = attachments.get(link) else {
                let [root_x, root_y] = find(placed, link)?;
                return Some(Placed { entity, at: [root_x + x, root_y + y] });
            };
            let [dx, dy] = find(offsets, link)?;
            [x, y] = [x + dx, y + dy];
            link = row[holder_word].cast_unsigned();
        }
        None
    };
    let attached: Vec<_> = attachments.entities.iter().copied().filter_map(locate).collect();
    placed.retain(|placed| attachments.get(placed.entity).is_none());
    placed.extend(attached);
    // A stable sort merges two sorted runs in one pass.
    placed.sort_by_key(|placed| placed.entity);
}

pub(crate) fn find(placed: &[Placed], entity: Entity) -> Option<[f32; 2]> {
    let index = placed.binary_search_by_key(&entity, |placed| placed.entity).ok()?;
    Some(placed[index].at)
}
