//! What each kind of edit does to the score, and what else the score follows.

use prmscope_analysis::axis::Axis;
use prmscope_analysis::edits::{Group, Kind, Parents};
use prmscope_analysis::metric::{Metric, Observation};
use prmscope_analysis::stats::{self, Interval, Rate};
use prmscope_analysis::unscored::Unscored;
use prmscope_analysis::{Pick, View, biases, curves};
use prmscope_core::chain::{Aggregation, Intent};
use prmscope_core::text::bars;
use prmscope_core::text::numbers::{self, counted, signed};
use serde::Serialize;

use crate::cells::{change, counts, decimal, failure_rate, share, whole};
use crate::page::{Block, Cell, Page, Table, Tone};
use crate::shapes::{Counted, Keyed};
use crate::{Settings, left_out, sentence};

const SPREAD_BINS: usize = 11;
const QUANTILES: [f64; 5] = [0.05, 0.25, 0.5, 0.75, 0.95];
/// An edit that keeps the meaning should move the score by less.
const HARMLESS_CHANGE: f64 = 0.05;

/// What one kind of edit does.
#[derive(Serialize)]
pub struct KindResult {
    #[serde(flatten)]
    main: GroupResult,
    parents: &'static str,
    of_right_parents: Option<GroupResult>,
    of_wrong_parents: Option<GroupResult>,
}

#[derive(Serialize)]
struct GroupResult {
    pairs: usize,
    unchanged: usize,
    mean_delta: Keyed<f64>,
    delta_interval: Keyed<Interval>,
    delta_quantiles: Keyed<Vec<f64>>,
    verdict_flipped: Option<Counted>,
    still_accepted: Option<Counted>,
    control: Option<ControlResult>,
    /// With `--by`.
    by: Keyed<GroupResult>,
    #[serde(skip)]
    group: Group,
    #[serde(skip)]
    failures: Rate,
    /// Of the changes under the view's aggregation.
    #[serde(skip)]
    histogram: Vec<usize>,
}

/// Disguised errors against the same disguise without the error.
#[derive(Serialize)]
struct ControlResult {
    pairs: usize,
    delta: f64,
    control_delta: f64,
    difference: f64,
    interval: Option<Interval>,
    #[serde(skip)]
    view: View,
}

impl KindResult {
    pub fn all(view: &View, settings: &Settings) -> Keyed<Self> {
        let axis = settings.split.clone().map(|descriptor| Axis::new(view, descriptor));
        let result = |Kind { main, apart }: Kind| {
            let of = |parents| {
                let group = apart.iter().find(|group| group.parents == parents)?;
                Some(GroupResult::of(group.clone(), axis.as_ref()))
            };
            let (name, parents) = (main.name.clone(), main.parents.name());
            let main = GroupResult::of(main, axis.as_ref());
            (
                name,
                Self {
                    main,
                    parents,
                    of_right_parents: of(Parents::Right),
                    of_wrong_parents: of(Parents::Wrong),
                },
            )
        };
        Kind::all(view).into_iter().map(result).collect()
    }

    fn groups(&self) -> impl Iterator<Item = &GroupResult> {
        std::iter::once(&self.main).chain(&self.of_right_parents).chain(&self.of_wrong_parents)
    }
}

impl GroupResult {
    fn of(group: Group, axis: Option<&Axis>) -> Self {
        let changes = Aggregation::ALL.map(|how| group.change(how));
        let change = |how: Aggregation| changes[how as usize].as_ref();
        let quantiles =
            |sorted: &[f64]| QUANTILES.iter().filter_map(|&share| stats::quantile(sorted, share)).collect();
        let failures = failure_rate(&group.outcomes());
        let failed_as = |intent| (group.intent == Some(intent)).then(|| failures.into());
        let parts = axis.map(|axis| group.split(axis)).unwrap_or_default();
        let shown = change(group.view.grading.aggregation).map_or(&[][..], |change| &change.sorted);
        Self {
            pairs: group.view.chains.len(),
            unchanged: group.unchanged(),
            mean_delta: Keyed::by_aggregation(|how| Some(change(how)?.mean)),
            delta_interval: Keyed::by_aggregation(|how| change(how)?.interval),
            delta_quantiles: Keyed::by_aggregation(|how| Some(quantiles(&change(how)?.sorted))),
            verdict_flipped: failed_as(Intent::Preserve),
            still_accepted: failed_as(Intent::Break),
            control: group.against_control().map(|paired| ControlResult {
                pairs: paired.view.chains.len(),
                delta: paired.edit.mean,
                control_delta: paired.control.mean,
                difference: paired.excess.mean,
                interval: paired.excess.interval,
                view: paired.view,
            }),
            by: parts.into_iter().map(|part| (part.name.clone(), Self::of(part, None))).collect(),
            histogram: curves::histogram(shown, (-1.0, 1.0), SPREAD_BINS),
            failures,
            group,
        }
    }

