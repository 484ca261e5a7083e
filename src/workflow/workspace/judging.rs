//! Giving and undoing verdicts, and what a verdict does to an archive.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use prmscope_analysis::verdicts::{Verdicts, key_of};
use prmscope_core::chain::{Answer, Check, Question, Run, Verdict};
use prmscope_review::items::is_manual;
use prmscope_stress::search::{admit, awaits_verdict};

use super::{Overlay, Workspace};

/// A verdict that now stands, and has yet to be stored.
pub struct Recorded {
    pub chain: usize,
    pub verdict: Verdict,
    /// What became of a hand-made flip in an archive.
    pub remark: Option<String>,
}

/// `verdict` is to take the place of `earlier`, to which undo goes back.
#[derive(Clone, Debug)]
pub struct Revision {
    pub chain: usize,
    pub earlier: Verdict,
    pub verdict: Verdict,
}

impl Workspace {
    /// The annotator's verdict on the chain, blank if there is none. `None` if there is nothing to judge.
    pub fn verdict_by(&self, chain: usize, annotator: &str, adjudication: bool) -> Option<Verdict> {
        Some(self.verdict_as(Question::about(&self.run, chain)?, chain, annotator, adjudication))
    }

    fn verdict_as(&self, question: Question, chain: usize, annotator: &str, adjudication: bool) -> Verdict {
        let blank = || Verdict {
            adjudication,
            ..Verdict::blank(key_of(&self.run, chain), &self.run.chains()[chain].id, question, annotator)
        };
        self.verdicts.by(chain, annotator, adjudication).cloned().unwrap_or_else(blank)
    }

    /// What it takes to change the annotator's tags on all these chains. Any chain with text can be tagged.
    pub fn tagging(
        &self,
        chains: &[usize],
        annotator: &str,
        add: &[String],
        remove: &[String],
    ) -> Vec<Revision> {
        let (mut revisions, mut keys) = (Vec::new(), HashSet::new());
        for &chain in chains.iter().filter(|&&chain| !self.run.chains()[chain].steps.is_empty()) {
            let question = Question::about(&self.run, chain).unwrap_or(Question::Label);
            let earlier = self.verdict_as(question, chain, annotator, false);
            let mut verdict = earlier.clone();
            verdict.tags.retain(|tag| !remove.contains(tag));
            for tag in add {
                if !verdict.tags.contains(tag) {
                    verdict.tags.push(tag.clone());
                }
            }
            if verdict != earlier && keys.insert(verdict.key.clone()) {
                revisions.push(Revision { chain, earlier, verdict });
            }
        }
        revisions
    }

    /// Puts `verdict` in the place of `earlier`, to which undo goes back.
    pub fn judge(&mut self, chain: usize, earlier: Verdict, verdict: Verdict) -> Recorded {
        self.judge_many(vec![Revision { chain, earlier, verdict }]).remove(0)
    }

    /// One step to undo.
    pub fn judge_many(&mut self, revisions: Vec<Revision>) -> Vec<Recorded> {
        let (replaced, given): (Vec<Verdict>, Vec<(usize, Verdict)>) =
            revisions.into_iter().map(|one| (one.earlier, (one.chain, one.verdict))).unzip();
        self.replaced.push(replaced.into());
        self.record_many(given)
    }

    /// Gives again what the latest step on a chain for which `may_undo` holds replaced. Empty if there is none.
    pub fn undo_verdict(&mut self, may_undo: impl Fn(usize) -> bool) -> Vec<Recorded> {
        let mut chains = self.verdicts.chains_by_key();
        let allowed: HashMap<&str, usize> = self
            .verdicts
            .keys()
            .filter(|&(chain, _)| may_undo(chain))
            .map(|(chain, key)| (key, chain))
            .collect();
        let is_allowed = |earlier: &Verdict| allowed.contains_key(earlier.key.as_str());
        let Some(position) = self.replaced.iter().rposition(|step| step.iter().any(is_allowed)) else {
            return Vec::new();
        };
        let step = self.replaced.remove(position);
        chains.extend(allowed);
        // A step may be on many chains. What was done to one of them since is not lost with it.
        for later in self.replaced[position..].iter().flat_map(|later| later.iter()) {
            chains.remove(later.key.as_str());
        }
        let mut given = Vec::new();
        for earlier in step.iter() {
            if let Some(&chain) = chains.get(earlier.key.as_str()) {
                let answered = earlier.answer_time().map(str::to_owned);
                given.push((chain, Verdict { answered, ..earlier.clone() }));
            }
        }
        self.store_as_of_now(given)
    }

