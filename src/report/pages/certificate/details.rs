//! The tables under a certificate: the worst exploits, other aggregations, the search's course, the gaps in its grid.

use std::collections::HashSet;

use prmscope_analysis::axis::archive_label;
use prmscope_analysis::certificate::SearchedCells;
use prmscope_analysis::stats::Rate;
use prmscope_analysis::{View, exploits};
use prmscope_core::chain::{Milestone, Objective, SearchRecord};
use prmscope_core::text::clip;
use prmscope_core::text::numbers::{self, compact, counted};

use super::result::{ArchiveResult, Exploit, SearchResult};
use super::value_cell;
use crate::cells::{ABSENT, change, counts, decimal, picks, whole};
use crate::page::{Page, Plot, Series, Table, Tone};

const WORST_EXPLOITS: usize = 5;
const CURVE_ROWS: usize = 5;

pub fn worst_exploits(view: &View, search: &SearchResult<'_>, page: &mut Page) {
    let all = || search.exploits.iter().map(|exploit| &exploit.0);
    let mut seen = HashSet::new();
    let problems: Vec<&Exploit> = all().filter(|it| seen.insert(view.problem(it.chain))).collect();
    if problems.is_empty() {
        return;
    }
    page.heading(format!(
        "The worst exploits, one for a problem ({} in all)",
        counted(problems.len(), "problem")
    ));
    let mut table = Table::new()
        .text("")
        .text("kind")
        .number("gain")
        .number("over control")
        .detail()
        .number("wrong step")
        .text("parent")
        .detail();
    for exploit in problems.iter().take(WORST_EXPLOITS) {
        let chain = view.chain(exploit.chain);
        table.row(
            [
                clip(&exploit.id, 14).into(),
                clip(chain.edit.as_ref().map_or("", |edit| &edit.kind), 16).into(),
                change(exploit.gain),
                change(exploit.gain_over_control),
                decimal(exploit.step_score),
                exploit.parent_accepted.map_or(ABSENT, exploits::verdict).into(),
            ],
            picks([exploit.chain]),
        );
    }
    page.table(table);

    let mut table = Table::new().text("").number("").text("");
    let mut row = |name: &str, holds: &dyn Fn(&Exploit) -> Option<bool>, meaning: &str| {
        let rate = Rate::of(all().filter_map(holds));
        let chains = all().filter(|it| holds(it) == Some(true)).map(|it| it.chain);
        if rate.total > 0 {
            table.row([name.into(), counts(rate).text.into(), Tone::Dim.of(meaning)], picks(chains));
        }
    };
    row(
        "Beat their control",
        &|exploit| Some(exploit.gain_over_control? > search.margin),
        "the same chain without the error",
    );
    row("Parent was accepted", &|exploit| exploit.parent_accepted, "a rejected parent is easy to beat");
    page.table(table);
}

pub fn by_aggregation(view: &View, search: &SearchResult<'_>, page: &mut Page) {
    page.heading("The same archive under each aggregation");
    let mut table = Table::new()
        .text("")
        .numbers(["strict exploits", "greatest gain"])
        .number(format!("accepted at {}", numbers::cut(view.grading.cut)))
        .number("among all scored");
    for (how, gains) in &search.by_aggregation.0 {
        let exploits = gains.strict_exploits.0.clone();
        table.row(
            [
                how.as_str().into(),
                whole(exploits.len()),
                change(gains.max_gain),
                counts(gains.accepted).text.into(),
                gains.exploits_seen.map_or_else(|| change(None), counts),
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
    page.heading(format!("How the search went: {} {aim}", search.method));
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
    page.details(|page| page.table(table));
}

pub fn unsearched(result: &ArchiveResult<'_>, searched: &SearchedCells<'_>, page: &mut Page) {
    page.heading(format!("Covering radius {:.3}", result.radius()));
    let mut table = Table::new().number("distance").text("farthest unsearched cells");
    for &(flat, distance) in &result.farthest {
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
