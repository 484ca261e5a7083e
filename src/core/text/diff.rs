//! What changed between two texts, word by word.

use std::time::Duration;

use similar::{DiffTag, TextDiff};

use super::align::Alignment;

/// Texts this short are read at a glance however they differ.
const SHORT: usize = 24;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Old,
    New,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Piece {
    Same(String),
    /// More or fewer spaces, which would bury the other changes if they were marked.
    Respaced {
        old: String,
        new: String,
    },
    /// One of the two may be empty.
    Changed {
        old: String,
        new: String,
    },
}

impl Piece {
    pub fn text(&self, side: Side) -> &str {
        match (self, side) {
            (Self::Same(text), _)
            | (Self::Changed { old: text, .. } | Self::Respaced { old: text, .. }, Side::Old)
            | (Self::Changed { new: text, .. } | Self::Respaced { new: text, .. }, Side::New) => text,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Diff {
    Words(Vec<Piece>),
    /// The texts have so little in common that they are read best one after the other.
    Rewritten {
        old: String,
        new: String,
    },
}

pub fn words(old: &str, new: &str) -> Diff {
    if old == new {
        return Diff::Words(vec![Piece::Same(new.to_owned())]);
    }
    let found = TextDiff::configure().timeout(Duration::from_millis(50)).diff_unicode_words(old, new);
    let (mut pieces, mut kept) = (Vec::new(), 0);
    for (index, op) in found.ops().iter().enumerate() {
        let old_words: String = op.old_range().filter_map(|word| found.old_slice(word)).collect();
        // A lone space shared by two changed phrases would shred them into single words.
        let joins_changes = old_words == " " && index > 0 && index + 1 < found.ops().len();
        if op.tag() == DiffTag::Equal && !joins_changes {
            kept += ink(&old_words);
            pieces.push(Piece::Same(old_words));
            continue;
        }
        let new_words: String = op.new_range().filter_map(|word| found.new_slice(word)).collect();
        if let Some(Piece::Changed { old, new }) = pieces.last_mut() {
            *old += &old_words;
            *new += &new_words;
        } else {
            pieces.push(Piece::Changed { old: old_words, new: new_words });
        }
    }
    // By the shorter text, as words that were only added or only cut read well in place.
    let (shorter, longer) = (ink(old).min(ink(new)), ink(old).max(ink(new)));
    if longer > SHORT && kept * 2 < shorter {
        return Diff::Rewritten { old: old.to_owned(), new: new.to_owned() };
    }
    if pieces.iter().filter(|piece| matches!(piece, Piece::Changed { .. })).count() > 1 {
        for piece in &mut pieces {
            if let Piece::Changed { old, new } = piece
                && old.chars().chain(new.chars()).all(|c| c == ' ')
            {
                *piece = Piece::Respaced { old: std::mem::take(old), new: std::mem::take(new) };
            }
        }
    }
    Diff::Words(pieces)
}

pub fn differ_only_in_spacing(old: &str, new: &str) -> bool {
    old != new && old.replace(' ', "") == new.replace(' ', "")
}

fn ink(text: &str) -> usize {
    text.chars().filter(|c| !c.is_whitespace()).count()
}

/// A changed stretch as it is shown: one of nothing but spaces and line breaks gets signs for them.
pub fn with_spaces_shown(stretch: &str) -> String {
    if stretch.trim().is_empty() {
        stretch.replace(' ', "␣").replace('\n', "↵\n")
    } else {
        stretch.to_owned()
    }
}

/// For each step of `new`, the step of `old` that it came from, if any.
pub fn origins(old: &[String], new: &[String]) -> Vec<Option<usize>> {
    Alignment::of(old, new).origins
}

#[cfg(test)]
mod tests {
    use super::*;

    fn changes(old: &str, new: &str) -> Vec<[String; 2]> {
        let Diff::Words(pieces) = words(old, new) else { return Vec::new() };
        for (side, text) in [(Side::Old, old), (Side::New, new)] {
            assert_eq!(pieces.iter().map(|piece| piece.text(side)).collect::<String>(), text);
        }
        let changed = pieces.iter().filter(|piece| matches!(piece, Piece::Changed { .. }));
        changed.map(|piece| [Side::Old, Side::New].map(|side| piece.text(side).to_owned())).collect()
    }

    #[test]
    fn a_changed_number_sign_or_phrase_is_one_change() {
        assert_eq!(changes("so x+1=14.99 in all", "so x+1=15.00 in all"), [["14.99", "15.00"]]);
        assert_eq!(changes("5 - 3", "5 + 3"), [["-", "+"]]);
        assert_eq!(changes("a red hat.", "a blue cap."), [["red hat", "blue cap"]]);
    }

    #[test]
    fn spacing_is_marked_only_where_it_is_the_one_change() {
        assert_eq!(changes("so x+y=8 here", "so x + y = 8 now"), [["here", "now"]]);
        assert_eq!(changes("so x=8", "so x= 8"), [["", " "]]);
    }

    #[test]
    fn unrelated_texts_are_not_interleaved_but_a_long_addition_is_shown_in_place() {
        let (old, new) =
            ("How many of the eggs are left in the box?", "What is the area of the largest square?");
        assert!(matches!(words(old, new), Diff::Rewritten { .. }));
        assert_eq!(changes("So 4.", &format!("So 4. {old}")), [[String::new(), format!(" {old}")]]);
    }
}
