//! All that is served over HTTP and WebSockets, but for the admin's routes and the replays.

pub(crate) mod access;
pub(crate) mod join_routes;
mod key_cookie;
pub(crate) mod listener;
pub mod local;
pub mod page;
pub mod page_socket;
pub mod protocol;
pub(crate) mod visitor;
