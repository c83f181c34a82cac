//! All that is served over HTTP and WebSockets, except the admin's API and the replays.
//!
//! A request comes through the `listener` to one of the `routes`. The `page` is static files. Its
//! WebSocket is a `page_socket`, which speaks the `protocol`, and which a `visitor` joins to the
//! lobby and to a match. A page that runs the match itself has a `tunnel` in it. `local` serves the
//! same page for commands that have no lobby. `standings` has leaderboards and players' histories.
//! `own_page` serves an admin's folder in place of the page.

pub(crate) mod access;
pub(crate) mod headers;
mod join_routes;
mod key_cookie;
pub(crate) mod listener;
pub mod local;
mod own_page;
pub mod page;
pub mod page_socket;
pub mod protocol;
mod routes;
pub mod standings;
pub(crate) mod tunnel;
pub(crate) mod visitor;

pub(crate) use routes::routes;
