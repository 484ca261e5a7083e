//! How far a review has come, and how far its annotators agree.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::analysis::View;
use crate::analysis::agreement::{self, Item};
use crate::analysis::stats::Rate;
use crate::analysis::verdicts::{Standing, Verdicts};
use crate::chain::{Finding, Question};
use crate::report::cells::{counts, decimal, picks, share};
use crate::report::page::{Page, Table, Tone};
use crate::text::numbers::{count, counted};

/// Adjudications are left out: they are made with the other verdicts in sight.
fn items(verdicts: &Verdicts, question: Question) -> Vec<Item<'_, Finding>> {
    let texts = verdicts.by_text().filter(|on_text| on_text[0].question == question);
    texts
        .map(|on_text| {
            on_text
                .iter()
                .filter(|one| !one.adjudication)
                .filter_map(|one| Some((one.annotator.as_str(), one.finding()?)))
                .collect()
        })
        .collect()
}

fn raw_agreement(pairs: &[agreement::Pair<'_>]) -> Rate {
    Rate {
        hits: pairs.iter().map(|pair| pair.agreed.hits).sum(),
        total: pairs.iter().map(|pair| pair.agreed.total).sum(),
    }
}

/// The chains in each state of review, by the name of the state.
fn states(view: &View, verdicts: &Verdicts) -> [(&'static str, Vec<usize>); 5] {
    let those = |is_in: &dyn Fn(usize) -> bool| {
        view.chains
            .iter()
            .copied()
            .filter(|&index| Question::about(&view.run, index).is_some() && is_in(index))
            .collect()
    };
    let is_judged = |index: usize| verdicts.on(index).iter().any(|verdict| verdict.answer.is_some());
    let stands = |index: usize, standing| is_judged(index) && verdicts.standing(&view.run, index) == standing;
    [
        ("judged", those(&is_judged)),
        ("confirmed", those(&|index| stands(index, Standing::Confirmed))),
        ("disputed", those(&|index| stands(index, Standing::Disputed))),
        ("disagreements", those(&|index| verdicts.is_contested(index))),
        ("pending", those(&|index| !is_judged(index))),
    ]
}

fn answers_by_annotator(verdicts: &Verdicts) -> BTreeMap<&str, usize> {
    let mut counts = BTreeMap::new();
    for verdict in verdicts.by_text().flatten().filter(|verdict| verdict.answer.is_some()) {
        *counts.entry(verdict.annotator.as_str()).or_default() += 1;
    }
    counts
}

pub fn review_status(view: &View, verdicts: &Verdicts) -> Page {
    let mut page = Page::default();
    page.heading(format!("Review of {}", view.run.name));
    let mut table = Table::new(["", ">"]);
    for (name, chains) in states(view, verdicts) {
        table.row([name.into(), count(chains.len()).into()], picks(chains));
    }
    for (annotator, answers) in answers_by_annotator(verdicts) {
        let theirs = verdicts
            .judged_chains()
            .filter(|&index| verdicts.on(index).iter().any(|verdict| verdict.annotator == annotator));
        table.row([Tone::Dim.of(format!("verdicts by {annotator}")), count(answers).into()], picks(theirs));
    }
    page.table(table);
    page
}

pub fn review_status_json(view: &View, verdicts: &Verdicts) -> Value {
    let mut status: Value =
        states(view, verdicts).into_iter().map(|(name, chains)| (name, chains.len())).collect();
    status["annotators"] = json!(answers_by_annotator(verdicts));
    status["absent"] = json!(verdicts.absent());
    status
}

pub fn agreement(verdicts: &Verdicts) -> Page {
    let mut page = Page::default();
    for (question, subject) in [(Question::Edit, "edits"), (Question::Label, "labels")] {
        let items = items(verdicts, question);
        let (pairs, (alpha, shared)) = (agreement::pairs(&items), agreement::alpha(&items));
        if shared == 0 {
            continue;
        }
        page.heading(format!(
            "Agreement on {subject}: Krippendorff's alpha {} over {}",
            decimal(alpha).text,
            counted(shared, "item")
        ));
        let mut table = Table::new(["", ">raw", ">", ">Cohen's kappa"]);
        for pair in &pairs {
            let differ = |&index: &usize| {
                let [one, other] = pair.annotators.map(|name| {
                    verdicts
                        .by(index, name, false)
                        .filter(|verdict| verdict.question == question)
                        .and_then(|verdict| verdict.finding())
                });
                one.zip(other).is_some_and(|(one, other)| one != other)
            };
            table.row(
                [
                    pair.annotators.join(" and ").into(),
                    share(pair.agreed.value()),
                    counts(pair.agreed),
                    decimal(pair.kappa),
                ],
                picks(verdicts.judged_chains().filter(differ)),
            );
        }
        page.table(table);
    }
    if page.0.is_empty() {
        page.heading("Agreement");
        page.text(Tone::Dim, "No item has verdicts from two annotators yet. Copy their files into one review folder to merge them.");
    }
    page
}

pub fn agreement_json(verdicts: &Verdicts) -> Value {
    let figures = |question: Question| {
        let items = items(verdicts, question);
        let (pairs, (alpha, shared)) = (agreement::pairs(&items), agreement::alpha(&items));
        let pair = |pair: &agreement::Pair<'_>| json!({"annotators": pair.annotators, "n": pair.agreed.total, "raw": pair.agreed.value(), "kappa": pair.kappa});
        (shared > 0).then(|| (question.name(), json!({"n": shared, "raw": raw_agreement(&pairs).value(), "alpha": alpha, "pairs": pairs.iter().map(pair).collect::<Value>()})))
    };
    [Question::Edit, Question::Label].into_iter().filter_map(figures).collect()
}
