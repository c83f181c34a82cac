//! Join addresses, and the pins in them.

use std::fmt;
use std::num::NonZeroU16;
use std::str::FromStr;

use retick_core::text::printable;
use url::{Host, Url};

const SCHEME: &str = "retick://";
const MAX_ADDRESS_BYTES: usize = 1024;

/// Where a match is and how to get in: `retick://HOST:PORT/MATCH?token=TOKEN&pin=PIN`.
///
/// `Display` gives that text, token and all. `Debug` and errors leave the token out.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct JoinAddress {
    /// The server's name or IP address, without brackets.
    pub host: String,
    /// Its UDP port.
    pub port: u16,
    /// The match.
    pub match_name: String,
    /// The secret of a seat, or none to spectate.
    pub token: Option<String>,
    /// The only certificate that the server may show.
    pub pin: Pin,
}

/// The SHA-256 fingerprint of a certificate. As text it is 64 hex digits, with or without colons.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pin([u8; 32]);

/// What is wrong with a join address.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the address {0}; it should read retick://HOST:PORT/MATCH?token=…&pin=…")]
pub struct AddressError(AddressProblem);

/// The cause of an [`AddressError`]. No text may quote the token, which is a secret.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
enum AddressProblem {
    #[error("is longer than {MAX_ADDRESS_BYTES} bytes")]
    TooLong,
    #[error("does not begin with retick://")]
    WrongScheme,
    #[error(transparent)]
    Server(#[from] HostPortError),
    #[error("names no match")]
    NoMatch,
    #[error("has a part other than `token` and `pin`")]
    UnknownPart,
    #[error("has more than one `{0}`")]
    RepeatedKey(String),
    #[error("has a malformed token")]
    MalformedToken,
    #[error("has no pin (in a shell it needs quotes, because of the &)")]
    NoPin,
    #[error("has a pin that is not 64 hex digits")]
    MalformedPin,
}

/// What is wrong with a `HOST:PORT`. Its text continues a sentence about an address.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum HostPortError {
    #[error("has no port")]
    NoPort,
    #[error("needs a port from 1 to 65535")]
    BadPort,
    #[error("has the malformed host `{0}`")]
    MalformedHost(String),
}

impl HostPortError {
    /// Says which part of a rejected `HOST:PORT` is at fault. The `url` crate's own error would
    /// mislead: it blames the port for an IPv6 address without brackets.
    fn diagnose(server: &str) -> Self {
        match server.rsplit_once(':') {
            None => Self::NoPort,
            Some(_) if server.ends_with(']') => Self::NoPort,
            Some((_, port)) if port.parse::<NonZeroU16>().is_err() => Self::BadPort,
            Some((host, _)) => Self::MalformedHost(printable(host, 80)),
        }
    }
}

impl JoinAddress {
    /// The address at which a match is watched.
    #[doc(hidden)]
    pub fn new(host: String, port: u16, match_name: String, pin: Pin) -> Self {
        Self { host, port, match_name, token: None, pin }
    }

    /// `HOST:PORT`.
    pub fn server(&self) -> String {
        let Self { host, port, .. } = self;
        if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") }
    }
}

impl FromStr for JoinAddress {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        parse(text).map_err(AddressError)
    }
}

fn parse(text: &str) -> Result<JoinAddress, AddressProblem> {
    if text.len() > MAX_ADDRESS_BYTES {
        return Err(AddressProblem::TooLong);
    }
    // Addresses are pasted, and some shells pass the quotes on.
    let text = text
        .trim_matches(|letter: char| letter.is_whitespace() || "\u{feff}'\"<>".contains(letter));
    let rest = match text.split_at_checked(SCHEME.len()) {
        Some((scheme, rest)) if scheme.eq_ignore_ascii_case(SCHEME) => rest,
        _ => return Err(AddressProblem::WrongScheme),
    };
    let bad_server = || HostPortError::diagnose(rest.split(['/', '?']).next().unwrap_or(rest));
    // After the scheme, only the host or the port can make a URL invalid.
    let url = Url::parse(text).map_err(|_| bad_server())?;
    let (host, port) = host_and_port(&url).ok_or_else(bad_server)?;
    let match_name = url.path().strip_prefix('/').unwrap_or_default().trim_end_matches('/');
    if !is_word(match_name) {
        return Err(AddressProblem::NoMatch);
    }
    if url.fragment().is_some() {
        return Err(AddressProblem::UnknownPart);
    }

    let mut token = None;
    let mut pin = None;
    for (key, value) in url.query_pairs() {
        let slot = match key.to_ascii_lowercase().as_str() {
            "token" => &mut token,
            "pin" => &mut pin,
            _ => return Err(AddressProblem::UnknownPart),
        };
        if slot.is_some() {
            return Err(AddressProblem::RepeatedKey(key.into_owned()));
        }
        *slot = Some(value.into_owned());
    }
    if token.as_deref().is_some_and(|token| !is_word(token)) {
        return Err(AddressProblem::MalformedToken);
    }
    let pin = pin.ok_or(AddressProblem::NoPin)?;
    let pin = pin.parse().map_err(|AddressError(problem)| problem)?;
    Ok(JoinAddress { host, port, match_name: match_name.into(), token, pin })
}

