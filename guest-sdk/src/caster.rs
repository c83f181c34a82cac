//! Abilities as futures, and the system that polls them.

use std::future::poll_fn;
use std::ops::Deref;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use crate::common::{AIM, Body, Owner, Position};
use crate::registry::{self, Kind};
use crate::rules::Actors;
use crate::{Component, Control, Duration, Entity, Query, Seat, Tick, Vec2, World, host};

/// The entity that casts an ability. Every method of [`World`] works on it too.
#[derive(Clone, Copy)]
pub struct Caster {
    entity: Entity,
    owner: Owner,
    control: Control,
    timers: &'static str,
}

/// The component `ability.CONTROL`, from which pages draw cooldowns and channels. Each pair is a
/// first tick and the tick at which it is over.
#[derive(Component, Default)]
pub struct Timers {
    cooldown: [Tick; 2],
    channel: [Tick; 2],
}

impl Caster {
    /// The entity.
    pub fn id(self) -> Entity {
        self.entity
    }

    /// The seat that it belongs to.
    pub fn seat(self) -> Seat {
        self.owner.seat
    }

    /// Its seat and team, to put on what it creates.
    pub fn owner(self) -> Owner {
        self.owner
    }

    /// Where it is.
    pub fn position(self) -> Vec2 {
        self.get::<Position>(self.entity).unwrap_or_default().at
    }

    /// The way from it to the point that its player aims at now.
    pub fn aim(self) -> Vec2 {
        let aim = self.control(self.seat(), AIM);
        if aim.active { aim.at - self.position() } else { Vec2::ZERO }
    }

    /// Whether the ability's control is active in this frame.
    pub fn held(self) -> bool {
        self.control(self.seat(), self.control).active
    }

    /// The bodies of other teams within `radius` of it, nearest first.
    pub fn foes_within(self, radius: f32) -> Vec<Entity> {
        let bodies =
            self.within::<Body>(self.position(), radius).into_iter().map(|body| body.entity);
        bodies
            .filter(|body| {
                self.get::<Owner>(*body).is_some_and(|owner| owner.team != self.owner.team)
            })
            .collect()
    }

    /// Moves it by `offset`, or until it meets a wall. The ability must write [`Position`].
    pub fn teleport(self, offset: Vec2) {
        let start = self.position();
        let radius = self.get::<Body>(self.entity).map_or(0.0, |body| body.radius);
        let direction = offset.normalize_or_zero();
        let wall = self.raycast(start, start + offset + direction * radius);
        let at = wall
            .map_or(start + offset, |wall| start + direction * (wall.distance - radius).max(0.0));
        self.set(self.entity, Position { at });
    }

    /// Keeps the ability from being cast again for this long, from now.
    pub fn start_cooldown(self, duration: Duration) {
        self.change_timers(|timers| timers.cooldown = [self.tick(), self.tick() + duration]);
    }

    /// Goes on in the next frame.
    pub async fn next_frame(self) {
        let now = self.tick();
        self.wait_until(|| self.tick() > now).await;
    }

    /// Goes on after this long.
    pub async fn wait(self, duration: Duration) {
        let end = self.tick() + duration;
        self.wait_until(|| self.tick() >= end).await;
    }

    /// Goes on as soon as `ready` is true. It is asked now, and then once in each frame.
    pub async fn wait_until(self, mut ready: impl FnMut() -> bool) {
        poll_fn(|_| if ready() { Poll::Ready(()) } else { Poll::Pending }).await;
    }

    /// Waits, and shows players the progress.
    pub async fn channel(self, duration: Duration) {
        self.channel_while(duration, || true).await;
    }

    /// Channels while `unbroken`, asked in each frame, is true. Returns whether it got to the end.
    pub async fn channel_while(
        self,
        duration: Duration,
        mut unbroken: impl FnMut() -> bool,
    ) -> bool {
        let end = self.tick() + duration;
        self.change_timers(|timers| timers.channel = [self.tick(), end]);
        let _shown =
            self.on_end(|me| me.change_timers(|timers| timers.channel = Default::default()));
        while unbroken() {
            if self.tick() >= end {
                return true;
            }
            self.next_frame().await;
        }
        false
    }

    /// Runs `clean_up` when the result is dropped, as it is when the cast ends or is cancelled.
    #[must_use = "it runs when it is dropped, so bind it to a name"]
    pub fn on_end<F: FnOnce(Caster)>(self, clean_up: F) -> impl Drop + use<F> {
        struct Guard<F: FnOnce(Caster)>(Caster, Option<F>);
        impl<F: FnOnce(Caster)> Drop for Guard<F> {
            fn drop(&mut self) {
                if let Some(clean_up) = self.1.take() {
                    clean_up(self.0);
                }
            }
        }
        Guard(self, Some(clean_up))
    }

    fn timers(self) -> Timers {
        self.get_named(self.entity, self.timers).unwrap_or_default()
    }

    fn change_timers(self, change: impl FnOnce(&mut Timers)) {
        let mut timers = self.timers();
        change(&mut timers);
        self.set_named(self.entity, self.timers, &timers);
    }
}

impl Deref for Caster {
    type Target = World;

    fn deref(&self) -> &World {
        &World::NOW
    }
}

/// The system of one ability. It drops the casts of lost actors, then polls in entity order.
/// In the script's last frame it then drops the rest, while their guards can still reach the world.
pub fn system<Cast: Future<Output = ()> + 'static>(
    control: Control,
    timers: &'static str,
    start: fn(Caster) -> Cast,
) -> impl FnMut(World, &mut Query<Actors>) + 'static {
    let mut casts: Vec<(Entity, Pin<Box<Cast>>)> = Vec::new();
    move |world, actors| {
        casts.retain(|(entity, _)| actors.with(*entity, |_| ()).is_some());
        let control_index = registry::index(Kind::Control, control.name);
        let operating = host::operating(control_index);
        actors.each(|entity, (_, owner)| {
            let me = Caster { entity, owner: *owner, control, timers };
            let index = match casts.binary_search_by_key(&entity, |(entity, _)| *entity) {
                Ok(running) => running,
                Err(place)
                    if operating.unbounded_shr(owner.seat.0) & 1 == 1
                        && world.tick() >= me.timers().cooldown[1] =>
                {
                    casts.insert(place, (entity, Box::pin(start(me))));
                    place
                }
                Err(_) => return,
            };
            if casts[index].1.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_ready() {
                casts.remove(index);
            }
        });
        if casts.is_empty() {
            host::sleep_until_controls(&[control_index]);
        } else if world.retiring() {
            casts.clear();
        }
    }
}
