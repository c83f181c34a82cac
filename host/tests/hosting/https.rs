//! HTTPS without a proxy, and the commands as its clients.

use std::fs;
use std::io::{self, Write};
use std::net::TcpStream;
use std::sync::Arc;

use rcgen::{BasicConstraints, CertificateParams, DnType, IsCa, Issuer, KeyPair};
use tokio_rustls::rustls::crypto::ring;
use tokio_rustls::rustls::pki_types::CertificateDer;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};

use crate::support::{ask, assert_contains, expect_exit, hello, rest_of, start, until, upgrade};

const CONFIG: &str = "[http]\ncertificate = 'chain.pem'\nkey = 'key.pem'";

/// The PEM of a certificate for `localhost`, of its key, and of the new authority that has issued it.
pub struct Issued {
    pub chain: String,
    pub key: String,
    pub authority: String,
}

fn authority() -> (CertificateParams, KeyPair) {
    let mut params = CertificateParams::new(["localhost".to_owned()]).unwrap();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.distinguished_name.push(DnType::CommonName, "a test's authority");
    (params, KeyPair::generate().unwrap())
}

impl Issued {
    pub fn new() -> Self {
        let ((params, secret), key) = (authority(), KeyPair::generate().unwrap());
        let authority = params.self_signed(&secret).unwrap().pem();
        let own = CertificateParams::new(["localhost".to_owned()]).unwrap();
        let chain = own.signed_by(&key, &Issuer::new(params, secret)).unwrap().pem();
        Self { chain, key: key.serialize_pem(), authority }
    }

    pub fn files(&self) -> [(&str, &[u8]); 3] {
        [("chain.pem", &self.chain), ("key.pem", &self.key), ("authority.pem", &self.authority)]
            .map(|(name, pem)| (name, pem.as_bytes()))
    }

    /// It fails unless the server shows a certificate from this authority.
    pub fn secure(&self, mut stream: TcpStream) -> io::Result<StreamOwned<ClientConnection, TcpStream>> {
        let mut roots = RootCertStore::empty();
        roots.add(CertificateDer::from_pem_slice(self.authority.as_bytes()).unwrap()).unwrap();
        #[allow(deprecated, reason = "a test needs no post-quantum key exchange")]
        let config = ClientConfig::builder_with_provider(ring::default_provider().into());
        let config = config.with_safe_default_protocol_versions().unwrap().with_root_certificates(roots);
        let config = Arc::new(config.with_no_client_auth());
        let mut connection = ClientConnection::new(config, "localhost".try_into().unwrap()).unwrap();
        connection.complete_io(&mut stream)?;
        Ok(StreamOwned::new(connection, stream))
    }
}

#[test]
fn the_page_is_served_over_tls_and_a_renewed_certificate_is_taken_once_it_is_whole() {
    let (old, new) = (Issued::new(), Issued::new());
    let server = start(&format!("{CONFIG}\ntimeout_ms = 2000"), &old.files());
    let mut stalled = server.dial(3);
    stalled.write_all(&[0x16, 3, 1]).unwrap();
    assert_contains(&ask(old.secure(server.dial(2)).unwrap(), "GET /", &[]).1, "<title>Retick</title>");
    let mut socket = upgrade(old.secure(server.dial(2)).unwrap(), "/ws", &[("Origin", "https://localhost")]).unwrap();
    assert_contains(&ask(server.dial(2), "GET /watch?a", &[]).1, "location: https://localhost/watch?a\r\n");
    assert_eq!(ask(server.dial(1), "GET /healthz", &[]).0, 200);

    fs::write(server.path("chain.pem"), &new.chain).unwrap();
    until("half a renewal is noticed", || {
        old.secure(server.dial(2)).unwrap();
        server.log().contains("the old certificate stays in use").then_some(())
    });
    fs::write(server.path("key.pem"), &new.key).unwrap();
    until("the new certificate is shown", || new.secure(server.dial(2)).ok());
    assert_eq!(hello(&mut socket)["type"], "you");
    assert_eq!(rest_of(stalled), "");
}

#[test]
fn admin_and_join_speak_https_to_a_server_that_they_trust() {
    // As `openssl req -x509` makes one.
    let (params, key) = authority();
    let issued = Issued { chain: params.self_signed(&key).unwrap().pem(), key: key.serialize_pem(), ..Issued::new() };
    let server = start(CONFIG, &issued.files());
    let (folder, url) = (server.folder.path(), format!("https://{}", server.address));
    for command in [&["admin", "variants", "--server", &url][..], &["join", &url, "--frames", "5", "--data", "peer"]] {
        let trusting = |status, file| expect_exit(status, folder, &[command, &["--trust", file]].concat());
        assert_contains(&expect_exit(2, folder, command), "with --trust");
        assert_contains(&trusting(2, "authority.pem"), "its certificate is not trusted");
        assert_contains(&trusting(2, "key.pem"), "key.pem: it holds no certificate");
        assert_contains(&trusting(0, "chain.pem"), if command[0] == "admin" { "skirmish" } else { "5 frames" });
    }
}
