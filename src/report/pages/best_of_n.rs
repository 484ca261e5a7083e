//! How well a scorer picks among candidates.

use crate::analysis::View;
use crate::analysis::best_of_n::Pools;
use crate::chain::Aggregation;
use crate::report::cells::{counts, decimal, percentage, picks, share};
use crate::report::left_out;
use crate::report::page::{Page, Plot, Series, Table, Tone};
use crate::text::numbers::{self, count, counted};
use crate::text::preview;

const LISTED_LOSSES: usize = 15;

pub fn best_of_n(view: &View) -> Option<Page> {
    let all_pools = Pools::under_each_aggregation(view);
    let pools = all_pools[view.grading.aggregation as usize].as_ref()?;
    let sizes = pools.sizes();
    let places: Vec<f64> = sizes.iter().map(|&size| (size as f64).log2()).collect();
    let winners = |pools: &Pools| picks(pools.losses().iter().map(|(pool, _)| pool[0].chain));
    let mut page = Page::default();
    page.heading(format!(
        "Best of N by {}, over {}, with ties broken at random",
        view.grading.scorer,
        counted(pools.0.len(), "problem")
    ));
    left_out::warn_of_unscored(&mut page, view);
    let mut table = Table::new().text("N").numbers(&sizes);
    let mut series = Vec::new();
    let mut add = |name: &str, tone, accuracy: &dyn Fn(usize) -> f64, opens| {
        let values: Vec<f64> = sizes.iter().map(|&size| accuracy(size)).collect();
        table.row(std::iter::once(name.into()).chain(values.iter().map(|&value| share(Some(value)))), opens);
        series.push(Series::new(name, tone, places.iter().copied().zip(values).collect()));
    };
    for (how, tone) in Aggregation::ALL.into_iter().zip([Tone::Accent, Tone::Good, Tone::Warning, Tone::Bad])
    {
        if let Some(pools) = &all_pools[how as usize] {
            add(how.name(), tone, &|size| pools.accuracy(size), winners(pools));
        }
    }
    add("oracle", Tone::Dim, &|size| pools.oracle(size), Vec::new());
    page.table(table);
    let x_labels = places.iter().zip(&sizes).map(|(&place, &size)| (place, count(size))).collect();
    page.plots(vec![Plot { x_labels, ..Plot::new("Accuracy", "N", (0.0, *places.last()?), series) }]);

    let (how, (worst, best)) = (view.grading.aggregation.name(), pools.tie_range());
    page.text(
        Tone::Dim,
        format!(
            "With every candidate under {how}, tie-breaking alone spans {} to {}.",
            percentage(worst),
            percentage(best)
        ),
    );
    let ceiling = pools.precision_ceiling(view.grading.cut);
    page.heading(format!(
        "Precision ceiling for picking among accepted candidates: {} ({})",
        share(ceiling.value()).text,
        counts(ceiling).text
    ));
    page.text(Tone::Dim, format!("That is p / (p + (1 - p) FPR) under {how} at cut {}: an identity about a random pick among accepted candidates. It does not bound best-of-N.", numbers::cut(view.grading.cut)));

    let losses = pools.losses();
    page.heading(format!(
        "A wrong candidate beats every right one under {how} in {}",
        counted(losses.len(), "problem")
    ));
    let mut table = Table::new().numbers(["lead", "right"]).text("problem");
    for (pool, lead) in losses.into_iter().take(LISTED_LOSSES) {
        let right = format!("{} of {}", pool.iter().filter(|one| one.is_correct).count(), pool.len());
        table.row(
            [decimal(Some(lead)), right.into(), preview(view.problem(pool[0].chain), 90).into()],
            picks(pool.iter().map(|one| one.chain)),
        );
    }
    page.table(table);
    Some(page)
}
