//! Which model made a score: everything that the score depends on, besides the text.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use strum::{EnumMessage, IntoStaticStr, VariantArray};

use super::stored_model::StoredIdentity;

/// A way of writing a chain as tokens and of reading scores off the decoder.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, EnumMessage, IntoStaticStr, VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
pub enum Family {
    /// A plain language model under a head that `prmscope train` fits
    Starter,
    Qwen,
    Skywork,
    MathShepherd,
    Rlhflow,
    Trl,
    Versaprm,
    Reasonflux,
    /// A chat model that is asked whether the steps are right
    Judge,
}

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    EnumMessage,
    IntoStaticStr,
    VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
pub enum Precision {
    /// Everything in f32
    Exact,
    /// 16-bit matrix products
    #[default]
    Fast,
    /// Weights held at 8 bits: half the memory, and scores off by about 0.02
    Int8,
}

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    EnumMessage,
    IntoStaticStr,
    VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
pub enum Device {
    #[default]
    Cpu,
    Cuda,
    Metal,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, EnumMessage, IntoStaticStr, VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
pub enum JudgeMode {
    /// The probability of Yes against No, for each step
    YesNo,
    /// Reasons about the whole chain, and names its first wrong step
    Critic,
}

/// How a judge is asked.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Judging {
    pub mode: JudgeMode,
    /// The whole template, since its wording moves the scores.
    pub prompt: String,
    pub votes: usize,
    pub max_tokens: usize,
    /// Seeds the samples that vote; 0 without voting.
    pub seed: u64,
}

