//! Draws the map, the component `view.shape` and the event `view.burst`.

use bevy::camera::ScalingMode;
use bevy::prelude::*;
use bevy_retick::{MapPlane, MatchLoaded, MirrorApp, OnMap, Session, script_row};

script_row! {
    #[derive(Component)]
    struct Shape as "view.shape" { form: u32, size: Vec2, angle: f32, fill: u32, layer: i32 }

    #[derive(Message)]
    struct Burst as "view.burst" { at: Vec2, radius: f32, colour: u32, millis: u32 }
}

/// The heights of what is not a shape. A shape's height is its layer.
const FLOOR_HEIGHT: f32 = -900.0;
const WALL_HEIGHT: f32 = -800.0;
const RING_HEIGHT: f32 = 900.0;

pub fn plugin(app: &mut App) {
    app.mirror_component::<Shape>().mirror_event::<Burst>();
    app.insert_resource(ClearColor(Color::BLACK));
    app.add_systems(Startup, set_up);
    app.add_systems(Update, (draw_map, draw_shapes, hide_shapes, start_rings, spread_rings));
}

#[derive(Resource)]
struct Outlines {
    /// One unit across, in the order of a shape's `form`.
    forms: [Handle<Mesh>; 4],
    ring: Handle<Mesh>,
}

/// The floor or a wall.
#[derive(Component)]
struct Scenery;

#[derive(Component)]
struct Ring {
    radius: f32,
    life: Timer,
}

fn set_up(mut commands: Commands, mut meshes: ResMut<Assets<Mesh>>) {
    commands.spawn(Camera2d);
    let forms = [
        meshes.add(Circle::new(0.5)),
        meshes.add(Rectangle::new(1.0, 1.0)),
        meshes.add(Triangle2d::new(vec2(0.5, 0.0), vec2(-0.5, 0.5), vec2(-0.5, -0.5))),
        meshes.add(Rhombus::new(1.0, 1.0)),
    ];
    commands.insert_resource(Outlines { forms, ring: meshes.add(Annulus::new(0.92, 1.0)) });
}

/// Scripts give a colour as 0xRRGGBBAA.
fn colour(word: u32) -> Color {
    let [red, green, blue, alpha] = word.to_be_bytes();
    Color::srgba_u8(red, green, blue, alpha)
}

fn draw_map(
    mut loads: MessageReader<MatchLoaded>,
    mut session: ResMut<Session>,
    plane: Res<MapPlane>,
    camera: Single<(&mut Transform, &mut Projection)>,
    old_scenery: Query<Entity, With<Scenery>>,
    mut commands: Commands,
) {
    let (Some(_), Some(picture)) = (loads.read().last(), session.picture()) else { return };
    for entity in &old_scenery {
        commands.entity(entity).despawn();
    }
    let mut add_scenery = |area: Rect, word, height| {
        let transform = Transform::from_translation(plane.to_world(area.center(), height));
        commands.spawn((Scenery, Sprite::from_color(colour(word), area.size()), transform));
    };
    let map = Rect::from_corners(Vec2::ZERO, picture.map_size().into());
    add_scenery(map, 0x1c2230ff, FLOOR_HEIGHT);
    for wall in picture.walls() {
        add_scenery(Rect::from_corners(wall.min.into(), wall.max.into()), 0x3a4256ff, WALL_HEIGHT);
    }

    let (mut transform, mut projection) = camera.into_inner();
    transform.translation = plane.to_world(map.center(), 0.0);
    *projection = Projection::Orthographic(OrthographicProjection {
        scaling_mode: ScalingMode::AutoMin { min_width: map.width(), min_height: map.height() },
        ..OrthographicProjection::default_2d()
    });
}

type NeedsDrawing = (With<OnMap>, Or<(Changed<Shape>, Added<OnMap>)>);

/// The plug-in moves each entity. Its looks, height, rotation and scale are ours to set.
fn draw_shapes(
    mut shapes: Query<(Entity, &Shape, &mut Transform), NeedsDrawing>,
    outlines: Res<Outlines>,
    mut materials: ResMut<Assets<ColorMaterial>>,
    mut commands: Commands,
) {
    for (entity, shape, mut transform) in &mut shapes {
        transform.translation.z = shape.layer as f32;
        // A script's angles are clockwise.
        transform.rotation = Quat::from_rotation_z(-shape.angle);
        transform.scale = shape.size.extend(1.0);
        let mesh = outlines.forms.get(shape.form as usize).unwrap_or(&outlines.forms[0]);
        let material = materials.add(colour(shape.fill));
        let looks = (Mesh2d(mesh.clone()), MeshMaterial2d(material));
        commands.entity(entity).insert(looks);
    }
}

type HasNothingToShow = (With<Mesh2d>, Without<Ring>, Or<(Without<Shape>, Without<OnMap>)>);

/// An entity can outlive its shape or its position.
fn hide_shapes(hidden: Query<Entity, HasNothingToShow>, mut commands: Commands) {
    for entity in &hidden {
        commands.entity(entity).remove::<Mesh2d>();
    }
}

fn start_rings(
    mut bursts: MessageReader<Burst>,
    plane: Res<MapPlane>,
    outlines: Res<Outlines>,
    mut materials: ResMut<Assets<ColorMaterial>>,
    mut commands: Commands,
) {
    for burst in bursts.read() {
        let life = Timer::from_seconds(burst.millis as f32 / 1000.0, TimerMode::Once);
        let centre = plane.to_world(burst.at, RING_HEIGHT);
        commands.spawn((
            Ring { radius: burst.radius, life },
            Mesh2d(outlines.ring.clone()),
            MeshMaterial2d(materials.add(colour(burst.colour))),
            Transform::from_translation(centre).with_scale(Vec3::ZERO),
        ));
    }
}

fn spread_rings(
    mut rings: Query<(Entity, &mut Ring, &mut Transform)>,
    time: Res<Time>,
    mut commands: Commands,
) {
    for (entity, mut ring, mut transform) in &mut rings {
        ring.life.tick(time.delta());
        transform.scale = Vec3::splat(ring.radius * ring.life.fraction());
        if ring.life.is_finished() {
            commands.entity(entity).despawn();
        }
    }
}
