//! How the map, the units and the buildings are drawn.
//!
//! A browser is sent every word of these components that changes, so a unit has one plain shape,
//! whose angle and tint move in coarse steps.

use std::f32::consts::FRAC_PI_4;

use retick_sdk::prelude::*;
use retick_sdk::view::{Bar, Colour, Form, Label, Shape, Theme};

use crate::army::{BASE_RADIUS, Base, Commander, Health, Kind, Selection, Stance, Unit};
use crate::economy::{FULL_CLAIM, SITE_RADIUS, Site};

/// For what nobody owns.
pub const NEUTRAL: Colour = Colour::rgb(0x9aa7a0);
const FLOOR: Colour = Colour::rgb(0x121a19);

const SEAT_COLOURS: [u32; 16] = [
    0x4db2ff, 0xff6b57, 0x6fdc6a, 0xffd447, 0xc489ff, 0x3fe0d0, 0xff9d3c, 0xff7ec4, //
    0x7a86ff, 0xc8e84f, 0xd9a679, 0xb5e3ff, 0xe8457c, 0x2fae7f, 0xf3e6c4, 0xe05cf0,
];

/// Cool against warm.
const TEAM_COLOURS: [[u32; 8]; 2] = [
    [0x4db2ff, 0x3fe0d0, 0x8a92ff, 0x6fdc8a, 0xa5dcff, 0x3d84f5, 0x2fb5a5, 0xb4a5ff],
    [0xff6b57, 0xffb03c, 0xff7eb0, 0xffdc5a, 0xe8455f, 0xff8a3c, 0xffb59e, 0xd9a05a],
];

/// A unit's angle and tint are brought up to date once in this many frames.
const REDRAW_FRAMES: u32 = 4;

pub fn declare(rules: &mut Rules) {
    rules.system("theme", theme).stage(Stage::Setup).writes::<Theme>();
    rules.system("draw-units", draw_units).stage(Stage::Show).reads::<Commander>();
    rules
        .system("draw-buildings", draw_buildings)
        .stage(Stage::Show)
        .reads::<(Commander, Base, Site, Owner, Health)>()
        .writes::<(Shape, Bar, Label)>();
    rules.system("clear-ruins", clear_ruins).stage(Stage::Show).despawns();
}

pub fn seat_colour(seat: u32) -> Colour {
    Colour::rgb(SEAT_COLOURS[seat as usize % SEAT_COLOURS.len()])
}

/// The colour of the seat in this place of a team.
pub fn team_colour(team: u32, place: usize) -> Colour {
    Colour::rgb(TEAM_COLOURS[team as usize % 2][place % 8])
}

pub fn lighten(colour: Colour, share: f32) -> Colour {
    mix(colour, Colour::WHITE, share)
}

fn mix(from: Colour, to: Colour, share: f32) -> Colour {
    let from = from.0.to_be_bytes();
    let to = to.0.to_be_bytes();
    let channel = |index: usize| {
        (f32::from(from[index]) * (1.0 - share) + f32::from(to[index]) * share).round() as u8
    };
    Colour(u32::from_be_bytes(std::array::from_fn(channel)))
}

/// At most `most` of the items, evenly spread.
pub fn sample<T>(items: &[T], most: usize) -> impl Iterator<Item = &T> {
    items.iter().step_by(items.len().div_ceil(most).max(1))
}

/// How much larger text and markers must be on this map than on a small one, to be legible.
pub fn zoom(world: World) -> f32 {
    (world.map().size.x / 80.0).max(1.0)
}

pub fn unit_shape(kind: Kind, fill: Colour) -> Shape {
    let (form, size) = match kind {
        Kind::Raider => (Form::Triangle, vec2(0.8, 0.7)),
        Kind::Gunner => (Form::Circle, Vec2::splat(0.6)),
        Kind::Guard => (Form::Rect, Vec2::splat(0.64)),
    };
    Shape { form, size, fill, layer: 1, ..Shape::default() }
}

fn theme(world: World) {
    world.set_single(Theme {
        floor: FLOOR,
        grid: Colour::rgb(0x182321),
        wall: Colour::rgb(0x2b3835),
        edge: Colour::rgb(0x4a5f59),
    });
}

