//! Where the header of a delimited table is, and what its delimiter is.

use std::collections::HashSet;

use csv::{ReaderBuilder, StringRecord};

use crate::roles::Role;
use crate::{ReadOptions, loose};

/// The header is looked for this far down; anything above it is a title.
pub const TITLE_ROWS: usize = 20;
/// A table's width is judged from this many rows.
const SAMPLE_ROWS: usize = 100;
pub const DELIMITERS: [u8; 4] = *b",;\t|";
const LONGEST_NAME: usize = 120;
const MOST_WORDS_IN_NAME: usize = 6;

#[derive(Clone, Copy)]
pub(super) struct HeaderRow {
    pub delimiter: u8,
    /// How many rows are above it.
    pub position: usize,
}

pub fn rows(text: &str, delimiter: u8) -> impl Iterator<Item = StringRecord> {
    let mut builder = ReaderBuilder::new();
    builder.delimiter(delimiter).has_headers(false).flexible(true);
    // Reading valid UTF-8 from memory, with rows of any length, cannot fail.
    builder.from_reader(text.as_bytes()).into_records().map_while(Result::ok)
}

pub(super) fn is_mapped(cell: &str, options: &ReadOptions) -> bool {
    let is_named = |path: &str| {
        path.strip_prefix(cell.trim()).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    };
    options.map.iter().any(|mapping| is_named(&mapping.path))
}

/// A row that names a part of a chain, or else the first row of names that spans the table.
pub(super) fn find(text: &str, options: &ReadOptions) -> Option<HeaderRow> {
    let names_a_part = |cell: &&str| {
        is_mapped(cell, options)
            || cell.len() < 40
                && Role::of(cell.trim()).is_some_and(|role| role.makes_a_chain() || role == Role::Problem)
    };
    let parts = |row: &StringRecord| row.iter().filter(names_a_part).count();
    let mut widest: Option<(usize, HeaderRow)> = None;
    let mut named = None;
    for delimiter in DELIMITERS {
        let sample: Vec<StringRecord> = rows(text, delimiter).take(SAMPLE_ROWS).collect();
        let spanning = spanning_row(&sample);
        if let Some(position) = spanning
            && widest.is_none_or(|(width, _)| sample[position].len() > width)
        {
            widest = Some((sample[position].len(), HeaderRow { delimiter, position }));
        }
        let by_name = sample.iter().take(TITLE_ROWS).position(|row| filled(row) > 1 && parts(row) > 0);
        if let (None, Some(position)) = (named, by_name) {
            // A cell of data may happen to be a word such as `reasoning`.
            let row = &sample[position];
            let may_be_data = parts(row) == 1 && (filled(row) > 2 || !is_all_names(row));
            let position = spanning.filter(|&above| above < position && may_be_data).unwrap_or(position);
            named = Some(HeaderRow { delimiter, position });
        }
    }
    let is_one_column = || {
        let mut sample = rows(text, b',').take(SAMPLE_ROWS);
        // Prose may well be headed `Solution`.
        let is_header = |row: StringRecord| parts(&row) == 1 && !row[0].contains(char::is_uppercase);
        sample.next().is_some_and(is_header) && sample.all(|row| row.len() == 1)
    };
    let one_column = || is_one_column().then_some(HeaderRow { delimiter: b',', position: 0 });
    named.or(widest.map(|(_, header)| header)).or_else(one_column)
}

fn filled(row: &StringRecord) -> usize {
    row.iter().filter(|cell| !cell.trim().is_empty()).count()
}

/// The first row of names that most rows below it fit.
fn spanning_row(sample: &[StringRecord]) -> Option<usize> {
    (0..sample.len().min(TITLE_ROWS)).find(|&position| {
        let header = &sample[position];
        let below: Vec<&StringRecord> = sample[position + 1..].iter().filter(|row| filled(row) > 0).collect();
        let fits = |row: &&&StringRecord| {
            // Only the first column may lack a name, as pandas' index does.
            let is_unnamed = |(name, cell): (&str, &str)| name.trim().is_empty() && !cell.trim().is_empty();
            row.len() == header.len() && !header.iter().zip(row.iter()).skip(1).any(is_unnamed)
        };
        filled(header) > 1 && is_all_names(header) && below.iter().filter(fits).count() * 3 > below.len() * 2
    })
}

fn is_all_names(row: &StringRecord) -> bool {
    let mut seen = HashSet::new();
    row.iter().map(str::trim).filter(|cell| !cell.is_empty()).all(|cell| {
        cell.len() <= LONGEST_NAME
            && cell.split_whitespace().count() <= MOST_WORDS_IN_NAME
            && cell.contains(char::is_alphabetic)
            && !cell.starts_with(['[', '{', '#', '<'])
            && !cell.ends_with(['.', '!', ':'])
            && loose::parse_number(cell).is_none()
            && seen.insert(cell)
    })
}
