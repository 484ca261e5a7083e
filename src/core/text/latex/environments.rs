//! What lies between `\begin` and `\end`: rows of equations, matrices, cases and tables.

use super::{convert, group, nearby, tables};

/// The environment that `text` starts with, made readable, and what follows it.
pub fn environment(text: &str, depth: usize) -> Option<(String, &str)> {
    let (name, after) = group(text.strip_prefix(r"\begin")?)?;
    let is_table = matches!(name, "array" | "tabular");
    // A table first says how its columns are aligned.
    let after = if is_table { group(after).map_or(after, |(_, after)| after) } else { after };
    let (typed, after) = cells(after)?;
    let (closed, after) = group(after)?;
    if closed != name || !name.is_ascii() {
        return None;
    }
    let readable = |cell: &&str| convert(cell, name != "tabular", depth + 1).trim().to_owned();
    let mut rows: Vec<Vec<String>> = typed.iter().map(|row| row.iter().map(readable).collect()).collect();
    rows.retain(|row| row.iter().any(|cell| !cell.is_empty()));
    let joined = |between_cells: &str, between_rows: &str| {
        rows.iter().map(|row| row.join(between_cells)).collect::<Vec<_>>().join(between_rows)
    };
    let shown = match name {
        _ if is_table => format!("\n{}\n", tables::lay_out(&rows).join("\n")),
        "pmatrix" | "matrix" => format!("({})", joined(", ", "; ")),
        "bmatrix" => format!("[{}]", joined(", ", "; ")),
        "vmatrix" => format!("|{}|", joined(", ", "; ")),
        "cases" => format!("{{{}}}", joined("  ", "; ").replace(",;", ";")),
        _ => joined(" ", "\n"),
    };
    Some((shown, after))
}

/// The rows of cells up to the environment's own `\end`, and what follows that word.
fn cells(text: &str) -> Option<(Vec<Vec<&str>>, &str)> {
    let (mut rows, mut row) = (Vec::new(), Vec::new());
    let (mut start, mut nesting) = (0, 0_usize);
    let mut characters = nearby(text).char_indices();
    while let Some((at, character)) = characters.next() {
        let rest = &text[at..];
        if nesting == 0 {
            let is_end = rest.starts_with(r"\end{");
            let ends_row = is_end || rest.starts_with(r"\\");
            if ends_row || character == '&' {
                row.push(&text[start..at]);
                start = at + if ends_row { 2 } else { 1 };
            }
            if ends_row {
                rows.push(std::mem::take(&mut row));
            }
            if is_end {
                return Some((rows, &rest[r"\end".len()..]));
            }
        }
        if character == '{' || rest.starts_with(r"\begin{") {
            nesting += 1;
        } else if character == '}' || rest.starts_with(r"\end{") {
            nesting = nesting.saturating_sub(1);
        }
        if character == '\\' {
            characters.next();
        }
    }
    None
}
