//! The `[http]` section.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use retick_core::text::printable;
use retick_core::toml_file::FileError;
use serde::Deserialize;
use toml::Spanned;

use super::reader::{Key, Number, Reader};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settings {
    /// The PEM files of the certificate for HTTPS and of its key.
    pub tls: Option<[PathBuf; 2]>,
    /// Those whose `X-Forwarded-For` is believed.
    pub trusted_proxies: Networks,
    /// Those who may read `/metrics`.
    pub metrics_readers: Networks,
    /// How long a client has for a handshake or a request, and may be idle between requests.
    pub timeout: Duration,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Networks(Vec<Network>);

/// The addresses that share their first `bits` with this one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Network {
    address: IpAddr,
    bits: u32,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Written {
    certificate: Key<PathBuf>,
    key: Key<PathBuf>,
    trusted_proxies: Key<Addresses>,
    metrics_readers: Key<Addresses>,
    timeout_ms: Number,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected an address in quotes, or a list of them")]
enum Addresses {
    One(String),
    Several(Vec<String>),
}

impl Default for Settings {
    fn default() -> Self {
        let own = [Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()].map(Network::only);
        Self {
            tls: None,
            trusted_proxies: Networks::default(),
            metrics_readers: Networks(own.into()),
            timeout: Duration::from_secs(10),
        }
    }
}

impl Written {
    pub(super) fn read(self, read: &Reader) -> Result<Settings, FileError> {
        let usual = Settings::default();
        let networks = |written: Spanned<Addresses>| {
            let texts = match written.get_ref() {
                Addresses::One(one) => std::slice::from_ref(one),
                Addresses::Several(several) => several,
            };
            let networks: Result<_, String> = texts.iter().map(|text| text.parse()).collect();
            networks.map(Networks).map_err(|why| read.error(&written, why))
        };
        Ok(Settings {
            tls: read.key_pair(self.certificate, self.key)?,
            trusted_proxies: self.trusted_proxies.map_or(Ok(usual.trusted_proxies), networks)?,
            metrics_readers: self.metrics_readers.map_or(Ok(usual.metrics_readers), networks)?,
            timeout: read.millis_in("timeout_ms", self.timeout_ms, 100..=600_000, usual.timeout)?,
        })
    }
}

impl Networks {
    pub fn contains(&self, address: IpAddr) -> bool {
        self.0.iter().any(|network| network.contains(address))
    }
}

impl Network {
    fn only(address: IpAddr) -> Self {
        Self { address, bits: if address.is_ipv4() { 32 } else { 128 } }
    }

    fn contains(self, address: IpAddr) -> bool {
        let same_bits = match (self.address, address.to_canonical()) {
            (IpAddr::V4(own), IpAddr::V4(other)) => {
                (own.to_bits() ^ other.to_bits()).leading_zeros()
            }
            (IpAddr::V6(own), IpAddr::V6(other)) => {
                (own.to_bits() ^ other.to_bits()).leading_zeros()
            }
            _ => return false,
        };
        same_bits >= self.bits
    }
}

impl FromStr for Network {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (address, bits) =
            text.split_once('/').map_or((text, None), |(address, bits)| (address, Some(bits)));
        let only = address
            .trim()
            .trim_matches(['[', ']'])
            .parse()
            .ok()
            .map(|it: IpAddr| Self::only(it.to_canonical()));
        let network = only.and_then(|only| {
            let bits = bits.map_or(Some(only.bits), |bits| bits.trim().parse().ok());
            bits.filter(|bits| *bits <= only.bits).map(|bits| Self { bits, ..only })
        });
        network.ok_or_else(|| {
            format!(
                "`{}` is not an IP address such as 127.0.0.1, or a network such as 10.0.0.0/8",
                printable(text, 80)
            )
        })
    }
}

#[cfg(test)]
mod tests {
    use crate::config::parse;

    #[test]
    fn a_network_holds_the_addresses_that_begin_as_it_does() {
        let proxies = |list: &str| {
            parse(&format!("\n[http]\ntrusted_proxies = {list}")).map(|it| it.http.trusted_proxies)
        };
        let networks = proxies("['10.1.0.0 / 15', ' 192.0.2.1', 'fd00::/8']").unwrap();
        let holds = |address: &str| networks.contains(address.parse().unwrap());
        assert!(
            ["10.0.0.0", "10.1.255.255", "192.0.2.1", "::ffff:10.1.2.3", "fdff::1"]
                .into_iter()
                .all(holds)
        );
        assert!(
            !["10.2.0.0", "192.0.2.0", "fe00::", "::a01:0", "253.0.0.0"].into_iter().any(holds)
        );
        assert!(proxies("'0.0.0.0/0'").unwrap().contains([203, 0, 113, 9].into()));
        for bad in ["localhost", "10.0.0.0/33", "10.0.0.0/", "10.0.0.1:80"] {
            let error = proxies(&format!("['{bad}']")).unwrap_err();
            assert!(
                error.starts_with(&format!("retick.toml:3: `{bad}` is not an IP address")),
                "{error}"
            );
        }
    }
}
