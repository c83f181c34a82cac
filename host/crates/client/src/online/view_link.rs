//! A link to a match on a server's page.

use retick_net::quic::JoinAddress;
use serde_json::{Value, json};

use super::server_url::ServerUrl;

/// A seat in a match, or a place among those who watch it.
pub enum ViewLink {
    Seat { token: String },
    Watch { name: String },
}

impl ViewLink {
    /// What a link to a server's page leads to, if that is a match.
    pub fn of(link: &ServerUrl) -> Option<Self> {
        let seat = link.parameter("seat").map(|token| Self::Seat { token });
        seat.or_else(|| link.parameter("watch").map(|name| Self::Watch { name }))
    }

    /// Where a browser opens it.
    pub fn url(&self, server: &ServerUrl) -> String {
        let (key, value) = match self {
            Self::Seat { token } => ("seat", token),
            Self::Watch { name } => ("watch", name),
        };
        let mut fragment = url::form_urlencoded::Serializer::new(String::new());
        format!("{}#{}", server.url(), fragment.append_pair(key, value).finish())
    }

    /// The type and the fields of the request that follows it.
    pub(super) fn request(&self) -> (&'static str, Value) {
        match self {
            Self::Seat { token } => ("resume", json!({ "token": token })),
            Self::Watch { name } => ("watch", json!({ "name": name })),
        }
    }
}

impl From<JoinAddress> for ViewLink {
    fn from(JoinAddress { token, match_name, .. }: JoinAddress) -> Self {
        token.map_or(Self::Watch { name: match_name }, |token| Self::Seat { token })
    }
}