fn draw_units(
    world: World,
    units: &mut Query<(&Position, &Owner, &Unit, &Selection, &Health, &mut Shape)>,
) {
    // For each seat: the stroke and the fills, from badly hurt to whole, of a plain and of a
    // selected unit. A page leaves the strokes off a distant crowd, so the fill must tell them
    // apart too.
    let palette = |(commander, (_, player)): (&Commander, (Seat, retick_sdk::Player))| {
        let fills = |colour| [0.55, 0.3, 0.0].map(|share| mix(colour, FLOOR, share));
        let plain = (Colour::default(), fills(commander.colour));
        [
            plain,
            if player.computer {
                plain
            } else {
                (Colour::WHITE, fills(lighten(commander.colour, 0.65)))
            },
        ]
    };
    let palettes: Vec<_> = Commander::all(world).iter().zip(world.players()).map(palette).collect();
    let mut turn = world.tick().0;
    units.each(|_, (position, owner, unit, selection, health, shape)| {
        let (stroke, fills) = &palettes[owner.seat.0 as usize][usize::from(selection.chosen)];
        turn = turn.wrapping_add(1);
        if turn.is_multiple_of(REDRAW_FRAMES) || shape.stroke != *stroke {
            shape.stroke = *stroke;
            shape.fill = fills[((health.fraction() * 3.0) as usize).min(2)];
            let heading = unit.towards - position.at;
            if unit.kind == Kind::Raider
                && unit.stance != Stance::Resting
                && heading.length_squared() > 0.1
            {
                shape.angle = compass_point(heading);
            }
        }
    });
}

/// The nearest of eight angles to a direction.
fn compass_point(direction: Vec2) -> f32 {
    const STEEP: f32 = 2.414;
    let Vec2 { x, y } = direction.abs();
    let eighths = f32::from(u8::from(y * STEEP > x) + u8::from(y > x * STEEP));
    (if direction.x < 0.0 { 4.0 - eighths } else { eighths } * FRAC_PI_4).copysign(direction.y)
}

fn draw_buildings(world: World) {
    if !world.tick().0.is_multiple_of(REDRAW_FRAMES) {
        return;
    }
    let commanders = Commander::all(world);
    let players = world.players();
    let zoom = zoom(world);
    for (entity, base) in world.all::<Base>() {
        let (Some(Owner { seat, .. }), Some(health)) =
            (world.get(entity), world.get::<Health>(entity))
        else {
            continue;
        };
        let Commander { colour, building, .. } = commanders[seat.0 as usize];
        let size = Vec2::splat(BASE_RADIUS * 2.0);
        let above = |height: f32| vec2(0.0, -BASE_RADIUS - height * zoom);
        let name = players[seat.0 as usize].1.name.as_str();
        world.set(
            entity,
            Shape {
                size,
                fill: mix(colour, FLOOR, 0.7),
                stroke: colour,
                glow: 1.2,
                layer: 2,
                ..Shape::default()
            },
        );
        world.set(
            entity,
            Bar { fraction: health.fraction(), offset: above(0.6), width: size.x * zoom, colour },
        );
        world.set(
            entity,
            Label {
                text: name.into(),
                offset: above(1.6),
                size: zoom,
                colour: lighten(colour, 0.6),
            },
        );
        let emblem = unit_shape(building, lighten(colour, 0.3));
        world.set(
            base.emblem,
            Shape { size: emblem.size * 2.8, angle: -2.0 * FRAC_PI_4, layer: 3, ..emblem },
        );
    }
    for (entity, site) in world.all::<Site>() {
        let colour_of =
            |seat: Option<Seat>| seat.map_or(NEUTRAL, |seat| commanders[seat.0 as usize].colour);
        let holder = world.get::<Owner>(entity).map(|owner| owner.seat);
        let colour = colour_of(holder);
        let size = Vec2::splat(SITE_RADIUS * 2.0);
        world.set(
            entity,
            Shape {
                size,
                fill: colour.opacity(0.08),
                stroke: colour.opacity(0.4),
                layer: -1,
                ..Shape::default()
            },
        );
        let fill = mix(colour, FLOOR, if holder.is_some() { 0.3 } else { 0.7 });
        world.set(
            site.core,
            Shape {
                form: Form::Diamond,
                size: Vec2::splat(2.0),
                fill,
                stroke: colour,
                layer: 2,
                ..Shape::default()
            },
        );
        let text = if holder.is_some() { "Site" } else { "Free site" };
        let offset = vec2(0.0, SITE_RADIUS + 0.7 * zoom);
        world.set(
            entity,
            Label { text: text.into(), offset, size: 0.8 * zoom, colour: colour.opacity(0.8) },
        );
        if site.claim == 0 {
            world.remove::<Bar>(entity);
        } else {
            let fraction = site.claim as f32 / FULL_CLAIM as f32;
            world.set(
                entity,
                Bar {
                    fraction,
                    offset: -offset,
                    width: 4.0 * zoom,
                    colour: colour_of(site.claimant),
                },
            );
        }
    }
}

fn clear_ruins(world: World, bases: &mut Query<(&Base, &Health)>) {
    bases.each(|_, (base, health)| {
        if health.left == 0 {
            world.despawn(base.emblem);
        }
    });
}
