//! Clients with addresses of their own.

use std::io::{Read, Write};
use std::path::Path;

use retick_testkit::server::{Server, printed, retick, until};
use serde_json::{Value, json};
use tungstenite::client::IntoClientRequest;
use tungstenite::http::HeaderName;
use tungstenite::{HandshakeError, Message, WebSocket};

/// A match of it is decided after two seconds.
pub const SHORT: (&str, &[u8]) =
    ("mods/short.toml", b"script = 'arena'\nparameters.arena.time-limit = 2");

#[track_caller]
pub fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "`{part}` is not in: {text}");
}

pub fn start(config: &str, files: &[(&str, &[u8])]) -> Server {
    Server::start(&format!("queue.deadline_ms = 0\n{config}"), files)
}

/// What a command that ends with this status printed.
#[track_caller]
pub fn expect_exit(status: i32, folder: &Path, arguments: &[&str]) -> String {
    let (found, text) = printed(&retick(folder).args(arguments).output().unwrap());
    assert_eq!(found, status, "{arguments:?}: {text}");
    text
}

/// All that comes until the other side closes. It fails if that never happens.
pub fn rest_of(mut stream: impl Read) -> String {
    let mut answer = Vec::new();
    if let Err(error) = stream.read_to_end(&mut answer) {
        assert_ne!(error.kind(), std::io::ErrorKind::WouldBlock, "the connection stays open");
    }
    String::from_utf8_lossy(&answer).into()
}

/// The status, or 0 for none, and the whole answer to a request such as `GET /` with these lines in
/// its head.
pub fn ask(mut stream: impl Read + Write, request: &str, lines: &[&str]) -> (u16, String) {
    let lines: String = lines.iter().map(|line| format!("{line}\r\n")).collect();
    let _ = stream
        .write_all(format!("{request} HTTP/1.0\r\nHost: localhost\r\n{lines}\r\n").as_bytes());
    let answer = rest_of(stream);
    (answer.get(9..12).map_or(0, |status| status.parse().unwrap()), answer)
}

/// The error is the HTTP status.
pub fn upgrade<S: Read + Write>(
    stream: S,
    path: &str,
    headers: &[(&str, &str)],
) -> Result<WebSocket<S>, u16> {
    let mut request = format!("ws://localhost{path}").into_client_request().unwrap();
    for (name, value) in headers {
        request.headers_mut().insert(name.parse::<HeaderName>().unwrap(), value.parse().unwrap());
    }
    match tungstenite::client(request, stream) {
        Ok((socket, _)) => Ok(socket),
        Err(HandshakeError::Failure(tungstenite::Error::Http(response))) => {
            Err(response.status().as_u16())
        }
        Err(error) => panic!("{error}"),
    }
}

/// Sends a request, and reads on to a reply of one of these types.
pub fn exchange<S: Read + Write>(
    socket: &mut WebSocket<S>,
    request: Value,
    kinds: &[&str],
) -> Value {
    socket.send(Message::text(request.to_string())).unwrap();
    until("a reply comes", || {
        let Message::Text(text) = socket.read().unwrap() else { return None };
        serde_json::from_str(&text)
            .ok()
            .filter(|reply: &Value| kinds.iter().any(|kind| reply["type"] == *kind))
    })
}

/// What a newcomer is told.
pub fn hello<S: Read + Write>(socket: &mut WebSocket<S>) -> Value {
    exchange(socket, json!({ "type": "hello" }), &["you", "dismissed"])
}
