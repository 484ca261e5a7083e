//! Two scorers compared fairly, and the grids worth looking at.

use std::sync::Arc;

use crate::analysis::axis::Axis;
use crate::analysis::compare::Rival;
use crate::analysis::curves::Curves;
use crate::analysis::grid::{Grid, default_axes};
use crate::analysis::metric::Metric;
use crate::analysis::{Grading, View, compare, grid_ranking, stats};
use crate::report::Settings;
use crate::report::cells::{counts, decimal, failures, p_value, share, strong};
use crate::report::page::{Page, Table, Tone};
use crate::text::numbers::{self, count, counted, signed};
use crate::text::short_name;

const LISTED_GRIDS: usize = 8;
const SHORT_NAME: usize = 14;

pub fn compare(view: &View, settings: &Settings) -> Option<Page> {
    let rival = view.grading.rival.as_ref()?;
    let curves = compare::shared_curves(view, &rival.scorer);
    if curves[0].wrong.is_empty() {
        return None;
    }
    let equal = compare::equal_cut(&curves, view.grading.cut);
    // Short names leave room for the false alarms in 80 columns; the last table has the names in full.
    let names = [&view.grading.scorer, &rival.scorer];
    let short = names.map(|name| short_name(name, SHORT_NAME));
    let shown = if short[0] == short[1] { names.map(ToString::to_string) } else { short };
    let aurocs = curves.each_ref().map(Curves::auroc);
    let side_by_side = |their_cut: f64, leads: bool| {
        let mut table =
            Table::new(["", ">cut", ">FPR", ">wrong accepted", ">FNR", ">false alarms", ">AUROC"]);
        for (side, cut) in [view.grading.cut, their_cut].into_iter().enumerate() {
            let (name, curves) = (names[side], &curves[side]);
            let (overcredit, alarms) = (curves.overcredit(cut), curves.false_alarms(cut));
            let accepted = if leads { strong(share(overcredit.value())) } else { share(overcredit.value()) };
            let cells = [
                shown[side].as_str().into(),
                numbers::cut(cut).into(),
                accepted,
                counts(overcredit),
                share(alarms.value()),
                counts(alarms),
                decimal(aurocs[side]),
            ];
            let opens =
                || failures(&Metric::WrongAccepted.observations(&view.with_scorer(name).with_cut(cut)));
            table.row(cells, if settings.is_printed { Vec::new() } else { opens() });
        }
        table
    };
    let mut page = Page::default();
    if let Some(cut) = equal {
        page.heading("At equal false alarms: the fair comparison");
        page.table(side_by_side(cut, true));
    }
    page.heading("At one shared cut, which flatters the scorer that rejects more");
    page.table(side_by_side(view.grading.cut, false));

    let differences = Metric::Difference.observations(view);
    let basis = if equal == Some(rival.cut) { "equal false alarms" } else { "the shared cut" };
    page.heading(format!("Wrong steps accepted by only one, at {basis}"));
    let mut table = Table::new(["", "", ">"]);
    let swapped = Grading {
        scorer: Arc::clone(&rival.scorer),
        cut: rival.cut,
        rival: Some(Rival { scorer: Arc::clone(&view.grading.scorer), cut: view.grading.cut }),
        ..view.grading.clone()
    };
    for (age, grading) in [("new", view.grading.clone()), ("old", swapped)] {
        let name = grading.scorer.to_string();
        let worse = compare::regressions(&View { grading, ..view.clone() });
        let alone: Vec<_> = worse.iter().filter(|step| !step.is_correct).map(|step| step.pick).collect();
        table.row(
            [
                name.into(),
                Tone::Dim.of(age),
                format!("{} of {}", count(alone.len()), count(differences.len())).into(),
            ],
            alone,
        );
    }
    page.table(table);
    page.text(
        Tone::Dim,
        format!(
            "New minus old is {} points; p is {} by a paired sign test over problems.",
            signed(stats::mean(differences.iter().map(|seen| seen.value)).unwrap_or(0.0) * 100.0, 1),
            p_value(compare::paired_test(view, &differences))
        ),
    );
    differing_cells(view, settings, &mut page);
    Some(page)
}

fn differing_cells(view: &View, settings: &Settings, page: &mut Page) {
    let (x, y) = settings.axes.clone().unwrap_or_else(|| default_axes(&view.run, Metric::Difference));
    let grid = Grid::new(view, Metric::Difference, Axis::new(view, x), Axis::new(view, y));
    let mut cells: Vec<_> = grid.filled().filter(|(place, _)| grid.differs(*place)).collect();
    cells.sort_by(|a, b| grid.q_values[&a.0].total_cmp(&grid.q_values[&b.0]));
    page.heading(format!(
        "{} of {} differ after false-discovery correction",
        count(cells.len()),
        counted(grid.q_values.len(), "cell")
    ));
    let mut table =
        Table::new([&format!("{} × {}", grid.y.name, grid.x.name), ">new minus old", ">steps", ">q"]);
    for (place, cell) in cells {
        let points = format!("{} points", signed(cell.value.unwrap_or(0.0) * 100.0, 0));
        table.row(
            [
                grid.describe(place).into(),
                points.into(),
                count(cell.observations.len()).into(),
                p_value(grid.q_values[&place]).into(),
            ],
            failures(&cell.observations),
        );
    }
    page.table(table);
    page.text(Tone::Dim, "A slice can get worse across all these cells: the findings search for that.");
}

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
    let mut table = Table::new(["rows", "columns", ">held-out AUROC", ""]);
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
