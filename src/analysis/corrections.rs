//! Rewriting a run's labels and checks as the settled verdicts have them.

use super::verdicts::Verdicts;
use crate::chain::{Answer, Chain, Check, FirstError, Question, Run, Verdict, labels_for};
use crate::text::diff;

/// Returns how many chains changed.
pub fn correct(run: &mut Run, verdicts: &Verdicts) -> usize {
    let mut changed = Vec::new();
    for index in verdicts.judged_chains() {
        let Some(verdict) = verdicts.settled(index) else { continue };
        let mut chain = run.chains()[index].clone();
        match (verdict.question, run.parent(index)) {
            (Question::Edit, Some(parent)) => correct_edit(&mut chain, parent, verdict),
            _ => correct_label(&mut chain, verdict),
        }
        if chain != run.chains()[index] {
            changed.push((index, chain));
        }
    }
    let count = changed.len();
    for (index, corrected) in changed {
        run.annotate(index, |chain| *chain = corrected);
    }
    count
}

fn labels(chain: &Chain, first_error: Option<usize>) -> Vec<Option<bool>> {
    labels_for(first_error.map_or(FirstError::None, FirstError::At), chain.steps.len())
}

fn correct_label(chain: &mut Chain, verdict: &Verdict) {
    match verdict.finding() {
        Some((None, step)) if step != chain.first_wrong_step() => chain.labels = labels(chain, step),
        Some((Some(Answer::BadProblem), _)) => (chain.labels, chain.correct) = (Vec::new(), None),
        _ => {}
    }
}

fn correct_edit(chain: &mut Chain, parent: &Chain, verdict: &Verdict) {
    let is_proved = chain.edit.as_ref().is_some_and(|edit| edit.check == Check::Verified);
    let check = match verdict.answer {
        Some(Answer::Kept) => {
            chain.labels = if parent.is_correct() { labels(chain, None) } else { Vec::new() };
            chain.correct = parent.correct;
            Check::Kept
        }
        Some(Answer::Broken) if chain.first_wrong_step().is_some() => Check::Broken,
        Some(Answer::Broken) => {
            // The verdict does not say where the chain goes wrong; with one step changed there is no doubt.
            let step = only_change(parent, chain).filter(|_| parent.is_correct());
            chain.labels = step.map(|step| labels(chain, Some(step))).unwrap_or_default();
            chain.correct.take_if(|is_right| *is_right);
            Check::Broken
        }
        // Doubt takes nothing from a proof.
        Some(Answer::Unclear) if !is_proved => {
            (chain.labels, chain.correct) = (Vec::new(), None);
            Check::Unclear
        }
        _ => return,
    };
    if let Some(edit) = &mut chain.edit {
        edit.check = check;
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
    use crate::analysis::verdicts::{Counting, key_of};
    use crate::analysis::{Grading, View};
    use crate::chain::examples::scored;
    use crate::chain::{Edit, Intent};

    fn judged_edit(intent: Intent, check: Check, answer: Answer) -> (Run, Verdicts) {
        let is_sound = intent == Intent::Preserve;
        let parent = Chain { correct: Some(true), ..scored("a", "++", &[0.9; 2]) };
        let child = Chain {
            id: "b".to_owned(),
            steps: vec!["other".to_owned(), "steps".to_owned()],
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
