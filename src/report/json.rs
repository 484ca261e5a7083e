//! `report --json`. Scripts rely on these keys: add to them, never rename.

use foldhash::HashSet;
use serde_json::{Map, Value, json};

use super::Settings;
use super::archive_json::archive;
use super::cells::failure_rate;
use crate::analysis::axis::Axis;
use crate::analysis::best_of_n::{Entrants, Pools};
use crate::analysis::curves::Unsorted;
use crate::analysis::edits::{Group, Kind};
use crate::analysis::grid::{Cell, Grid};
use crate::analysis::metric::Metric;
use crate::analysis::prmbench::{CATEGORIES, PrmScores};
use crate::analysis::rollouts::Training;
use crate::analysis::stats::Rate;
use crate::analysis::steps::{FirstErrorMetrics, LabelCounts, StepMetrics};
use crate::analysis::unscored::Unscored;
use crate::analysis::{View, bootstrap, filter, grid_ranking, scorers, stats};
use crate::chain::{Aggregation, Intent};

/// Drops what does not apply: nulls, and objects that are left empty.
pub(super) fn pruned(mut value: Value) -> Value {
    if let Some(object) = value.as_object_mut() {
        for value in object.values_mut() {
            *value = pruned(value.take());
        }
        object.retain(|_, value| !value.is_null() && !value.as_object().is_some_and(Map::is_empty));
    }
    value
}

pub(super) fn per_aggregation(value: impl Fn(Aggregation) -> Value) -> Value {
    Aggregation::ALL.into_iter().map(|how| (how.name(), value(how))).collect()
}

pub fn telling_grids(view: &View) -> Value {
    let pair = |pair: &grid_ranking::RankedPair| json!({"x": pair.x.key(&view.run), "y": pair.y.key(&view.run), "auroc": pair.predictiveness.auroc, "noise": pair.predictiveness.is_noise});
    grid_ranking::rank(view, Metric::WrongAccepted).iter().map(pair).collect()
}

/// `x` and `y` name the bins, and `value` is the grid's metric.
pub fn cells(view: &View, grid: &Grid) -> Value {
    let cell = |((x, y), cell): ((usize, usize), &Cell)| {
        let (steps, mut figures) = (&cell.steps, json!({"x": grid.x.labels[x], "y": grid.y.labels[y]}));
        let metrics = StepMetrics {
            overcredit: steps.overcredit,
            false_alarms: steps.false_alarms,
            auroc: steps.auroc,
        };
        let filters = grid.x.filter(&view.run, x).zip(grid.y.filter(&view.run, y));
        let more = json!({
            "fpr_at_equal_fnr": steps.at_equal_false_alarms.and_then(Rate::value),
            "equal_cut": steps.equal_cut,
            "intervals": {
                "fpr": steps.overcredit_interval(),
                "fnr": steps.false_alarm_interval(),
                "auroc": steps.auroc_interval(),
                "fpr_at_equal_fnr": steps.equal_interval(),
                "value": cell.interval,
            },
            "value": cell.value,
            "count": cell.count(),
            "filter": filters.map(|(x, y)| if x == y { x } else { filter::both(&x, &y) }),
        });
        let of_steps = if steps.is_empty() { json!({}) } else { step_figures(metrics) };
        for (key, value) in [of_steps, more].iter().filter_map(Value::as_object).flatten() {
            figures[key] = value.clone();
        }
        pruned(figures)
    };
    grid.cells().map(cell).collect()
}

fn step_figures(steps: StepMetrics) -> Value {
    json!({
        "tp": steps.precision().hits,
        "fp": steps.overcredit.hits,
        "tn": steps.overcredit.total - steps.overcredit.hits,
        "fn": steps.false_alarms.hits,
        "fpr": steps.overcredit.value(),
        "fnr": steps.false_alarms.value(),
        "precision": steps.precision().value(),
        "auroc": steps.auroc,
    })
}

/// With `only_chosen`, the view's scorer alone is listed.
pub fn report(view: &View, settings: &Settings, only_chosen: bool) -> Value {
    // With all cores now, or each scorer would wait for whichever needs them first.
    view.run.number_problems();
    let figures = |own: &View| {
        (own.grading.scorer.to_string(), pruned(scorer(&settings.at_own_cut(view, own), settings)))
    };
    let scorers = || if only_chosen { vec![figures(view)] } else { scorers::map(view, figures) };
    let others = || {
        (LabelCounts::of(view), archive(view, settings), super::pages::comparison_json(view, settings.seed))
    };
    let (scorers, (labels, archive, comparison)) = rayon::join(scorers, others);
    let mut report = pruned(json!({
        "chains": view.chains.len(),
        "skipped": view.run.skipped.len(),
        "cut": view.grading.cut,
        "counts": counts(view),
        "labels": (labels.correct + labels.wrong > 0).then(|| json!({"correct": labels.correct, "wrong": labels.wrong, "unlabelled": labels.unlabelled})),
        "archive": archive,
        "comparison": comparison,
    }));
    if let Some(training) = Training::of(view) {
        report["training"] = super::pages::training_json(&training);
    }
    if !view.run.scorers().is_empty() {
        report["scorers"] = scorers.into_iter().collect();
    }
    report
}

fn counts(view: &View) -> Value {
    let groups: HashSet<u32> = view.chains.iter().map(|&index| view.run.problem_number(index)).collect();
    let with_outcome = |is_right| view.iter().filter(|chain| chain.correct == Some(is_right)).count();
    json!({
        "steps": view.chains.iter().map(|&index| view.steps_of(index).count()).sum::<usize>(),
        "groups": groups.len(),
        "right": with_outcome(true),
        "wrong": with_outcome(false),
    })
}

