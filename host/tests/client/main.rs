//! `retick::client`, in a local match, over a game's own transport and on a real server.

mod embedding;
mod local;
mod online;
mod support;
