//! A group's candidates by rank: under the recorded scores, or once one is edited under the live model's alone.

use prmscope_analysis::View;
use prmscope_analysis::groups::{Candidate, Group, Loss, deciding_step};
use prmscope_core::chain::{Chain, ChainText, Missing, Score, step_length};
use prmscope_core::verify::answer::{grade, stated_answer};

use crate::live::Live;
use crate::screens::chain::draft::{Draft, Drafts};

/// One candidate, as it is now.
pub struct Entry {
    pub chain: usize,
    pub is_edited: bool,
    pub correct: Option<bool>,
    pub answer: Option<String>,
    /// In characters.
    pub length: Option<usize>,
    /// From 0.
    pub rank: Option<usize>,
    /// `None` while the live model is at it, as is a step's.
    pub score: Option<Score>,
    pub step_scores: Vec<Option<Score>>,
    pub deciding_step: Option<usize>,
    /// What the live model gives the text that was edited.
    pub score_before: Option<f64>,
    /// These three are on record, and so an edited text has none of them.
    pub recorded: Option<f64>,
    pub advantage: Option<f64>,
    pub rewards: Vec<(String, f64)>,
}

impl Entry {
    pub fn value(&self) -> Option<f64> {
        self.score?.ok()
    }
}

#[derive(Default)]
pub struct Standing {
    /// Best first.
    pub entries: Vec<Entry>,
    /// The name of the live model, if the scores are its.
    pub live_model: Option<String>,
    /// By which the best wrong one leads the best right one.
    pub margin: Option<f64>,
    /// Under the recorded scores, and only while nothing is edited.
    pub loss: Option<Loss>,
    pub training_step: Option<u64>,
    /// How many more the group has, which the filter leaves out.
    pub hidden: usize,
}

/// The user's edit of the chain, if it changes anything.
pub fn edit_of<'a>(chain: &Chain, drafts: &'a Drafts) -> Option<&'a Draft> {
    if drafts.is_empty() {
        return None;
    }
    drafts.get(&chain.text().fingerprint()).filter(|draft| draft.is_changed())
}

pub fn text_now<'a>(chain: &'a Chain, drafts: &'a Drafts) -> ChainText<'a> {
    edit_of(chain, drafts).map_or(chain.text(), |draft| draft.now.text())
}

/// As the figures count it, unless the filter leaves nothing to compare.
pub fn group_around(view: &View, chain: usize) -> Option<Group> {
    let in_view = Group::in_view(view, chain).filter(|group| group.chains().count() > 1);
    in_view.or_else(|| Group::around(view, chain))
}

impl Standing {
    /// Under the recorded scores, in which an edited candidate has none.
    pub fn recorded(view: &View, group: &Group, drafts: &Drafts) -> Self {
        let entries: Vec<Entry> =
            group.chains().map(|chain| recorded_entry(view, group, chain, drafts)).collect();
        let mut standing = Self {
            loss: group.loss(view).filter(|_| !entries.iter().any(|entry| entry.is_edited)),
            training_step: group.training_step,
            hidden: entries
                .first()
                .map_or(0, |it| view.run.grouping().group_of(it.chain).len().saturating_sub(entries.len())),
            entries,
            ..Self::default()
        };
        standing.rank(group);
        standing
    }

    /// No recorded score is left to rank by, as it may be another model's. The live one gets only the `asked` chains.
    pub fn score_live(&mut self, view: &View, group: &Group, drafts: &Drafts, live: &Live, asked: &[usize]) {
        let how = view.grading.aggregation;
        for entry in &mut self.entries {
            let original = view.chain(entry.chain);
            entry.step_scores = live.of(text_now(original, drafts));
            let all: Option<Vec<Score>> = entry.step_scores.iter().copied().collect();
            let scored = all.as_ref().filter(|scores| how.of(scores).is_ok());
            entry.deciding_step = scored.and_then(|scores| deciding_step(scores, how));
            entry.score = match all {
                Some(scores) => Some(how.of(&scores)),
                None if !asked.contains(&entry.chain) => Some(Err(Missing::NotJudged)),
                None => live.has_failed.then_some(Err(Missing::Failed)),
            };
            if entry.is_edited {
                entry.score_before = live.all_of(original.text()).and_then(|scores| how.of(&scores).ok());
            }
        }
        (self.live_model, self.loss) = (Some(live.name()), None);
        self.rank(group);
    }

