//! What the environment says of the hub, read as Python's `huggingface_hub` reads it.

use std::path::PathBuf;
use std::{env, fs};

use anyhow::{Context, Result};
use regex::{Captures, Regex};

pub const NO_TOKEN: &str = "HF_HUB_DISABLE_IMPLICIT_TOKEN";

pub struct Environment {
    pub cache: PathBuf,
    /// Without a closing slash.
    pub endpoint: String,
    pub token: Option<String>,
    /// [`NO_TOKEN`] is set, so there is none whatever is stored.
    pub withholds_token: bool,
    /// The variable that forbids the network, if one does.
    pub offline_by: Option<&'static str>,
}

impl Environment {
    pub fn read() -> Result<Self> {
        Self::from(|name| env::var(name).ok(), env::home_dir())
    }

    fn from(lookup: impl Fn(&str) -> Option<String>, user_home: Option<PathBuf>) -> Result<Self> {
        let variable = |name: &str| lookup(name).filter(|value| !value.is_empty());
        let reference = Regex::new(r"\$([A-Za-z0-9_]+)|\$\{([^}]*)\}")?;
        let value_of = |found: &Captures<'_>| {
            let (whole, [name]) = found.extract();
            lookup(name).unwrap_or_else(|| whole.to_owned())
        };
        // Such values come unexpanded from a Dockerfile, a service's settings or a `.env` file.
        let path = |name: &str| {
            let path = PathBuf::from(&*reference.replace_all(&variable(name)?, value_of));
            match (path.strip_prefix("~"), &user_home) {
                (Ok(rest), Some(user_home)) => Some(user_home.join(rest)),
                _ => Some(path),
            }
        };

        let user_cache = path("XDG_CACHE_HOME").or_else(|| Some(user_home.as_ref()?.join(".cache")));
        let home = path("HF_HOME").or_else(|| Some(user_cache?.join("huggingface")));
        let in_home = |name: &str| Some(home.as_ref()?.join(name));
        let cache = path("HF_HUB_CACHE").or_else(|| path("HUGGINGFACE_HUB_CACHE")).or_else(|| in_home("hub"));
        let stored_token = || fs::read_to_string(path("HF_TOKEN_PATH").or_else(|| in_home("token"))?).ok();
        let endpoint = variable("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".to_owned());
        let is_on = |value: String| ["1", "true", "yes", "on"].contains(&value.to_lowercase().as_str());
        let offline =
            ["HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"].into_iter().find(|name| variable(name).is_some());
        let withholds_token = variable(NO_TOKEN).is_some_and(is_on);
        let token = variable("HF_TOKEN").or_else(|| variable("HUGGING_FACE_HUB_TOKEN")).or_else(stored_token);
        Ok(Self {
            cache: cache.context("there is no home folder to keep models in; set HF_HOME")?,
            endpoint: endpoint.trim_end_matches('/').to_owned(),
            token: token.filter(|token| !withholds_token && !token.trim().is_empty()),
            withholds_token,
            offline_by: offline.filter(|name| variable(name).is_some_and(is_on)),
        })
    }

    /// What to do when the hub refuses a repository.
    pub fn advice_on_refusal(&self) -> String {
        if self.withholds_token {
            format!("check the name, and unset {NO_TOKEN} if it is gated")
        } else if self.token.is_some() {
            "check the name and your access to it. If your login has expired, run `hf auth login` or set a new HF_TOKEN"
                .to_owned()
        } else {
            "check the name, and set HF_TOKEN if it is gated".to_owned()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with(variables: &[(&str, &str)]) -> Environment {
        let lookup = |name: &str| Some(variables.iter().find(|(known, _)| *known == name)?.1.to_owned());
        Environment::from(lookup, Some("/me".into())).unwrap()
    }

    #[test]
    fn the_cache_is_where_python_has_it() {
        for (variables, cache) in [
            (&[("HF_HOME", "")][..], "/me/.cache/huggingface/hub"),
            (&[("XDG_CACHE_HOME", "~/c")], "/me/c/huggingface/hub"),
            (&[("HF_HOME", "$DISK/${WHO}s/$UNSET"), ("DISK", "/d"), ("WHO", "w")], "/d/ws/$UNSET/hub"),
            (&[("HF_HOME", "/h"), ("HUGGINGFACE_HUB_CACHE", "/old")], "/old"),
            (&[("HF_HUB_CACHE", "~new"), ("HUGGINGFACE_HUB_CACHE", "/old")], "~new"),
        ] {
            assert_eq!(with(variables).cache, PathBuf::from(cache));
        }
    }

    #[test]
    fn the_newer_of_two_variables_decides() {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, "stored").unwrap();
        let all = [
            ("HF_TOKEN", "new"),
            ("HUGGING_FACE_HUB_TOKEN", "old"),
            ("HF_TOKEN_PATH", file.path().to_str().unwrap()),
        ];
        assert_eq!([0, 1, 2].map(|first| with(&all[first..]).token.unwrap()), ["new", "old", "stored"]);
        let both = [("HF_HUB_OFFLINE", "0"), ("TRANSFORMERS_OFFLINE", "Yes")];
        assert_eq!([0, 1].map(|first| with(&both[first..]).offline_by), [None, Some("TRANSFORMERS_OFFLINE")]);
    }
}
