//! Files that are written while they are read. One may grow, and of a followed one only what was added is read.

use std::collections::HashMap;
use std::fs::{File, Metadata};
use std::hash::{DefaultHasher, Hasher};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

use anyhow::{Result, ensure};
use prmscope_core::control::Control;

use super::ReadOptions;
use super::assembly::Assembly;

/// So many stretches, spread over what was read, must be as they were. They take in its first and last bytes.
const PROBES: u64 = 64;
const PROBE_BYTES: u64 = 1 << 10;

#[derive(Clone, Default)]
pub struct FollowedFiles(Arc<Mutex<HashMap<PathBuf, Earlier>>>);

impl std::fmt::Debug for FollowedFiles {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("FollowedFiles")
    }
}

/// A file just before it is read.
pub(super) struct Snapshot {
    facts: Metadata,
    probes: u64,
}

struct Earlier {
    options: String,
    /// From before it was read, so that what was written meanwhile counts as a change.
    stamp: (u64, SystemTime),
    /// Most editors save by putting a new file in the old one's place.
    created: Option<SystemTime>,
    probes: u64,
    assembly: Assembly,
}

impl FollowedFiles {
    /// So that each is read from its start, once.
    pub fn forget(&self) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clear();
    }

    pub(super) fn read(
        &self,
        file: &Path,
        Snapshot { facts, probes }: &Snapshot,
        options: &ReadOptions,
        control: &Control,
        from_the_start: impl FnOnce() -> Result<Assembly>,
    ) -> Result<Assembly> {
        let known = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let (options, stamp) = (format!("{options:?}"), (facts.len(), facts.modified()?));
        let created = facts.created().ok();
        let earlier = known().remove(file).filter(|it| it.created == created);
        let earlier = earlier.filter(|it| it.options == options && it.assembly.check_file().is_ok());
        let mut assembly = None;
        if let Some(earlier) = earlier {
            let (size, _) = earlier.stamp;
            if earlier.stamp == stamp {
                assembly = Some(earlier.assembly);
            } else if size < stamp.0 && probe(file, size)? == earlier.probes {
                assembly = earlier.assembly.read_on(control)?;
            }
        }
        let assembly = assembly.map_or_else(from_the_start, Ok)?;
        if let Some(copy) = assembly.copy() {
            known().insert(
                file.to_owned(),
                Earlier { options, stamp, created, probes: *probes, assembly: copy },
            );
        }
        Ok(assembly)
    }
}

/// What was read of a file that was rewritten meanwhile is neither the old one nor the new.
pub(super) fn unless_rewritten<T>(file: &Path, read: impl FnOnce(&Snapshot) -> Result<T>) -> Result<T> {
    let facts = file.metadata()?;
    let before = Snapshot { probes: probe(file, facts.len())?, facts };
    let outcome = read(&before);
    ensure!(
        probe(file, before.facts.len()).is_ok_and(|after| after == before.probes),
        "it was rewritten or removed while it was being read"
    );
    outcome
}