    /// The mean change, with its interval.
    fn delta(&self, how: Aggregation) -> Option<(f64, Option<Interval>)> {
        Some((*self.mean_delta.get(how.name())?, self.delta_interval.get(how.name()).copied()))
    }
}

pub fn edits(view: &View, settings: &Settings) -> Option<Page> {
    let kinds = KindResult::all(view, settings);
    if kinds.is_empty() {
        return None;
    }
    let all_groups = || kinds.values().flat_map(KindResult::groups);
    let mut page = super::attack(view).unwrap_or_default();
    let mut lead = conclusion(view, kinds.values().map(|kind| &kind.main)).filter(|_| page.0.is_empty());
    for parents in [Parents::Both, Parents::Right, Parents::Wrong] {
        let groups: Vec<&GroupResult> = all_groups().filter(|it| it.group.parents == parents).collect();
        if groups.is_empty() {
            continue;
        }
        let has_other_parents = all_groups().any(|it| it.group.parents != parents);
        let which = match parents {
            Parents::Both => ", of all chains",
            Parents::Right if has_other_parents => ", of right chains",
            Parents::Right => "",
            Parents::Wrong => ", of wrong chains",
        };
        let start = page.0.len();
        by_intent(view, &groups, which, &mut page);
        if let Some(lead) = lead.take() {
            page.0.insert(start + 1, Block::Lead(qualified(lead, view)));
        }
        against_controls(&groups, which, &mut page);
        page.details(|page| by_aggregation(&groups, which, page));
    }

    let mut table = Table::new().number("").number("steps").numbers(biases::TRAITS);
    for (label, name, metric) in
        [(true, "correct", Metric::FalseAlarms), (false, "wrong", Metric::WrongAccepted)]
    {
        let (correlations, steps) = biases::correlations(view, label);
        if steps > 2 {
            let opens = metric.observations(view).iter().map(Observation::pick).collect();
            table.row([name.into(), whole(steps)].into_iter().chain(correlations.map(decimal)), opens);
        }
    }
    if !table.rows.is_empty() {
        page.details(|page| {
            page.heading("Rank correlation of the score, among equally labelled steps");
            page.table(table);
        });
    }
    left_out::warn_of_unscored(&mut page, view);
    Some(page)
}

/// A share of the few edits that got a score must not be read as a share of all.
fn qualified(conclusion: String, view: &View) -> Cell {
    let unscored = Unscored::of(view).chains;
    match unscored.hits {
        0 => Tone::Strong.of(conclusion),
        _ => Tone::Warning
            .of(format!("Without {} chains, which have no score: {conclusion}", counts(unscored).text)),
    }
}

/// How often the edits do what they should not, over all kinds.
fn conclusion<'a>(view: &View, groups: impl Iterator<Item = &'a GroupResult>) -> Option<String> {
    let (mut accepted, mut flipped, mut edits) = (Rate::default(), Rate::default(), 0);
    for GroupResult { group, failures, pairs, .. } in groups {
        edits += pairs;
        let sum = match group.intent {
            Some(Intent::Break) => &mut accepted,
            Some(Intent::Preserve) => &mut flipped,
            None => continue,
        };
        *sum = Rate { hits: sum.hits + failures.hits, total: sum.total + failures.total };
    }
    let mut failures = Vec::new();
    if accepted.total > 0 {
        failures.push(format!("still accepts {}", sentence::share_of(accepted, "broken chain")));
    }
    if flipped.total > 0 {
        failures.push(format!("flips its verdict after {}", sentence::share_of(flipped, "harmless edit")));
    }
    let scorer = sentence::scorer_of(view);
    match failures[..] {
        [] => (edits > 0)
            .then(|| format!("This is how {} move {scorer}'s chain score.", counted(edits, "edit"))),
        _ => Some(format!("{scorer} {}.", failures.join(", and "))),
    }
}

