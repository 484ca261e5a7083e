//! How well a scorer picks among candidates.

use prmscope_analysis::best_of_n::{Entrants, Pools};
use prmscope_analysis::{Pick, View};
use prmscope_core::chain::Aggregation;
use prmscope_core::text::numbers::{self, count, counted};
use prmscope_core::text::preview;
use serde::Serialize;

use crate::cells::{counts, decimal, percentage, picks, share};
use crate::left_out;
use crate::page::{Page, Plot, Series, Table, Tone};
use crate::shapes::Keyed;

const LISTED_LOSSES: usize = 15;

/// For each N, the accuracy of the pick.
type Curve = Keyed<f64>;

#[derive(Serialize)]
pub struct BestOfN {
    #[serde(rename = "best_of_n")]
    by_aggregation: Keyed<Selection>,
    oracle: Curve,
    precision_ceiling: Option<f64>,
    /// Under the view's aggregation.
    #[serde(skip)]
    pools: Pools,
}

/// Picking by one aggregation.
#[derive(Serialize)]
#[serde(transparent)]
struct Selection {
    accuracy: Curve,
    /// At each N of the view's aggregation, under which another number of candidates may have a score.
    #[serde(skip)]
    at_shown_sizes: Vec<f64>,
    /// The wrong candidates that beat every right one.
    #[serde(skip)]
    wrong_winners: Vec<Pick>,
}

impl BestOfN {
    pub fn new(view: &View, entrants: &Entrants) -> Option<Self> {
        let pools = entrants.pools(view, view.grading.aggregation)?;
        let curve = |pools: &Pools, accuracy: fn(&Pools, usize) -> f64| -> Curve {
            pools.sizes().into_iter().map(|size| (size, accuracy(pools, size))).collect()
        };
        let selection = |own: &Pools| {
            let accuracy = curve(own, Pools::accuracy);
            let at =
                |size: usize| accuracy.get(&size.to_string()).copied().unwrap_or_else(|| own.accuracy(size));
            Selection {
                at_shown_sizes: pools.sizes().into_iter().map(at).collect(),
                wrong_winners: picks(own.losses().iter().map(|(pool, _)| pool[0].chain)),
                accuracy,
            }
        };
        let by_aggregation = Keyed::by_aggregation(|how| {
            if how == view.grading.aggregation {
                return Some(selection(&pools));
            }
            entrants.pools(view, how).as_ref().map(selection)
        });
        Some(Self {
            by_aggregation,
            oracle: curve(&pools, Pools::oracle),
            precision_ceiling: pools.precision_ceiling(view.grading.cut).value(),
            pools,
        })
    }
}

pub fn best_of_n(view: &View) -> Option<Page> {
    let mut entrants = Entrants::with_room_for(view);
    for &index in view.chains.iter() {
        entrants.add(view, index);
    }
    let BestOfN { by_aggregation, oracle, pools, .. } = BestOfN::new(view, &entrants)?;
    let sizes = pools.sizes();
    let places: Vec<f64> = sizes.iter().map(|&size| (size as f64).log2()).collect();
    let mut page = Page::default();
    page.heading(format!(
        "Best of N by {}, over {}, with ties broken at random",
        view.grading.scorer,
        counted(pools.0.len(), "problem")
    ));
    left_out::warn_of_unscored(&mut page, view);
    let mut table = Table::new().text("N").numbers(&sizes);
    let mut series = Vec::new();
    let mut add = |name: &str, tone, values: Vec<f64>, opens| {
        table.row(std::iter::once(name.into()).chain(values.iter().map(|&value| share(Some(value)))), opens);
        series.push(Series::new(name, tone, places.iter().copied().zip(values).collect()));
    };
    for (how, tone) in Aggregation::ALL.into_iter().zip([Tone::Accent, Tone::Good, Tone::Warning, Tone::Bad])
    {
        if let Some(selection) = by_aggregation.get(how.name()) {
            add(how.name(), tone, selection.at_shown_sizes.clone(), selection.wrong_winners.clone());
        }
    }
    add("oracle", Tone::Dim, oracle.values().copied().collect(), Vec::new());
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
