//! How far annotators agree, and on what they differ.

use std::collections::{BTreeMap, BTreeSet};

use prmscope_analysis::agreement::{self, Item, Pair};
use prmscope_analysis::stats::{Interval, Rate};
use prmscope_core::chain::{Answer, Conclusion, Question, Verdict};
use prmscope_core::text::numbers::counted;
use prmscope_review::Study;
use serde::Serialize;

use crate::cells::{counts, decimal, interval, picks, share, strong, whole};
use crate::page::{Page, Table, Tone};
use crate::shapes::Keyed;

/// The answers to one question. Adjudications are left out: they are made with the other verdicts in sight.
struct Answers<'a> {
    texts: Vec<(Option<usize>, BTreeMap<&'a str, &'a Verdict>)>,
    pairs: Vec<Pair<'a>>,
    alpha: Option<f64>,
    /// The items with two or more answers.
    shared: usize,
}

/// The answers that either of two annotators gave, and the count for each of the first's (rows) with each of the second's.
#[derive(Serialize)]
struct ConfusionMatrix {
    answers: Vec<Answer>,
    counts: Vec<Vec<usize>>,
}

impl<'a> Answers<'a> {
    /// `None` unless two people have answered one item.
    fn to(question: Question, study: &'a Study) -> Option<Self> {
        let (mut texts, mut items) = (Vec::new(), Vec::<Item<'_, Conclusion>>::new());
        for (chain, on_text) in study.texts() {
            let own = on_text
                .iter()
                .filter(|one| one.question == question && !one.adjudication && one.answer.is_some());
            let given: BTreeMap<&str, &Verdict> = own.map(|one| (one.annotator.as_str(), one)).collect();
            // The problem of a text that the run no longer has is not known, so it counts as one of its own.
            let problem =
                chain.map_or(u32::MAX - items.len() as u32, |chain| study.view.run.problem_number(chain));
            let answers = given.iter().filter_map(|(name, one)| Some((*name, one.conclusion()?))).collect();
            items.push(Item { problem, answers });
            texts.push((chain, given));
        }
        let (alpha, shared) = agreement::alpha(&items);
        (shared > 0).then(|| Self { texts, pairs: agreement::pairs(&items), alpha, shared })
    }

    /// Each shared item's chain, with the two verdicts.
    fn of_pair(&self, pair: &Pair<'_>) -> impl Iterator<Item = (Option<usize>, &Verdict, &Verdict)> {
        let [one, other] = pair.annotators;
        self.texts
            .iter()
            .filter_map(move |(chain, given)| Some((*chain, *given.get(one)?, *given.get(other)?)))
    }

    fn confusion(&self, pair: &Pair<'_>) -> ConfusionMatrix {
        let both: Vec<(Answer, Answer)> =
            self.of_pair(pair).filter_map(|(_, one, other)| one.answer.zip(other.answer)).collect();
        let given: BTreeSet<Answer> = both.iter().flat_map(|&(one, other)| [one, other]).collect();
        let times = |row, column| both.iter().filter(|&&answers| answers == (row, column)).count();
        let counts =
            given.iter().map(|&row| given.iter().map(|&column| times(row, column)).collect()).collect();
        ConfusionMatrix { answers: given.into_iter().collect(), counts }
    }

    /// The chains on which the two differ, among those whose first verdict is wanted.
    fn differing(&self, pair: &Pair<'_>, is_wanted: impl Fn(&Verdict) -> bool) -> Vec<usize> {
        let differing = self
            .of_pair(pair)
            .filter(|(_, one, other)| is_wanted(one) && one.conclusion() != other.conclusion());
        differing.filter_map(|(chain, ..)| chain).collect()
    }
}

pub fn agreement(study: &Study) -> Page {
    let mut page = Page::default();
    for (question, subject) in [(Question::Edit, "edits"), (Question::Label, "labels")] {
        let Some(answers) = Answers::to(question, study) else { continue };
        page.heading(format!(
            "Agreement on {subject}: Krippendorff's alpha {} over {}",
            decimal(answers.alpha).text,
            counted(answers.shared, "item")
        ));
        let mut table = Table::new().text("").numbers(["raw", "", "Cohen's kappa", "95%"]).detail();
        for pair in &answers.pairs {
            let cells = [
                pair.annotators.join(" and ").into(),
                share(pair.agreed.value()),
                counts(pair.agreed),
                decimal(pair.kappa),
                interval(pair.kappa_interval, decimal),
            ];
            table.row(cells, picks(answers.differing(pair, |_| true)));
        }
        page.table(table);
        for pair in &answers.pairs {
            add_confusion(&answers, pair, &mut page);
        }
    }
    if page.0.is_empty() {
        page.heading("Agreement");
        page.text(
            Tone::Dim,
            "No item has verdicts from two annotators yet. `prmscope review merge` takes in their files.",
        );
    }
    page
}

fn add_confusion(answers: &Answers<'_>, pair: &Pair<'_>, page: &mut Page) {
    let ConfusionMatrix { answers: given, counts: rows } = answers.confusion(pair);
    let name = |answer: &Answer| answer.name().replace('_', " ");
    let mut table = Table::new().text("").numbers(given.iter().map(name));
    let mut on_diagonal = 0;
    for (place, (answer, row)) in given.iter().zip(rows).enumerate() {
        on_diagonal += row[place];
        let mut cells: Vec<_> = row.into_iter().map(whole).collect();
        cells[place] = strong(cells[place].clone());
        cells.insert(0, name(answer).into());
        table.row(cells, picks(answers.differing(pair, |one| one.answer == Some(*answer))));
    }
    page.heading(format!("{} (rows) against {} (columns)", pair.annotators[0], pair.annotators[1]));
    page.table(table);
    if on_diagonal > pair.agreed.hits {
        let items = counted(on_diagonal - pair.agreed.hits, "item");
        page.text(
            Tone::Dim,
            format!("On {items} of the diagonal they picked different steps, which is no agreement."),
        );
    }
}

#[derive(Serialize)]
pub struct AgreementResult<'a> {
    n: usize,
    raw: Option<f64>,
    alpha: Option<f64>,
    pairs: Vec<PairResult<'a>>,
}

#[derive(Serialize)]
struct PairResult<'a> {
    annotators: [&'a str; 2],
    n: usize,
    raw: Option<f64>,
    kappa: Option<f64>,
    kappa_interval: Option<Interval>,
    confusion: ConfusionMatrix,
}

/// For each question that two people have answered.
pub fn agreement_json(study: &Study) -> Keyed<AgreementResult<'_>> {
    let result = |question: Question| {
        let answers = Answers::to(question, study)?;
        let (mut raw, mut pairs) = (Rate::default(), Vec::new());
        for pair in &answers.pairs {
            (raw.hits, raw.total) = (raw.hits + pair.agreed.hits, raw.total + pair.agreed.total);
            pairs.push(PairResult {
                annotators: pair.annotators,
                n: pair.agreed.total,
                raw: pair.agreed.value(),
                kappa: pair.kappa,
                kappa_interval: pair.kappa_interval,
                confusion: answers.confusion(pair),
            });
        }
        Some((
            question.name(),
            AgreementResult { n: answers.shared, raw: raw.value(), alpha: answers.alpha, pairs },
        ))
    };
    [Question::Edit, Question::Label].into_iter().filter_map(result).collect()
}