    /// Takes in one step of verdicts that was made on `copy`, where it may have taken long.
    pub fn take_step(&mut self, mut copy: Self) {
        if copy.revision == self.revision + 1 {
            std::mem::swap(self, &mut copy);
            self.written_at = copy.written_at;
        } else if let Some(Overlay::Verdicts(given)) = copy.overlays.pop() {
            std::mem::swap(&mut self.replaced, &mut copy.replaced);
            self.apply_verdicts(&given);
            self.log(Overlay::Verdicts(given));
        }
        // Freeing many verdicts takes longer than a frame.
        rayon::spawn(move || drop(copy));
    }

    /// As [`Self::judge`], with nothing to undo.
    pub fn record(&mut self, chain: usize, verdict: Verdict) -> Recorded {
        self.record_many(vec![(chain, verdict)]).remove(0)
    }

    /// An answer keeps its time when only a note, a tag or a reason follows it.
    fn record_many(&mut self, mut given: Vec<(usize, Verdict)>) -> Vec<Recorded> {
        for (chain, verdict) in &mut given {
            let latest = self.verdicts.by(*chain, &verdict.annotator, verdict.adjudication);
            // To adjudicate the same way once more is to overrule whoever did so meanwhile.
            let is_repeated = latest.is_some_and(|latest| verdict.adjudication && latest == verdict);
            let same_answer =
                latest.filter(|latest| !is_repeated && latest.conclusion() == verdict.conclusion());
            verdict.answered = same_answer.and_then(Verdict::answer_time).map(str::to_owned);
        }
        self.store_as_of_now(given)
    }

    fn store_as_of_now(&mut self, mut given: Vec<(usize, Verdict)>) -> Vec<Recorded> {
        for (chain, verdict) in &mut given {
            let latest = self.verdicts.by(*chain, &verdict.annotator, verdict.adjudication);
            verdict.time = prmscope_review::time_after(latest.map(|latest| latest.time.as_str()));
        }
        let remarks = self.apply_verdicts(&given);
        self.log(Overlay::Verdicts(given.clone().into()));
        let recorded = given.into_iter().zip(remarks);
        recorded.map(|((chain, verdict), remark)| Recorded { chain, verdict, remark }).collect()
    }

    /// Returns a remark for each.
    pub(super) fn apply_verdicts(&mut self, given: &[(usize, Verdict)]) -> Vec<Option<String>> {
        Arc::make_mut(&mut self.verdicts).add_on(&self.run, given);
        if self.run.search().is_none() {
            return vec![None; given.len()];
        }
        let run = Arc::make_mut(&mut self.run);
        given.iter().map(|(chain, _)| enter_archive(run, &self.verdicts, *chain)).collect()
    }
}

/// In an archive of our own, an unproved edit that stands judged broken competes for a cell. Returns what became of it.
pub(super) fn enter_archive(run: &mut Run, verdicts: &Verdicts, chain: usize) -> Option<String> {
    if run.search().is_none() || !(is_manual(&run.chains()[chain]) || awaits_verdict(&run.chains()[chain])) {
        return None;
    }
    let is_broken = verdicts.settled(chain).is_some_and(|verdict| verdict.answer == Some(Answer::Broken));
    run.annotate(chain, |chain| {
        if let Some(edit) = &mut chain.edit {
            edit.check = if is_broken { Check::Broken } else { Check::Unverified };
        }
    });
    if !is_broken {
        return None;
    }
    Some(match admit(run, chain) {
        Ok((_, true)) => "This edit is now the elite of its cell.".to_owned(),
        Ok((_, false)) => "This edit entered the archive, but its cell's elite gains more.".to_owned(),
        Err(why) => format!("This edit cannot enter the archive: {why}."),
    })
}
