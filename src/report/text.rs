//! Pages as plain text.

use super::page::{Block, Cell, Page};
use crate::text::visible;
use crate::text::wrap::wrap;

const WIDTH: usize = 110;

pub fn render(page: &Page) -> String {
    let joined = |cells: &Vec<Cell>| cells.iter().map(|cell| cell.text.as_str()).collect::<String>();
    let mut lines: Vec<String> = Vec::new();
    for block in &page.0 {
        match block {
            Block::Heading(heading) => lines.extend([String::new(), visible(heading).into_owned()]),
            Block::Text(text) => {
                lines.extend(wrap(&text.text, WIDTH).iter().map(|row| format!("  {}", row.text())))
            }
            Block::Table(table) => {
                let (header, rows) = table.layout(WIDTH + 20);
                lines.extend(header.iter().chain(&rows).map(|row| format!("  {}", joined(row))));
            }
            Block::Plots(_) => {}
        }
    }
    lines.iter().flat_map(|line| [line.trim_end(), "\n"]).collect()
}
