//! A server with OpenAI's JSON routes, and the choice among its models.

use anyhow::{Result, bail};
use serde_json::{Value, json};

use super::{Client, without_credentials};
use crate::control::Control;

#[derive(Clone)]
pub struct Api {
    client: Client,
    base: String,
    /// With its `?`. It often holds a key, and follows every route.
    query: String,
}

impl Api {
    /// `base_of` takes the URL without its query and last slash, and gives what all routes start with.
    pub fn new(client: Client, url: &str, base_of: impl FnOnce(&str) -> String) -> Self {
        let url = url.split('#').next().unwrap_or(url);
        let (path, query) = url.split_at(url.find('?').unwrap_or(url.len()));
        Self { client, base: base_of(path.trim_end_matches('/')), query: query.to_owned() }
    }

    /// Without credentials.
    pub fn address(&self) -> String {
        without_credentials(&self.base)
    }

    /// What the server says of each model that it has.
    pub fn models(&self, route: &str, control: &Control) -> Result<Vec<Value>> {
        let reply = self.client.get_json(&self.url(route), control)?;
        Ok(reply["data"].as_array().cloned().unwrap_or_default())
    }

    pub fn post(&self, route: &str, body: &Value, control: &Control) -> Result<Value> {
        self.client.post_json(&self.url(route), body, control)
    }

    fn url(&self, route: &str) -> String {
        format!("{}{route}{}", self.base, self.query)
    }
}

/// The entry of the model that is `named`, or of the only one, or null. The first of several is never taken, since vLLM
/// lists a base before its adapters and a hosted API lists dozens. `flag` is how the user chooses.
pub fn choose_model(mut listed: Vec<Value>, named: Option<&str>, flag: &str) -> Result<Value> {
    if let Some(name) = named {
        let entry = listed.into_iter().find(|entry| entry["id"] == name);
        return Ok(entry.unwrap_or_else(|| json!({"id": name})));
    }
    // vLLM lists a model once for each of its names.
    listed.dedup_by(|later, earlier| later["root"].is_string() && later["root"] == earlier["root"]);
    if listed.len() > 1 {
        let some: Vec<&str> = listed.iter().filter_map(|entry| entry["id"].as_str()).take(5).collect();
        bail!("it has {} models, such as {}; choose with {flag}", listed.len(), some.join(", "));
    }
    Ok(listed.pop().unwrap_or_default())
}

/// A server may list a model under its path, on any system.
pub fn model_name(id: &str) -> &str {
    id.rsplit(['/', '\\']).find(|part| !part.is_empty()).unwrap_or_default()
}
