//! The verdicts on a run, and what they make of each chain.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use prmscope_core::chain::{Answer, Chain, Check, Intent, Run, Verdict, verdict_key};
use rayon::prelude::*;
use strum::{EnumMessage, IntoStaticStr, VariantArray};

use super::View;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, EnumMessage, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum Counting {
    /// Everything, whatever the verdicts
    All,
    /// Leave out what a verdict disputes
    #[default]
    Undisputed,
    /// Only what a rule proved or a verdict confirmed
    Confirmed,
}

impl Counting {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    Open,
    Confirmed,
    Disputed,
}

/// All that [`Verdicts::outcome`] can be.
pub const OUTCOMES: [&str; 9] = [
    "label_right",
    "other_step",
    "no_error",
    "bad_problem",
    "kept",
    "broken",
    "unclear",
    "contested",
    "none",
];

/// The most that any verdict on a text holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Content {
    Blank,
    NotesOrTags,
    Answer,
}

impl Content {
    fn of(verdict: &Verdict) -> Self {
        match verdict.answer {
            Some(_) => Self::Answer,
            None if verdict.is_blank() => Self::Blank,
            None => Self::NotesOrTags,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Verdicts {
    /// By key, the number of each text that has verdicts.
    texts: BTreeMap<String, usize>,
    /// For each chain that has verdicts, the number of its text.
    chains: BTreeMap<usize, usize>,
    /// By text: each annotator's latest verdict, and apart from it their latest adjudication. Never empty.
    latest: Vec<Vec<Verdict>>,
    /// By text. It spares a pass over a run whose every chain is tagged a look at each verdict.
    contents: Vec<Content>,
}

pub fn key_of(run: &Run, index: usize) -> String {
    run.chains()[index].peek(|text| verdict_key(run.parent(index).map(Chain::text), text))
}

/// What release 0.2, which read less of a chat, called the chain. `None` if that is its fingerprint still.
pub fn former_fingerprint(chain: &Chain) -> Option<String> {
    let of_bare_text =
        || (!chain.trajectory.is_empty()).then(|| chain.peek(|text| text.bare().fingerprint()));
    chain.former_fingerprint().map(str::to_owned).or_else(of_bare_text)
}

/// The key of its verdicts in 0.2, if that was another.
pub fn former_key_of(run: &Run, index: usize) -> Option<String> {
    let own = former_fingerprint(&run.chains()[index])?;
    let of_parent =
        |parent: &Chain| former_fingerprint(parent).unwrap_or_else(|| parent.text().fingerprint()) + ">";
    Some(run.parent(index).map(of_parent).unwrap_or_default() + &own)
}

/// What an edit claims to do: its intent, or without one what its labels imply.
pub fn claim_of(run: &Run, index: usize) -> Option<Intent> {
    let chain = &run.chains()[index];
    let adds_error = || Some(chain.first_wrong_step().is_some() && run.parent(index)?.is_correct());
    chain.edit.as_ref()?.intent.or_else(|| adds_error()?.then_some(Intent::Break))
}

impl Verdicts {
    /// Order does not matter, nor does meeting a verdict twice.
    pub fn add(&mut self, verdict: Verdict) {
        let text = *self.texts.entry(verdict.key.clone()).or_insert(self.latest.len());
        if text == self.latest.len() {
            self.latest.push(Vec::new());
            self.contents.push(Content::Blank);
        }
        let known = &mut self.latest[text];
        match known
            .iter_mut()
            .find(|old| (&old.annotator, old.adjudication) == (&verdict.annotator, verdict.adjudication))
        {
            Some(old) if old.time <= verdict.time => *old = verdict,
            Some(_) => {}
            None => known.push(verdict),
        }
        self.contents[text] = known.iter().map(Content::of).fold(Content::Blank, Content::max);
    }

    /// Adds verdicts on chains of `run`, and on any others with the same text, in one pass over the run.
    pub fn add_on(&mut self, run: &Run, given: &[(usize, Verdict)]) {
        let texts = |index: usize| (run.chains()[index].text(), run.parent(index).map(Chain::text));
        // Most chains differ in these, which can be told without reading their text.
        let lengths = |chain: &Chain| (chain.problem.len(), chain.steps.len());
        for (_, verdict) in given {
            self.add(verdict.clone());
        }
        let new = || given.iter().filter(|(index, _)| !self.chains.contains_key(index));
        let likely: foldhash::HashSet<_> = new().map(|(index, _)| lengths(&run.chains()[*index])).collect();
        let numbers: BTreeMap<_, usize> =
            new().map(|(index, verdict)| (texts(*index), self.texts[&verdict.key])).collect();
        if !numbers.is_empty() {
            for (index, chain) in run.chains().iter().enumerate() {
                if likely.contains(&lengths(chain))
                    && let Some(&text) = numbers.get(&texts(index))
                {
                    self.chains.insert(index, text);
                }
            }
        }
    }

    /// Finds the chains that the verdicts are about.
    pub fn attach(&mut self, run: &Run) {
        let chains = (0..if self.texts.is_empty() { 0 } else { run.chains().len() }).into_par_iter();
        self.move_from_former_keys(run, chains.clone());
        self.chains =
            chains.filter_map(|index| Some((index, *self.texts.get(&key_of(run, index))?))).collect();
    }

    fn move_from_former_keys(&mut self, run: &Run, chains: impl ParallelIterator<Item = usize>) {
        let keys = |index: usize| {
            let former = former_key_of(run, index).filter(|former| self.texts.contains_key(former))?;
            Some((former, key_of(run, index), index))
        };
        let moves: Vec<(String, String, usize)> =
            chains.filter_map(keys).filter(|(former, key, _)| former != key).collect();
        if moves.is_empty() {
            return;
        }
        for (former, key, index) in &moves {
            let steps = run.chains()[*index].former_steps();
            for verdict in self.latest[self.texts[former]].clone() {
                let first_error = verdict.first_error.map(|step| steps.get(step).copied().unwrap_or(step));
                self.add(Verdict { key: key.clone(), first_error, ..verdict });
            }
        }
        // Another chain may still have such a key for its own.
        let in_use: BTreeSet<String> =
            (0..run.chains().len()).into_par_iter().map(|it| key_of(run, it)).collect();
        for (former, ..) in moves.iter().filter(|(former, ..)| !in_use.contains(former)) {
            self.texts.remove(former);
        }
    }

    /// Finds the verdicts on one chain that is new in the run.
    pub fn attach_chain(&mut self, run: &Run, index: usize) {
        if let Some(&text) = self.texts.get(&key_of(run, index)) {
            self.chains.insert(index, text);
        }
    }

    /// Takes in the other's verdicts. They are about no chain until [`Self::attach`] is called.
    pub fn merge(&mut self, other: &Self) {
        for verdict in other.by_text().flatten() {
            self.add(verdict.clone());
        }
    }

    /// Forgets the verdicts on absent chains for which `keep` is false.
    pub fn retain_absent(&mut self, keep: impl Fn(&str) -> bool) {
        let present = self.present();
        self.texts.retain(|key, text| present.contains(text) || keep(key));
    }

    /// The texts that some chain of the run has.
    fn present(&self) -> foldhash::HashSet<usize> {
        self.chains.values().copied().collect()
    }

    fn texts_with(&self, least: Content) -> impl Iterator<Item = usize> {
        self.texts.values().copied().filter(move |&text| self.contents[text] >= least)
    }

    pub fn is_empty(&self) -> bool {
        self.texts_with(Content::NotesOrTags).next().is_none()
    }

    /// How many texts have a verdict but no chain in the run.
    pub fn absent(&self) -> usize {
        let present = self.present();
        self.texts_with(Content::NotesOrTags).filter(|text| !present.contains(text)).count()
    }

    /// Verdicts grouped by the text judged, present in the run or not.
    pub fn by_text(&self) -> impl Iterator<Item = &[Verdict]> {
        self.texts.values().map(|&text| &self.latest[text][..])
    }

    /// Those with an answer, a note or a tag.
    pub fn judged_chains(&self) -> impl Iterator<Item = usize> {
        self.chains.iter().filter(|&(_, &text)| self.contents[text] > Content::Blank).map(|(&index, _)| index)
    }

    /// Those on which anybody has answered.
    pub fn answered_chains(&self) -> impl Iterator<Item = usize> {
        self.chains
            .iter()
            .filter(|&(_, &text)| self.contents[text] == Content::Answer)
            .map(|(&index, _)| index)
    }

    /// Whether anybody has answered on the chain.
    pub fn has_answer(&self, index: usize) -> bool {
        self.chains.get(&index).is_some_and(|&text| self.contents[text] == Content::Answer)
    }

    /// Each chain that has a verdict, even a blank one, with the key of its text.
    pub fn keys(&self) -> impl Iterator<Item = (usize, &str)> {
        self.chains.iter().map(|(&index, &text)| (index, self.latest[text][0].key.as_str()))
    }

    pub fn chains_by_key(&self) -> BTreeMap<&str, usize> {
        self.chains.iter().rev().map(|(&index, &text)| (self.latest[text][0].key.as_str(), index)).collect()
    }

    pub fn on(&self, index: usize) -> &[Verdict] {
        self.chains.get(&index).map_or(&[], |&text| &self.latest[text])
    }

    pub fn by(&self, index: usize, annotator: &str, adjudication: bool) -> Option<&Verdict> {
        self.on(index)
            .iter()
            .find(|verdict| verdict.annotator == annotator && verdict.adjudication == adjudication)
    }

    /// Every annotator's, in order and each once.
    pub fn tags(&self, index: usize) -> BTreeSet<&str> {
        self.on(index).iter().flat_map(|verdict| &verdict.tags).map(String::as_str).collect()
    }

    /// Likewise.
    pub fn step_tags(&self, index: usize, step: usize) -> BTreeSet<&str> {
        self.on(index).iter().flat_map(|verdict| verdict.tags_of_step(step)).map(String::as_str).collect()
    }

    /// The annotator's usual time for an item: the median gap between their latest answers, breaks aside.
    pub fn pace(&self, annotator: &str) -> Option<Duration> {
        const LATEST: usize = 50;
        const BREAK: Duration = Duration::from_secs(10 * 60);
        const FEWEST_GAPS: usize = 3;
        let answered = self.texts_with(Content::Answer).flat_map(|text| &self.latest[text]);
        let theirs = answered.filter(|verdict| verdict.annotator == annotator);
        let mut times: Vec<&str> = theirs.filter_map(Verdict::answer_time).collect();
        times.sort_unstable();
        let latest = &times[times.len().saturating_sub(LATEST)..];
        let times: Vec<_> = latest.iter().filter_map(|time| humantime::parse_rfc3339(time).ok()).collect();
        let gaps = times.windows(2).filter_map(|pair| pair[1].duration_since(pair[0]).ok());
        let mut gaps: Vec<Duration> = gaps.filter(|gap| *gap < BREAK).collect();
        gaps.sort_unstable();
        (gaps.len() >= FEWEST_GAPS).then(|| gaps[gaps.len() / 2])
    }

    /// The answer that stands, in one word.
    pub fn outcome(&self, index: usize) -> &'static str {
        match self.settled(index).and_then(|verdict| verdict.answer) {
            Some(answer) => answer.name(),
            None if self.is_contested(index) => "contested",
            None => "none",
        }
    }

    /// The latest adjudication alone, or else every answer.
    fn deciding(&self, index: usize) -> Vec<&Verdict> {
        if !self.has_answer(index) {
            return Vec::new();
        }
        let answered = self.on(index).iter().filter(|verdict| verdict.answer.is_some());
        answered
            .clone()
            .filter(|verdict| verdict.adjudication)
            .max_by_key(|&verdict| verdict.answer_time())
            .map_or_else(|| answered.collect(), |last| vec![last])
    }

    /// Annotators differ, and nobody has adjudicated.
    pub fn is_contested(&self, index: usize) -> bool {
        self.deciding(index).windows(2).any(|pair| pair[0].conclusion() != pair[1].conclusion())
    }

    pub fn settled(&self, index: usize) -> Option<&Verdict> {
        self.deciding(index).pop().filter(|_| !self.is_contested(index))
    }

    /// Whether the verdicts bear out what the edit or the label claims. One against it is enough to dispute it,
    /// and nothing is borne out while annotators differ, even if one only says "unclear".
    pub fn support(&self, run: &Run, index: usize) -> Option<bool> {
        let claim = claim_of(run, index);
        let supports = |verdict: &Verdict| match verdict.answer? {
            Answer::Unclear => None,
            Answer::BadProblem => Some(false),
            Answer::Kept => Some(claim != Some(Intent::Break)),
            Answer::Broken => Some(claim != Some(Intent::Preserve)),
            _ => Some(verdict.first_error == run.chains()[index].first_wrong_step()),
        };
        let is_supported =
            self.deciding(index).into_iter().filter_map(supports).reduce(|all, one| all && one)?;
        if is_supported && self.is_contested(index) { None } else { Some(is_supported) }
    }

    /// What people alone have made of it, as a review reports it. An edit that claims nothing cannot be borne out.
    pub fn judged_standing(&self, run: &Run, index: usize) -> Standing {
        let has_claim = run.parent(index).is_none() || claim_of(run, index).is_some();
        match self.support(run, index).filter(|_| has_claim) {
            Some(true) => Standing::Confirmed,
            Some(false) => Standing::Disputed,
            None => Standing::Open,
        }
    }

    /// By the verdicts, or else by the check that the file has stored, which confirms nothing while annotators differ.
    pub fn standing(&self, run: &Run, index: usize) -> Standing {
        let stored = || match run.chains()[index].edit.as_ref()?.check {
            Check::Verified => Some(true),
            Check::Kept => Some(claim_of(run, index) != Some(Intent::Break)),
            Check::Broken => Some(claim_of(run, index) != Some(Intent::Preserve)),
            Check::Unverified | Check::Unclear => None,
        };
        match self.support(run, index).or_else(stored) {
            Some(true) if !self.is_contested(index) => Standing::Confirmed,
            Some(false) => Standing::Disputed,
            Some(true) | None => Standing::Open,
        }
    }

    /// How a partial review biases the figures of a view that is counted by it.
    pub fn caveat(view: &View) -> Option<&'static str> {
        let is_any = |support: bool| {
            view.verdicts
                .judged_chains()
                .any(|index| view.verdicts.support(&view.run, index) == Some(support))
        };
        match view.counting {
            Counting::Confirmed if is_any(true) => Some(
                "Confirmed chains are no random sample, so their rates are not the run's: after an audit of \
                 failures, all of them fail. `prmscope review estimate` gives the run's.",
            ),
            Counting::Undisputed if is_any(false) => Some(
                "Chains that nobody has judged count as sound. `prmscope review estimate` corrects the rates \
                 for them.",
            ),
            _ => None,
        }
    }

    pub fn counted(&self, view: &View, counting: Counting) -> View {
        match counting {
            Counting::All => view.clone(),
            Counting::Undisputed => view.keeping(|index| {
                let may_be_disputed = view.chain(index).edit.is_some() || self.has_answer(index);
                !may_be_disputed || self.standing(&view.run, index) != Standing::Disputed
            }),
            Counting::Confirmed => {
                view.keeping(|index| self.standing(&view.run, index) == Standing::Confirmed)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Grading;
    use crate::corrections::correct;
    use prmscope_core::chain::examples::{scored, verdict};

    #[test]
    fn pace_is_the_median_gap_between_answers_whatever_came_after_them() {
        let mut verdicts = Verdicts::default();
        let noted_later =
            Verdict { answered: Some(verdict("", "", 4, None).time), ..verdict("b", "x", 59, None) };
        let next_day = Verdict { time: "2026-01-02T00:00:00.000000Z".into(), ..verdict("e", "x", 0, None) };
        for one in [verdict("a", "x", 0, None), noted_later, verdict("c", "x", 10, None), next_day] {
            verdicts.add(one);
        }
        assert_eq!(verdicts.pace("x"), None);
        verdicts.add(verdict("d", "x", 40, None));
        assert_eq!((verdicts.pace("x"), verdicts.pace("y")), (Some(Duration::from_secs(6)), None));
    }

    #[test]
    fn verdicts_follow_the_text_and_decide_what_is_counted() {
        let chains = ["a", "b", "c"].map(|id| scored(id, "+-", &[0.9, 0.9])).to_vec();
        let keys: Vec<String> = chains.iter().map(|chain| verdict_key(None, chain.text())).collect();
        let mut verdicts = Verdicts::default();
        for one in [
            verdict(&keys[0], "x", 2, Some(1)),
            verdict(&keys[0], "x", 1, None),
            verdict(&keys[1], "x", 1, Some(1)),
            verdict(&keys[1], "y", 1, Some(0)),
        ] {
            verdicts.add(one);
        }
        let mut run = Run::new(
            "run",
            chains
                .into_iter()
                .rev()
                .map(|chain| Chain { id: format!("new {}", chain.id), ..chain })
                .collect(),
        );
        verdicts.attach(&run);
        let counted = |counting| {
            verdicts.counted(&View::whole(run.clone(), Grading::of("prm")), counting).chains.to_vec()
        };
        assert_eq!(
            [Counting::All, Counting::Undisputed, Counting::Confirmed].map(counted),
            [vec![0, 1, 2], vec![0, 2], vec![2]]
        );
        assert!(verdicts.is_contested(1));

        verdicts.add(Verdict { adjudication: true, ..verdict(&keys[1], "x", 3, Some(0)) });
        assert!(!verdicts.is_contested(1));
        correct(&mut run, &verdicts);
        assert_eq!(run.chains()[1].labels, [Some(false), None]);
    }
}
