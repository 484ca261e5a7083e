//! Word diffs, and the alignment of two lists of paragraphs.

use std::ops::Range;
use std::time::Duration;

use similar::{Algorithm, DiffTag, TextDiff};

use super::latex;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    Removed,
    Added,
}

/// Old and new text merged into one string, with `[-removed-]` and `{+added+}` spelt out so that
/// it also reads without colour.
#[derive(Debug, Default)]
pub struct Diff {
    pub text: String,
    pub changes: Vec<(Range<usize>, Change)>,
}

impl Diff {
    fn push(&mut self, words: &str, change: Change) {
        if words.is_empty() {
            return;
        }
        let start = self.text.len();
        self.text += &match change {
            Change::Removed => format!("[-{words}-]"),
            Change::Added => format!("{{+{words}+}}"),
        };
        self.changes.push((start..self.text.len(), change));
    }
}

pub fn words(old: &str, new: &str) -> Diff {
    let found = TextDiff::configure().timeout(Duration::from_millis(10)).diff_unicode_words(old, new);
    let mut diff = Diff::default();
    let (mut removed, mut added) = (String::new(), String::new());
    for (index, op) in found.ops().iter().enumerate() {
        let old_words: String = op.old_range().filter_map(|word| found.old_slice(word)).collect();
        // A lone space shared by two changed phrases would shred them into single words.
        let joins_changes = old_words == " " && index > 0 && index + 1 < found.ops().len();
        if op.tag() == DiffTag::Equal && !joins_changes {
            diff.push(&std::mem::take(&mut removed), Change::Removed);
            diff.push(&std::mem::take(&mut added), Change::Added);
            diff.text += &old_words;
        } else {
            removed += &old_words;
            added.extend(op.new_range().filter_map(|word| found.new_slice(word)));
        }
    }
    diff.push(&removed, Change::Removed);
    diff.push(&added, Change::Added);
    diff
}

/// With LaTeX made readable, unless that would hide the change.
pub fn readable_words(old: &str, new: &str) -> Diff {
    let (shown_old, shown_new) = (latex::readable(old), latex::readable(new));
    if shown_old == shown_new && old != new { words(old, new) } else { words(&shown_old, &shown_new) }
}

/// Pairs each paragraph of `new` with the paragraph of `old` that it came from, if any.
pub fn origins(old: &[String], new: &[String]) -> Vec<Option<usize>> {
    let mut origins = vec![None; new.len()];
    for op in similar::capture_diff_slices(Algorithm::Myers, old, new) {
        let (mut before, mut after) = (op.old_range(), op.new_range());
        // Where paragraphs were also added or removed, drop the ends that resemble each other least.
        while !before.is_empty() && !after.is_empty() {
            let likeness = |from: usize, to: usize| TextDiff::from_words(&old[from], &new[to]).ratio();
            let (from, to) = (before.start, after.start);
            if after.len() > before.len() && likeness(from, to + 1) > likeness(from, to) {
                after.start += 1;
            } else if before.len() > after.len() && likeness(from + 1, to) > likeness(from, to) {
                before.start += 1;
            } else {
                origins[to] = Some(from);
                (before.start, after.start) = (from + 1, to + 1);
            }
        }
    }
    origins
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_changed_number_is_one_change() {
        let diff = words("so x+1=14.99 in all", "so x+1=15.00 in all");
        assert_eq!(diff.text, "so x+1=[-14.99-]{+15.00+} in all");
        assert_eq!(diff.changes, [(7..16, Change::Removed), (16..25, Change::Added)]);
    }

    #[test]
    fn a_changed_phrase_stays_in_one_piece() {
        assert_eq!(words("a red hat.", "a blue cap.").text, "a [-red hat-]{+blue cap+}.");
    }

    #[test]
    fn a_changed_paragraph_keeps_its_origin_beside_an_inserted_one() {
        let list = |items: &[&str]| items.iter().map(|item| item.to_string()).collect::<Vec<_>>();
        let old = list(&["start", "two and two make 4", "end"]);
        let new = list(&["start", "Let me think.", "two and two make 5", "end"]);
        assert_eq!(origins(&old, &new), [Some(0), None, Some(1), Some(2)]);
    }
}
