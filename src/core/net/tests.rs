//! Against loopback servers that stall, refuse or break off. A stall would last far longer than `PATIENCE`.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc;
use std::time::Duration;

use anyhow::Result;
use serde_json::json;

use super::Client;
use crate::control::{Cancelled, Control};

const PATIENCE: Duration = Duration::from_secs(8);
const HALF_A_BODY: &str = "HTTP/1.1 200 OK\r\ncontent-length: 10\r\n\r\n[1, 2";

/// Cancels `request` once the server has heard from it and sent `answer`. Returns the server's end.
fn cancel_after(
    scheme: &str,
    answer: &str,
    request: impl FnOnce(Client, &str, &Control) -> Result<()> + Send + 'static,
) -> (anyhow::Error, TcpStream) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("{scheme}://{}/", listener.local_addr().unwrap());
    let (control, (sender, outcome)) = (Control::unwatched(), mpsc::channel());
    let theirs = control.clone();
    let client = Client::direct(Duration::from_secs(600));
    std::thread::spawn(move || sender.send(request(client, &url, &theirs)));
    let mut connection = listener.accept().unwrap().0;
    connection.set_read_timeout(Some(PATIENCE)).unwrap();
    assert!(connection.read(&mut [0; 4096]).unwrap() > 0);
    connection.write_all(answer.as_bytes()).unwrap();
    assert!(outcome.recv_timeout(Duration::from_millis(100)).is_err(), "it ended by itself");
    control.cancel();
    (outcome.recv_timeout(PATIENCE).expect("it went on waiting").unwrap_err(), connection)
}

fn post(client: Client, url: &str, control: &Control) -> Result<()> {
    client.post_json(url, &json!({}), control).map(drop)
}

#[track_caller]
fn assert_cancelled_and_hung_up((error, mut connection): (anyhow::Error, TcpStream)) {
    assert!(error.is::<Cancelled>(), "{error:#}");
    assert_hung_up(&mut connection);
}

#[track_caller]
fn assert_hung_up(connection: &mut TcpStream) {
    if let Err(error) = connection.read_to_end(&mut Vec::new()) {
        assert_eq!(error.kind(), std::io::ErrorKind::ConnectionReset);
    }
}

#[test]
fn a_request_gives_way_in_the_handshake_before_the_reply_within_it_and_between_tries() {
    let busy = "HTTP/1.1 503 Busy\r\nretry-after: 30\r\ncontent-length: 0\r\n\r\n";
    for (scheme, answer) in [("https", ""), ("http", ""), ("http", HALF_A_BODY), ("http", busy)] {
        assert_cancelled_and_hung_up(cancel_after(scheme, answer, post));
    }
    assert_cancelled_and_hung_up(cancel_after("http", "", |client, url, control| {
        client.head(url, control).map(drop)
    }));
}

#[test]
fn a_stalled_download_gives_way_and_keeps_what_arrived() {
    let file = tempfile::tempfile().unwrap();
    let (mut theirs, (sender, arrived)) = (file.try_clone().unwrap(), mpsc::channel());
    assert_cancelled_and_hung_up(cancel_after("http", HALF_A_BODY, move |client, url, control| {
        client.download(url, &mut theirs, Some(10), control, |held| sender.send(held).unwrap())
    }));
    assert_eq!(file.metadata().unwrap().len(), arrived.iter().last().unwrap_or(0));
}

#[test]
fn a_stalled_stream_gives_way() {
    let (error, mut connection) = cancel_after("http", HALF_A_BODY, |client, url, control| {
        client.open(url, control)?.0.read_to_end(&mut Vec::new())?;
        Ok(())
    });
    assert_eq!(error.to_string(), Cancelled.to_string());
    assert_hung_up(&mut connection);
}

#[test]
fn a_wait_is_read_from_each_header_that_can_state_it() {
    let asked = |status: u16, headers: &[(&str, &str)]| {
        let mut response = ureq::http::Response::builder().status(status);
        for &(name, value) in headers {
            response = response.header(name, value);
        }
        let response = response.body(ureq::Body::builder().data("")).unwrap();
        super::reply::asked_wait(&response).map(|wait| wait.as_millis())
    };
    assert_eq!(asked(429, &[("retry-after", "9"), ("retry-after-ms", "250")]), Some(250));
    assert_eq!(asked(503, &[("retry-after", "1.5")]), Some(1_500));
    let limit = [("ratelimit", "\"api\";r=0;t=55")];
    assert_eq!([asked(429, &limit), asked(500, &limit)], [Some(56_000), None]);
    for nonsense in ["-1", "NaN", "1e99", "soon"] {
        assert_eq!(asked(429, &[("retry-after", nonsense)]), None);
    }
}

