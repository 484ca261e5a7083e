//! Parquet rows as records.

use anyhow::{Context, Result};
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::{Field, Row};
use serde_json::Value;

use super::{Fields, Place, Record, loose};
use crate::contain;

pub(super) fn records(bytes: Vec<u8>) -> Result<Vec<Record>> {
    // The reader panics on some damaged files and unsupported column types.
    let read = contain::panics(|| {
        let reader = SerializedFileReader::new(bytes::Bytes::from(bytes))?;
        let record = |(index, row): (usize, parquet::errors::Result<Row>)| {
            let place = Place::Row(index + 1);
            Ok(Record { place, fields: Ok(fields(row.context(place)?)) })
        };
        reader.get_row_iter(None)?.enumerate().map(record).collect()
    });
    read.context("the Parquet file is damaged, cut short or of an unsupported kind")
}

fn fields(row: Row) -> Fields {
    let columns = row.into_columns().into_iter().filter(|(name, _)| !name.starts_with("__index_level_"));
    let owned = |field| match field {
        Field::Str(text) => Value::String(text),
        other => value(&other),
    };
    columns.map(|(name, field)| (name, owned(field))).collect()
}

fn value(field: &Field) -> Value {
    match field {
        Field::Null => Value::Null,
        Field::Bool(truth) => (*truth).into(),
        Field::Str(text) => text.as_str().into(),
        Field::Bytes(bytes) => String::from_utf8_lossy(bytes.data()).into(),
        Field::Long(number) => (*number).into(),
        Field::Float16(number) => loose::float_value(number.to_f64()),
        Field::Float(number) => loose::float_value(f64::from(*number)),
        Field::Double(number) => loose::float_value(*number),
        Field::ListInternal(list) => list.elements().iter().map(value).collect(),
        Field::Group(row) => {
            row.get_column_iter().map(|(name, field)| (name.clone(), value(field))).collect()
        }
        Field::MapInternal(map) => {
            let key = |field| loose::text(value(field)).unwrap_or_default();
            map.entries().iter().map(|(name, field)| (key(name), value(field))).collect()
        }
        other => {
            let text = other.to_string();
            loose::parse_number(&text).unwrap_or(Value::String(text))
        }
    }
}
