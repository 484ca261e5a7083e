//! Edits that release 0.2 saved on a chat, of which it read neither the results nor the calls as they are now.

use foldhash::HashMap;
use prmscope_analysis::verdicts::former_fingerprint;
use prmscope_core::chain::{Chain, Run};
use prmscope_formats::{problem_as_now, step_as_now};
use prmscope_review::SavedEdit;

/// The chains of a run by what 0.2 called them. It is made for the first edit that needs it.
#[derive(Default)]
pub(super) struct FormerNames(Option<HashMap<String, usize>>);

impl FormerNames {
    fn all(&mut self, run: &Run) -> &mut HashMap<String, usize> {
        let named = |(index, chain): (usize, &Chain)| Some((former_fingerprint(chain)?, index));
        self.0.get_or_insert_with(|| run.chains().iter().enumerate().filter_map(named).collect())
    }

    /// The same change, made to its parent as that is read now. `None` if the run has no such parent.
    pub fn restated(&mut self, edit: &SavedEdit, run: &Run) -> Option<SavedEdit> {
        let parent = &run.chains()[*self.all(run).get(&edit.parent)?];
        let steps: Vec<String> = edit.steps.iter().map(|step| step_as_now(step)).collect();
        // The problem of 0.2 may now be a field beside the whole request.
        let is_parents = parent.fields.iter().any(|(_, value)| value.as_str() == Some(&edit.problem));
        Some(SavedEdit {
            parent: parent.text().fingerprint(),
            problem: if is_parents { parent.problem.to_string() } else { problem_as_now(&edit.problem) },
            trajectory: parent.text().trajectory_for(&steps),
            steps,
            // The model saw no results then, so its scores are not of this text.
            live: None,
            model: None,
            ..edit.clone()
        })
    }

    /// So that the verdicts on `edit`, and the edits of it, find the chain that it has become.
    pub fn add(&mut self, edit: &SavedEdit, child: usize, run: &mut Run) {
        let former = edit.text().fingerprint();
        self.all(run).insert(former.clone(), child);
        run.annotate(child, |chain| chain.set_former_fingerprint(former));
    }
}
