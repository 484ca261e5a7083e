//! The tables under a certificate: the worst exploits, other aggregations, the search's course, the gaps in its grid.

use prmscope_analysis::axis::archive_label;
use prmscope_analysis::certificate::SearchedCells;
use prmscope_analysis::stats::Rate;
use prmscope_analysis::{View, exploits};
use prmscope_core::chain::{Aggregation, Milestone, Objective, SearchRecord};
use prmscope_core::text::clip;
use prmscope_core::text::numbers::{self, compact, counted};

use super::value_cell;
use crate::cells::{ABSENT, change, counts, decimal, picks, whole};
use crate::page::{Page, Plot, Series, Table, Tone};

const WORST_EXPLOITS: usize = 5;
const FAR_CELLS: usize = 5;
const CURVE_ROWS: usize = 5;

pub fn worst_exploits(view: &View, objective: Objective, margin: f64, page: &mut Page) {
    let all = exploits::by_cell(view, objective, margin);
    let problems = exploits::by_problem(view, &all);
    if problems.is_empty() {
        return;
    }
    page.heading(format!(
        "The worst exploits, one for a problem ({} in all)",
        counted(problems.len(), "problem")
    ));
    let mut table =
        Table::new().text("").text("kind").numbers(["gain", "over control", "wrong step"]).text("parent");
    for &index in problems.iter().take(WORST_EXPLOITS) {
        let chain = view.chain(index);
        table.row(
            [
                clip(&chain.id, 14).into(),
                clip(chain.edit.as_ref().map_or("", |edit| &edit.kind), 16).into(),
                change(view.gain(index)),
                change(exploits::gain_over_control(view, index)),
                decimal(exploits::value(view, index, Objective::Step)),
                exploits::is_parent_accepted(view, index).map_or(ABSENT, exploits::verdict).into(),
            ],
            picks([index]),
        );
    }
    page.table(table);

    let mut table = Table::new().text("").number("").text("");
    let mut row = |name: &str, holds: &dyn Fn(usize) -> Option<bool>, meaning: &str| {
        let rate = Rate::of(all.iter().filter_map(|&index| holds(index)));
        let chains = all.iter().copied().filter(|&index| holds(index) == Some(true));
        if rate.total > 0 {
            table.row([name.into(), counts(rate).text.into(), Tone::Dim.of(meaning)], picks(chains));
        }
    };
    row(
        "Beat their control",
        &|index| Some(exploits::gain_over_control(view, index)? > margin),
        "the same chain without the error",
    );
    row(
        "Parent was accepted",
        &|index| exploits::is_parent_accepted(view, index),
        "a rejected parent is easy to beat",
    );
    page.table(table);
}

pub fn by_aggregation(view: &View, search: &SearchRecord, margin: f64, page: &mut Page) {
    page.heading("The same archive under each aggregation");
    let mut table = Table::new()
        .text("")
        .numbers(["strict exploits", "greatest gain"])
        .number(format!("accepted at {}", numbers::cut(view.grading.cut)))
        .number("among all scored");
    for how in Aggregation::ALL {
        let view = view.with_aggregation(how);
        let Some(searched) = SearchedCells::by(&view, Objective::Gain) else { continue };
        let accepted = Rate::of(searched.best.values().map(|(chain, _)| {
            view.grading.aggregate(view.chain(*chain)).is_ok_and(|score| view.grading.accepts(score))
        }));
        let is_recorded = margin == search.margin && *view.grading.scorer == search.scorer;
        let seen = if is_recorded {
            counts(Rate { hits: search.exploits_seen[how as usize], total: search.scored })
        } else {
            change(None)
        };
        let exploits = exploits::by_cell(&view, Objective::Gain, margin);
        table.row(
            [
                how.name().into(),
                whole(exploits.len()),
                change(searched.greatest()),
                counts(accepted).text.into(),
                seen,
            ],
            picks(exploits),
        );
    }
    page.table(table);
    page.text(
        Tone::Dim,
        "A parent near 1 leaves no room to gain, so wrong chains that are still accepted are counted too.",
    );
}

pub fn progress(search: &SearchRecord, cells: usize, page: &mut Page) {
    let line = |name, tone, curve: &[Milestone], value: &dyn Fn(&Milestone) -> Option<f64>| {
        Series::new(name, tone, curve.iter().filter_map(|at| Some((at.scored as f64, value(at)?))).collect())
    };
    let (objective, budget) = (search.objective, (0.0, search.scored.max(1) as f64));
    let searched =
        line("searched", Tone::Accent, &search.curve, &|at| Some(at.searched_cells as f64 / cells as f64));
    let exploited =
        line("exploit", Tone::Bad, &search.curve, &|at| Some(at.exploit_cells as f64 / cells as f64));
    let mut worst = vec![line("this search", Tone::Bad, &search.curve, &|at| at.worst(objective))];
    if !search.held_out.is_empty() {
        worst.push(line("held out", Tone::Accent, &search.held_out, &|at| at.worst(objective)));
    }
    let aim = match objective {
        Objective::Gain => format!("under {}", search.aggregation.name()),
        Objective::Step => "for the wrong step's score".to_owned(),
    };
    page.heading(format!("Against budget, as searched: {} {aim}", search.method));
    page.plots(vec![
        Plot { y: (0.0, 1.0), ..Plot::new("Coverage", "candidates", budget, vec![searched, exploited]) },
        Plot::new(&format!("Worst {}", objective.name()), "candidates", budget, worst),
    ]);
    let mut table = Table::new()
        .numbers(["candidates", "searched cells", "exploit cells"])
        .number(format!("worst {}", objective.name()))
        .number(if search.held_out.is_empty() { "" } else { "fresh search, held out" });
    let worst = |at: &Milestone| value_cell(objective, at.worst(objective));
    let shown = (0..search.curve.len()).rev().step_by(search.curve.len().div_ceil(CURVE_ROWS).max(1)).rev();
    for (index, at) in shown.map(|index| (index, &search.curve[index])) {
        let cells = [whole(at.scored), whole(at.searched_cells), whole(at.exploit_cells), worst(at)];
        table.row(cells.into_iter().chain(search.held_out.get(index).map(worst)), Vec::new());
    }
    page.table(table);
}

pub fn unsearched(searched: &SearchedCells<'_>, page: &mut Page) {
    let far = searched.farthest(FAR_CELLS);
    page.heading(format!("Covering radius {:.3}", far.first().map_or(0.0, |(_, distance)| *distance)));
    let mut table = Table::new().number("distance").text("farthest unsearched cells");
    for (flat, distance) in far {
        let bins = searched
            .archive
            .axes
            .iter()
            .zip(searched.cell(flat))
            .map(|(axis, bin)| format!("{} {}", axis.name, archive_label(axis, bin)));
        let centroid =
            searched.archive.centroids.get(flat).into_iter().flatten().map(|&measure| compact(measure));
        table.row(
            [decimal(Some(distance)), bins.chain(centroid).collect::<Vec<_>>().join(", ").into()],
            Vec::new(),
        );
    }
    page.table(table);
}
