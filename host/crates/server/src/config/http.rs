//! The `[http]` section.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::path::PathBuf;
use std::time::Duration;

use ipnet::IpNet;
use retick_core::text::printable;
use retick_core::toml_file::FileError;
use serde::Deserialize;

use super::reader::{Key, Number, Reader};
use super::{Origins, PageFolder};

/// How the HTTP listener treats its clients.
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
    /// What is served in place of the built-in page.
    pub page: Option<PageFolder>,
    /// The other sites whose pages may use the players' routes.
    pub allowed_origins: Origins,
}

/// A set of IP addresses, written as single addresses or as networks such as `10.0.0.0/8`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Networks(Vec<IpNet>);

/// The section as it is in the file.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Section {
    certificate: Key<PathBuf>,
    key: Key<PathBuf>,
    trusted_proxies: Key<Addresses>,
    metrics_readers: Key<Addresses>,
    timeout_ms: Number,
    page: Key<PathBuf>,
    allowed_origins: Key<Addresses>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected an address in quotes, or a list of them")]
enum Addresses {
    One(String),
    Several(Vec<String>),
}

impl Addresses {
    fn texts(&self) -> &[String] {
        match self {
            Self::One(one) => std::slice::from_ref(one),
            Self::Several(several) => several,
        }
    }
}

impl Default for Settings {
    fn default() -> Self {
        let loopback: [IpAddr; 2] = [Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()];
        Self {
            tls: None,
            trusted_proxies: Networks::default(),
            metrics_readers: Networks(loopback.map(IpNet::from).into()),
            timeout: Duration::from_secs(10),
            page: None,
            allowed_origins: Origins::default(),
        }
    }
}

impl Section {
    pub(super) fn read(self, read: &Reader) -> Result<Settings, FileError> {
        let defaults = Settings::default();
        Ok(Settings {
            tls: read.key_pair(self.certificate, self.key)?,
            trusted_proxies: networks(self.trusted_proxies, defaults.trusted_proxies, read)?,
            metrics_readers: networks(self.metrics_readers, defaults.metrics_readers, read)?,
            timeout: read.millis_in(
                "timeout_ms",
                self.timeout_ms,
                100..=600_000,
                defaults.timeout,
            )?,
            page: self.page.map(|folder| read.path(&folder)).transpose()?.map(PageFolder),
            allowed_origins: origins(self.allowed_origins, read)?,
        })
    }
}

impl Networks {
    pub fn contains(&self, address: IpAddr) -> bool {
        // A socket that listens on IPv6 reports an IPv4 client as `::ffff:a.b.c.d`.
        let address = address.to_canonical();
        self.0.iter().any(|network| network.contains(&address))
    }
}

fn origins(written: Key<Addresses>, read: &Reader) -> Result<Origins, FileError> {
    let Some(written) = written else { return Ok(Origins::default()) };
    Origins::parse(written.get_ref().texts()).map_err(|why| read.error(&written, why))
}

fn networks(
    written: Key<Addresses>,
    default: Networks,
    read: &Reader,
) -> Result<Networks, FileError> {
    let Some(written) = written else { return Ok(default) };
    let mut networks = Vec::new();
    for text in written.get_ref().texts() {
        let Some(network) = parse_network(text) else {
            let why = format!(
                "`{}` is not an IP address such as 127.0.0.1, or a network such as 10.0.0.0/8",
                printable(text, 80)
            );
            return Err(read.error(&written, why));
        };
        networks.push(network);
    }
    Ok(Networks(networks))
}

/// Unlike `IpNet`'s own parser, it takes a lone address, brackets, and spaces around the parts.
fn parse_network(text: &str) -> Option<IpNet> {
    let parse_address = |text: &str| {
        let address: IpAddr = text.trim().trim_matches(['[', ']']).parse().ok()?;
        Some(address.to_canonical())
    };
    match text.split_once('/') {
        Some((address, bits)) => {
            IpNet::new(parse_address(address)?, bits.trim().parse().ok()?).ok()
        }
        None => parse_address(text).map(IpNet::from),
    }
}

#[cfg(test)]
mod tests {
    use crate::config::parse;

    #[test]
    fn a_network_holds_the_addresses_that_begin_as_it_does() {
        let proxies = |list: &str| {
            parse(&format!("\n[http]\ntrusted_proxies = {list}"))
                .map(|config| config.http.trusted_proxies)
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
