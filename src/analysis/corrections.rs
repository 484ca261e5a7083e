//! Rewriting a run's labels and checks as the settled verdicts have them. Tags on steps become a field.

use std::collections::HashMap;

use prmscope_core::chain::{Answer, Chain, Check, FirstError, Intent, Question, Run, Verdict, labels_for};
use prmscope_core::text::diff;

use super::descriptor::columns::{TAG_FIELD, joined_tags};
use super::verdicts::{Verdicts, claim_of};

/// The key of an edit that a rule had proved, and that people judged the other way.
const OVERRULED_PROOF: &str = "overruled_proof";

/// So that they go wherever the chains are written.
pub fn add_step_tags(run: &mut Run, verdicts: &Verdicts) {
    for index in verdicts.judged_chains() {
        for &step in verdicts.on(index).iter().flat_map(|verdict| verdict.step_tags.keys()) {
            let tags = joined_tags(&run.chains()[index], step, verdicts.step_tags(index, step));
            run.set_step_field(index, TAG_FIELD, step, tags.into());
        }
    }
}

pub fn correct(run: &mut Run, verdicts: &Verdicts) {
    add_step_tags(run, verdicts);
    for index in verdicts.judged_chains() {
        let Some(verdict) = verdicts.settled(index) else { continue };
        let mut chain = run.chains()[index].clone();
        match (verdict.question, run.parent(index)) {
            (Question::Edit, Some(parent)) => correct_edit(&mut chain, parent, claim_of(run, index), verdict),
            _ => correct_label(&mut chain, verdict),
        }
        run.annotate(index, |old| *old = chain);
    }
}

/// How many chains a review has changed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Corrections {
    /// In their labels or their outcome.
    pub relabelled: usize,
    /// Edits that differ only in their check.
    pub checked: usize,
}

impl Corrections {
    /// An edit that `before` lacks was made by hand, and started with no label and no check.
    pub fn between(before: &Run, after: &Run, verdicts: &Verdicts) -> Self {
        let earlier: HashMap<&str, &Chain> = before.chains().iter().map(|it| (it.id.as_str(), it)).collect();
        let check = |chain: &Chain| chain.edit.as_ref().map(|edit| edit.check).unwrap_or_default();
        let (mut found, blank) = (Self::default(), Chain::default());
        for new in verdicts.judged_chains().map(|index| &after.chains()[index]) {
            let old = earlier.get(new.id.as_str()).copied().unwrap_or(&blank);
            let has_same_labels = (0..new.steps.len()).all(|step| old.label(step) == new.label(step));
            if !has_same_labels || old.correct != new.correct {
                found.relabelled += 1;
            } else if check(old) != check(new) {
                found.checked += 1;
            }
        }
        found
    }

    pub fn total(self) -> usize {
        self.relabelled + self.checked
    }
}

fn labels(chain: &Chain, first_error: Option<usize>) -> Vec<Option<bool>> {
    labels_for(first_error.map_or(FirstError::None, FirstError::At), chain.steps.len())
}

fn correct_label(chain: &mut Chain, verdict: &Verdict) {
    match verdict.conclusion() {
        Some((None, step)) if step != chain.first_wrong_step() => chain.labels = labels(chain, step),
        Some((Some(Answer::BadProblem), _)) => {
            chain.labels.clear();
            chain.withdraw_outcome();
        }
        _ => {}
    }
}

fn correct_edit(chain: &mut Chain, parent: &Chain, claim: Option<Intent>, verdict: &Verdict) {
    let Some(edit) = &mut chain.edit else { return };
    let (check, judged_as) = match verdict.answer {
        Some(Answer::Kept) => (Check::Kept, Some(Intent::Preserve)),
        Some(Answer::Broken) => (Check::Broken, Some(Intent::Break)),
        Some(Answer::Unclear) => (Check::Unclear, None),
        _ => return,
    };
    if edit.check == Check::Verified {
        // Agreement adds nothing to a proof, and doubt takes nothing from it.
        let is_contradicted = claim.zip(judged_as).is_some_and(|(proved, judged)| proved != judged);
        if !is_contradicted {
            return;
        }
        edit.other.insert(OVERRULED_PROOF.to_owned(), true.into());
    }
    edit.check = check;

    let are_parents_steps_right = parent.has_only_correct_steps();
    let was_meant_to_preserve = claim == Some(Intent::Preserve);
    match judged_as {
        Some(Intent::Preserve) => {
            if are_parents_steps_right {
                chain.labels = labels(chain, None);
            } else if !was_meant_to_preserve {
                chain.labels.clear();
            }
            chain.correct = parent.correct;
        }
        Some(Intent::Break) if chain.first_wrong_step().is_some() && !was_meant_to_preserve => {}
        Some(Intent::Break) => {
            // The verdict does not say where the chain goes wrong; with one step changed there is no doubt.
            chain.labels = match only_change(parent, chain) {
                Some(wrong) if are_parents_steps_right => labels(chain, Some(wrong)),
                Some(wrong) if parent.is_correct() => {
                    (0..chain.steps.len()).map(|step| (step == wrong).then_some(false)).collect()
                }
                _ => Vec::new(),
            };
            chain.correct.take_if(|is_right| *is_right);
        }
        None => (chain.labels, chain.correct) = (Vec::new(), None),
    }
}

