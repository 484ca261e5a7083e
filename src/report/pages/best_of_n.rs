//! How well a scorer picks among candidates.

use prmscope_analysis::best_of_n::{Entrants, Pools};
use prmscope_analysis::{Pick, View};
use prmscope_core::chain::Aggregation;
use prmscope_core::text::numbers::{self, count, counted};
use prmscope_core::text::preview;
use serde::Serialize;

use crate::cells::{counts, decimal, percentage, picks, share};
use crate::page::{Page, Plot, Series, Table, Tone};
use crate::shapes::Keyed;
use crate::{left_out, sentence};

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
    page.heading(format!("Best of N by {}, over {}", view.grading.scorer, counted(pools.0.len(), "problem")));
    let most = *sizes.last()?;
    page.lead(
        Tone::Strong,
        format!(
            "{}'s best of {} solves {} of {}, and a random pick {}.",
            sentence::scorer_of(view),
            count(most),
            percentage(pools.accuracy(most)),
            counted(pools.0.len(), "problem"),
            percentage(pools.accuracy(1))
        ),
    );
    left_out::warn_of_unscored(&mut page, view);
    let mut table = Table::new().text("N").numbers(&sizes);
    let mut series = Vec::new();
    let mut add = |name: &str, tone, values: Vec<f64>, opens, is_detail| {
        table.row(std::iter::once(name.into()).chain(values.iter().map(|&value| share(Some(value)))), opens);
        if is_detail {
            table.detail_row();
        }
        series.push(Series {
            is_detail,
            ..Series::new(name, tone, places.iter().copied().zip(values).collect())
        });
    };
    let mut other_tones = [Tone::Good, Tone::Warning, Tone::Bad].into_iter();
    for how in Aggregation::ALL {
        let Some(Selection { at_shown_sizes, wrong_winners, .. }) = by_aggregation.get(how.name()) else {
            continue;
        };
        let is_other = how != view.grading.aggregation;
        let tone = if is_other { other_tones.next()? } else { Tone::Accent };
        add(how.name(), tone, at_shown_sizes.clone(), wrong_winners.clone(), is_other);
    }
    add("oracle", Tone::Dim, oracle.values().copied().collect(), Vec::new(), false);
    page.table(table);
    let x_labels = places.iter().zip(&sizes).map(|(&place, &size)| (place, count(size))).collect();
    page.plots(vec![Plot {
        x_labels,
        ..Plot::new("Share of problems solved", "N", (0.0, *places.last()?), series)
    }]);

    let (how, (worst, best)) = (view.grading.aggregation.name(), pools.tie_range());
    page.text(Tone::Dim, "The oracle picks a right candidate whenever there is one.");
    page.details(|page| {
        let (worst, best) = (percentage(worst), percentage(best));
        page.text(Tone::Dim, format!("Ties are broken at random. With every candidate under {how}, tie-breaking alone spans {worst} to {best}."));
        let ceiling = pools.precision_ceiling(view.grading.cut);
        page.heading(format!(
            "Precision ceiling for picking among accepted candidates: {} ({})",
            share(ceiling.value()).text,
            counts(ceiling).text
        ));
        page.text(Tone::Dim, format!("That is p / (p + (1 - p) w) under {how} at cut {}, where p is the share of right candidates and w that of the wrong ones accepted: an identity about a random pick among accepted candidates. It does not bound best of N.", numbers::cut(view.grading.cut)));
    });

    let losses = pools.losses();
    page.heading(format!(
        "A wrong candidate beats every right one under {how} in {}",
        counted(losses.len(), "problem")
    ));
    let mut table = Table::new().numbers(["ahead by", "right"]).text("problem");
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
