//! Turns tickets into matches. It has no socket or clock: tickets and the time go in, and events
//! come out.
//!
//! ```
//! use std::time::Duration;
//! use retick::queue::{Event, Member, Offer, PlayerId, Queue, QueueOptions, Ticket, TicketId};
//! use retick::{Engine, EngineOptions, Library};
//!
//! let library = Library::builtin(&Engine::new(EngineOptions::default())?);
//! let offer = Offer::of(library.variants());
//! let mut queue = Queue::new(offer, Some(Box::new(library.scorer()?)), QueueOptions::default());
//! let now = Duration::ZERO;
//! for (id, name, order) in [(1, "Ada", "1v1 +10, mod = arena +5"), (2, "Bo", "map = canyon required")] {
//!     queue.join(Ticket::new(TicketId(id), vec![Member::new(PlayerId(id), name)], order.parse()?), now)?;
//! }
//! let Some(Event::Start(start)) = queue.poll(now, &[], 1) else { panic!("they suit each other") };
//! assert_eq!((start.game.map.as_str(), start.game.seats()), ("canyon", 2));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub use retick_queue::{
    Attribute, Candidate, Comparison, Condition, Event, Game, Listing, MAX_DEADLINE, MAX_WEIGHT,
    MAX_WISHES, MapEntry, Member, Nearest, Need, Offer, Operand, OptionsByVariant, Order, PlayerId,
    Queue, QueueOptions, Rater, Rating, RatingWindow, Room, RoomId, Running, Scorer, Size, Start,
    Status, Ticket, TicketError, TicketId, Wish, time_left,
};
