//! A shortcut for large JSON Lines: a plain record becomes a chain straight from a SIMD parse.
//!
//! It gives up on anything unusual or wrong, and leaves that to the general way, which has the messages.
//! What it does read must equal what the general way reads.

use serde_json::Value;
use simd_json::prelude::{TypedValue, ValueAsScalar};
use simd_json::value::tape::{Object, Value as Parsed};
use simd_json::{Buffers, Tape, ValueType};

use super::roles::Role;
use super::table::Columns;
use crate::chain::{Chain, Missing, Track};
use crate::formats::{chain_file, loose};

const LONGEST_LINE: usize = 4 << 20;
const DEEPEST: usize = 16;
/// Repeated keys are looked for pair by pair.
const MOST_KEYS: usize = 64;

/// The chains of whole lines. One that has no id gets an empty one, since its number is not known here.
pub fn chains(columns: &Columns, lines: &[u8], blanks_steps: bool) -> Option<Vec<Chain>> {
    let (mut buffers, mut spare) = (Buffers::with_max_depth(0, DEEPEST), Tape::null());
    let (mut chains, mut copy, mut start) = (Vec::new(), Vec::new(), 0);
    for end in memchr::memchr_iter(b'\n', lines).chain([lines.len()]) {
        let line = Some(lines[start..end].trim_ascii()).filter(|line| line.len() <= LONGEST_LINE)?;
        start = end + 1;
        if !line.is_empty() {
            // The parser writes over its input.
            line.clone_into(&mut copy);
            let mut tape = spare.reset();
            simd_json::fill_tape(&mut copy, &mut buffers, &mut tape).ok()?;
            chains.push(chain(columns, tape.as_value(), blanks_steps)?);
            spare = tape.reset();
        }
    }
    Some(chains)
}

fn chain(columns: &Columns, record: Parsed<'_, '_>, blanks_steps: bool) -> Option<Chain> {
    let mut entries = entries(&record.as_object()?)?;
    let (mut chain, mut first_error) = (Chain::default(), None);
    let lists = columns.mappings.iter().filter(|mapping| mapping.role == Role::Scores).count();
    chain.tracks.reserve_exact(lists);
    for mapping in &columns.mappings {
        let Some(at) = entries.iter().position(|(key, _)| *key == mapping.path) else {
            // It may be inside another field.
            (!mapping.path.contains('.')).then_some(())?;
            continue;
        };
        let (key, part) = entries.remove(at);
        let step =
            |step: Parsed<'_, '_>| step.as_str().map(|text| if blanks_steps { "" } else { text }.into());
        match (mapping.role, part.as_object()) {
            (Role::Id, _) => chain.id = loose::text(value(part)?).ok().filter(|id| !id.is_empty())?,
            (Role::Problem, _) => chain.problem = loose::text(value(part)?).ok()?,
            (Role::Group, _) => chain.group = Some(loose::text(value(part)?).ok()?),
            (Role::Steps, _) => chain.steps = list(part, step)?,
            (Role::Labels, _) => chain.labels = list(part, |label| columns.label(value(label)?).ok())?,
            (Role::Correct, _) => chain.correct = loose::optional(loose::truth)(value(part)?).ok()?,
            (Role::FirstError, _) => first_error = Some(value(part)?),
            (Role::Scores, None) => chain.tracks.push(track(mapping.track.as_deref().unwrap_or(key), part)?),
            (Role::Scores, Some(named)) if lists == 1 => {
                chain.tracks.reserve_exact(named.len());
                for (name, scores) in self::entries(&named)? {
                    chain.tracks.push(track(name, scores)?);
                }
            }
            _ => return None,
        }
    }
    let field = |(key, part): (&str, Parsed<'_, '_>)| {
        (!chain_file::is_reserved(key)).then_some(())?;
        Some((key.to_owned(), value(part)?))
    };
    chain.set_fields(entries.into_iter().map(field).collect::<Option<_>>()?);
    columns.finish(chain, first_error).ok()
}

fn entries<'t, 'i>(object: &Object<'t, 'i>) -> Option<Vec<(&'i str, Parsed<'t, 'i>)>> {
    let mut entries: Vec<(&str, _)> =
        Vec::with_capacity(Some(object.len()).filter(|&keys| keys <= MOST_KEYS)?);
    for (key, value) in object.iter() {
        entries.iter().all(|(earlier, _)| *earlier != key).then(|| entries.push((key, value)))?;
    }
    Some(entries)
}

fn list<T>(items: Parsed<'_, '_>, read: impl Fn(Parsed<'_, '_>) -> Option<T>) -> Option<Vec<T>> {
    let items = items.as_array()?;
    let mut list = Vec::with_capacity(items.len());
    items.iter().try_for_each(|item| read(item).map(|item| list.push(item)))?;
    Some(list)
}

fn track(name: &str, scores: Parsed<'_, '_>) -> Option<Track> {
    let score = |score: Parsed<'_, '_>| match score.as_f64() {
        Some(number) => Some(Missing::unless_finite(number)),
        None => loose::score(value(score)?).ok(),
    };
    Some(Track::new(name, list(scores, score)?))
}

fn value(parsed: Parsed<'_, '_>) -> Option<Value> {
    Some(match parsed.value_type() {
        ValueType::Null => Value::Null,
        ValueType::Bool => parsed.as_bool()?.into(),
        ValueType::I64 => parsed.as_i64()?.into(),
        ValueType::U64 => parsed.as_u64()?.into(),
        ValueType::F64 => serde_json::Number::from_f64(parsed.as_f64()?)?.into(),
        ValueType::String => parsed.as_str()?.into(),
        ValueType::Array => list(parsed, value)?.into(),
        _ => {
            let entry = |(key, inner): (&str, _)| Some((key.to_owned(), value(inner)?));
            Value::Object(parsed.as_object()?.iter().map(entry).collect::<Option<_>>()?)
        }
    })
}
