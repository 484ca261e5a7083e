//! What a server answered: its JSON, or why it said no.

use std::fmt;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use serde_json::Value;
use ureq::Body;
use ureq::http::Response;

use super::address::without_secrets;
use crate::text::one_line;

const MAX_REPLY_BYTES: u64 = 256 << 20;

/// The server answered, and said no.
#[derive(Debug)]
pub struct Refusal {
    pub status: u16,
    pub message: String,
    pub(super) retry_after: Option<Duration>,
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

pub(super) fn json(mut response: Response<Body>) -> Result<Value> {
    let bytes = response.body_mut().with_config().limit(MAX_REPLY_BYTES).read_to_vec()?;
    serde_json::from_slice(&bytes).context("the server's reply is not JSON")
}

/// `url` and `token` are those of the request, whose secrets a refusal may quote.
pub(super) fn accepted(
    mut response: Response<Body>,
    url: &str,
    token: Option<&str>,
) -> Result<Response<Body>> {
    let status = response.status().as_u16();
    if status < 400 {
        return Ok(response);
    }
    let retry_after = asked_wait(&response);
    let body = response.body_mut().read_to_string().unwrap_or_default();
    let reply: Value = serde_json::from_str(&body).unwrap_or_default();
    let places = ["/error/message", "/message", "/error", "/detail"];
    let message = places.iter().find_map(|place| reply.pointer(place)?.as_str()).unwrap_or(&body);
    Err(anyhow!(Refusal {
        status,
        message: one_line(&without_secrets(message, url, token), 300),
        retry_after
    }))
}

/// Chat APIs state it in `retry-after-ms` or `retry-after`, and the hub as in `ratelimit: "api";r=0;t=55`.
pub(super) fn asked_wait(response: &Response<Body>) -> Option<Duration> {
    let seconds = |text: &str| Duration::try_from_secs_f64(text.trim().parse().ok()?).ok();
    if let Some(thousandfold) = header(response, "retry-after-ms").and_then(seconds) {
        return Some(thousandfold / 1000);
    }
    if let Some(wait) = header(response, "retry-after").and_then(seconds) {
        return Some(wait);
    }
    // Every reply of the hub has this header, but only a 429 means that the limit is reached.
    let limit = header(response, "ratelimit").filter(|_| response.status() == 429)?;
    let reset = limit.split([';', ',']).find_map(|part| part.trim().strip_prefix("t="))?;
    // It is rounded down.
    Some(seconds(reset)?.saturating_add(Duration::from_secs(1)))
}

pub fn header<'a>(response: &'a Response<Body>, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}
