//! The requests and replies of `/admin/api`, shared by the routes and by `retick admin`.
//!
//! Their JSON is documented in `docs/admins/reference/api.md`. The admin page gets the same types
//! from `host/web/protocol.d.ts`, which the test `page_types` generates.

mod replies;
mod requests;

pub use replies::*;
pub use requests::*;
pub use retick_lobby::admin::{Launched, LaunchedSeat, PlayerRow, TicketRow};

// The rows that replies pass on as other modules make them.
pub use crate::cluster::{ClusterRow, NodeRow};
pub use crate::lobby::MatchRow;
pub use crate::registry::{AuditEntry, FaultRecord, FileEntry, Usage, VariantEntry, Version};
pub use crate::storage::database::{Ban, Mute};
