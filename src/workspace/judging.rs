//! Giving and undoing verdicts, and what a verdict does to an archive.

use std::sync::Arc;

use super::edits::is_manual;
use super::{Overlay, Workspace};
use crate::analysis::verdicts::{Verdicts, key_of};
use crate::chain::{Answer, Check, Question, Run, Verdict};
use crate::review;
use crate::stress::search::admit;

/// A verdict that now stands, and has yet to be stored.
pub struct Recorded {
    pub chain: usize,
    pub verdict: Verdict,
    /// What became of a hand-made flip in an archive.
    pub remark: Option<String>,
}

impl Workspace {
    /// The annotator's verdict on the chain, blank if there is none. `None` if there is nothing to judge.
    pub fn verdict_by(&self, chain: usize, annotator: &str, adjudication: bool) -> Option<Verdict> {
        let question = Question::about(&self.run, chain)?;
        let blank = || Verdict {
            adjudication,
            ..Verdict::blank(key_of(&self.run, chain), &self.run.chains()[chain].id, question, annotator)
        };
        Some(self.verdicts.by(chain, annotator, adjudication).cloned().unwrap_or_else(blank))
    }

    /// Puts `verdict` in the place of `earlier`, to which undo goes back.
    pub fn judge(&mut self, chain: usize, earlier: Verdict, verdict: Verdict) -> Recorded {
        self.replaced.push(earlier);
        self.record(chain, verdict)
    }

    /// Gives the verdict before the last one again, if the last was on a chain for which `may_undo` holds.
    pub fn undo_verdict(&mut self, may_undo: impl Fn(usize) -> bool) -> Option<Recorded> {
        let chain = self.verdicts.chains_with(&self.replaced.last()?.key).find(|&chain| may_undo(chain))?;
        let earlier = self.replaced.pop()?;
        Some(self.record(chain, earlier))
    }

    fn record(&mut self, chain: usize, mut verdict: Verdict) -> Recorded {
        let latest = self.verdicts.by(chain, &verdict.annotator, verdict.adjudication);
        verdict.time = review::time_after(latest.map(|latest| latest.time.as_str()));
        let remark = self.apply_verdict(chain, &verdict);
        self.log(Overlay::Verdict(verdict.clone().into()));
        Recorded { chain, verdict, remark }
    }

    pub(super) fn apply_verdict(&mut self, chain: usize, verdict: &Verdict) -> Option<String> {
        Arc::make_mut(&mut self.verdicts).add_on(&self.run, chain, verdict.clone());
        self.run.search()?;
        enter_archive(Arc::make_mut(&mut self.run), &self.verdicts, chain)
    }
}

/// In an archive of our own, a hand-made edit that stands judged broken competes for a cell. Returns what became of it.
pub(super) fn enter_archive(run: &mut Run, verdicts: &Verdicts, chain: usize) -> Option<String> {
    if run.search().is_none() || !is_manual(&run.chains()[chain]) {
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
