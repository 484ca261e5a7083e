//! The functions that a filter has beneath its library.
//!
//! jaq gives its regular expressions and mathematics only together with the environment, the clock and the time
//! zone, so those two are made here from what we already have.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use jaq_core::native::{Fun, bome, v};
use jaq_core::{Bind, Ctx, Cv, Native, RunPtr, ValXs};
use jaq_json::{Error, Map, Num, Val, ValR};
use jaq_std::ValT;
use regex::{Captures, Regex, RegexBuilder};
use serde_json::{Value, json};

use super::values;
use super::watch::{Watch, Watched};
use crate::chat::{Steps, Transcript};
use crate::guess::names::Name;

/// `!at(PLACE; f)` is `f`, with its values and errors shown to the watch. No filter can spell these names.
pub const AT: &str = "!at";
pub const TIMES: &str = "!times";
/// As the target of an update it is `.`, with an empty object for null.
pub const OBJECT: &str = "!object";
/// Whole numbers grow without bound in jaq. Beyond this they become floats, as they do in jq.
const MOST_BITS: u64 = 1_024;

pub fn all() -> Vec<Fun<Watched>> {
    let ours: [(&'static str, usize, RunPtr<Watched>); 14] = [
        ("chat", 0, |cv| bome(chat(&cv.1, cv.0.data()))),
        (TIMES, 2, |cv| bome(times(cv))),
        ("matches", 2, |cv| bome(search(cv, Wanted::Matches))),
        ("split_", 2, |cv| bome(search(cv, Wanted::Gaps))),
        ("split_matches", 2, |cv| bome(search(cv, Wanted::Both))),
        ("exp", 0, |cv| bome(calculate(&cv.1, f64::exp))),
        ("log", 0, |cv| bome(calculate(&cv.1, f64::ln))),
        ("log2", 0, |cv| bome(calculate(&cv.1, f64::log2))),
        ("log10", 0, |cv| bome(calculate(&cv.1, f64::log10))),
        ("sqrt", 0, |cv| bome(calculate(&cv.1, f64::sqrt))),
        ("fabs", 0, |cv| bome(calculate(&cv.1, f64::abs))),
        ("tanh", 0, |cv| bome(calculate(&cv.1, f64::tanh))),
        ("trunc", 0, |cv| bome(calculate(&cv.1, f64::trunc))),
        ("pow", 2, |cv| bome(power(cv))),
    ];
    let mut all: Vec<Fun<Watched>> = jaq_core::funs::<Watched>()
        .chain(jaq_std::base_funs::<Watched>())
        .chain(jaq_json::funs::<Watched>())
        .collect();
    all.retain(|(name, ..)| *name != "halt");
    all.extend(ours.map(|(name, arguments, run)| (name, v(arguments), Native::<Watched>::new(run))));
    all.push((AT, [Bind::Var(()), Bind::Fun(())].into(), at()));
    let object = Native::<Watched>::new(|(_, input)| bome(Ok(input))).with_update(|(_, input), change| {
        change(if matches!(input, Val::Null) { Val::obj(Map::default()) } else { input })
    });
    all.push((OBJECT, v(0), object));
    all
}

/// A term can be run, be a path, or be updated, and stays all three.
fn at() -> Native<Watched> {
    Native::<Watched>::new(|(mut context, input)| {
        let (term, scope) = context.pop_fun();
        let (watch, place) = enter(context);
        watched(term.run((scope, input)), watch, place, |value| value)
    })
    .with_paths(|(mut context, input)| {
        let (term, scope) = context.pop_fun();
        let (watch, place) = enter(context);
        watched(term.paths((scope, input)), watch, place, |(value, _)| value)
    })
    .with_update(|(mut context, input), change| {
        let (term, scope) = context.pop_fun();
        let (watch, place) = enter(context);
        watched(term.update((scope, input), change), watch, place, |value| value)
    })
}

fn enter<'a>(mut context: Ctx<'a, Watched>) -> (&'a Watch<'a>, usize) {
    let place = context.pop_var().as_isize().unwrap_or(0).unsigned_abs();
    let watch = *context.data();
    watch.enter(place);
    (watch, place)
}

fn watched<'a, T: 'a>(
    outputs: ValXs<'a, T, Val>,
    watch: &'a Watch<'a>,
    place: usize,
    value_of: fn(&T) -> &Val,
) -> ValXs<'a, T, Val> {
    Box::new(outputs.inspect(move |output| match output {
        Ok(output) => watch.see_value(value_of(output)),
        Err(exception) => {
            if let Ok(error) = exception.clone().get_err() {
                watch.see_error(error, place);
            }
        }
    }))
}

fn times((mut context, _): Cv<'_, Watched>) -> ValR {
    let (right, left) = (context.pop_var(), context.pop_var());
    for (text, factor) in [(&left, &right), (&right, &left)] {
        if let Some((bytes, factor)) = text.as_bytes().zip(factor.as_f64()) {
            context.data().check_size((bytes.len() as f64 * factor) as usize);
        }
    }
    let product = (left * right)?;
    let is_huge = matches!(&product, Val::Num(Num::BigInt(whole)) if whole.bits() > MOST_BITS);
    if is_huge { calculate(&product, |number| number) } else { Ok(product) }
}

