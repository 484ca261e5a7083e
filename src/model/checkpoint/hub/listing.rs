//! What the hub says of a file, through whatever mirrors and redirects lie on the way.

use std::fs::File;
use std::io;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, bail};
use prmscope_core::control::Control;
use prmscope_core::net::redirect::{MAX_REDIRECTS, followed, stays_at};
use prmscope_core::net::{self, Client};
use sha1::Sha1;
use sha2::{Digest, Sha256};

use super::environment::Environment;

const TIMEOUT: Duration = Duration::from_secs(120);
const HUBS: [&str; 2] = ["https://huggingface.co", "https://hf.co"];

pub struct Listing {
    pub commit: String,
    pub etag: String,
    /// A redirect may not state it.
    pub size: Option<u64>,
    /// Where the hub answered, and the client that may be used there.
    pub url: String,
    pub client: Client,
}

/// Names from the user or the server become parts of paths, and must not lead out of the cache.
pub fn is_plain_name(name: &str) -> bool {
    !name.is_empty()
        && !name.starts_with('.')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

pub fn list(url: String, environment: &Environment, control: &Control) -> Result<Listing> {
    let Environment { endpoint, token, .. } = environment;
    match list_with(token.as_deref(), url.clone(), endpoint, control) {
        // A stored login expires, and the hub then refuses even what anyone may have without one.
        Err(error) if token.is_some() && net::refused_with(&error) == Some(401) => {
            list_with(None, url, endpoint, control)
        }
        outcome => outcome,
    }
}

fn list_with(token: Option<&str>, mut url: String, endpoint: &str, control: &Control) -> Result<Listing> {
    for _ in 0..MAX_REDIRECTS {
        let token = token.filter(|_| gets_token(&url, endpoint)).map(str::to_owned);
        let client = Client::new(token, TIMEOUT);
        let response = client.head(&url, control)?;
        let header = |name| net::header(&response, name);
        let is_redirect = response.status().is_redirection();
        // A redirect to the file store carries the answer. Any other leads to it.
        let describes_file = header("x-linked-etag").is_some();
        if let Some(location) = header("location").filter(|_| is_redirect && !describes_file) {
            url = followed(&url, location)?;
            continue;
        }
        let etag = header("x-linked-etag").or(header("etag"));
        let etag = etag.map(|tag| tag.trim_start_matches("W/").trim_matches('"'));
        // A redirect's length is that of its own few words.
        let size = header("x-linked-size").or(header("content-length").filter(|_| !is_redirect));
        return match (header("x-repo-commit"), etag) {
            (Some(commit), Some(etag)) if is_plain_name(commit) && is_plain_name(etag) => Ok(Listing {
                commit: commit.to_owned(),
                etag: etag.to_owned(),
                size: size.and_then(|size| size.parse().ok()),
                url,
                client,
            }),
            _ => bail!("{} did not answer as a Hugging Face hub does", net::without_credentials(&url)),
        };
    }
    bail!("{} redirects in circles", net::without_credentials(&url))
}

/// The endpoint does, and so does the hub that a mirror sends us on to.
fn gets_token(url: &str, endpoint: &str) -> bool {
    [endpoint].into_iter().chain(HUBS).any(|known| stays_at(known, url))
}

/// The tag of a large file is its SHA-256, and that of a small one is git's name for it. Another kind proves nothing.
pub fn contradicts_tag(path: &Path, etag: &str) -> io::Result<bool> {
    fn hash<Hasher: Digest + io::Write>(mut hasher: Hasher, mut file: File) -> io::Result<String> {
        io::copy(&mut file, &mut hasher)?;
        Ok(hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect())
    }
    let file = File::open(path)?;
    let found = match etag.len() {
        _ if !etag.bytes().all(|byte| byte.is_ascii_hexdigit()) => return Ok(false),
        64 => hash(Sha256::new(), file)?,
        40 => hash(Sha1::new_with_prefix(format!("blob {}\0", file.metadata()?.len())), file)?,
        _ => return Ok(false),
    };
    Ok(!found.eq_ignore_ascii_case(etag))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_token_goes_to_the_endpoint_and_the_hub_alone() {
        let gets = |url| gets_token(url, "http://mirror.test/hub");
        for url in [
            "http://Mirror.test:80/a",
            "https://mirror.test/a",
            "https://huggingface.co/a",
            "https://hf.co/a",
        ] {
            assert!(gets(url), "{url}");
        }
        for url in
            ["http://mirror.test:81/a", "http://hf.co/a", "https://hf.co.test/a", "https://hf.co@other.test/"]
        {
            assert!(!gets(url), "{url}");
        }
    }

    #[test]
    fn a_small_file_is_checked_against_the_name_that_git_gives_it() {
        let file = tempfile::NamedTempFile::new().unwrap();
        // From `echo hello | git hash-object --stdin`.
        let tag = "ce013625030ba8dba906f756967f9e9ca394464a";
        for (text, is_wrong) in [("hello\n", false), ("hello", true), ("hellO\n", true)] {
            std::fs::write(&file, text).unwrap();
            assert_eq!(contradicts_tag(file.path(), tag).unwrap(), is_wrong);
        }
    }
}
