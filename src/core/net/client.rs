//! Requests that are retried, and that give way at once when their work is cancelled.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde_json::Value;
use ureq::config::{Config, ConfigBuilder};
use ureq::http::{Response, StatusCode};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::typestate::AgentScope;
use ureq::{Agent, Body, RequestBuilder};

use super::redirect::{MAX_REDIRECTS, followed, stays_at};
use super::reply::{Refusal, accepted, header, json};
use crate::control::Control;

const ATTEMPTS: u32 = 4;
const FIRST_BACKOFF: Duration = Duration::from_millis(250);
/// The hub counts requests over five minutes. A server that asks for a longer wait has said no.
const LONGEST_WAIT: Duration = Duration::from_secs(301);
/// A shorter wait needs no explanation.
const NOTICEABLE_WAIT: Duration = Duration::from_secs(5);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// What is asked of a URL.
#[derive(Clone)]
pub(super) enum Method {
    /// The body from this byte on.
    Get {
        from: u64,
    },
    Post {
        json: String,
    },
}

#[derive(Clone)]
pub struct Client {
    config: Config,
    /// An agent can only be shut down whole, so each request in flight has one to itself.
    idle_agents: Arc<Mutex<Vec<Agent>>>,
    token: Option<String>,
}

impl Client {
    /// `timeout` bounds each wait for the server, not a whole transfer.
    pub fn new(token: Option<String>, timeout: Duration) -> Self {
        let token = token.map(|token| token.trim().to_owned()).filter(|token| !token.is_empty());
        Self { config: settings(timeout).build(), idle_agents: Arc::default(), token }
    }

    /// So that a test reaches its own server, whatever the environment says.
    pub fn direct(timeout: Duration) -> Self {
        Self { config: settings(timeout).proxy(None).build(), ..Self::new(None, timeout) }
    }

    #[cfg(test)]
    pub(super) fn with_token(self, token: &str) -> Self {
        Self { token: Some(token.to_owned()), ..self }
    }

    /// A redirect is returned, not followed: its own headers may be the answer.
    pub fn head(&self, url: &str, control: &Control) -> Result<Response<Body>> {
        self.exchange(control, |agent| {
            let request = authorised(agent.head(url), self.token.as_deref());
            let (url, token) = (url.to_owned(), self.token.clone());
            move || accepted(request.header("accept-encoding", "identity").call()?, &url, token.as_deref())
        })
    }

    pub fn get_json(&self, url: &str, control: &Control) -> Result<Value> {
        self.json(url, &Method::Get { from: 0 }, control)
    }

    pub fn post_json(&self, url: &str, body: &Value, control: &Control) -> Result<Value> {
        self.json(url, &Method::Post { json: body.to_string() }, control)
    }

    fn json(&self, url: &str, method: &Method, control: &Control) -> Result<Value> {
        self.exchange(control, |agent| {
            let (client, agent, url, method) = (self.clone(), agent.clone(), url.to_owned(), method.clone());
            move || json(client.send(&agent, &url, method)?)
        })
    }

    /// One attempt, which blocks. It follows redirects, and gives the token only to the origin of `first_url`.
    pub(super) fn send(&self, agent: &Agent, first_url: &str, mut method: Method) -> Result<Response<Body>> {
        let mut url = first_url.to_owned();
        for _ in 0..MAX_REDIRECTS {
            let token = self.token.as_deref().filter(|_| stays_at(first_url, &url));
            let response = match &method {
                Method::Get { from: 0 } => authorised(agent.get(&url), token).call()?,
                Method::Get { from } => {
                    authorised(agent.get(&url), token).header("range", format!("bytes={from}-")).call()?
                }
                Method::Post { json } => authorised(agent.post(&url), token)
                    .content_type("application/json")
                    .send(json.as_str())?,
            };
            let response = accepted(response, first_url, token)?;
            if !response.status().is_redirection() {
                return Ok(response);
            }
            url = followed(&url, header(&response, "location").context("the server redirects to nowhere")?)?;
            // The reply to a post is to be fetched from there.
            if response.status() == StatusCode::SEE_OTHER && matches!(method, Method::Post { .. }) {
                method = Method::Get { from: 0 };
            }
        }
        bail!("the server redirects in circles")
    }

