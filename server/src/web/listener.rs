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

/// For a request's headers, for each piece of its body, and for a client to take each piece of the answer.
pub const CLIENT_TIMEOUT: Duration = Duration::from_secs(30);

pub async fn serve(mut listener: TcpListener, router: Router) -> Infallible {
    loop {
        let (stream, peer) = Listener::accept(&mut listener).await;
        // Otherwise a compressed page's last piece can wait for the client's delayed acknowledgement.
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