/// Reads `HOST:PORT`. An IPv6 host must have brackets, and is returned without them.
pub fn split_server(server: &str) -> Result<(String, u16), HostPortError> {
    let invalid = || HostPortError::diagnose(server);
    let url = Url::parse(&format!("{SCHEME}{server}")).map_err(|_| invalid())?;
    if !url.path().is_empty() || url.query().is_some() || url.fragment().is_some() {
        return Err(invalid());
    }
    host_and_port(&url).ok_or_else(invalid)
}

/// The server of a URL, if it has a plain host, a port other than 0, and no user.
fn host_and_port(url: &Url) -> Option<(String, u16)> {
    if !url.username().is_empty() || url.password().is_some() {
        return None;
    }
    let host = match url.host()? {
        // With a scheme that it does not know, the `url` crate allows much punctuation in a name.
        Host::Domain(name) if !is_word(name) => return None,
        Host::Domain(name) => name.to_owned(),
        Host::Ipv4(address) => address.to_string(),
        Host::Ipv6(address) => address.to_string(),
    };
    let port = url.port().filter(|&port| port != 0)?;
    Some((host, port))
}

/// Whether the text can stand in an address with no escaping.
fn is_word(text: &str) -> bool {
    !text.is_empty()
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte))
}

impl fmt::Display for JoinAddress {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let token = self.token.as_ref().map(|token| format!("token={token}&")).unwrap_or_default();
        write!(formatter, "{SCHEME}{}/{}?{token}pin={}", self.server(), self.match_name, self.pin)
    }
}

impl fmt::Debug for JoinAddress {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let redacted = Self { token: self.token.as_ref().map(|_| "…".into()), ..self.clone() };
        redacted.to_string().fmt(formatter)
    }
}

impl Pin {
    /// The pin of a certificate in DER form.
    pub fn of(certificate: &[u8]) -> Self {
        let mut pin = [0; 32];
        pin.copy_from_slice(ring::digest::digest(&ring::digest::SHA256, certificate).as_ref());
        Self(pin)
    }
}

impl FromStr for Pin {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        let digits: Option<Vec<_>> =
            text.chars().filter(|&digit| digit != ':').map(|digit| digit.to_digit(16)).collect();
        let digits = digits.filter(|digits| digits.len() == 64);
        let digits = digits.ok_or(AddressError(AddressProblem::MalformedPin))?;
        Ok(Self(std::array::from_fn(|index| {
            (digits[2 * index] << 4 | digits[2 * index + 1]) as u8
        })))
    }
}

impl fmt::Display for Pin {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        for byte in self.0 {
            write!(formatter, "{byte:02x}")?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// SHA-256 of `abc`.
    const PIN: &str = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";

    #[test]
    fn an_address_is_read_as_it_is_written_or_pasted() {
        for text in [
            format!("retick://[::1]:9/4-ab?token=secret&pin={PIN}"),
            format!("retick://a.test:1/m?pin={PIN}"),
        ] {
            let address: JoinAddress = text.parse().unwrap();
            assert_eq!((address.to_string(), address.pin), (text.clone(), Pin::of(b"abc")));
            assert!(!format!("{address:?}").contains("secret"));
            let pasted = text
                .replace("retick", "Retick")
                .replace("pin=ba78", "PIN=BA:78:")
                .replace('?', "/?");
            assert_eq!(format!("\u{feff} '{pasted}'\r\n").parse(), Ok(address));
        }
    }

    #[test]
    fn a_server_is_a_host_and_a_port_and_nothing_more() {
        assert_eq!(split_server("Play.test:80"), Ok(("Play.test".into(), 80)));
        assert_eq!(split_server("127.0.0.1:9"), Ok(("127.0.0.1".into(), 9)));
        assert_eq!(split_server("[fd00::1]:9"), Ok(("fd00::1".into(), 9)));
        assert_eq!(split_server("a.test"), Err(HostPortError::NoPort));
        assert_eq!(split_server("a.test:1/m"), Err(HostPortError::BadPort));
        assert_eq!(split_server("it's:9"), Err(HostPortError::MalformedHost("it's".into())));
    }

    #[test]
    fn an_error_names_the_fault_and_never_the_token() {
        for (text, fault) in [
            ("", "does not begin with"),
            ("retick:é/h:1/m?token=secret", "does not begin with"),
            ("retick://h/m?token=secret", "has no port"),
            ("retick://[::1]/m?token=secret", "has no port"),
            ("retick://h:65536/m?token=secret", "needs a port"),
            ("retick://::1:5/m?token=secret", "malformed host `::1`"),
            ("retick://fd00::1:5/m?token=secret", "malformed host `fd00::1`"),
            ("retick://user@h:1/m?token=secret", "malformed host `user@h`"),
            ("retick://h:0/m?token=secret", "needs a port"),
            ("retick://h:1/m?token=secret#x", "other than"),
            ("retick://h:1?token=secret", "names no match"),
            ("retick://h:1/m?token=secret", "needs quotes"),
            ("retick://h:1/m?secret", "other than"),
            ("retick://h:1/m?token=secret&token=secret", "more than one `token`"),
            ("retick://h:1/m?token=&pin=0", "malformed token"),
            ("retick://h:1/m?token=secret&pin=abc", "not 64 hex digits"),
            (&"x".repeat(2000), "longer than"),
        ] {
            let error = text.parse::<JoinAddress>().unwrap_err().to_string();
            assert!(error.contains(fault) && !error.contains("secret"), "{error}");
        }
    }
}