/// A hash of parts of the file's first `size` bytes.
fn probe(path: &Path, size: u64) -> io::Result<u64> {
    let (mut file, mut hasher, mut bytes) = (File::open(path)?, DefaultHasher::new(), Vec::new());
    let (length, probes) = (PROBE_BYTES.min(size), PROBES.min(size / PROBE_BYTES + 2));
    for number in 0..probes {
        file.seek(SeekFrom::Start((size - length) * number / (probes - 1)))?;
        bytes.clear();
        (&mut file).take(length).read_to_end(&mut bytes)?;
        hasher.write(&bytes);
    }
    Ok(hasher.finish())
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use prmscope_core::chain::Run;
    use serde_json::json;

    use super::*;
    use crate::JqFilter;

    /// Each of about 2 kB.
    fn lines(numbers: std::ops::Range<usize>) -> String {
        let line = |number: usize| {
            let steps = [
                format!("Step one of {number}. {}", "é and so on. ".repeat(140)),
                format!("So \\boxed{{{number}}}."),
            ];
            format!(
                "{}\n",
                json!({"problem": format!("Problem {}?", number / 4), "steps": steps, "scores": [0.5, 0.25]})
            )
        };
        numbers.map(line).collect()
    }

    /// With the number of bytes that it took from the file.
    fn read(path: &Path, options: &ReadOptions) -> (Run, u64) {
        let most = Arc::new(Mutex::new(0));
        let seen = Arc::clone(&most);
        let control = Control::new(move |progress| *seen.lock().unwrap() = progress.done);
        let run = crate::read(path, options, &control).unwrap();
        (run, *most.lock().unwrap())
    }

    #[test]
    fn a_file_that_grows_reads_as_a_fresh_one_from_its_new_bytes_alone() {
        let folder = tempfile::tempdir().unwrap();
        let (path, text) = (folder.path().join("run.jsonl"), lines(0..2_600));
        let filter = JqFilter::new("{problem, steps, scores}").ok();
        for (jq, leaves_text_above) in [(None, None), (None, Some(0)), (filter, None)] {
            let fresh = ReadOptions { is_growing: true, jq, ..ReadOptions::default() };
            let followed =
                ReadOptions { followed: Some(FollowedFiles::default()), leaves_text_above, ..fresh.clone() };
            let (mut file, mut written) = (File::create(&path).unwrap(), 0);
            let line_end = lines(0..2_400).len();
            // Within a record, before and after a line break, and within a character.
            let in_a_character = line_end + text[line_end..].find('é').unwrap() + 1;
            for end in [line_end - 9_000, line_end - 1, line_end, in_a_character, text.len(), text.len()] {
                file.write_all(&text.as_bytes()[written..end]).unwrap();
                let (run, bytes) = read(&path, &followed);
                assert!(
                    written == 0 || bytes < (end - written + 3_000) as u64,
                    "{bytes} bytes for {written}..{end}"
                );
                assert!(run.chains() == read(&path, &fresh).0.chains() && run.skipped.is_empty(), "at {end}");
                written = end;
            }
        }
    }

    #[test]
    fn a_file_that_was_written_anew_is_read_anew() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("run.jsonl");
        let options = ReadOptions { followed: Some(FollowedFiles::default()), ..ReadOptions::default() };
        std::fs::write(&path, lines(0..2_400)).unwrap();
        read(&path, &options);
        std::fs::write(&path, lines(0..2_500).replace("0.25", "0.75")).unwrap();
        assert_eq!(read(&path, &options).0.chains()[7].tracks[0].scores[1], Ok(0.75));
    }

    #[test]
    fn one_mended_line_is_seen_if_an_editor_saved_it_or_the_file_is_forgotten() {
        let folder = tempfile::tempdir().unwrap();
        let [path, saved] = ["run.jsonl", "saved"].map(|name| folder.path().join(name));
        let followed = FollowedFiles::default();
        let options = ReadOptions { followed: Some(followed.clone()), ..ReadOptions::default() };
        let with = |score: &str, end| lines(0..7) + &lines(7..8).replace("0.25", score) + &lines(8..end);
        let score = || read(&path, &options).0.chains()[7].tracks[0].scores[1];
        std::fs::write(&path, with("0.25", 2_400)).unwrap();
        assert_eq!(score(), Ok(0.25));

        std::fs::write(&path, with("0.35", 2_410)).unwrap();
        followed.forget();
        assert_eq!(score(), Ok(0.35));

        std::fs::write(&saved, with("0.45", 2_420)).unwrap();
        std::fs::rename(saved, &path).unwrap();
        assert!(score() == Ok(0.45) || path.metadata().unwrap().created().is_err());
    }

    #[test]
    fn a_file_may_grow_while_it_is_read_but_not_shrink_or_change() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("run.jsonl");
        for (new, is_read) in [(lines(0..401), true), (lines(0..399), false), (lines(1..402), false)] {
            std::fs::write(&path, lines(0..400)).unwrap();
            let written = path.clone();
            let once = std::sync::Once::new();
            let control = Control::new(move |_| once.call_once(|| std::fs::write(&written, &new).unwrap()));
            let error = crate::read(&path, &ReadOptions::default(), &control).err();
            let expected = format!("{}: it was rewritten or removed while it was being read", path.display());
            assert_eq!(error.map(|error| format!("{error:#}")), (!is_read).then_some(expected));
        }
    }

    #[test]
    fn steps_that_were_left_in_the_file_are_read_from_it_or_missed() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("run.jsonl");
        std::fs::write(&path, lines(0..400)).unwrap();
        let (held, _) = read(&path, &ReadOptions::default());
        let (left, _) = read(&path, &ReadOptions { leaves_text_above: Some(0), ..ReadOptions::default() });
        let [ours, theirs] = [&left, &held].map(|run| &run.chains()[398]);
        assert!(ours.steps.is_in_file() && ours.steps.lengths().eq(theirs.steps.lengths()));
        assert_eq!((ours.final_answer(), ours.text()), (Some("398"), theirs.text()));
        assert!(left.reading.check_files().is_ok());

        std::fs::write(&path, lines(0..400).replace("boxed{399}", "boxed{993}")).unwrap();
        assert!(left.chains()[399].steps.are_lost() && !left.chains()[397].steps.are_lost());
        assert!(left.reading.check_files().is_err());
    }
}
