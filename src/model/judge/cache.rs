//! A judge's replies, each in a file named after a hash of its request, so that few are paid for twice.
//!
//! Other weights can be put behind the same server and name. So each reply names its *group*, the replies known to be
//! by one model, and a group is used only after a few of its questions have got the same answers again.

use std::collections::HashMap;
use std::fs;
use std::hash::{BuildHasher, RandomState};
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::Result;
use prmscope_core::control::Control;
use prmscope_core::net::chat::ChatReply;
use prmscope_core::scorer::{RECHECKED, Tolerance};
use prmscope_core::storage::{Cache, Format};
use serde::Deserialize;
use serde_json::{Value, json};

use super::verdict::ends_with_box;

/// Version 1 has no group or checksum, and its replies may have been broken off or be to a prompt that the server cut.
const FORMAT: Format = Format { name: "reply", key: "prmscope_reply", version: 2 };
const VERSION_1_GROUP: &str = "";
/// A token has a byte at least, so a shorter question fitted Ollama's default context.
const SURELY_UNCUT_BYTES: usize = 4096;

pub struct JudgeQuestion {
    pub text: String,
    pub seed: u64,
    /// A hash of all that the reply depends on, but for the weights.
    pub key: String,
}

#[derive(Debug, PartialEq)]
pub enum Lookup {
    Usable(ChatReply),
    Unchecked { group: String, reply: ChatReply },
    Absent,
}

/// How a cached reply compares with a new one to the same question.
#[derive(Clone, Copy, PartialEq)]
pub enum Comparison {
    Agrees,
    Differs,
    /// More than chance can explain.
    OtherModel,
}

#[derive(Clone, Copy, Default)]
struct GroupCheck {
    compared: usize,
    differing: usize,
    is_stale: bool,
}

impl GroupCheck {
    const PASSED: Self = Self { compared: RECHECKED, differing: 0, is_stale: false };

    fn has_passed(self) -> bool {
        self.compared >= RECHECKED && !self.is_stale
    }
}

#[derive(Default)]
struct Known {
    checks: HashMap<String, GroupCheck>,
    /// The group that new replies join.
    own_group: Option<String>,
    /// Usable replies that no file shows to be so.
    replies: HashMap<String, ChatReply>,
    has_failed_to_write: bool,
}

pub struct ReplyCache {
    disk: Option<Cache>,
    known: Mutex<Known>,
}

impl ReplyCache {
    pub fn new(folder: Option<PathBuf>) -> Self {
        Self { disk: folder.map(|folder| Cache::new(folder).without_reserve()), known: Mutex::default() }
    }

    /// A damaged file, or one in a later version, is as good as none.
    pub fn get(&self, question: &JudgeQuestion) -> Lookup {
        if let Some(reply) = self.known().replies.get(&question.key) {
            return Lookup::Usable(reply.clone());
        }
        let Some((group, reply)) = self.stored(question) else { return Lookup::Absent };
        match self.check_of(&group) {
            check if check.is_stale => Lookup::Absent,
            check if check.has_passed() => Lookup::Usable(reply),
            _ => Lookup::Unchecked { group, reply },
        }
    }

    pub fn put(&self, question: &JudgeQuestion, reply: &ChatReply, control: &Control) {
        if let Some(disk) = &self.disk {
            let Err(error) = write(disk, question, &self.own_group(), reply) else {
                self.known().replies.remove(&question.key);
                return;
            };
            if !std::mem::replace(&mut self.known().has_failed_to_write, true) {
                let path = disk.path(&entry(question));
                control.note(format!("a reply is not cached: {}: {error:#}", path.display()));
            }
        }
        self.confirm(question, reply);
    }

    /// Makes one reply usable, whatever becomes of its group.
    pub fn confirm(&self, question: &JudgeQuestion, reply: &ChatReply) {
        self.known().replies.insert(question.key.clone(), reply.clone());
    }

    /// How many more of a group's questions have to be asked again.
    pub fn checks_due(&self, group: &str) -> usize {
        RECHECKED.saturating_sub(self.check_of(group).compared)
    }

    /// Returns whether the group has turned out to be another model's.
    pub fn record_checks(
        &self,
        group: &str,
        comparisons: impl Iterator<Item = Comparison>,
        tolerance: Tolerance,
    ) -> bool {
        let mut known = self.known();
        let check = known.checks.entry(group.to_owned()).or_default();
        for comparison in comparisons {
            check.compared += 1;
            check.differing += usize::from(comparison != Comparison::Agrees);
            check.is_stale |= comparison == Comparison::OtherModel;
        }
        check.is_stale |= !tolerance.allows(check.differing, check.compared.max(RECHECKED));
        let check = *check;
        // Joining it saves later commands the check of one more group.
        if check.has_passed() && group != VERSION_1_GROUP {
            known.own_group = Some(group.to_owned());
        }
        check.is_stale
    }

    fn check_of(&self, group: &str) -> GroupCheck {
        self.known().checks.get(group).copied().unwrap_or_default()
    }

