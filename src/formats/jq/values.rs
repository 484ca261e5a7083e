//! Between JSON and jaq's values.

use jaq_json::{Num, Val};
use jaq_std::ValT;
use serde_json::Value;

use super::watch::{DEEPEST_VALUE, Runaway, Watch};
use crate::loose;

pub fn to_jaq(value: Value) -> Val {
    match value {
        Value::Null => Val::Null,
        Value::Bool(truth) => Val::Bool(truth),
        Value::Number(number) => Val::Num(match (number.as_i64(), number.as_u64()) {
            (Some(whole), _) => Num::from_integral(whole),
            (None, Some(whole)) => Num::from_integral(whole),
            (None, None) => Num::Float(number.as_f64().unwrap_or(f64::NAN)),
        }),
        Value::String(text) => Val::utf8_str(text),
        Value::Array(items) => items.into_iter().map(to_jaq).collect(),
        Value::Object(fields) => {
            Val::obj(fields.into_iter().map(|(key, value)| (Val::utf8_str(key), to_jaq(value))).collect())
        }
    }
}

/// jaq shares the parts of a value, so a copy may be far larger than it is. The filter pays for that.
pub fn from_jaq(value: &Val, watch: &Watch<'_>) -> Value {
    copy(value, watch, 0)
}

fn copy(value: &Val, watch: &Watch<'_>, depth: usize) -> Value {
    if depth > DEEPEST_VALUE {
        watch.stop(Runaway::DeepValue);
    }
    watch.pay_for_copy(value);
    match value {
        Val::Null => Value::Null,
        Val::Bool(truth) => Value::Bool(*truth),
        Val::Num(Num::Int(whole)) => (*whole).into(),
        // A long id keeps its digits.
        Val::Num(Num::BigInt(whole)) => {
            let digits = whole.to_string();
            digits.parse::<u64>().map_or_else(|_| digits.into(), Value::from)
        }
        Val::Num(Num::Float(_) | Num::Dec(_)) => loose::float_value(value.as_f64().unwrap_or(f64::NAN)),
        Val::TStr(_) | Val::BStr(_) => text(value).into(),
        Val::Arr(items) => items.iter().map(|item| copy(item, watch, depth + 1)).collect(),
        Val::Obj(fields) => {
            fields.iter().map(|(key, value)| (text(key), copy(value, watch, depth + 1))).collect()
        }
    }
}

/// Any value can be a key in jaq.
fn text(value: &Val) -> String {
    value.as_bytes().map_or_else(|| value.to_string(), |bytes| String::from_utf8_lossy(bytes).into_owned())
}
