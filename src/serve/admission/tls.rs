//! The HTTPS server of the webhooks. It asks for the certificate at each handshake, so a new one needs no restart.

use std::{io, net::SocketAddr, sync::Arc, time::Duration};

use anyhow::Context as _;
use axum_server::{
    Server,
    accept::{Accept, NoDelayAcceptor},
    tls_rustls::{RustlsAcceptor, RustlsConfig},
};
use futures::future::BoxFuture;
use rustls::{
    ServerConfig,
    crypto::aws_lc_rs,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject as _},
    server::ResolvesServerCert,
    sign::CertifiedKey,
};
use tokio::{
    net::{TcpListener, TcpStream},
    sync::Semaphore,
};

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_HANDSHAKES: usize = 512;

pub fn identity(chain: &[u8], key: &[u8]) -> anyhow::Result<CertifiedKey> {
    let chain =
        CertificateDer::pem_slice_iter(chain).collect::<Result<_, _>>().context("the certificate is not PEM")?;
    // The library's own message could quote the key.
    let key = PrivateKeyDer::from_pem_slice(key).ok().context("the private key is not PEM")?;
    CertifiedKey::from_der(chain, key, &aws_lc_rs::default_provider()).context("the certificate and key do not fit")
}

pub fn server(
    listener: TcpListener,
    certificate: impl ResolvesServerCert + 'static,
) -> anyhow::Result<Server<SocketAddr, BoundedAcceptor>> {
    let builder = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into());
    let config =
        builder.with_safe_default_protocol_versions()?.with_no_client_auth().with_cert_resolver(Arc::new(certificate));
    let tls = RustlsAcceptor::new(RustlsConfig::from_config(config.into())).handshake_timeout(HANDSHAKE_TIMEOUT);
    let acceptor =
        BoundedAcceptor { tls: tls.acceptor(NoDelayAcceptor), handshakes: Semaphore::new(MAX_HANDSHAKES).into() };
    let log = |_: Option<&SocketAddr>, error: &io::Error| tracing::debug!(%error, "a TLS handshake failed");
    Ok(Server::from_listener(listener).acceptor(acceptor).http1_only().accept_error_handler(log))
}

type TlsAcceptor = RustlsAcceptor<NoDelayAcceptor>;

/// Closes new connections while [`MAX_HANDSHAKES`] are under way, so that silent clients cannot use up our sockets.
#[derive(Clone)]
pub struct BoundedAcceptor {
    tls: TlsAcceptor,
    handshakes: Arc<Semaphore>,
}

impl<S: Send + 'static> Accept<TcpStream, S> for BoundedAcceptor {
    type Stream = <TlsAcceptor as Accept<TcpStream, S>>::Stream;
    type Service = <TlsAcceptor as Accept<TcpStream, S>>::Service;
    type Future = BoxFuture<'static, io::Result<(Self::Stream, Self::Service)>>;

    fn accept(&self, stream: TcpStream, service: S) -> Self::Future {
        let Self { tls, handshakes } = self.clone();
        Box::pin(async move {
            let _permit = handshakes.try_acquire().map_err(|_| io::Error::other("too many are under way"))?;
            tls.accept(stream, service).await
        })
    }
}

#[cfg(test)]
mod tests {
    use std::io::{Read as _, Write as _};

    use axum::{Router, routing::get};
    use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};
    use tokio::{io::AsyncReadExt as _, task::spawn_blocking, time};

    use super::{super::Status, *};

    /// Gives the server a new certificate, and returns it.
    fn rotate(status: &Status) -> CertificateDer<'static> {
        let made = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
        status.serve(identity(made.cert.pem().as_bytes(), made.signing_key.serialize_pem().as_bytes()).unwrap(), None);
        made.cert.der().clone()
    }

    async fn start(status: &Status, adjust: impl FnOnce(&mut BoundedAcceptor)) -> SocketAddr {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        let mut server = server(listener, status.clone()).unwrap();
        adjust(server.get_mut());
        tokio::spawn(server.serve(Router::new().route("/", get(async || "ok")).into_make_service()));
        address
    }

    async fn answers(address: SocketAddr, trusted: &CertificateDer<'static>) -> bool {
        let mut roots = RootCertStore::empty();
        roots.add(trusted.clone()).unwrap();
        let builder = ClientConfig::builder_with_provider(aws_lc_rs::default_provider().into());
        let config = builder.with_safe_default_protocol_versions().unwrap().with_root_certificates(roots);
        let client = ClientConnection::new(config.with_no_client_auth().into(), "localhost".try_into().unwrap());
        let request = move || {
            let mut stream = StreamOwned::new(client.unwrap(), std::net::TcpStream::connect(address)?);
            let mut status_line = [0; 12];
            stream.write_all(b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n")?;
            stream.read_exact(&mut status_line).map(|()| status_line)
        };
        spawn_blocking(request).await.unwrap().is_ok_and(|line| &line == b"HTTP/1.1 200")
    }

    #[tokio::test]
    async fn a_new_certificate_is_served_from_the_next_handshake() {
        let status = Status::default();
        let (old, address) = (rotate(&status), start(&status, |_| ()).await);
        assert!(answers(address, &old).await);
        let new = rotate(&status);
        assert_eq!([answers(address, &old).await, answers(address, &new).await], [false, true]);
    }

    #[tokio::test]
    async fn silent_clients_delay_nobody_below_the_limit_and_are_closed_at_the_timeout() {
        let status = Status::default();
        let certificate = rotate(&status);
        let address = start(&status, |acceptor| acceptor.handshakes = Semaphore::new(2).into()).await;
        let first = TcpStream::connect(address).await.unwrap();
        assert!(answers(address, &certificate).await);
        let second = TcpStream::connect(address).await.unwrap();
        assert!(!answers(address, &certificate).await);

        time::pause();
        time::advance(HANDSHAKE_TIMEOUT).await;
        time::resume();
        for mut silent in [first, second] {
            assert_eq!(time::timeout(HANDSHAKE_TIMEOUT / 2, silent.read(&mut [0])).await.unwrap().unwrap(), 0);
        }
        assert!(answers(address, &certificate).await);
    }
}
