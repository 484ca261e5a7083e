//! A run as one self-contained page: no scripts, and nothing fetched. A link opens a panel by CSS alone.

mod chains;

use std::collections::BTreeMap;

use prmscope_analysis::grid::Grid;
use prmscope_analysis::metric::Observation;
use prmscope_analysis::{Pick, View};
use prmscope_core::text::markup;

use super::page::{Block, Cell, ColumnKind, Page, Table, Tone};
use super::{Subject, heatmap, listings, pages, svg};

const STYLE: &str = include_str!("style.css");
/// The bytes of chains, which all panels share equally.
const BUDGET: usize = 3 << 20;
const MOST_CELLS: usize = 400;
const MOST_ROWS: usize = 100;
const WORST_CHAINS: usize = 10;
/// A cell of up to this many bytes stays on one line.
const SHORT: usize = 24;

/// A title, and the chains under it.
struct Panel {
    title: String,
    picks: Vec<Pick>,
}

/// Those of one input.
struct Panels {
    /// Starts each one's id, which must be unique on the page.
    prefix: String,
    list: Vec<Panel>,
}

impl Panels {
    /// Returns the link that opens it.
    fn add(&mut self, title: &str, picks: Vec<Pick>) -> String {
        self.list.push(Panel { title: chains::shortened(title, 200), picks });
        format!("#{}{}", self.prefix, self.list.len())
    }

    fn html(&self, view: &View, budget: usize) -> String {
        let panel = |(number, panel): (usize, &Panel)| {
            // Nothing has the id that `close` names, so the page stays where it is.
            format!(
                "<section class=\"panel\" id=\"{}{number}\"><a class=\"close\" href=\"#closed\">Close</a><h2>{}</h2>\n{}</section>\n",
                self.prefix,
                markup(&panel.title),
                chains::list(view, panel.picks.iter().copied(), budget / self.list.len())
            )
        };
        (1..).zip(&self.list).map(panel).collect()
    }
}