fn only_change(parent: &Chain, child: &Chain) -> Option<usize> {
    let origins = diff::origins(&parent.steps, &child.steps);
    let mut changed = (0..child.steps.len())
        .filter(|&step| origins[step].is_none_or(|origin| parent.steps[origin] != child.steps[step]));
    changed.next().filter(|_| changed.next().is_none() && parent.problem == child.problem)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::verdicts::{Counting, key_of};
    use crate::{Grading, View};
    use prmscope_core::chain::Edit;
    use prmscope_core::chain::examples::scored;

    fn judged_edit(intent: Intent, check: Check, answer: Answer) -> (Run, Verdicts) {
        let is_sound = intent == Intent::Preserve;
        let parent = Chain { correct: Some(true), ..scored("a", "++", &[0.9; 2]) };
        let child = Chain {
            id: "b".to_owned(),
            steps: vec!["other".to_owned(), "steps".to_owned()].into(),
            labels: vec![Some(true), Some(is_sound)],
            correct: Some(is_sound),
            edit: Some(Box::new(Edit::new("a", "kind", Some(intent), check))),
            ..parent.clone()
        };
        let (run, mut verdicts) = (Run::new("run", vec![parent, child]), Verdicts::default());
        verdicts.add(Verdict {
            answer: Some(answer),
            ..Verdict::blank(key_of(&run, 1), "b", Question::Edit, "x")
        });
        verdicts.attach(&run);
        (run, verdicts)
    }

    #[test]
    fn a_corrected_run_counts_the_same_edits_without_its_review() {
        let counted = |run: &Run, verdicts: &Verdicts| {
            let view = View::whole(run.clone(), Grading::of("prm"));
            [Counting::Undisputed, Counting::Confirmed]
                .map(|counting| verdicts.counted(&view, counting).chains)
        };
        for intent in [Intent::Break, Intent::Preserve] {
            for check in [Check::Verified, Check::Unverified] {
                for &answer in Question::Edit.answers() {
                    let (mut run, verdicts) = judged_edit(intent, check, answer);
                    let before = counted(&run, &verdicts);
                    correct(&mut run, &verdicts);
                    assert_eq!(
                        counted(&run, &Verdicts::default()),
                        before,
                        "{intent:?} {check:?} {answer:?}"
                    );
                }
            }
        }
    }

    #[test]
    fn a_corrected_edit_is_a_correct_chain_only_if_it_was_kept() {
        for intent in [Intent::Break, Intent::Preserve] {
            for &answer in Question::Edit.answers() {
                let (mut run, verdicts) = judged_edit(intent, Check::Unverified, answer);
                correct(&mut run, &verdicts);
                assert_eq!(run.chains()[1].is_correct(), answer == Answer::Kept, "{intent:?} {answer:?}");
            }
        }
    }

    #[test]
    fn only_a_verdict_against_a_proof_changes_it_and_only_changes_are_counted() {
        let (none, relabelled, checked) = ((0, 0), (1, 0), (0, 1));
        for (intent, check, answer, after, counts) in [
            (Intent::Break, Check::Verified, Answer::Broken, Check::Verified, none),
            (Intent::Break, Check::Verified, Answer::Unclear, Check::Verified, none),
            (Intent::Preserve, Check::Verified, Answer::Kept, Check::Verified, none),
            (Intent::Break, Check::Verified, Answer::Kept, Check::Kept, relabelled),
            (Intent::Break, Check::Unverified, Answer::Broken, Check::Broken, checked),
            (Intent::Break, Check::Broken, Answer::Broken, Check::Broken, none),
        ] {
            let (before, verdicts) = judged_edit(intent, check, answer);
            let mut run = before.clone();
            correct(&mut run, &verdicts);
            let (edit, found) =
                (run.chains()[1].edit.as_ref().unwrap(), Corrections::between(&before, &run, &verdicts));
            assert_eq!(
                (edit.check, (found.relabelled, found.checked)),
                (after, counts),
                "{check:?} {answer:?}"
            );
            assert_eq!(edit.other.contains_key(OVERRULED_PROOF), check == Check::Verified && after != check);
        }
    }

    #[test]
    fn no_step_is_labelled_correct_for_a_right_final_answer_and_none_loses_a_label_that_holds() {
        let (right, wrong) = (Some(true), Some(false));
        for (parents, own, intent, answer, expected) in [
            (vec![], vec![], Intent::Break, Answer::Kept, vec![]),
            (vec![], vec![], Intent::Break, Answer::Broken, vec![None, wrong]),
            (vec![right, right], vec![], Intent::Break, Answer::Broken, vec![right, wrong]),
            (vec![right, wrong], vec![right, wrong], Intent::Preserve, Answer::Kept, vec![right, wrong]),
            (vec![right, wrong], vec![right, wrong], Intent::Preserve, Answer::Broken, vec![]),
        ] {
            let parent = Chain { correct: Some(true), labels: parents, ..scored("a", "++", &[0.9; 2]) };
            let edit = Some(Box::new(Edit::new("a", "kind", Some(intent), Check::Unverified)));
            let mut chain = Chain { labels: own, edit, ..parent.clone() };
            chain.steps[1] += " So 1 = 2.";
            let blank = Verdict::blank(String::new(), "a", Question::Edit, "x");
            correct_edit(&mut chain, &parent, Some(intent), &Verdict { answer: Some(answer), ..blank });
            assert_eq!(chain.labels, expected, "{intent:?} {answer:?}");
        }
    }

    #[test]
    fn doubt_leaves_a_label_and_a_bad_problem_takes_it() {
        for (answer, left) in
            [(Answer::Unclear, vec![Some(true), Some(false)]), (Answer::BadProblem, Vec::new())]
        {
            let mut chain = scored("a", "+-", &[0.9; 2]);
            let blank = Verdict::blank(String::new(), "a", Question::Label, "x");
            correct_label(&mut chain, &Verdict { answer: Some(answer), ..blank });
            assert_eq!(chain.labels, left);
        }
    }
}