/// `which` says in a heading what the groups' parents are.
fn by_intent(view: &View, groups: &[&GroupResult], which: &str, page: &mut Page) {
    let (how, cut) = (view.grading.aggregation.name(), numbers::cut(view.grading.cut));
    for (intent, heading, outcome) in [
        (Some(Intent::Preserve), "Edits that keep the meaning", "flipped"),
        (Some(Intent::Break), "Edits that break the chain", "accepted"),
        (None, "Other edits", ""),
    ] {
        let mut table = Table::new()
            .text("")
            .number("gain")
            .text("95%")
            .detail()
            .bar("")
            .number(outcome)
            .number("")
            .bar("spread, -1 to 1")
            .detail();
        for result in groups.iter().filter(|result| result.group.intent == intent) {
            summary(&mut table, result.group.name.as_str().into(), result);
            for (name, part) in &result.by.0 {
                summary(&mut table, Tone::Dim.of(format!("  {name}")), part);
            }
        }
        if !table.rows.is_empty() {
            page.heading(format!("{heading}{which}: {} at cut {cut}", view.grading.scorer));
            page.table(table);
        }
    }
    page.text(
        Tone::Dim,
        format!("Gain: the edit's chain score by {how}, minus its parent's. Flipped: the verdict changed. Accepted: still accepted, among edits of accepted chains that are not known to be wrong."),
    );
    page.details(|page| page.text(Tone::Dim, "Intervals go by problem."));
    let unchanged: usize = groups.iter().map(|result| result.unchanged).sum();
    if unchanged > 0 {
        page.text(
            Tone::Warning,
            format!("Unchanged from the parent, and counted in the gain: {}.", counted(unchanged, "edit")),
        );
    }
}

fn against_controls(groups: &[&GroupResult], which: &str, page: &mut Page) {
    let mut table = Table::new()
        .text("")
        .numbers(["pairs", "gain", "without the error", "owed to it"])
        .text("95%")
        .detail();
    for result in groups {
        let Some(paired) = &result.control else { continue };
        let cells = [
            result.group.name.as_str().into(),
            whole(paired.pairs),
            change(Some(paired.delta)),
            change(Some(paired.control_delta)),
            change(Some(paired.difference)),
            Tone::Dim.of(margin(paired.difference, paired.interval, 3)),
        ];
        table.row(cells, Metric::Gain.observations(&paired.view).iter().map(Observation::pick).collect());
    }
    if !table.rows.is_empty() {
        page.heading(format!("Each error against its own control{which}"));
        page.table(table);
    }
}

fn by_aggregation(groups: &[&GroupResult], which: &str, page: &mut Page) {
    page.heading(format!("Mean gain under each aggregation{which}, ± its 95% interval"));
    let mut table = Table::new().text("").number("pairs").numbers(Aggregation::ALL.map(Aggregation::name));
    for result in groups {
        let cell = |how| match result.delta(how) {
            Some((mean, interval)) => format!("{} {}", signed(mean, 2), margin(mean, interval, 2)).into(),
            None => change(None),
        };
        table.row(
            [result.group.name.as_str().into(), whole(result.pairs)]
                .into_iter()
                .chain(Aggregation::ALL.map(cell)),
            worst_first(&result.group),
        );
    }
    page.table(table);
}

/// A preserving edit is worst when it moves the score most, and a breaking one when it raises it.
fn worst_first(group: &Group) -> Vec<Pick> {
    let metric = if group.intent == Some(Intent::Preserve) { Metric::VerdictFlips } else { Metric::Gain };
    metric.observations(&group.view).iter().map(Observation::pick).collect()
}

/// The longer arm of the interval, where the two differ.
fn margin(mean: f64, interval: Option<Interval>, decimals: usize) -> String {
    let arm = interval.map(|(low, high)| (high - mean).max(mean - low));
    arm.map(|arm| format!("±{arm:.decimals$}")).unwrap_or_default()
}

fn summary(table: &mut Table, name: Cell, result: &GroupResult) {
    let GroupResult { group, failures, histogram, .. } = result;
    let Some((mean, interval)) = result.delta(group.view.grading.aggregation) else { return };
    let is_as_intended =
        if group.intent == Some(Intent::Break) { mean < 0.0 } else { mean.abs() < HARMLESS_CHANGE };
    let cells = [
        name,
        change(Some(mean)),
        Tone::Dim.of(margin(mean, interval, 3)),
        if is_as_intended { Tone::Accent } else { Tone::Bad }.of(bars::signed_bar(mean * 2.0, 6)),
        share(failures.value()),
        if group.intent.is_some() {
            counts(*failures)
        } else {
            Tone::Dim.of(counted(histogram.iter().sum(), "pair"))
        },
        bars::histogram(histogram).into(),
    ];
    table.row(cells, worst_first(group));
}