    fn own_group(&self) -> String {
        let mut known = self.known();
        let new_name = || format!("{:016x}", RandomState::new().hash_one(()));
        let group = known.own_group.get_or_insert_with(new_name).clone();
        known.checks.insert(group.clone(), GroupCheck::PASSED);
        group
    }

    fn stored(&self, question: &JudgeQuestion) -> Option<(String, ChatReply)> {
        let stored = read(self.disk.as_ref()?, question)?;
        let reply = ChatReply::deserialize(&stored["reply"]).ok()?;
        let group = match FORMAT.version_in(&stored)? {
            2 => stored["group"].as_str()?,
            1 if is_evidently_whole(question, &reply) => VERSION_1_GROUP,
            _ => return None,
        };
        Some((group.to_owned(), reply))
    }

    fn known(&self) -> MutexGuard<'_, Known> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn is_evidently_whole(question: &JudgeQuestion, reply: &ChatReply) -> bool {
    let has_its_end = reply.is_cut_short || !reply.alternatives.is_empty() || ends_with_box(&reply.text);
    has_its_end && question.text.len() < SURELY_UNCUT_BYTES
}

fn entry(JudgeQuestion { key, .. }: &JudgeQuestion) -> String {
    format!("{key:.2}/{key}.json")
}

fn read(disk: &Cache, question: &JudgeQuestion) -> Option<Value> {
    let entry = entry(question);
    if let Some(bytes) = disk.get(&entry) {
        return serde_json::from_slice(&bytes).ok();
    }
    let without_checksum = serde_json::from_slice(&fs::read(disk.path(&entry)).ok()?).ok()?;
    Some(without_checksum).filter(|stored| FORMAT.version_in(stored) == Some(1))
}

fn write(disk: &Cache, question: &JudgeQuestion, group: &str, reply: &ChatReply) -> Result<()> {
    if let Some(version) = read(disk, question).and_then(|stored| FORMAT.version_in(&stored)) {
        FORMAT.check(version)?;
    }
    disk.put(&entry(question), FORMAT.stamp(&json!({"group": group, "reply": reply}))?.to_string().as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    const VERSION_1: &str = include_str!("../../../tests/fixtures/reply-v1.json");
    const VERSION_2: &[u8] = include_bytes!("../../../tests/fixtures/reply-v2.bin");
    const GROUP: &str = "0123456789abcdef";

    fn reply() -> ChatReply {
        ChatReply {
            text: r"2 + 2 is not 5. \boxed{2}".to_owned(),
            thought: "Let me add.".to_owned(),
            is_cut_short: false,
            alternatives: vec![("2".to_owned(), -0.25)],
        }
    }

    fn question(text: &str) -> JudgeQuestion {
        JudgeQuestion { text: text.to_owned(), seed: 0, key: "abc".to_owned() }
    }

    fn cache_with(contents: &[u8]) -> (ReplyCache, PathBuf, tempfile::TempDir) {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("ab/abc.json");
        fs::create_dir(folder.path().join("ab")).unwrap();
        fs::write(&file, contents).unwrap();
        (ReplyCache::new(Some(folder.path().into())), file, folder)
    }

    #[test]
    fn each_version_is_read_a_damaged_file_replaced_and_a_later_one_left_alone() {
        let later = br#"{"prmscope_reply":3}"#;
        let later = [&later[..], &prmscope_core::storage::checksum::of(later)].concat();
        let unchecked = |group: &str| Lookup::Unchecked { group: group.to_owned(), reply: reply() };
        for (before, found, after) in [
            (VERSION_1.as_bytes(), unchecked(VERSION_1_GROUP), VERSION_2),
            (VERSION_2, unchecked(GROUP), VERSION_2),
            (&VERSION_2[..40], Lookup::Absent, VERSION_2),
            (&later[..], Lookup::Absent, &later[..]),
        ] {
            let (cache, file, _folder) = cache_with(before);
            assert_eq!(cache.get(&question("q")), found);
            cache.record_checks(GROUP, [Comparison::Agrees; RECHECKED].into_iter(), Tolerance::BATCHED);
            cache.put(&question("q"), &reply(), &Control::unwatched());
            assert_eq!(cache.get(&question("q")), Lookup::Usable(reply()));
            assert_eq!(fs::read(file).unwrap(), after);
        }
    }

    #[test]
    fn a_reply_of_version_1_that_may_be_broken_off_or_to_a_cut_prompt_is_not_read() {
        let by_critic = VERSION_1.replace(r#"[["2",-0.25]]"#, "[]");
        let broken_off = by_critic.replace(r"boxed{2}", r"boxed{2}, but wait, in step");
        let long = "7".repeat(SURELY_UNCUT_BYTES);
        let is_kept = |stored: &[u8], text: &str| {
            let (cache, _, _folder) = cache_with(stored);
            cache.get(&question(text)) != Lookup::Absent
        };
        assert!(is_kept(by_critic.as_bytes(), "q") && is_kept(VERSION_2, &long));
        assert!(!is_kept(broken_off.as_bytes(), "q") && !is_kept(by_critic.as_bytes(), &long));
    }
}
