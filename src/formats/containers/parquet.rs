//! Parquet rows as records.

use anyhow::{Context, Result, ensure};
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::reader::RowIter;
use parquet::record::{Field, Row};
use serde_json::Value;

use super::{Batch, Container};
use crate::contain;
use crate::formats::{Fields, Location, Record, limits, loose};

const BATCH_ROWS: usize = 1_000;
const UNREADABLE: &str = "the Parquet file is damaged, cut short or of an unsupported kind";

/// The reader panics on some damaged files and unsupported column types, so every use of it is contained.
pub(in crate::formats) fn open(bytes: Vec<u8>) -> Result<Container> {
    let reader =
        contain::panics(|| Ok(SerializedFileReader::new(bytes::Bytes::from(bytes))?)).context(UNREADABLE)?;
    let groups = reader.metadata().row_groups();
    let total = |size: fn(&parquet::file::metadata::RowGroupMetaData) -> i64| {
        groups.iter().fold(0u64, |sum, group| sum.saturating_add(size(group).unsigned_abs()))
    };
    ensure!(
        total(|group| group.num_rows()) <= limits::RECORDS as u64,
        "it has more than the limit of {} records",
        limits::RECORDS
    );
    ensure!(
        total(|group| group.total_byte_size()) <= limits::TOTAL_BYTES,
        "it is over the limit of {} bytes once decompressed",
        limits::TOTAL_BYTES
    );
    let mut rows = (1..).map(Location::Row).zip(RowIter::from_file_into(Box::new(reader)));
    let mut batch = move || {
        let records = rows
            .by_ref()
            .take(BATCH_ROWS)
            .map(|(place, row)| Ok(Record { place, fields: Ok(fields(row.context(place)?)) }));
        Ok(Batch::new(records.collect::<Result<_>>()?, Vec::new()))
    };
    let batches = std::iter::repeat_with(move || contain::panics(&mut batch).context(UNREADABLE));
    Ok(Container {
        name: "Parquet".to_owned(),
        layout_name: None,
        batches: Box::new(
            batches.take_while(|batch| !batch.as_ref().is_ok_and(|batch| batch.records.is_empty())),
        ),
    })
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
