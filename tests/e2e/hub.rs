//! Downloads from loopback stand-ins for the hub, its mirrors and its file store.

use std::fs;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use sha1::Sha1;
use sha2::{Digest, Sha256};
use tiny_http::{Header, Method, Request, Response, Server};

use crate::support::{Sandbox, assert_has, fixture};

const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";
const FILES: [&str; 3] = ["config.json", "tokenizer.json", "model.safetensors"];

struct Answer {
    status: u16,
    headers: Vec<String>,
    body: Vec<u8>,
}

struct StandIn {
    url: String,
    /// The method and path of each request, and "with token" if it had one.
    requests: Arc<Mutex<Vec<String>>>,
}

impl StandIn {
    fn count(&self, part: &str) -> usize {
        self.requests.lock().unwrap().iter().filter(|request| request.contains(part)).count()
    }
}

fn serve(answer: impl Fn(&Request) -> Answer + Send + 'static) -> StandIn {
    let server = Server::http("127.0.0.1:0").unwrap();
    let stand_in = StandIn { url: format!("http://{}", server.server_addr()), requests: Arc::default() };
    let requests = Arc::clone(&stand_in.requests);
    std::thread::spawn(move || {
        for request in server.incoming_requests() {
            let has_token = request.headers().iter().any(|header| header.value == "Bearer secret");
            let token = if has_token { " with token" } else { "" };
            requests.lock().unwrap().push(format!("{} {}{token}", request.method(), request.url()));
            let Answer { status, headers, body } = answer(&request);
            let mut response =
                Response::from_data(body).with_status_code(status).with_chunked_threshold(usize::MAX);
            for header in headers {
                response.add_header(header.parse::<Header>().unwrap());
            }
            _ = request.respond(response);
        }
    });
    stand_in
}

fn original(name: &str) -> Option<Vec<u8>> {
    fs::read(fixture(&format!("models/trl/{name}"))).ok()
}

fn tag(name: &str, bytes: &[u8]) -> String {
    match name {
        "model.safetensors" => format!("{:x}", Sha256::digest(bytes)),
        _ => format!("{:x}", Sha1::digest([format!("blob {}\0", bytes.len()).as_bytes(), bytes].concat())),
    }
}

fn name(request: &Request) -> &str {
    request.url().rsplit('/').next().unwrap()
}

fn hub(request: &Request) -> Answer {
    offer(request, original(name(request)))
}

fn offer(request: &Request, file: Option<Vec<u8>>) -> Answer {
    let Some(body) = file else {
        return Answer { status: 404, headers: vec![], body: vec![] };
    };
    let headers =
        vec![format!("X-Repo-Commit: {COMMIT}"), format!("ETag: \"{}\"", tag(name(request), &body))];
    Answer { status: 200, headers, body }
}

fn redirect(to: &str, mut headers: Vec<String>) -> Answer {
    headers.push(format!("Location: {to}"));
    Answer { status: 308, headers, body: b"Redirecting".to_vec() }
}

/// Standard error, once `models pull` has ended with `status`.
#[track_caller]
fn pull(sandbox: &Sandbox, from: &StandIn, model: &str, variables: &[(&str, &str)], status: i32) -> String {
    let mut command = sandbox.command(&["models", "pull", model]);
    command.envs([
        ("HF_HUB_CACHE", "cache"),
        ("HF_ENDPOINT", &from.url),
        ("HF_TOKEN", "secret"),
        ("HF_HUB_OFFLINE", "0"),
    ]);
    let output = command.envs(variables.iter().copied()).output().unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(status), "{said}");
    said
}

fn cached(sandbox: &Sandbox, name: &str) -> PathBuf {
    sandbox.path(&format!("cache/models--owner--tiny/snapshots/{COMMIT}/{name}"))
}

#[track_caller]
fn assert_whole(sandbox: &Sandbox) {
    for name in FILES {
        assert!(fs::read(cached(sandbox, name)).ok() == original(name), "{name}");
    }
}

#[test]
fn a_redirect_is_followed_its_length_is_ignored_and_only_the_endpoint_gets_the_token() {
    let elsewhere = serve(hub);
    let (first, second) = (elsewhere.url.clone(), elsewhere.url.clone());
    let to_itself = serve(|request| match request.url().strip_prefix("/moved") {
        Some(_) => hub(request),
        None => {
            let host = request.headers().iter().find(|header| header.field.equiv("host")).unwrap();
            redirect(&format!("http://{}/moved{}", host.value, request.url()), hub(request).headers)
        }
    });
    let to_another_hub = serve(move |request| redirect(&format!("{first}{}", request.url()), vec![]));
    let to_a_store_without_a_size = serve(move |request| {
        let headers =
            hub(request).headers.iter().map(|header| header.replace("ETag", "X-Linked-ETag")).collect();
        redirect(&format!("{second}/{}", name(request)), headers)
    });
    for mirror in [&to_itself, &to_another_hub, &to_a_store_without_a_size] {
        let sandbox = Sandbox::new();
        pull(&sandbox, mirror, "owner/tiny", &[], 0);
        assert_whole(&sandbox);
        assert_eq!(mirror.count("with token"), mirror.count(""));
    }
    assert_eq!((elsewhere.count("GET") > 0, elsewhere.count("with token")), (true, 0));
    let circle = serve(|request| redirect(request.url(), vec![]));
    assert_has(&pull(&Sandbox::new(), &circle, "owner/tiny", &[], 1), "redirects in circles");
}