/// A chain from a list of messages, or from an object with `messages` and perhaps `prompt`, `system` and `tools`.
/// Each reply is a step, but the only reply to a `prompt` is a text to cut.
fn chat(input: &Val, watch: &Watch<'_>) -> ValR {
    let mut chat = match values::from_jaq(input, watch) {
        Value::Object(chat) => Value::Object(chat),
        messages => json!({ "messages": messages }),
    };
    let Value::Array(own) = chat["messages"].take() else {
        return Err(Error::typ(input.clone(), "chat messages"));
    };
    let mut messages = match chat["prompt"].take() {
        Value::Array(given) => given,
        Value::Null => Vec::new(),
        text => vec![json!({ "role": "user", "content": text })],
    };
    let given = messages.len();
    messages.extend(own);
    let transcript = Transcript::of(&messages, &chat, Steps::RepliesAfter(given));
    let mut record = transcript.record(given > 0);
    let is_list = record.get("steps").is_some_and(Value::is_array);
    for (key, mut values) in transcript.measures(&messages) {
        if Name::new("", key).is_of_judgement() {
            let value = if is_list { values.into() } else { values.pop().unwrap_or_default() };
            record.insert(format!("turn_{key}"), value);
        }
    }
    Ok(values::to_jaq(record.into()))
}

fn number(value: &Val) -> Result<f64, Error> {
    value.as_f64().ok_or_else(|| Error::typ(value.clone(), "number"))
}

fn calculate(value: &Val, function: fn(f64) -> f64) -> ValR {
    Ok(function(number(value)?).into())
}

fn power((mut context, _): Cv<'_, Watched>) -> ValR {
    let (exponent, base) = (context.pop_var(), context.pop_var());
    Ok(number(&base)?.powf(number(&exponent)?).into())
}

fn text(value: &Val) -> Result<&str, Error> {
    str::from_utf8(value.try_as_utf8_bytes()?).map_err(Error::str)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Wanted {
    /// For each match, a list of it and its groups.
    Matches,
    /// The texts before, between and after them.
    Gaps,
    Both,
}

/// What jaq's `test`, `match`, `capture`, `scan`, `splits`, `sub` and `gsub` are made of.
fn search((mut context, input): Cv<'_, Watched>, wanted: Wanted) -> ValR {
    let (flags, pattern) = (context.pop_var(), context.pop_var());
    let flags = if matches!(flags, Val::Null) { "" } else { text(&flags)? };
    let (regex, haystack) = (regex_of(text(&pattern)?, flags)?, text(&input)?);
    let (mut parts, mut end, mut letters_before) = (Vec::new(), 0, 0);
    for groups in regex.captures_iter(haystack) {
        let whole = groups.get_match();
        if whole.is_empty() && flags.contains('n') {
            continue;
        }
        let gap = &haystack[end..whole.start()];
        letters_before += gap.chars().count();
        if wanted != Wanted::Matches {
            parts.push(gap.to_owned().into());
        }
        if wanted != Wanted::Gaps {
            parts.push(described(&groups, &regex, haystack, letters_before));
        }
        (end, letters_before) = (whole.end(), letters_before + whole.as_str().chars().count());
        if !flags.contains('g') {
            break;
        }
    }
    if wanted != Wanted::Matches {
        parts.push(haystack[end..].to_owned().into());
    }
    Ok(parts.into_iter().collect())
}

/// jq counts offsets and lengths in letters.
fn described(groups: &Captures<'_>, regex: &Regex, haystack: &str, letters_before: usize) -> Val {
    let start = groups.get_match().start();
    let describe = |(group, name): (Option<regex::Match<'_>>, Option<&str>)| {
        let offset = group.map(|group| letters_before + haystack[start..group.start()].chars().count());
        let fields = [
            ("offset", offset.map_or(Val::from(-1isize), Val::from)),
            ("length", group.map_or(0, |group| group.as_str().chars().count()).into()),
            ("string", group.map_or(Val::Null, |group| group.as_str().to_owned().into())),
            ("name", name.map_or(Val::Null, |name| name.to_owned().into())),
        ];
        Val::obj(fields.into_iter().map(|(key, value)| (Val::utf8_str(key), value)).collect())
    };
    groups.iter().zip(regex.capture_names()).map(describe).collect()
}

/// A filter asks for the same few in every record, and making one takes far longer than using it.
fn regex_of(pattern: &str, flags: &str) -> Result<Rc<Regex>, Error> {
    const REMEMBERED: usize = 64;
    thread_local!(static MADE: RefCell<HashMap<(String, String), Rc<Regex>>> = RefCell::default());
    let key = (pattern.to_owned(), flags.to_owned());
    if let Some(regex) = MADE.with_borrow(|made| made.get(&key).cloned()) {
        return Ok(regex);
    }
    if let Some(flag) = flags.chars().find(|&flag| !"gnixmsp".contains(flag)) {
        return Err(Error::str(format_args!("{flag} is no flag of a regular expression")));
    }
    let regex = RegexBuilder::new(pattern)
        .case_insensitive(flags.contains('i'))
        .ignore_whitespace(flags.contains('x'))
        .multi_line(flags.contains(['m', 'p']))
        .dot_matches_new_line(flags.contains(['s', 'p']))
        .build();
    let regex = Rc::new(regex.map_err(|error| Error::str(error.to_string().replace('\n', " ")))?);
    MADE.with_borrow_mut(|made| {
        if made.len() == REMEMBERED {
            made.clear();
        }
        made.insert(key, Rc::clone(&regex));
    });
    Ok(regex)
}
