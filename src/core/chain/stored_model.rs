//! A model's identity in the form that files hold.

use serde::{Deserialize, Serialize};

use super::model::{Device, Family, Judging, ModelIdentity, ModelOrigin, Precision};
use crate::net;

/// With a `backbone`, with a `server` and a `family`, or with a `plugin`.
#[derive(Serialize, Deserialize)]
pub struct StoredIdentity {
    model: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    backbone: Option<StoredBackbone>,
    #[serde(skip_serializing_if = "Option::is_none")]
    server: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    plugin: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    family: Option<Family>,
    #[serde(skip_serializing_if = "Option::is_none")]
    weights: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    head: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    precision: Option<Precision>,
    #[serde(skip_serializing_if = "Option::is_none")]
    config: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tokenizer: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    device: Option<Device>,
    /// A server's; a local model's is in its backbone.
    #[serde(skip_serializing_if = "Option::is_none")]
    separator: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    judge: Option<Box<Judging>>,
}

#[derive(Serialize, Deserialize)]
struct StoredBackbone {
    /// A hub id if there is a revision, and else a folder.
    model: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    revision: Option<String>,
    family: Family,
    #[serde(skip_serializing_if = "Option::is_none")]
    separator: Option<String>,
}

impl From<ModelIdentity> for StoredIdentity {
    fn from(identity: ModelIdentity) -> Self {
        let ModelIdentity {
            name,
            origin,
            family,
            weights,
            config,
            tokenizer,
            head,
            separator,
            precision,
            device,
            judge,
        } = identity;
        let local = |model, revision| {
            Some(StoredBackbone { model, revision, family: family?, separator: separator.clone() })
        };
        let (backbone, server, plugin, family) = match origin {
            ModelOrigin::Hub { id, revision } => (local(id, Some(revision)), None, None, None),
            ModelOrigin::Folder { name } => (local(name, None), None, None, None),
            ModelOrigin::Server { url } => (None, Some(url), None, family),
            ModelOrigin::Plugin { command } => (None, None, Some(command), None),
        };
        let device = (device != Device::Cpu).then_some(device);
        let separator = separator.filter(|_| server.is_some());
        Self {
            model: name,
            backbone,
            server,
            plugin,
            family,
            weights,
            head,
            precision,
            config,
            tokenizer,
            device,
            separator,
            judge,
        }
    }
}

impl TryFrom<StoredIdentity> for ModelIdentity {
    type Error = &'static str;

    fn try_from(stored: StoredIdentity) -> Result<Self, Self::Error> {
        let StoredIdentity {
            model: mut name,
            backbone,
            server,
            plugin,
            family,
            weights,
            head,
            precision,
            config,
            tokenizer,
            device,
            separator,
            judge,
        } = stored;
        let (origin, family, separator) = match (backbone, server, family, plugin) {
            (Some(StoredBackbone { model, revision, family, separator }), ..) => match revision {
                Some(revision) => (ModelOrigin::Hub { id: model, revision }, Some(family), separator),
                None => (ModelOrigin::folder(&model), Some(family), separator),
            },
            (None, Some(url), Some(family), _) => {
                // A record may have a URL's query in both, or a path as the name.
                name = net::model_name(name.split('?').next().unwrap_or_default()).to_owned();
                (ModelOrigin::Server { url: net::without_credentials(&url) }, Some(family), separator)
            }
            (None, None, _, Some(command)) => (ModelOrigin::Plugin { command }, None, None),
            _ => return Err("a model needs a `backbone`, a `server` and a `family`, or a `plugin`"),
        };
        let device = device.unwrap_or_default();
        Ok(Self {
            name,
            origin,
            family,
            weights,
            config,
            tokenizer,
            head,
            separator,
            precision,
            device,
            judge,
        })
    }
}