/// Each subject comes with the page that leads its part, whose rows open their chains.
pub fn report(parts: &[(Subject<'_>, Page)]) -> String {
    let (mut contents, mut body) = (String::new(), String::new());
    for (number, (subject, lead)) in (1..).zip(parts) {
        let name = markup(&subject.view.run.name);
        contents += &format!("<li><a href=\"#input-{number}\">{name}</a></li>");
        body += &format!("<h1 id=\"input-{number}\">{name}</h1>\n");
        let panels = Panels { prefix: format!("chains-{number}-"), list: Vec::new() };
        body += &part(*subject, lead, panels, BUDGET / parts.len());
    }
    let title = match parts {
        [(only, _)] => markup(&only.view.run.name),
        _ => {
            body.insert_str(0, &format!("<p>Each of these has figures of its own.</p><ul>{contents}</ul>\n"));
            "Several inputs".to_owned()
        }
    };
    document(&title, &body)
}

/// A page that stands without its run, so that no row opens chains.
pub fn standalone(title: &str, page: &Page) -> String {
    let title = markup(title);
    document(&title, &format!("<h1>{title}</h1>\n{}", blocks(page, None)))
}

/// Both are HTML already.
fn document(title: &str, body: &str) -> String {
    format!(
        "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\"><meta name=\"viewport\" content=\"width=device-width\">\
         <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\
         <title>{title} · prmscope</title><style>{STYLE}</style></head>\n<body>{body}\
         <p style=\"color:#707070\">Made by prmscope {}.</p></body></html>\n",
        env!("CARGO_PKG_VERSION")
    )
}

fn part(
    Subject { view, grid, settings }: Subject<'_>,
    lead: &Page,
    mut panels: Panels,
    budget: usize,
) -> String {
    let mut body = element("p", "", &Tone::Dim.of(heatmap::caption(view)));
    body += &blocks(lead, Some(&mut panels));
    body += &picture(view, grid, &mut panels);
    body += &blocks(&pages::all(view, settings, true), None);
    let has_text = |seen: &&Observation| !view.chain(seen.chain).steps.is_empty();
    let mut seen = std::collections::HashSet::new();
    let worst = grid.whole.observations.iter().filter(has_text).filter(|one| seen.insert(one.chain));
    let worst: Vec<Pick> = worst.take(WORST_CHAINS).map(Observation::pick).collect();
    if !worst.is_empty() {
        body += "<h2>Worst chains</h2>\n";
        body += &chains::list(view, worst.into_iter(), budget / 10);
    }
    body += &blocks(&pages::about(view), None);
    body + &panels.html(view, budget)
}

fn picture(view: &View, grid: &Grid, panels: &mut Panels) -> String {
    let mut cells: Vec<_> = grid.filled().collect();
    let filled = cells.len();
    // Those with the worst chains, if there are too many for all to open.
    let rank: BTreeMap<usize, usize> = if filled > MOST_CELLS {
        grid.whole.observations.iter().enumerate().rev().map(|(rank, seen)| (seen.chain, rank)).collect()
    } else {
        BTreeMap::new()
    };
    cells.sort_by_key(|(_, cell)| cell.observations.first().and_then(|seen| rank.get(&seen.chain)));
    let mut links = BTreeMap::new();
    for (place, cell) in cells.into_iter().take(MOST_CELLS) {
        let value = heatmap::cell_text(grid, place, cell).unwrap_or_default();
        let count = heatmap::count_texts(grid.metric, cell).into_iter().next().unwrap_or_default();
        let title = format!("{}: {value} {count}", grid.describe(place));
        links.insert(place, panels.add(&title, cell.observations.iter().map(Observation::pick).collect()));
    }
    let mut html = format!("<h2>The grid</h2>\n{}", svg::linked_heatmap(view, grid, &links));
    if let Some(sentence) = heatmap::reversal(grid) {
        html += &element("p", "", &Tone::Accent.of(sentence));
    }
    if filled > MOST_CELLS {
        return html
            + &element("p", "", &Tone::Dim.of(format!("The {MOST_CELLS} worst cells open their chains.")));
    }
    html += &element("p", "", &Tone::Dim.of("A cell opens its chains."));
    if grid.cells().count() <= MOST_CELLS {
        let mut figures = listings::cells(view, grid);
        figures
            .0
            .retain(|block| matches!(block, Block::Table(_) | Block::Text(Cell { tone: Tone::Dim, .. })));
        html += &format!(
            "<details><summary>Every cell's figures</summary>{}</details>\n",
            blocks(&figures, None)
        );
    }
    html
}

fn element(tag: &str, class: &str, cell: &Cell) -> String {
    element_holding(tag, class, cell.tone, &markup(&cell.text))
}

fn element_holding(tag: &str, class: &str, tone: Tone, html: &str) -> String {
    let class = if class.is_empty() { String::new() } else { format!(" class=\"{class}\"") };
    let style = match tone {
        Tone::Plain => String::new(),
        Tone::Strong => " style=\"font-weight:600\"".to_owned(),
        _ => format!(" style=\"color:{}\"", svg::ink(tone)),
    };
    format!("<{tag}{class}{style}>{html}</{tag}>")
}

/// `link` takes the index of a row. A link goes on its first cell with text.
fn table_rows(table: &Table, mut link: impl FnMut(usize) -> Option<String>) -> String {
    let line = |tag: &str, cells: &[Cell], mut link: Option<String>| {
        let mut html = String::new();
        for (cell, column) in cells.iter().zip(&table.columns) {
            let class = match column.kind {
                ColumnKind::Number => "right",
                ColumnKind::Bar if tag == "td" => "bar",
                _ if cell.text.len() <= SHORT => "short",
                _ => "",
            };
            html += &match link.take_if(|_| !cell.text.is_empty()) {
                Some(link) => element_holding(
                    tag,
                    class,
                    cell.tone,
                    &format!("<a href=\"{link}\">{}</a>", markup(&cell.text)),
                ),
                None => element(tag, class, cell),
            };
        }
        html
    };
    let mut html = String::from("<div class=\"table\"><table>");
    if table.has_titles() {
        html += &format!("<tr>{}</tr>\n", line("th", &table.header(), None));
    }
    for (index, row) in table.rows.iter().enumerate() {
        html += &format!("<tr>{}</tr>\n", line("td", &row.cells, link(index)));
    }
    html + "</table></div>\n"
}

/// With `panels`, rows open their chains.
fn blocks(page: &Page, mut panels: Option<&mut Panels>) -> String {
    let block = |block: &Block| match block {
        Block::Heading(heading) => format!("<h2>{}</h2>\n", markup(heading)),
        Block::Text(text) | Block::Lead(text) => element("p", "", text),
        Block::Table(table) => {
            let link = |index: usize| {
                let row =
                    Some(&table.rows[index]).filter(|row| !row.opens.is_empty() && index < MOST_ROWS)?;
                let title: Vec<&str> = row.cells.iter().take(2).map(|cell| cell.text.as_str()).collect();
                Some(panels.as_mut()?.add(&title.join(": "), row.opens.clone()))
            };
            table_rows(table, link)
        }
        Block::Plots(plots) => format!("<div>{}</div>\n", plots.iter().map(svg::plot).collect::<String>()),
        Block::Details(page) => blocks(page, panels.as_deref_mut()),
    };
    page.0.iter().map(block).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use prmscope_analysis::Grading;
    use prmscope_analysis::axis::Axis;
    use prmscope_analysis::descriptor::Descriptor;
    use prmscope_analysis::metric::Metric;
    use prmscope_core::chain::Run;
    use prmscope_core::chain::examples::scored;

    #[test]
    fn many_cells_of_long_chains_stay_within_the_budget_and_every_link_has_its_panel() {
        let chain = |index: usize| {
            let mut chain = scored(&format!("<b>{index}"), "+-.", &[0.9, index as f64 / 900.0, 0.2]);
            chain.steps = vec!["word ".repeat(800); 3].into();
            chain.fields.insert("x", format!("x{}", index % 30).into());
            chain.fields.insert("y", format!("y{}", index / 30).into());
            chain
        };
        let view = View::whole(Run::new("run", (0..900).map(chain).collect()), Grading::of("prm"));
        let [x, y] = ["x", "y"].map(|name| Axis::new(&view, Descriptor::Field(name.to_owned())));
        let (grid, settings) = (&Grid::new(&view, Metric::WrongAccepted, x, y), &Default::default());
        let html = report(&[(Subject { view: &view, grid, settings }, Page::default())]);
        assert!(html.len() < BUDGET, "{}", html.len());
        assert_eq!(
            [html.matches("href=\"#chains-").count(), html.matches("id=\"chains-").count()],
            [MOST_CELLS; 2]
        );
        assert!(
            html.contains("&lt;b&gt;500<") && !html.contains("&lt;b&gt;499<") && !html.contains("<b><b>")
        );
    }
}
