//! Tables as columns of plain text.

use unicode_width::UnicodeWidthStr;

/// One line for each row, with its cells padded to their columns.
pub fn lay_out(rows: &[Vec<String>]) -> Vec<String> {
    let widths = column_widths(rows);
    let line = |row: &Vec<String>| {
        let padded = row
            .iter()
            .zip(&widths)
            .map(|(cell, width)| format!("{cell}{}", " ".repeat(width - cell.width())));
        padded.collect::<Vec<_>>().join(" │ ").trim_end().to_owned()
    };
    rows.iter().map(line).collect()
}

fn column_widths(rows: &[Vec<String>]) -> Vec<usize> {
    let mut widths = vec![0; rows.iter().map(Vec::len).max().unwrap_or(0)];
    for row in rows {
        for (width, cell) in widths.iter_mut().zip(row) {
            *width = cell.width().max(*width);
        }
    }
    widths
}

fn markdown_cells(line: &str) -> Option<Vec<String>> {
    let line = Some(line.trim()).filter(|line| line.contains('|'))?;
    let line = line.strip_prefix('|').unwrap_or(line);
    Some(line.strip_suffix('|').unwrap_or(line).split('|').map(|cell| cell.trim().to_owned()).collect())
}

/// The number of columns, if this is the line under a Markdown table's titles.
fn ruled_columns(line: &str) -> Option<usize> {
    let is_rule = |cell: &String| cell.contains('-') && cell.trim_matches(':').chars().all(|c| c == '-');
    markdown_cells(line).filter(|cells| cells.iter().all(is_rule)).map(|cells| cells.len())
}

pub fn has_markdown_table(text: &str) -> bool {
    text.contains('|') && text.split('\n').skip(1).any(|line| ruled_columns(line).is_some())
}

/// A row with another shape than the titles' ends its table, and stays as it was typed.
pub fn with_markdown_tables(text: &str) -> String {
    let typed: Vec<&str> = text.split('\n').collect();
    let (mut shown, mut rest) = (Vec::new(), &typed[..]);
    while let [line, later @ ..] = rest {
        let columns = later.first().and_then(|next| ruled_columns(next));
        let is_closed = |row: &str| row.trim_end().ends_with('|');
        let row_of = |row: &&str| {
            markdown_cells(row)
                .filter(|cells| Some(cells.len()) == columns && is_closed(row) == is_closed(line))
        };
        let Some(titles) = row_of(line) else {
            shown.push((*line).to_owned());
            rest = later;
            continue;
        };
        let mut rows = vec![titles];
        rows.extend(later[1..].iter().map_while(row_of));
        let rules: Vec<String> = column_widths(&rows).into_iter().map(|width| "─".repeat(width)).collect();
        let mut lines = lay_out(&rows);
        lines.insert(1, rules.join("─┼─"));
        rest = &rest[lines.len()..];
        shown.extend(lines);
    }
    shown.join("\n")
}
