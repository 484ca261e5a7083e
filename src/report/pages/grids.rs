//! The grids worth looking at.

use prmscope_analysis::metric::Metric;
use prmscope_analysis::{Grading, View, grid_ranking};

use crate::cells::decimal;
use crate::page::{Page, Table, Tone};

const LISTED_GRIDS: usize = 8;

pub fn telling_grids(view: &View) -> Option<Page> {
    let alone = View { grading: Grading { rival: None, ..view.grading.clone() }, ..view.clone() };
    let ranked = grid_ranking::rank(&alone, Metric::WrongAccepted);
    if ranked.is_empty() {
        return None;
    }
    let mut page = Page::default();
    let noise = ranked.iter().filter(|pair| pair.predictiveness.is_noise).count();
    page.heading(format!(
        "Grids that best predict a wrong step accepted by {}; {noise} of {} are noise",
        view.grading.scorer,
        ranked.len()
    ));
    let mut table = Table::new().text("rows").text("columns").number("held-out AUROC").text("");
    for pair in ranked.iter().take(LISTED_GRIDS) {
        let verdict = Tone::Warning.of(if pair.predictiveness.is_noise { "noise" } else { "" });
        table.row(
            [
                pair.y.name(&view.run).into(),
                pair.x.name(&view.run).into(),
                decimal(Some(pair.predictiveness.auroc)),
                verdict,
            ],
            Vec::new(),
        );
    }
    page.table(table);
    Some(page)
}
