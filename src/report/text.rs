//! Pages as plain text.

use prmscope_core::text::visible;
use prmscope_core::text::wrap::wrap;

use super::page::{Block, Cell, Page};

const WIDTH: usize = 110;
const INDENT: &str = "  ";
/// A terminal of 80 by 24, less the lines of the command and the next prompt.
const SCREEN: (usize, usize) = (80, 22);

pub fn render(page: &Page) -> String {
    joined(page.0.iter().flat_map(|block| lines(block, WIDTH, WIDTH + 20)))
}

/// As many of the page's first blocks as fit the smallest screen.
pub fn render_screenful(page: &Page) -> String {
    let (width, mut shown, mut end) = (SCREEN.0 - INDENT.len(), Vec::new(), 0);
    for block in &page.0 {
        shown.extend(lines(block, width, width).into_iter().skip(usize::from(shown.is_empty())));
        if shown.len() > SCREEN.1 {
            break;
        }
        if !matches!(block, Block::Heading(_)) {
            end = shown.len();
        }
    }
    joined(shown.into_iter().take(end))
}

fn lines(block: &Block, text_width: usize, table_width: usize) -> Vec<String> {
    match block {
        Block::Heading(heading) => vec![String::new(), visible(heading).into_owned()],
        Block::Text(text) | Block::Lead(text) => {
            wrap(&text.text, text_width).iter().map(|row| format!("{INDENT}{}", row.text())).collect()
        }
        Block::Table(table) => {
            let (header, rows) = table.layout(table_width);
            let line =
                |cells: &Vec<Cell>| cells.iter().fold(INDENT.to_owned(), |line, cell| line + &cell.text);
            header.iter().chain(&rows).map(line).collect()
        }
        Block::Details(page) => {
            page.0.iter().flat_map(|block| lines(block, text_width, table_width)).collect()
        }
        Block::Plots(_) => Vec::new(),
    }
}

fn joined(lines: impl Iterator<Item = String>) -> String {
    lines.map(|line| format!("{}\n", line.trim_end())).collect()
}
