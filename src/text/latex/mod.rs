//! LaTeX as readable Unicode on one line, for display only. What is unknown stays as it was typed.

mod symbols;

use std::borrow::Cow;

use symbols::{DOUBLE_STRUCK, LOWERED, RAISED, symbol, translated};

/// Deeper nesting is left as typed.
const MAX_DEPTH: usize = 24;
/// The search for the end of a formula or group gives up after this many bytes, which keeps the work linear.
const LONGEST_SPAN: usize = 4_000;

const PLAIN_ARGUMENT: [&str; 8] =
    ["mathop", "underline", "mathrm", "mathbf", "mathit", "mathcal", "operatorname", "boldsymbol"];
const TEXT_ARGUMENT: [&str; 7] = ["text", "emph", "textnormal", "textbf", "textit", "textrm", "mbox"];
const INVISIBLE: [&str; 10] =
    ["hline", "left", "right", "displaystyle", "limits", "big", "Big", "bigg", "bigl", "bigr"];

pub fn readable(text: &str) -> Cow<'_, str> {
    if text.contains(['\\', '$']) { Cow::Owned(convert(text, false, 0)) } else { Cow::Borrowed(text) }
}

fn convert(mut rest: &str, in_maths: bool, depth: usize) -> String {
    if depth > MAX_DEPTH {
        return rest.to_owned();
    }
    let mut out = String::new();
    while let Some(first) = rest.chars().next() {
        let converted = match first {
            '$' | '\\' if !in_maths => formula(rest)
                .map(|(inside, after)| (convert(inside.trim(), true, depth + 1), after))
                .or_else(|| command(rest, depth)),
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
        out.extend([if is_mixed { " " } else { "" }, &shown]);
        rest = after;
    }
    out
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
                if after[1..].trim_start_matches(' ').starts_with('\n') { "" } else { ";" }.to_owned(),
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
        "begin" | "end" => {
            group(after).filter(|(environment, _)| environment.is_ascii()).map(|(environment, after)| {
                (brackets(environment)[usize::from(name == "end")].to_owned(), after)
            })
        }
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

fn brackets(environment: &str) -> [&'static str; 2] {
    match environment {
        "pmatrix" => ["(", ")"],
        "bmatrix" => ["[", "]"],
        "vmatrix" => ["|", "|"],
        "cases" => ["{", "}"],
        _ => ["", ""],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formulas_become_unicode() {
        for (typed, shown) in [
            (r"So \( x^2 + a_{10} \leq \frac{x+1}{2} \).", "So x² + a₁₀ ≤ (x+1)/2."),
            (r"$\sqrt[3]{8} \times 90^\circ = \boxed{\$5}$", "³√8 × 90° = ⟦$5⟧"),
            (r"\[ 2^{n/q} \text{ cm}, \left(\pi\right) \in \mathbb{R} \]", "2^(n/q)  cm, (π) ∈ ℝ"),
            (r"$\mathop{\text{lcm}}[2, t] \equal 4\tag{1}$", "lcm[2, t] = 4 (1)"),
            (r"$2\frac{1}{2}$ and $\frac12x$", "2 1/2 and (1/2)x"),
        ] {
            assert_eq!(readable(typed), shown);
        }
    }

    #[test]
    fn money_and_what_is_unknown_stay_as_typed() {
        for text in [
            "It costs $5 and $6.",
            "$3 + $4 = $7",
            r"\overline{AB} \weird",
            r"\frac{1}{",
            "snake_case^2",
            r"\(open",
        ] {
            assert_eq!(readable(text), text);
        }
    }

    #[test]
    fn no_text_panics_or_recurses_without_end() {
        use rand::seq::IndexedRandom;
        let pieces =
            ["\\", "frac", "sqrt", "[", "]", "{", "}", "^", "_", "$", "é", "(", ")", " ", "text", "1"];
        let mut random = crate::stress::random_for(1, "latex");
        for _ in 0..20_000 {
            let text: String = (0..8).map(|_| *pieces.choose(&mut random).unwrap()).collect();
            assert_eq!(readable(&text).matches('é').count(), text.matches('é').count(), "{text}");
        }
        for piece in [r"\sqrt", r"\frac{", "${^", r"\frac"] {
            assert!(!readable(&piece.repeat(2_000)).is_empty());
        }
    }
}
