//! The plug-in in an app with no window, on local matches and on a real server's.

mod bluff;
mod harness;
mod input;
mod mirror;
mod reload;
mod server;
