//! The TLS code that the server and the commands share: certificate files, and which servers a
//! client trusts.

pub mod pem;
pub mod trust;
