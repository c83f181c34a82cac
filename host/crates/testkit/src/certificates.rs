//! Certificates for HTTPS, and a client that believes them.

use std::io;
use std::net::TcpStream;
use std::sync::Arc;

use rcgen::{BasicConstraints, CertificateParams, DnType, IsCa, Issuer, KeyPair};
use tokio_rustls::rustls::crypto::ring;
use tokio_rustls::rustls::pki_types::CertificateDer;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};

/// The PEM of a certificate for `localhost`, of its key, and of the new authority that has issued
/// it.
pub struct Issued {
    pub chain: String,
    pub key: String,
    pub authority: String,
}

pub fn authority() -> (CertificateParams, KeyPair) {
    let mut params = CertificateParams::new(["localhost".to_owned()]).unwrap();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.distinguished_name.push(DnType::CommonName, "a test's authority");
    (params, KeyPair::generate().unwrap())
}

impl Issued {
    pub fn generate() -> Self {
        let (params, secret) = authority();
        let key = KeyPair::generate().unwrap();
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
    pub fn secure(
        &self,
        mut stream: TcpStream,
    ) -> io::Result<StreamOwned<ClientConnection, TcpStream>> {
        let mut roots = RootCertStore::empty();
        roots.add(CertificateDer::from_pem_slice(self.authority.as_bytes()).unwrap()).unwrap();
        #[allow(deprecated, reason = "a test needs no post-quantum key exchange")]
        let config = ClientConfig::builder_with_provider(ring::default_provider().into());
        let config =
            config.with_safe_default_protocol_versions().unwrap().with_root_certificates(roots);
        let config = Arc::new(config.with_no_client_auth());
        let mut connection =
            ClientConnection::new(config, "localhost".try_into().unwrap()).unwrap();
        connection.complete_io(&mut stream)?;
        Ok(StreamOwned::new(connection, stream))
    }
}