/// Gives each connection the next of `answers`, and refuses any more.
fn answering(answers: Vec<String>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for answer in answers {
            let mut connection = listener.accept().unwrap().0;
            let mut lines = BufReader::new(&connection).lines();
            while !lines.next().unwrap().unwrap().is_empty() {}
            connection.write_all(answer.as_bytes()).unwrap();
        }
    });
    url
}

#[test]
fn a_key_follows_a_redirect_only_within_its_origin() {
    let [first, other] = [(); 2].map(|()| tiny_http::Server::http("127.0.0.1:0").unwrap());
    let [url, elsewhere] = [&first, &other].map(|server| format!("http://{}/", server.server_addr()));
    std::thread::scope(|scope| {
        let asking = scope.spawn(|| {
            let (client, control) = (Client::direct(PATIENCE).with_token("secret"), Control::unwatched());
            [client.get_json(&url, &control).unwrap(), client.post_json(&url, &json!([7]), &control).unwrap()]
        });
        for body in ["", "[7]"] {
            for (server, location, gets_key) in
                [(&first, "moved", true), (&first, &elsewhere, true), (&other, "", false)]
            {
                let mut request = server.recv_timeout(PATIENCE).unwrap().unwrap();
                assert_eq!(request.headers().iter().any(|header| header.value == "Bearer secret"), gets_key);
                assert_eq!(std::io::read_to_string(request.as_reader()).unwrap(), body);
                let response = tiny_http::Response::from_string("1")
                    .with_status_code(if gets_key { 307 } else { 200 })
                    .with_header(tiny_http::Header::from_bytes("location", location).unwrap());
                request.respond(response).unwrap();
            }
        }
        assert_eq!(asking.join().unwrap(), [1, 1]);
    });
}

#[test]
fn a_wait_of_hours_is_told_and_not_sat_out() {
    let url = answering(vec!["HTTP/1.1 429 No\r\nretry-after: 7200\r\ncontent-length: 0\r\n\r\n".to_owned()]);
    let error = Client::direct(PATIENCE).get_json(&url, &Control::unwatched()).unwrap_err();
    assert_eq!(format!("{error:#}"), "the server asks to try again in 2h: the server answered 429");
    assert_eq!(super::refused_with(&error), Some(429));
}

fn download(answers: Vec<String>, held: &str, size: Option<u64>) -> Result<String> {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(held.as_bytes()).unwrap();
    let url = answering(answers);
    Client::direct(PATIENCE).download(&url, file.as_file_mut(), size, &Control::unwatched(), drop)?;
    Ok(std::fs::read_to_string(file.path()).unwrap())
}

/// Promises the ten digits from `start` on, and breaks off at `end`.
fn digits(start: usize, end: usize) -> String {
    let headers = format!("content-range: bytes {start}-9/10\r\ncontent-length: {}", 10 - start);
    format!("HTTP/1.1 206 Part\r\n{headers}\r\n\r\n{}", &"0123456789"[start..end])
}

#[test]
fn a_download_goes_on_for_as_long_as_it_gets_further() {
    let one_by_one = (0..10).map(|start| digits(start, start + 1)).collect();
    assert_eq!(download(one_by_one, "", Some(10)).unwrap(), "0123456789");
    let never_further = [vec![HALF_A_BODY.to_owned(); 5], vec![digits(0, 10)]].concat();
    assert!(download(never_further, "", Some(10)).is_err());
}

#[test]
fn a_download_puts_a_part_where_the_server_says_and_refuses_what_does_not_fit() {
    let whole = |body: &str| vec![format!("HTTP/1.1 200 OK\r\n\r\n{body}")];
    assert_eq!(download(vec![digits(2, 10)], "0123", Some(10)).unwrap(), "0123456789");
    assert_eq!(download(whole("abc"), "too long", Some(3)).unwrap(), "abc");
    assert_eq!(download(whole("abc"), "x", None).unwrap(), "abc");
    for (answers, cause) in
        [(whole("0123456789!"), "more than the 10"), (vec![digits(6, 10)], "another part")]
    {
        let error = download(answers, "0123", Some(10)).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn credentials_are_not_kept() {
    assert_eq!(super::without_credentials("http://ann:secret@box:80/a@b"), "http://box:80/a@b");
    assert_eq!(super::without_credentials("starter"), "starter");
}
