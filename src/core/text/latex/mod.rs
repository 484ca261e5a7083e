//! LaTeX and Markdown tables as readable Unicode, for display only. What is unknown stays as it was typed.

mod environments;
mod symbols;
mod tables;

use std::borrow::Cow;

use unicode_segmentation::UnicodeSegmentation;

use environments::environment;
use symbols::{DOUBLE_STRUCK, LOWERED, RAISED, accent, symbol, translated};

/// Deeper nesting is left as typed.
const MAX_DEPTH: usize = 24;
/// The search for the end of a formula or group gives up after this many bytes, which keeps the work linear.
const LONGEST_SPAN: usize = 4_000;

/// Before each line of a display equation.
const INDENT: &str = "  ";

const PLAIN_ARGUMENT: [&str; 8] =
    ["mathop", "underline", "mathrm", "mathbf", "mathit", "mathcal", "operatorname", "boldsymbol"];
const TEXT_ARGUMENT: [&str; 7] = ["text", "emph", "textnormal", "textbf", "textit", "textrm", "mbox"];
const INVISIBLE: [&str; 10] =
    ["hline", "left", "right", "displaystyle", "limits", "big", "Big", "bigg", "bigl", "bigr"];

pub fn readable(text: &str) -> Cow<'_, str> {
    let text =
        if text.contains(['\\', '$']) { Cow::Owned(convert(text, false, 0)) } else { Cow::Borrowed(text) };
    if tables::has_markdown_table(&text) { Cow::Owned(tables::with_markdown_tables(&text)) } else { text }
}

fn convert(mut rest: &str, in_maths: bool, depth: usize) -> String {
    if depth > MAX_DEPTH {
        return rest.to_owned();
    }
    let mut out = String::new();
    while let Some(first) = rest.chars().next() {
        if !in_maths
            && matches!(first, '$' | '\\')
            && let Some((shown, after)) = display(rest, depth)
        {
            rest = set_apart(&mut out, &shown, after);
            continue;
        }
        let converted = match first {
            '$' | '\\' if !in_maths => inline(rest, depth).or_else(|| command(rest, depth)),
            '\\' => command(rest, depth),
            '^' | '_' if in_maths => script(first, &rest[1..], depth),
            '{' if in_maths => group(rest).map(|(inside, after)| (convert(inside, true, depth + 1), after)),
            '&' if in_maths => {
                Some((if rest[1..].starts_with(' ') { " " } else { "" }.to_owned(), &rest[1..]))
            }
            _ => None,
        };
        let (shown, after) = converted.unwrap_or_else(|| (first.to_string(), &rest[first.len_utf8()..]));
        // The fraction of a mixed number must not fuse with its whole part.
        let is_mixed = first == '\\'
            && out.ends_with(|c: char| c.is_ascii_digit())
            && shown.starts_with(|c: char| c.is_ascii_digit());
        let shown = if in_maths && out.ends_with(' ') { shown.trim_start_matches(' ') } else { &shown };
        out.extend([if is_mixed { " " } else { "" }, shown]);
        rest = after;
    }
    out
}

/// The display equation that `text` starts with, made readable, and what follows it.
fn display(text: &str, depth: usize) -> Option<(String, &str)> {
    if !text.starts_with(r"\[") && !text.starts_with("$$") {
        return environment(text, depth);
    }
    formula(text).map(|(inside, after)| (convert(inside, true, depth + 1), after))
}

/// Gives an equation lines of its own, with the punctuation that closes it. Returns what is left of `after`.
fn set_apart<'a>(out: &mut String, equation: &str, after: &'a str) -> &'a str {
    out.truncate(out.trim_end_matches(' ').len());
    let rows = equation.split('\n').filter(|row| !row.trim().is_empty());
    for row in rows {
        if !out.is_empty() && !out.ends_with('\n') {
            out.push('\n');
        }
        // The spaces before a table's row are its empty cells.
        out.extend([INDENT, if row.contains('│') { row.trim_end() } else { row.trim() }]);
    }
    let after = after.trim_start_matches(' ');
    let rest = after.trim_start_matches(['.', ',', ';']);
    out.push_str(&after[..after.len() - rest.len()]);
    let rest = rest.trim_start_matches(' ');
    if !rest.is_empty() && !rest.starts_with('\n') {
        out.push('\n');
    }
    rest
}

/// An equation that another follows with only a space between ends its line, or their numbers would run together.
fn inline(text: &str, depth: usize) -> Option<(String, &str)> {
    let (inside, after) = formula(text)?;
    let (shown, next) = (convert(inside.trim(), true, depth + 1), after.trim_start_matches(' '));
    let runs_on = shown.contains('=')
        && !shown.ends_with([',', '.', ';', '='])
        && formula(next).is_some_and(|(next, _)| next.contains('='));
    Some(if runs_on { (shown + "\n", next) } else { (shown, after) })
}

fn nearby(text: &str) -> &str {
    &text[..text.floor_char_boundary(LONGEST_SPAN)]
}

/// The formula that `text` starts with, and what follows it.
pub fn formula(text: &str) -> Option<(&str, &str)> {
    let (open, close) = [(r"\(", r"\)"), (r"\[", r"\]"), ("$$", "$$"), ("$", "$")]
        .into_iter()
        .find(|(open, _)| text.starts_with(open))?;
    let text = &text[open.len()..];
    let (end, _) = nearby(text)
        .match_indices(close)
        .find(|(at, _)| !close.starts_with('$') || !text[..*at].ends_with('\\'))?;
    let (inside, after) = (&text[..end], &text[end + close.len()..]);
    // In "$5 and $6" the signs are money.
    let is_padded = inside.starts_with(' ') && inside.ends_with(' ') || inside.contains('\\');
    let is_money = after.starts_with(|c: char| c.is_ascii_digit())
        || inside.contains('\n')
        || !is_padded && (inside.starts_with(' ') || inside.ends_with(' '));
    (open != "$" || !is_money).then_some((inside, after))
}