    fn rank(&mut self, group: &Group) {
        let mut group = group.clone();
        for entry in self.entries.iter().filter(|entry| self.live_model.is_some() || entry.is_edited) {
            group = group.with(entry.chain, entry.score.unwrap_or(Err(Missing::NotRecorded)), entry.correct);
        }
        let is_known = !self.is_waiting();
        for entry in &mut self.entries {
            entry.rank = group.rank_of(entry.chain).filter(|_| is_known);
        }
        self.entries.sort_by_key(|entry| entry.rank.unwrap_or(usize::MAX));
        self.margin = group.margin().filter(|_| is_known);
    }

    pub fn is_waiting(&self) -> bool {
        self.entries.iter().any(|entry| entry.score.is_none())
    }

    /// Rows would otherwise jump with every key that is typed.
    pub fn keep_order_while_waiting(&mut self, earlier: &Self) {
        if self.is_waiting() {
            self.entries.sort_by_cached_key(|entry| earlier.place_of(entry.chain).unwrap_or(usize::MAX));
        }
    }

    pub fn place_of(&self, chain: usize) -> Option<usize> {
        self.entries.iter().position(|entry| entry.chain == chain)
    }

    pub fn entry(&self, chain: usize) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.chain == chain)
    }

    pub fn best(&self, is_right: bool) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.correct == Some(is_right))
    }
}

fn recorded_entry(view: &View, group: &Group, index: usize, drafts: &Drafts) -> Entry {
    let chain = view.chain(index);
    let (score, correct) = (view.grading.aggregate(chain), chain.correct);
    let facts = group.facts(view, Candidate { chain: index, correct, score: score.unwrap_or(f64::NAN) });
    let step_score = |step| Some(chain.score(&view.grading.scorer, step));
    // The score has a column of its own.
    let parts = facts.rewards.into_iter().filter(|(name, _)| **name != *view.grading.scorer);
    let entry = Entry {
        chain: index,
        is_edited: false,
        correct,
        answer: facts.answer.map(str::to_owned),
        length: facts.length,
        rank: None,
        score: Some(score),
        step_scores: (0..chain.step_count()).map(step_score).collect(),
        deciding_step: facts.deciding_step.filter(|_| score.is_ok()),
        score_before: None,
        recorded: score.ok(),
        advantage: facts.advantage.filter(|_| score.is_ok()),
        rewards: parts.map(|(name, reward)| (name.to_owned(), reward)).collect(),
    };
    let Some(draft) = edit_of(chain, drafts) else { return entry };
    let (steps, missing) = (&draft.now.steps, Some(Err(Missing::NotRecorded)));
    Entry {
        is_edited: true,
        correct: outcome_after_edit(chain, draft),
        answer: stated_answer(steps).map(str::to_owned),
        length: Some(steps.iter().map(|step| step_length(step) as usize).sum()),
        score: missing,
        step_scores: vec![missing; steps.len()],
        deciding_step: None,
        recorded: None,
        advantage: None,
        rewards: Vec::new(),
        ..entry
    }
}

/// The outcome holds while the problem and the answer do. Another answer is graded, if there is a reference.
fn outcome_after_edit(original: &Chain, draft: &Draft) -> Option<bool> {
    if draft.now.problem != *original.problem {
        return None;
    }
    let (now, before) = (&draft.now.steps, &original.steps);
    let has_same_answer = match (stated_answer(now), stated_answer(before)) {
        (None, None) => now.last() == before.last(),
        (now, before) => now == before,
    };
    if has_same_answer { original.correct } else { grade(now, &original.reference_answer()?) }
}
