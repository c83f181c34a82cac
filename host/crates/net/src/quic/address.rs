//! Join addresses, and the pins in them.

use std::fmt;
use std::net::Ipv6Addr;
use std::str::FromStr;

use retick_core::text::printable;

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
pub struct AddressError(String);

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

fn parse(text: &str) -> Result<JoinAddress, String> {
    if text.len() > MAX_ADDRESS_BYTES {
        return Err(format!("is longer than {MAX_ADDRESS_BYTES} bytes"));
    }
    // Addresses are pasted, and some shells pass the quotes on.
    let text = text
        .trim_matches(|letter: char| letter.is_whitespace() || "\u{feff}'\"<>".contains(letter));
    let scheme = text
        .split_at_checked(SCHEME.len())
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case(SCHEME));
    let (_, rest) = scheme.ok_or("does not begin with retick://")?;
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (server, match_name) = rest.split_once('/').unwrap_or((rest, ""));
    let (host, port) = split_server(server)?;
    let match_name = match_name.trim_end_matches('/');
    if !is_word(match_name) {
        return Err("names no match".into());
    }
    let mut token = None;
    let mut pin = None;
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        let (key, value) = pair.split_once('=').unwrap_or(("", ""));
        let place = match key.to_ascii_lowercase().as_str() {
            "token" => &mut token,
            "pin" => &mut pin,
            _ => return Err("has a part other than `token` and `pin`".into()),
        };
        if place.replace(value).is_some() {
            return Err(format!("has more than one `{key}`"));
        }
    }
    if token.is_some_and(|token| !is_word(token)) {
        return Err("has a malformed token".into());
    }
    let pin = pin.ok_or("has no pin (in a shell it needs quotes, because of the &)")?.parse();
    let pin = pin.map_err(|AddressError(problem)| problem)?;
    Ok(JoinAddress {
        host,
        port,
        match_name: match_name.into(),
        token: token.map(str::to_owned),
        pin,
    })
}

/// Reads `HOST:PORT`. The error continues a sentence about an address.
pub fn split_server(server: &str) -> Result<(String, u16), String> {
    let (host, port) =
        server.rsplit_once(':').filter(|_| !server.ends_with(']')).ok_or("has no port")?;
    let port = port.parse().ok().filter(|&port| port != 0).ok_or("needs a port from 1 to 65535")?;
    match host.strip_prefix('[').and_then(|host| host.strip_suffix(']')) {
        Some(inner) if inner.parse::<Ipv6Addr>().is_ok() => Ok((inner.into(), port)),
        None if is_word(host) => Ok((host.into(), port)),
        _ => Err(format!("has the malformed host `{}`", printable(host, 80))),
    }
}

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
        Self { token: self.token.as_ref().map(|_| "…".into()), ..self.clone() }
            .to_string()
            .fmt(formatter)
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
        let digits =
            digits.ok_or_else(|| AddressError("has a pin that is not 64 hex digits".into()))?;
        Ok(Self(std::array::from_fn(|index| {
            (digits[2 * index] << 4 | digits[2 * index + 1]) as u8
        })))
    }
}

impl fmt::Display for Pin {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(formatter, "{byte:02x}"))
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
    fn an_error_names_the_fault_and_never_the_token() {
        for (text, fault) in [
            ("", "does not begin with"),
            ("retick:é/h:1/m?token=secret", "does not begin with"),
            ("retick://h/m?token=secret", "has no port"),
            ("retick://[::1]/m?token=secret", "has no port"),
            ("retick://h:65536/m?token=secret", "needs a port"),
            ("retick://::1:5/m?token=secret", "malformed host `::1`"),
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
