//! An archive that pandas saved as it is laid out: a table whose rows and columns are the bins, numbered from 0.

use std::path::Path;

use serde_json::Value;

use super::document;
use crate::containers::{Container, header_row};
use crate::{Fields, ReadOptions, loose};

/// `None` for any other text. The file's name stands for the key that a JSON grid would have.
pub fn read(file: &Path, text: &str, options: &ReadOptions) -> Option<Container> {
    let rows = header_row::DELIMITERS.into_iter().find_map(|delimiter| numbered_rows(text, delimiter))?;
    let name = file.file_stem()?.to_string_lossy().replace('.', "_");
    let archive = document::search(file, &Fields::from_iter([(name, rows.into())]), options)?;
    Some(Container { name: "CSV".to_owned(), ..archive })
}

fn numbered_rows(text: &str, delimiter: u8) -> Option<Vec<Value>> {
    let is_numbered = |(bin, name): (usize, &str)| name.trim().parse() == Ok(bin as f64);
    let is_header = |row: &csv::StringRecord| {
        row.len() > 2 && row[0].trim().is_empty() && row.iter().skip(1).enumerate().all(is_numbered)
    };
    let mut lines = header_row::rows(text, delimiter).filter(|row| !row.as_slice().trim().is_empty());
    let width = lines.by_ref().take(header_row::TITLE_ROWS).find(is_header)?.len();
    let mut rows = Vec::new();
    for row in lines {
        if row.len() != width || !is_numbered((rows.len(), &row[0])) {
            return None;
        }
        rows.push(row.iter().skip(1).map(held).collect());
    }
    Some(rows)
}

fn held(cell: &str) -> Value {
    loose::parse_literal(cell).unwrap_or_else(|| cell.trim().into())
}
