//! What the server and the commands share of TLS: certificate files, and which servers a client
//! trusts.

pub mod pem;
pub mod trust;
