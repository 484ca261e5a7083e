//! An archive that pandas saved as it is laid out: a table whose rows and columns are the bins, numbered from 0.

use std::path::Path;

use serde_json::Value;

use super::document;
use crate::containers::Container;
use crate::{Fields, ReadOptions, loose};

/// `None` for any other text. The file's name stands for the key that a JSON grid would have.
pub fn read(file: &Path, text: &str, options: &ReadOptions) -> Option<Container> {
    if !text.starts_with(",0,1") {
        return None;
    }
    let mut reader = csv::Reader::from_reader(text.as_bytes());
    if !reader.headers().ok()?.iter().skip(1).enumerate().all(|(bin, name)| name.parse() == Ok(bin)) {
        return None;
    }
    let mut rows = Vec::new();
    for row in reader.records() {
        let row = row.ok().filter(|row| row.get(0).is_some_and(|name| name.parse() == Ok(rows.len())))?;
        rows.push(row.iter().skip(1).map(held).collect::<Option<Value>>()?);
    }
    let name = file.file_stem()?.to_string_lossy().replace('.', "_");
    let archive = document::search(file, &Fields::from_iter([(name, rows.into())]), options)?;
    Some(Container { name: "CSV".to_owned(), ..archive })
}

fn held(cell: &str) -> Option<Value> {
    if cell.trim().is_empty() { Some(Value::Null) } else { loose::parse_literal(cell) }
}