#[test]
fn a_file_that_arrives_damaged_is_fetched_again_and_never_enters_the_cache() {
    for file in FILES {
        let damages_left = AtomicUsize::new(3);
        let flaky = serve(move |request| {
            let mut answer = hub(request);
            if *request.method() == Method::Get && name(request) == file && damages_left.load(SeqCst) > 0 {
                damages_left.fetch_sub(1, SeqCst);
                answer.body[100] ^= 1;
            }
            answer
        });
        let sandbox = Sandbox::new();
        assert_has(&pull(&sandbox, &flaky, "owner/tiny", &[], 1), "it arrived damaged twice");
        let tag = tag(file, &original(file).unwrap());
        let mut blobs = fs::read_dir(sandbox.path("cache/models--owner--tiny/blobs")).unwrap();
        assert!(!blobs.any(|blob| blob.unwrap().file_name().to_str().unwrap().starts_with(&tag)));
        pull(&sandbox, &flaky, "owner/tiny", &[], 0);
        assert_whole(&sandbox);
    }
}

#[cfg(unix)]
#[test]
fn a_damaged_file_in_the_cache_is_replaced_but_an_edited_config_is_kept() {
    let (sandbox, hub) = (Sandbox::new(), serve(hub));
    pull(&sandbox, &hub, "owner/tiny", &[], 0);
    let requests = hub.count("");
    pull(&sandbox, &hub, "owner/tiny", &[], 0);
    assert_eq!(hub.count(""), requests);
    // The last is too large to be checked until it fails to open.
    for (name, length) in [(FILES[0], 11), (FILES[1], 11), (FILES[2], 11), (FILES[2], 33 << 20)] {
        fs::write(cached(&sandbox, name), vec![0; length]).unwrap();
        let offline =
            pull(&sandbox, &hub, "owner/tiny", &[("HF_HUB_OFFLINE", ""), ("TRANSFORMERS_OFFLINE", "1")], 1);
        assert_has(&offline, &format!("{name} is damaged"));
        assert_has(&offline, "TRANSFORMERS_OFFLINE is set");
        pull(&sandbox, &hub, "owner/tiny", &[], 0);
        assert_whole(&sandbox);
    }
    let (config, edited) = (cached(&sandbox, FILES[0]), [original(FILES[0]).unwrap(), vec![b'\n']].concat());
    fs::write(&config, &edited).unwrap();
    assert_has(&pull(&sandbox, &hub, "owner/tiny", &[], 0), "is used as it is");
    assert_eq!(fs::read(&config).unwrap(), edited);
    fs::remove_file(config).unwrap();
    pull(&sandbox, &hub, "owner/tiny", &[], 0);
    assert_whole(&sandbox);
}

#[test]
fn a_revision_with_slashes_is_fetched_after_a_rate_limit_and_then_works_offline() {
    let (sandbox, calls) = (Sandbox::new(), AtomicUsize::new(0));
    let limited = serve(move |request| match calls.fetch_add(1, SeqCst) {
        0 => {
            Answer { status: 429, headers: vec!["RateLimit: \"resolvers\";r=0;t=0".to_owned()], body: vec![] }
        }
        _ => hub(request),
    });
    pull(&sandbox, &limited, "owner/tiny@refs/pr/1", &[], 0);
    assert_eq!(limited.count("/resolve/refs%2Fpr%2F1/") + limited.count(COMMIT), limited.count(""));
    assert_eq!(sandbox.read("cache/models--owner--tiny/refs/refs/pr/1"), COMMIT);
    pull(&sandbox, &limited, "owner/tiny@refs/pr/1", &[("HF_HUB_OFFLINE", "1")], 0);
    assert_has(&pull(&sandbox, &limited, "owner/tiny@refs/../../x", &[], 1), "no hub id");
}

#[test]
fn an_adapter_on_the_hub_brings_its_base_and_then_needs_no_request() {
    let hub = serve(|request| {
        let folder = if request.url().starts_with("/owner/tiny/") { "qwen" } else { "lora" };
        let mut file = fs::read(fixture(&format!("models/{folder}/{}", name(request)))).ok();
        if name(request) == "adapter_config.json" {
            file = file.map(|json| String::from_utf8(json).unwrap().replace("../qwen", "owner/tiny").into());
        }
        offer(request, file)
    });
    let sandbox = Sandbox::new();
    pull(&sandbox, &hub, "owner/adapter", &[], 0);
    assert!(cached(&sandbox, "model-00002-of-00002.safetensors").is_file());
    let requests = hub.count("");
    pull(&sandbox, &hub, "owner/adapter", &[], 0);
    assert_eq!(hub.count(""), requests);
}

#[test]
fn an_expired_login_keeps_nobody_from_a_public_model() {
    let refusal = || Answer { status: 401, headers: vec![], body: vec![] };
    let public = serve(move |request| {
        let has_token = request.headers().iter().any(|header| header.field.equiv("authorization"));
        if has_token { refusal() } else { hub(request) }
    });
    let sandbox = Sandbox::new();
    pull(&sandbox, &public, "owner/tiny", &[], 0);
    assert_whole(&sandbox);
    assert_has(&pull(&Sandbox::new(), &serve(move |_| refusal()), "owner/tiny", &[], 1), "login has expired");
}

#[test]
fn no_token_is_sent_where_the_environment_forbids_it() {
    let (sandbox, public) = (Sandbox::new(), serve(hub));
    pull(&sandbox, &public, "owner/tiny", &[("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1")], 0);
    assert_whole(&sandbox);
    assert_eq!(public.count("with token"), 0);
}