    /// `prepare` makes one attempt ready, which then sends the request and reads the reply.
    fn exchange<T, Attempt>(&self, control: &Control, prepare: impl Fn(&Agent) -> Attempt) -> Result<T>
    where
        T: Send + 'static,
        Attempt: FnOnce() -> Result<T> + Send + 'static,
    {
        retry(control, || {
            let agent = self.take_agent();
            let reply = unless_cancelled(&agent, control, prepare(&agent));
            // An agent that was shut down takes no more requests.
            control.check()?;
            self.idle_agents().push(agent);
            reply
        })
    }

    pub(super) fn take_agent(&self) -> Agent {
        self.idle_agents().pop().unwrap_or_else(|| self.config.new_agent())
    }

    fn idle_agents(&self) -> MutexGuard<'_, Vec<Agent>> {
        self.idle_agents.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn authorised<B>(request: RequestBuilder<B>, token: Option<&str>) -> RequestBuilder<B> {
    match token {
        Some(token) => request.header("authorization", format!("Bearer {token}")),
        None => request,
    }
}

fn settings(timeout: Duration) -> ConfigBuilder<AgentScope> {
    Agent::config_builder()
        .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build())
        .user_agent(concat!("prmscope/", env!("CARGO_PKG_VERSION")))
        .http_status_as_error(false)
        // `ureq` would give the token to any port of the same host.
        .max_redirects(0)
        .timeout_resolve(Some(CONNECT_TIMEOUT))
        .timeout_connect(Some(CONNECT_TIMEOUT))
        .timeout_per_read(Some(timeout))
        .timeout_per_write(Some(timeout))
}

/// Runs `attempt` on a thread that can be left behind, since nothing interrupts a look-up or a connect.
/// Cancelling also hangs up, which ends that thread and tells the server to drop the work.
pub(super) fn unless_cancelled<T: Send + 'static>(
    agent: &Agent,
    control: &Control,
    attempt: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let (sender, receiver) = mpsc::channel();
    std::thread::Builder::new().spawn(move || _ = sender.send(attempt()))?;
    match control.receive(&receiver) {
        Ok(outcome) => outcome.context("a request failed unexpectedly")?,
        Err(cancelled) => {
            agent.clone().shutdown();
            Err(cancelled.into())
        }
    }
}

/// Tries again, waiting as long as the server asks or else twice as long each time, while the failure is of a kind that passes.
pub(super) fn retry<T>(control: &Control, mut attempt: impl FnMut() -> Result<T>) -> Result<T> {
    let mut tries = 0;
    loop {
        control.check()?;
        let error = match attempt() {
            Ok(value) => return Ok(value),
            Err(error) => error,
        };
        control.check()?;
        let (passes, asked_to_wait) = match error.downcast_ref::<Refusal>() {
            Some(refusal) => (matches!(refusal.status, 408 | 429 | 500..), refusal.retry_after),
            None => (error.is::<ureq::Error>(), None),
        };
        let wait = asked_to_wait.unwrap_or(FIRST_BACKOFF * 2u32.pow(tries));
        tries += 1;
        if !passes || tries == ATTEMPTS {
            return Err(error);
        }
        if wait > LONGEST_WAIT {
            return Err(error.context(format!("the server asks to try again in {}", spelled(wait))));
        }
        if wait >= NOTICEABLE_WAIT {
            control.note(format!("{error}; waiting {} as it asks", spelled(wait)));
        }
        control.sleep(wait)?;
    }
}

fn spelled(wait: Duration) -> impl std::fmt::Display {
    humantime::format_duration(Duration::from_secs(wait.as_secs()))
}
