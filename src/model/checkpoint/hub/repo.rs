//! One revision of a repository in the cache, and fetching what the cache lacks.

use std::fmt;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use prmscope_core::control::{Cancelled, Control};
use prmscope_core::net;
use prmscope_core::text::numbers;

use super::environment::Environment;
use super::listing::{self, Listing, contradicts_tag, is_plain_name};

/// A cached file up to this size, as any config or tokenizer is, is checked whenever it is used.
const ALWAYS_CHECKED: u64 = 32 << 20;

/// The download is larger than the caller allowed.
#[derive(Debug)]
pub struct NeedsDownload {
    pub bytes: u64,
}

impl fmt::Display for NeedsDownload {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} must be downloaded first", numbers::bytes(self.bytes))
    }
}

impl std::error::Error for NeedsDownload {}

pub struct Repo {
    pub id: String,
    revision: String,
    /// Settled once, so that all files are of one commit even if the branch moves meanwhile.
    commit: OnceLock<String>,
    environment: Environment,
}

/// `owner/name`, if the folder is a snapshot in a cache.
pub fn id_of_snapshot(folder: &Path) -> Option<String> {
    let snapshots = folder.parent().filter(|parent| parent.ends_with("snapshots"))?;
    let (owner, name) =
        snapshots.parent()?.file_name()?.to_str()?.strip_prefix("models--")?.split_once("--")?;
    Some(format!("{owner}/{name}"))
}

impl Repo {
    pub fn new(id: &str, revision: &str) -> Result<Self> {
        let is_id =
            id.split_once('/').is_some_and(|(owner, name)| is_plain_name(owner) && is_plain_name(name));
        ensure!(
            is_id && revision.split('/').all(is_plain_name),
            "there is no such folder or preset, and it is no hub id (owner/name); `prmscope models` lists the presets"
        );
        let (id, revision) = (id.to_owned(), revision.to_owned());
        let repo = Self { id, revision, commit: OnceLock::new(), environment: Environment::read()? };
        let recorded = fs::read_to_string(repo.path(&["refs", &repo.revision])).unwrap_or_default();
        if is_plain_name(recorded.trim()) {
            repo.commit.get_or_init(|| recorded.trim().to_owned());
        }
        Ok(repo)
    }

    fn folder_name(&self) -> String {
        format!("models--{}", self.id.replace('/', "--"))
    }

    fn path(&self, parts: &[&str]) -> PathBuf {
        parts.iter().fold(self.environment.cache.join(self.folder_name()), |path, part| path.join(part))
    }

    /// We never move a branch that the cache has, but Python's libraries do.
    pub fn commit(&self) -> String {
        self.commit.get().unwrap_or(&self.revision).clone()
    }

    pub fn cached(&self, name: &str) -> Option<PathBuf> {
        Some(self.path(&["snapshots", &self.commit(), name])).filter(|path| path.is_file())
    }