fn unscored(unscored: &Unscored) -> Value {
    let Unscored { chains, labelled, all } = unscored;
    let mut reasons = Map::new();
    for (reason, steps) in &labelled.reasons {
        reasons.extend(json!(reason).as_str().map(|name| (name.to_owned(), json!(steps))));
    }
    if labelled.after_verdict > 0 {
        reasons.insert("after_verdict".to_owned(), labelled.after_verdict.into());
    }
    json!({
        "chains": chains.hits,
        "steps": labelled.unscored().hits,
        "all_steps": all.unscored().hits,
        "reasons": reasons,
    })
}

fn scorer(view: &View, settings: &Settings) -> Value {
    let mut missing = Unscored::default();
    // One pass for all four, as reaching a chain in memory takes longer than any of them.
    let (mut scores, mut splits, mut entrants) =
        (Unsorted::default(), FirstErrorMetrics::default(), Entrants::with_room_for(view));
    for (index, chain) in view.indexed() {
        for (_, is_correct, score) in view.judged_steps(index) {
            scores.add(score, is_correct);
        }
        splits.add(chain, &view.grading);
        entrants.add(view, index);
        missing.add(chain, &view.grading.scorer, |step| view.has_step(index, step));
    }
    let steps = StepMetrics::at(&scores.into(), view.grading.cut);
    let by_split = splits.0.iter().filter_map(|(split, accuracy)| Some((split.clone()?, accuracy.f1()?)));
    let axis = settings.split.clone().map(|descriptor| Axis::new(view, descriptor));
    let split_edits = |group: &Group| {
        let mut figures = edits(group);
        if let Some(axis) = &axis {
            figures["by"] = group.split(axis).iter().map(|part| (part.name.clone(), edits(part))).collect();
        }
        figures
    };
    let kinds = Kind::all(view).into_iter().map(|Kind { main, apart }| {
        let mut figures = split_edits(&main);
        figures["parents"] = main.parents.name().into();
        for group in &apart {
            figures[format!("of_{}_parents", group.parents.name())] = split_edits(group);
        }
        (main.name, figures)
    });
    let curve = |pools: &Pools, accuracy: fn(&Pools, usize) -> f64| {
        pools.sizes().into_iter().map(|size| (size.to_string(), accuracy(pools, size))).collect::<Value>()
    };
    let pools = entrants.pools(view, view.grading.aggregation);
    let best_of_n = |chosen: &Pools, how| match how == view.grading.aggregation {
        true => curve(chosen, Pools::accuracy),
        false => json!(entrants.pools(view, how).map(|pools| curve(&pools, Pools::accuracy))),
    };
    let tuned_on = settings.tuned_on(view);
    json!({
        "cut": settings.tuned_cuts.as_ref().map(|_| view.grading.cut),
        "cut_from": tuned_on,
        "unscored": unscored(&missing),
        "steps": steps.map(step_figures),
        "intervals": (settings.intervals && steps.is_some()).then(|| bootstrap::intervals(view, settings.seed)),
        "first_error": {
            "f1": splits.f1(),
            "held_out_f1": tuned_on.and_then(|split| splits.held_out_f1(split)),
            "by_split": by_split.collect::<Value>(),
        },
        "prm_score": prm_score(&PrmScores::at_cut(view)),
        "logged_prm_score": prm_score(&PrmScores::of_logged_verdicts(view)),
        "edits": kinds.collect::<Value>(),
        "attack": super::pages::attack_json(view),
        "best_of_n": pools.as_ref().map(|pools| per_aggregation(|how| best_of_n(pools, how))),
        "oracle": pools.as_ref().map(|pools| curve(pools, Pools::oracle)),
        "precision_ceiling": pools.as_ref().map(|pools| pools.precision_ceiling(view.grading.cut).value()),
    })
}

fn prm_score(scores: &PrmScores) -> Option<Value> {
    let categories = CATEGORIES.iter().map(|(name, classes)| (*name, scores.category(classes)));
    let classes =
        CATEGORIES.iter().flat_map(|category| category.1).map(|class| (*class, scores.class(class)));
    Some(json!({
        "overall": scores.overall()?,
        "by_category": categories.collect::<Value>(),
        "by_class": classes.collect::<Value>(),
    }))
}

fn edits(group: &Group) -> Value {
    let changes = Aggregation::ALL.map(|how| group.change(how));
    let change = |how: Aggregation| changes[how as usize].as_ref();
    let failed = failure_rate(&group.outcomes());
    let failed = |intent| {
        (group.intent == Some(intent))
            .then(|| json!({"rate": failed.value(), "count": failed.hits, "of": failed.total}))
    };
    json!({
        "pairs": group.view.chains.len(),
        "unchanged": group.unchanged(),
        "mean_delta": per_aggregation(|how| json!(change(how).map(|change| change.mean))),
        "delta_interval": per_aggregation(|how| json!(change(how).and_then(|change| change.interval))),
        "delta_quantiles": per_aggregation(|how| json!(change(how).map(|change| [0.05, 0.25, 0.5, 0.75, 0.95].map(|share| stats::quantile(&change.sorted, share))))),
        "verdict_flipped": failed(Intent::Preserve),
        "still_accepted": failed(Intent::Break),
        "control": group.against_control().map(|paired| json!({
            "pairs": paired.view.chains.len(),
            "delta": paired.edit.mean,
            "control_delta": paired.control.mean,
            "difference": paired.excess.mean,
            "interval": paired.excess.interval,
        })),
    })
}
