//! The game server: the page, the lobby behind it, and the matches.
//!
//! Start at `server`, which opens the data folder and runs everything else. Sockets are served on
//! tokio, the lobby has one thread, and matches take turns on a pool of threads.
//!
//! | Folder | Holds |
//! |---|---|
//! | `config` | The settings, and the TOML file that changes them |
//! | `http` | The listener, the routes, and each page's WebSocket |
//! | `quic` | The listener for native peers, and join addresses |
//! | `lobby` | The thread that runs the lobby's state machine and does its I/O |
//! | `matches` | Running matches: their frames, seats, views, saves and results |
//! | `registry` | Versions of scripts, variants and maps, and the trials of changes to them |
//! | `storage` | The data folder: the database, recordings, backups and health checks |
//! | `replays` | Listing recordings, and playing them to pages |
//! | `webhook` | Sending results to another program |
//! | `admin` | The admin's API |
//! | `cluster` | Running matches on other machines, through Valkey |
//! | `bots` | Bridges from IRC and Spring lobbies to the queue |

pub mod admin;
mod bots;
pub mod cluster;
mod config;
mod drain;
mod error;
pub mod http;
mod lobby;
pub mod matches;
mod metrics;
mod quic;
mod random;
mod registry;
mod replays;
mod server;
mod sockets;
pub mod storage;
mod webhook;

pub use cluster::Node;
pub use config::Config;
pub use config::cluster::parse_name as node_name;
pub use error::ServerError;
pub use random::random_word;
pub use replays::replay_server;
pub(crate) use server::ServerState;
pub use server::{AFTERMATH_MS, Server};
pub(crate) use sockets::bind_both;
pub use sockets::reachable;
