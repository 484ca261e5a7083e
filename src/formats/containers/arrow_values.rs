//! A row of Arrow columns as a record.

use anyhow::{Result, bail, ensure};
use arrow_array::cast::AsArray;
use arrow_array::types::{
    Date32Type, Date64Type, Decimal32Type, Decimal64Type, Decimal128Type, Decimal256Type,
    DurationMicrosecondType, DurationMillisecondType, DurationNanosecondType, DurationSecondType,
    Float16Type, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type, Int64Type, Time32MillisecondType,
    Time32SecondType, Time64MicrosecondType, Time64NanosecondType, TimestampMicrosecondType,
    TimestampMillisecondType, TimestampNanosecondType, TimestampSecondType, UInt8Type, UInt16Type,
    UInt32Type, UInt64Type,
};
use arrow_array::{Array, RecordBatch};
use arrow_schema::{DataType, TimeUnit};
use prmscope_core::text::numbers;
use serde_json::Value;

use crate::{Fields, limits, loose};

/// Also roughly its size. A few bytes can stand for any number of nulls, or of copies of a text.
pub(super) fn row(table: &RecordBatch, row: usize) -> Result<(Fields, usize)> {
    let (mut fields, mut reader) = (Fields::new(), Reader { size: 0 });
    for (field, column) in table.schema_ref().fields().iter().zip(table.columns()) {
        let name = field.name();
        if !name.starts_with("__index_level_") {
            let value = reader.value(column, row).map_err(|error| error.context(format!("`{name}`")))?;
            fields.insert(name.clone(), value);
        }
    }
    Ok((fields, reader.size))
}

struct Reader {
    size: usize,
}

impl Reader {
    fn spend(&mut self, bytes: usize) -> Result<()> {
        self.size += bytes;
        let most = limits::RECORD_BYTES;
        ensure!(self.size <= most, "the record is over the limit of {}", numbers::bytes(most as u64));
        Ok(())
    }

    fn text(&mut self, bytes: impl AsRef<[u8]>) -> Result<Value> {
        self.spend(bytes.as_ref().len())?;
        Ok(String::from_utf8_lossy(bytes.as_ref()).into())
    }

    fn list(&mut self, items: &dyn Array) -> Result<Value> {
        (0..items.len()).map(|index| self.value(items, index)).collect()
    }

    fn value(&mut self, array: &dyn Array, at: usize) -> Result<Value> {
        macro_rules! number {
            ($kind:ty) => {
                array.as_primitive::<$kind>().value(at)
            };
        }
        macro_rules! decimal {
            ($kind:ty) => {
                loose::float_value(array.as_primitive::<$kind>().value_as_string(at).parse()?)
            };
        }
        macro_rules! moment {
            ($kind:ty, $part:ident) => {
                array.as_primitive::<$kind>().$part(at).map(|moment| moment.to_string()).into()
            };
        }
        self.spend(size_of::<f64>())?;
        Ok(match array.data_type() {
            _ if array.is_null(at) => Value::Null,
            DataType::Null => Value::Null,
            DataType::Boolean => array.as_boolean().value(at).into(),
            DataType::Int8 => number!(Int8Type).into(),
            DataType::Int16 => number!(Int16Type).into(),
            DataType::Int32 => number!(Int32Type).into(),
            DataType::Int64 => number!(Int64Type).into(),
            DataType::UInt8 => number!(UInt8Type).into(),
            DataType::UInt16 => number!(UInt16Type).into(),
            DataType::UInt32 => number!(UInt32Type).into(),
            DataType::UInt64 => number!(UInt64Type).into(),
            DataType::Float16 => loose::float_value(number!(Float16Type).to_f64()),
            DataType::Float32 => loose::float_value(number!(Float32Type).into()),
            DataType::Float64 => loose::float_value(number!(Float64Type)),
            DataType::Decimal32(..) => decimal!(Decimal32Type),
            DataType::Decimal64(..) => decimal!(Decimal64Type),
            DataType::Decimal128(..) => decimal!(Decimal128Type),
            DataType::Decimal256(..) => decimal!(Decimal256Type),
            DataType::Date32 => moment!(Date32Type, value_as_date),
            DataType::Date64 => moment!(Date64Type, value_as_date),
            DataType::Timestamp(unit, _) => match unit {
                TimeUnit::Second => moment!(TimestampSecondType, value_as_datetime),
                TimeUnit::Millisecond => moment!(TimestampMillisecondType, value_as_datetime),
                TimeUnit::Microsecond => moment!(TimestampMicrosecondType, value_as_datetime),
                TimeUnit::Nanosecond => moment!(TimestampNanosecondType, value_as_datetime),
            },
            DataType::Time32(TimeUnit::Second) => moment!(Time32SecondType, value_as_time),
            DataType::Time32(_) => moment!(Time32MillisecondType, value_as_time),
            DataType::Time64(TimeUnit::Microsecond) => moment!(Time64MicrosecondType, value_as_time),
            DataType::Time64(_) => moment!(Time64NanosecondType, value_as_time),
            DataType::Duration(unit) => loose::float_value(match unit {
                TimeUnit::Second => number!(DurationSecondType) as f64,
                TimeUnit::Millisecond => number!(DurationMillisecondType) as f64 / 1e3,
                TimeUnit::Microsecond => number!(DurationMicrosecondType) as f64 / 1e6,
                TimeUnit::Nanosecond => number!(DurationNanosecondType) as f64 / 1e9,
            }),
            DataType::Utf8 => self.text(array.as_string::<i32>().value(at))?,
            DataType::LargeUtf8 => self.text(array.as_string::<i64>().value(at))?,
            DataType::Utf8View => self.text(array.as_string_view().value(at))?,
            DataType::Binary => self.text(array.as_binary::<i32>().value(at))?,
            DataType::LargeBinary => self.text(array.as_binary::<i64>().value(at))?,
            DataType::BinaryView => self.text(array.as_binary_view().value(at))?,
            DataType::FixedSizeBinary(_) => {
                let bytes = array.as_fixed_size_binary().value(at);
                self.text(bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>())?
            }
            DataType::List(_) => self.list(&array.as_list::<i32>().value(at))?,
            DataType::LargeList(_) => self.list(&array.as_list::<i64>().value(at))?,
            DataType::FixedSizeList(..) => self.list(&array.as_fixed_size_list().value(at))?,
            DataType::Struct(names) => {
                let mut fields = Fields::new();
                for (field, column) in names.iter().zip(array.as_struct().columns()) {
                    self.spend(field.name().len())?;
                    fields.insert(field.name().clone(), self.value(column, at)?);
                }
                fields.into()
            }
            DataType::Map(..) => {
                let (entries, mut fields) = (array.as_map().value(at), Fields::new());
                for entry in 0..entries.len() {
                    let key = loose::text(self.value(entries.column(0), entry)?).unwrap_or_default();
                    fields.insert(key, self.value(entries.column(1), entry)?);
                }
                fields.into()
            }
            DataType::Dictionary(..) => {
                let dictionary = array.as_any_dictionary();
                let key = loose::index(self.value(dictionary.keys(), at)?)?;
                self.value(dictionary.values(), key)?
            }
            other => bail!("a column of {other} cannot be read; drop it, or save it as text"),
        })
    }
}
