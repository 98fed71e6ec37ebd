//! Accepting connections. axum's own loop never gives up on a client that stops sending or reading.

use std::convert::Infallible;
use std::time::Duration;

use axum::extract::ConnectInfo;
use axum::serve::Listener;
use axum::{Extension, Router};
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;
use tokio_io_timeout::TimeoutWriter;
use tower::Layer;

/// How long a client may take to send a request's headers, to send each chunk of its body, or to
/// accept each chunk of the response.
pub const CLIENT_TIMEOUT: Duration = Duration::from_secs(30);

pub async fn serve(mut listener: TcpListener, router: Router) -> Infallible {
    loop {
        let (stream, peer) = Listener::accept(&mut listener).await;
        // Disable Nagle's algorithm, or a compressed page's last chunk can wait for a delayed ACK.
        drop(stream.set_nodelay(true));
        let mut stream = TimeoutWriter::new(stream);
        stream.set_timeout(Some(CLIENT_TIMEOUT));
        let service = TowerToHyperService::new(Extension(ConnectInfo(peer)).layer(router.clone()));
        let connection = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(CLIENT_TIMEOUT)
            .serve_connection(TokioIo::new(Box::pin(stream)), service);
        tokio::spawn(async move {
            if let Err(error) = connection.await {
                tracing::debug!("the connection from {peer} ended: {error}");
            }
        });
    }
}