impl Judging {
    /// For one chain, if no reply is cached.
    pub fn requests(&self, steps: usize) -> usize {
        match self.mode {
            JudgeMode::YesNo => steps,
            JudgeMode::Critic => self.votes * steps.min(1),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ModelOrigin {
    Hub {
        id: String,
        revision: String,
    },
    /// Only the last part of its path, since files that hold an identity are passed on.
    Folder {
        name: String,
    },
    /// Without credentials.
    Server {
        url: String,
    },
    /// Only a hash of its command, which may hold paths and keys, and which no file must get to start.
    Plugin {
        command: String,
    },
}

impl ModelOrigin {
    /// The path may be another system's.
    pub fn folder(path: &str) -> Self {
        Self::Folder { name: crate::net::model_name(path).to_owned() }
    }

    /// A commit on the hub fixes every file of the model.
    fn is_pinned(&self) -> bool {
        let Self::Hub { revision, .. } = self else { return false };
        revision.len() == 40 && revision.bytes().all(|byte| byte.is_ascii_hexdigit())
    }
}

/// To ask whether two give the same scores use [`Self::is_same_model`]; `==` compares the records.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "StoredIdentity", try_from = "StoredIdentity")]
pub struct ModelIdentity {
    /// What the user calls it. Only on a server does it select a model.
    pub name: String,
    pub origin: ModelOrigin,
    /// Decides the prompt, and which features a head reads. A plug-in has none.
    pub family: Option<Family>,
    /// A fingerprint of a folder's weight files. A hub revision needs none.
    pub weights: Option<String>,
    /// A hash of `config.json`, or of what a server says of its model. An older record may have none.
    pub config: Option<String>,
    /// A hash of every tokenizer file that was read. An older record may have none.
    pub tokenizer: Option<String>,
    /// A hash of a fitted head, as opposed to the checkpoint's own.
    pub head: Option<String>,
    pub separator: Option<String>,
    /// `None` for a server or a plug-in, which do not tell.
    pub precision: Option<Precision>,
    /// Each kind of device rounds in its own way.
    pub device: Device,
    pub judge: Option<Box<Judging>>,
}

impl ModelIdentity {
    /// A model of which nothing else is known.
    pub fn new(name: &str, origin: ModelOrigin) -> Self {
        Self {
            name: name.to_owned(),
            origin,
            family: None,
            weights: None,
            config: None,
            tokenizer: None,
            head: None,
            separator: None,
            precision: None,
            device: Device::default(),
            judge: None,
        }
    }

    /// For cache keys and checkpoints. Renaming a local model does not change it.
    pub fn digest(&self) -> String {
        let name = self.served_name().unwrap_or_default().to_owned();
        let json = serde_json::json!(Self { name, ..self.clone() });
        format!("{:.16x}", Sha256::digest(json.to_string()))
    }

    /// Whether the two are known to give the same scores.
    pub fn is_same_model(&self, other: &Self) -> bool {
        self.differences(other).is_empty()
    }

    /// Nouns that can follow "another". What was not recorded, and may have changed, counts as different.
    pub fn differences(&self, other: &Self) -> Vec<&'static str> {
        use ModelOrigin::{Hub, Plugin, Server};
        let origin = match (&self.origin, &other.origin) {
            (ours, theirs) if ours == theirs => None,
            (Hub { id: ours, .. }, Hub { id: theirs, .. }) if ours == theirs => Some("revision"),
            (Server { .. }, Server { .. }) => Some("server"),
            (Plugin { .. }, Plugin { .. }) => Some("command"),
            _ => Some("model"),
        };
        // The rest follows from these, and would only lengthen a message.
        if let Some(origin) = origin {
            return vec![origin];
        }
        if self.served_name() != other.served_name() {
            return vec!["model"];
        }
        if matches!(self.origin, Plugin { .. }) {
            return Vec::new();
        }
        let is_same_file = |ours: &Option<String>, theirs: &Option<String>| match (ours, theirs) {
            (Some(ours), Some(theirs)) => ours == theirs,
            _ => self.origin.is_pinned(),
        };
        // A server that is sent text has none on record.
        let is_same_tokenizer = match self.served_name() {
            Some(_) => self.tokenizer == other.tokenizer,
            None => is_same_file(&self.tokenizer, &other.tokenizer),
        };
        let parts = [
            ("family", self.family == other.family),
            ("set of weights", self.weights == other.weights),
            ("config", is_same_file(&self.config, &other.config)),
            ("tokenizer", is_same_tokenizer),
            ("head", self.head == other.head),
            ("separator", self.separator == other.separator),
            ("precision", self.precision == other.precision),
            ("device", self.device == other.device),
            ("prompt or setting of the judge", self.judge == other.judge),
        ];
        parts.into_iter().filter(|(_, is_same)| !is_same).map(|(part, _)| part).collect()
    }

    /// Those of [`Self::differences`] that are certain. A folder may only have been copied or renamed, and an
    /// older record may only say less, so where there is none, scoring a few chains again has to decide.
    pub fn known_differences(&self, other: &Self) -> Vec<&'static str> {
        let (mut ours, mut theirs) = (self.clone(), other.clone());
        if let (ModelOrigin::Folder { .. }, ModelOrigin::Folder { .. }) = (&ours.origin, &theirs.origin) {
            theirs.origin = ours.origin.clone();
        }
        theirs.weights.clone_from(&ours.weights);
        for (our_hash, their_hash) in
            [(&mut ours.config, &mut theirs.config), (&mut ours.tokenizer, &mut theirs.tokenizer)]
        {
            if our_hash.is_none() || their_hash.is_none() {
                (*our_hash, *their_hash) = (Some(String::new()), Some(String::new()));
            }
        }
        ours.differences(&theirs)
    }

    /// Where the model is a judge on a server, each of whose requests costs time or money.
    pub fn served_judge(&self) -> Option<&Judging> {
        self.judge.as_deref().filter(|_| self.served_name().is_some())
    }

    /// Whether a step's score depends on the steps after it too.
    pub fn reads_ahead(&self) -> bool {
        self.judge.as_ref().is_some_and(|judge| judge.mode == JudgeMode::Critic)
    }

    fn served_name(&self) -> Option<&str> {
        matches!(self.origin, ModelOrigin::Server { .. }).then_some(&self.name)
    }

    /// A complete identity, of a model in a folder called `name`.
    /// For tests.
    pub fn example(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            origin: ModelOrigin::folder(name),
            family: Some(Family::Qwen),
            weights: Some("w".to_owned()),
            config: Some("c".to_owned()),
            tokenizer: Some("t".to_owned()),
            head: None,
            separator: None,
            precision: Some(Precision::Fast),
            device: Device::Cpu,
            judge: None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// As version 0.1 wrote them.
    const PINNED: &str = r#"{"model":"starter","backbone":{"model":"owner/small","revision":"0123456789abcdef0123456789abcdef01234567","family":"starter"},"head":"aa","precision":"fast"}"#;
    const FOLDER: &str = r#"{"model":"mine","backbone":{"model":"/models/mine","family":"trl","separator":"\n"},"weights":"bb","precision":"exact"}"#;
    const SERVED: &str = r#"{"model":"prm","server":"http://localhost:8000","family":"qwen"}"#;

    fn read(json: &str) -> ModelIdentity {
        serde_json::from_str(json).unwrap()
    }

    fn with_hashes(json: &str) -> ModelIdentity {
        ModelIdentity { config: Some("c".to_owned()), tokenizer: Some("t".to_owned()), ..read(json) }
    }

    #[test]
    fn an_older_record_is_written_as_it_was_but_for_the_path() {
        for json in [PINNED, FOLDER, SERVED] {
            assert_eq!(serde_json::to_string(&read(json)).unwrap(), json.replace("/models/", ""));
            let complete =
                ModelIdentity { device: Device::Cuda, separator: Some("\n".to_owned()), ..with_hashes(json) };
            assert_eq!(read(&serde_json::to_string(&complete).unwrap()), complete);
        }
        assert!(serde_json::from_str::<ModelIdentity>(r#"{"model":"prm"}"#).is_err());
    }

    #[test]
    fn an_older_record_loses_its_token_and_its_folders() {
        let with_token = r#"{"model":"box?token=secret","server":"http://box?token=secret","family":"qwen"}"#;
        let with_path = r#"{"model":"C:\\ann\\box","server":"http://box","family":"qwen"}"#;
        for json in [with_token, with_path] {
            let written = serde_json::to_string(&read(json)).unwrap();
            assert_eq!(written, r#"{"model":"box","server":"http://box","family":"qwen"}"#);
        }
    }

    #[test]
    fn an_older_record_is_trusted_only_at_a_pinned_revision() {
        let on_a_branch = PINNED.replace("0123456789abcdef0123456789abcdef01234567", "main");
        let is_trusted = |json: &str| read(json).is_same_model(&with_hashes(json));
        assert_eq!([PINNED, &on_a_branch, FOLDER, SERVED].map(is_trusted), [true, false, false, false]);
    }

    #[test]
    fn a_copied_folder_or_a_shorter_record_is_not_known_to_differ() {
        let copy = ModelIdentity {
            origin: ModelOrigin::folder("copy"),
            weights: Some("later".to_owned()),
            ..with_hashes(FOLDER)
        };
        assert!(read(FOLDER).known_differences(&copy).is_empty());
        let changed = ModelIdentity { config: Some("other".to_owned()), ..copy };
        assert_eq!(with_hashes(FOLDER).known_differences(&changed), ["config"]);
    }

    #[test]
    fn every_part_but_a_local_name_tells_models_apart() {
        let model = ModelIdentity::example("mine");
        let (base, other) = (|| model.clone(), || Some("other".to_owned()));
        let judging = Judging {
            mode: JudgeMode::Critic,
            prompt: "{steps}".to_owned(),
            votes: 1,
            max_tokens: 9,
            seed: 0,
        };
        let changes = [
            ("model", ModelIdentity { origin: ModelOrigin::folder("yours"), ..base() }),
            ("family", ModelIdentity { family: Some(Family::Trl), ..base() }),
            ("set of weights", ModelIdentity { weights: other(), ..base() }),
            ("config", ModelIdentity { config: other(), ..base() }),
            ("tokenizer", ModelIdentity { tokenizer: other(), ..base() }),
            ("head", ModelIdentity { head: other(), ..base() }),
            ("separator", ModelIdentity { separator: other(), ..base() }),
            ("precision", ModelIdentity { precision: Some(Precision::Exact), ..base() }),
            ("device", ModelIdentity { device: Device::Metal, ..base() }),
            ("prompt or setting of the judge", ModelIdentity { judge: Some(judging.into()), ..base() }),
        ];
        for (part, changed) in changes {
            assert_eq!(model.differences(&changed), [part]);
            assert_ne!(model.digest(), changed.digest(), "{part}");
        }
        let renamed = |model: &ModelIdentity| ModelIdentity { name: "new".to_owned(), ..model.clone() };
        assert!(model.is_same_model(&renamed(&model)) && model.digest() == renamed(&model).digest());
        let served = with_hashes(SERVED);
        assert!(!served.is_same_model(&renamed(&served)) && served.digest() != renamed(&served).digest());
    }
}
