//! One HTTP client: proxies from the environment, the system's certificates, retries and downloads.

mod download;

use std::fmt;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use serde_json::Value;
use ureq::config::RedirectAuthHeaders;
use ureq::http::Response;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body, RequestBuilder};

use crate::control::Control;
use crate::text::one_line;

const ATTEMPTS: u32 = 4;
const FIRST_BACKOFF: Duration = Duration::from_millis(250);
const LONGEST_BACKOFF: Duration = Duration::from_secs(30);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_REPLY_BYTES: u64 = 256 << 20;

/// The server answered, and said no.
#[derive(Debug)]
pub struct Refusal {
    pub status: u16,
    pub message: String,
    retry_after: Option<Duration>,
}

impl fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let separator = if self.message.is_empty() { "" } else { ": " };
        write!(formatter, "the server answered {}{separator}{}", self.status, self.message)
    }
}

impl std::error::Error for Refusal {}

pub fn refused_with(error: &anyhow::Error) -> Option<u16> {
    error.downcast_ref::<Refusal>().map(|refusal| refusal.status)
}

pub fn is_url(text: &str) -> bool {
    text.starts_with("http://") || text.starts_with("https://")
}

/// The URL without any user name and password in it, for showing and storing.
pub fn without_credentials(url: &str) -> String {
    let Some((scheme, rest)) = url.split_once("://") else { return url.to_owned() };
    let authority = rest.split('/').next().unwrap_or(rest);
    format!("{scheme}://{}", &rest[authority.rfind('@').map_or(0, |at| at + 1)..])
}

#[derive(Clone)]
pub struct Client {
    agent: Agent,
    token: Option<String>,
}

impl Client {
    /// `timeout` bounds each wait for the server, not a whole transfer.
    pub fn new(token: Option<String>, timeout: Duration) -> Self {
        let config = Agent::config_builder()
            .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build())
            .user_agent(concat!("prmscope/", env!("CARGO_PKG_VERSION")))
            .http_status_as_error(false)
            .redirect_auth_headers(RedirectAuthHeaders::SameHost)
            .timeout_resolve(Some(CONNECT_TIMEOUT))
            .timeout_connect(Some(CONNECT_TIMEOUT))
            .timeout_per_read(Some(timeout))
            .timeout_per_write(Some(timeout));
        let token = token.map(|token| token.trim().to_owned()).filter(|token| !token.is_empty());
        Self { agent: config.build().new_agent(), token }
    }

    fn authorised<B>(&self, request: RequestBuilder<B>) -> RequestBuilder<B> {
        match &self.token {
            Some(token) => request.header("authorization", format!("Bearer {token}")),
            None => request,
        }
    }

    /// A redirect is returned, not followed: its own headers may be the answer.
    pub fn head(&self, url: &str, control: &Control) -> Result<Response<Body>> {
        let request = || self.authorised(self.agent.head(url)).config().max_redirects(0).build();
        retry(control, || accepted(request().header("accept-encoding", "identity").call()?))
    }

    pub fn get_json(&self, url: &str, control: &Control) -> Result<Value> {
        retry(control, || json(self.authorised(self.agent.get(url)).call()?))
    }

    pub fn post_json(&self, url: &str, body: &Value, control: &Control) -> Result<Value> {
        let body = body.to_string();
        retry(control, || {
            json(self.authorised(self.agent.post(url)).content_type("application/json").send(&body)?)
        })
    }
}

fn json(response: Response<Body>) -> Result<Value> {
    let bytes = accepted(response)?.body_mut().with_config().limit(MAX_REPLY_BYTES).read_to_vec()?;
    serde_json::from_slice(&bytes).context("the server's reply is not JSON")
}

fn accepted(mut response: Response<Body>) -> Result<Response<Body>> {
    let status = response.status().as_u16();
    if status < 400 {
        return Ok(response);
    }
    let retry_after =
        header(&response, "retry-after").and_then(|wait| wait.parse().ok()).map(Duration::from_secs);
    let body = response.body_mut().read_to_string().unwrap_or_default();
    let reply: Value = serde_json::from_str(&body).unwrap_or_default();
    let places = ["/error/message", "/message", "/error", "/detail"];
    let message = places.iter().find_map(|place| reply.pointer(place)?.as_str()).unwrap_or(&body);
    Err(anyhow!(Refusal { status, message: one_line(message, 300), retry_after }))
}

pub fn header<'a>(response: &'a Response<Body>, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

/// Tries again, waiting twice as long each time, while the failure is of a kind that passes.
fn retry<T>(control: &Control, mut attempt: impl FnMut() -> Result<T>) -> Result<T> {
    let mut tries = 0;
    loop {
        control.check()?;
        let error = match attempt() {
            Ok(value) => return Ok(value),
            Err(error) => error,
        };
        let refusal = error.downcast_ref::<Refusal>();
        let passes =
            refusal.map_or(error.is::<ureq::Error>(), |refusal| matches!(refusal.status, 408 | 429 | 500..));
        let backoff =
            refusal.and_then(|refusal| refusal.retry_after).unwrap_or(FIRST_BACKOFF * 2u32.pow(tries));
        tries += 1;
        if !passes || tries == ATTEMPTS {
            return Err(error);
        }
        let until = Instant::now() + backoff.min(LONGEST_BACKOFF);
        while Instant::now() < until && control.check().is_ok() {
            std::thread::sleep(Duration::from_millis(25));
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn credentials_are_not_kept() {
        assert_eq!(super::without_credentials("http://ann:secret@box:80/a@b"), "http://box:80/a@b");
        assert_eq!(super::without_credentials("starter"), "starter");
    }
}
