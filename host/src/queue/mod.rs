//! Turns tickets into matches.

pub mod old;

pub use old::TicketId;