fn group(text: &str) -> Option<(&str, &str)> {
    let text = text.strip_prefix('{')?;
    let (mut depth, mut is_escaped) = (1, false);
    let end = nearby(text).find(|c| {
        depth += if is_escaped { 0 } else { i32::from(c == '{') - i32::from(c == '}') };
        is_escaped = c == '\\' && !is_escaped;
        depth == 0
    })?;
    Some((&text[..end], &text[end + 1..]))
}

/// A group, a command or one character.
fn argument(text: &str, depth: usize) -> Option<(String, &str)> {
    if depth > MAX_DEPTH {
        return None;
    }
    let text = text.trim_start_matches(' ');
    match text.chars().next()? {
        '{' => group(text).map(|(inside, after)| (convert(inside, true, depth + 1), after)),
        '\\' => command(text, depth + 1),
        first => Some((first.to_string(), &text[first.len_utf8()..])),
    }
}

/// In brackets unless it reads as one thing.
fn enclosed(text: &str) -> String {
    let text = text.trim();
    let is_number = text.chars().all(|c| c.is_ascii_digit() || ".,".contains(c));
    if is_number || text.chars().count() == 1 { text.to_owned() } else { format!("({text})") }
}

fn script(mark: char, text: &str, depth: usize) -> Option<(String, &str)> {
    let (inside, after) = argument(text, depth)?;
    Some((
        translated(&inside, if mark == '^' { RAISED } else { LOWERED })
            .unwrap_or_else(|| format!("{mark}{}", enclosed(&inside))),
        after,
    ))
}

fn command(text: &str, depth: usize) -> Option<(String, &str)> {
    if let Some(found) = environment(text, depth) {
        return Some(found);
    }
    let text = text.strip_prefix('\\')?;
    let (name, after) = text.split_at(text.find(|c: char| !c.is_ascii_alphabetic()).unwrap_or(text.len()));
    let wrapped = |before: &str, behind: &str| {
        argument(after, depth).map(|(inside, after)| (format!("{before}{inside}{behind}"), after))
    };
    let two = || {
        argument(after, depth)
            .and_then(|(first, after)| argument(after, depth).map(|(second, after)| (first, second, after)))
    };
    match name {
        "" => match after.chars().next()? {
            escaped @ ('$' | '%' | '{' | '}' | '&' | '#' | '_') => Some((escaped.to_string(), &after[1..])),
            ',' | ';' | ':' | ' ' => Some((" ".to_owned(), &after[1..])),
            '!' => Some((String::new(), &after[1..])),
            '\\' => Some((
                if after[1..].trim_start_matches(' ').starts_with('\n') { "" } else { "\n" }.to_owned(),
                &after[1..],
            )),
            _ => None,
        },
        "frac" | "cfrac" | "dfrac" | "tfrac" => two().map(|(top, bottom, after)| {
            let fraction = format!("{}/{}", enclosed(&top), enclosed(&bottom));
            // Beside a digit or a letter, a bare 1/2 would read as another number.
            (
                if after.starts_with(|c: char| c.is_alphanumeric() || c == '^') {
                    format!("({fraction})")
                } else {
                    fraction
                },
                after,
            )
        }),
        "binom" | "dbinom" => two().map(|(top, bottom, after)| (format!("C({top}, {bottom})"), after)),
        "sqrt" => {
            let (index, after) =
                after.strip_prefix('[').and_then(|rest| rest.split_once(']')).unwrap_or(("", after));
            let (inside, after) = argument(after, depth)?;
            Some((format!("{}√{}", translated(index, RAISED)?, enclosed(&inside)), after))
        }
        "boxed" => wrapped("⟦", "⟧"),
        "tag" => wrapped(" (", ")"),
        "pmod" => wrapped("(mod ", ")"),
        "mathbb" => argument(after, depth)
            .and_then(|(inside, after)| Some((translated(&inside, DOUBLE_STRUCK)?, after))),
        "quad" | "qquad" => Some((" ".to_owned(), after)),
        _ if let Some(mark) = accent(name) => argument(after, depth).map(|(inside, after)| {
            (inside.replace(' ', "").graphemes(true).map(|glyph| format!("{glyph}{mark}")).collect(), after)
        }),
        "vec" | "overrightarrow" => wrapped("", "\u{20D7}"),
        _ if PLAIN_ARGUMENT.contains(&name) => wrapped("", ""),
        _ if TEXT_ARGUMENT.contains(&name) => {
            group(after).map(|(inside, after)| (convert(inside, false, depth + 1), after))
        }
        _ if INVISIBLE.contains(&name) => Some((String::new(), after.strip_prefix('.').unwrap_or(after))),
        _ => match (symbol(name), group(after)) {
            (Some(symbol), _) => Some((symbol.to_owned(), after)),
            (None, Some((inside, after))) => {
                Some((format!("\\{name}{{{}}}", convert(inside, true, depth + 1)), after))
            }
            (None, None) => None,
        },
    }
}

#[cfg(test)]
mod tests;