    /// The first of `names` that the repository has, fetching none of them.
    pub fn first_of<'a>(&self, names: &[&'a str], control: &Control) -> Result<Option<&'a str>> {
        let cached = names.iter().find(|name| self.cached(name).is_some());
        if cached.is_some() || self.environment.offline_by.is_some() {
            return Ok(cached.copied());
        }
        for name in names {
            let marker = self.path(&[".no_exist", &self.commit(), name]);
            if marker.exists() {
                continue;
            }
            if self.list(name, control)?.is_some() {
                return Ok(Some(name));
            }
            // The marker only saves a request next time, so a read-only cache is no error.
            // A branch may gain the file, so there is none until the commit is known.
            if self.path(&["snapshots", &self.commit()]).is_dir() {
                let _ = create(&marker);
            }
        }
        Ok(None)
    }

    /// Downloads those of `names` that are absent, or small and damaged, unless together they exceed `limit` bytes.
    pub fn fetch(&self, names: &[String], limit: Option<u64>, control: &Control) -> Result<Vec<PathBuf>> {
        let is_sound = |name: &str| {
            let Some(path) = self.cached(name) else { return false };
            path.metadata().is_ok_and(|file| file.len() > ALWAYS_CHECKED) || !is_damaged(&path, control)
        };
        self.download_all(names.iter().filter(|name| !is_sound(name)), limit, control)?;
        names
            .iter()
            .map(|name| self.cached(name).with_context(|| format!("{name} is not in the cache")))
            .collect()
    }

    /// Checks cached files of any size and fetches the damaged again. Returns whether there were any.
    pub fn mend(&self, files: &[PathBuf], limit: Option<u64>, control: &Control) -> Result<bool> {
        let mut damaged = Vec::new();
        for (done, file) in files.iter().enumerate() {
            control.check()?;
            control.items("checking the cached files", done, files.len());
            if is_damaged(file, control) {
                damaged.push(file.file_name().unwrap_or_default().to_string_lossy().into_owned());
            }
        }
        self.download_all(damaged.iter(), limit, control)?;
        Ok(!damaged.is_empty())
    }

    fn download_all<'a>(
        &self,
        names: impl Iterator<Item = &'a String>,
        limit: Option<u64>,
        control: &Control,
    ) -> Result<()> {
        let mut listings = Vec::new();
        for name in names {
            let listing = match self.cached(name) {
                Some(path) => {
                    self.list(name, control).with_context(|| format!("{} is damaged", path.display()))
                }
                None => self.list(name, control),
            };
            listings.push((name, listing?.with_context(|| format!("the hub has no {name} in {}", self.id))?));
        }
        // The hub leaves out the size only of small files, which still exceed a limit of nothing.
        let size = |listing: &Listing| listing.size.unwrap_or(1);
        let total = listings.iter().map(|(_, listing)| size(listing)).fold(0, u64::saturating_add);
        ensure!(limit.is_none_or(|limit| total <= limit), NeedsDownload { bytes: total });
        let what = format!("downloading {}", self.id.rsplit('/').next().unwrap_or_default());
        let mut done = 0;
        for (name, listing) in &listings {
            let stored = self
                .store(name, listing, control, |held| control.bytes(&what, total.min(done + held), total));
            stored.with_context(|| {
                format!("cannot download {name} into {}", self.environment.cache.display())
            })?;
            done += size(listing);
        }
        Ok(())
    }

    fn list(&self, name: &str, control: &Control) -> Result<Option<Listing>> {
        let Environment { cache, endpoint, offline_by, .. } = &self.environment;
        let remedy =
            format!("copy {} from a machine that has it into {}", self.folder_name(), cache.display());
        if let Some(variable) = offline_by {
            bail!("{name} of {} must be downloaded, and {variable} is set. Unset it, or {remedy}", self.id);
        }
        let asked = format!("/resolve/{}/", self.commit().replace('/', "%2F"));
        match listing::list(format!("{endpoint}/{}{asked}{name}", self.id), &self.environment, control) {
            Ok(mut listing) => {
                let commit = self.commit.get_or_init(|| listing.commit.clone());
                ensure!(*commit == listing.commit, "the hub offers {name} of another commit than {commit}");
                listing.url = listing.url.replacen(&asked, &format!("/resolve/{commit}/"), 1);
                Ok(Some(listing))
            }
            Err(error) if error.is::<Cancelled>() => Err(error),
            Err(error) => match net::refused_with(&error) {
                Some(404) => Ok(None),
                Some(401 | 403) => {
                    bail!("the hub refused {}; {}", self.id, self.environment.advice_on_refusal())
                }
                Some(429) => Err(error.context("the hub limits requests. Try again later, or set HF_TOKEN")),
                _ => {
                    Err(error
                        .context(format!("the hub cannot be reached. Connect and try again, or {remedy}")))
                }
            },
        }
    }

    fn store(
        &self,
        name: &str,
        listing: &Listing,
        control: &Control,
        on_progress: impl Fn(u64),
    ) -> Result<()> {
        let Listing { commit, etag, size, .. } = listing;
        let locks = self.environment.cache.join(".locks").join(self.folder_name());
        let lock = create(&locks.join(format!("{etag}.lock")))?;
        while matches!(lock.try_lock(), Err(fs::TryLockError::WouldBlock)) {
            control.sleep(Duration::from_millis(100))?;
        }
        let blob = self.path(&["blobs", etag]);
        let has_its_size = blob.metadata().is_ok_and(|file| size.is_none_or(|size| file.len() == size));
        if !has_its_size || contradicts_tag(&blob, etag)? {
            let partial = self.path(&["blobs", &format!("{etag}.incomplete")]);
            download_verified(listing, &partial, control, on_progress)?;
            fs::rename(&partial, &blob)?;
        }

        fs::create_dir_all(self.path(&["snapshots", commit]))?;
        let (link, target) = (self.path(&["snapshots", commit, name]), Path::new("../../blobs").join(etag));
        if fs::read_link(&link).ok().as_ref() != Some(&target) {
            _ = fs::remove_file(&link);
            #[cfg(unix)]
            let linked = std::os::unix::fs::symlink(target, &link);
            #[cfg(not(unix))]
            let linked = fs::hard_link(&blob, &link);
            linked.or_else(|_| fs::rename(&blob, &link))?;
        }
        let reference = self.path(&["refs", &self.revision]);
        if *commit != self.revision && reference.metadata().map_or(true, |file| file.len() == 0) {
            create(&reference)?.write_all(commit.as_bytes())?;
        }
        Ok(())
    }
}

/// A second try starts from nothing, since the fault may lie in a part that was resumed.
fn download_verified(
    listing: &Listing,
    path: &Path,
    control: &Control,
    on_progress: impl Fn(u64),
) -> Result<()> {
    for _ in 0..2 {
        let mut file = create(path)?;
        listing.client.download(&listing.url, &mut file, listing.size, control, &on_progress)?;
        if !contradicts_tag(path, &listing.etag)? {
            return Ok(file.sync_all()?);
        }
        drop(file);
        fs::remove_file(path)?;
    }
    bail!("it arrived damaged twice, and was not kept")
}

/// A cached file links to a blob that is named by its tag.
fn is_damaged(path: &Path, control: &Control) -> bool {
    let Ok(blob) = fs::read_link(path) else { return false };
    let etag = blob.file_name().unwrap_or_default().to_string_lossy();
    if !contradicts_tag(path, &etag).unwrap_or(false) {
        return false;
    }
    // People do edit a config in the cache, and that is work not to be overwritten.
    let is_edited = path.to_string_lossy().ends_with("config.json")
        && fs::read(path).is_ok_and(|bytes| serde_json::from_slice::<serde_json::Value>(&bytes).is_ok());
    let outcome =
        if is_edited { "is used as it is; delete it to fetch it again" } else { "is fetched again" };
    control.note(format!("{} differs from the hub's file, and {outcome}", path.display()));
    !is_edited
}

fn create(path: &Path) -> io::Result<File> {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)?;
    }
    File::options().read(true).write(true).create(true).truncate(false).open(path)
}
