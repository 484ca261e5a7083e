//! What a team has set up for the review of a run.

use std::sync::Arc;

use super::Workspace;
use crate::review::Task;

#[derive(Clone, Default)]
pub(super) struct Setup {
    task: Arc<Task>,
    task_problem: Option<String>,
}

impl Workspace {
    pub fn task(&self) -> &Arc<Task> {
        &self.setup.task
    }

    /// Why a file of the team's cannot be read. Nobody should judge under the defaults in its place.
    pub fn setup_problem(&self) -> Option<&str> {
        self.setup.task_problem.as_deref()
    }

    pub(super) fn read_setup(&mut self) {
        let (task, task_problem) = self.noting_problem(self.store.read_task());
        self.setup = Setup { task: task.into(), task_problem };
    }

    fn noting_problem<T: Default>(&mut self, read: anyhow::Result<T>) -> (T, Option<String>) {
        match read {
            Ok(value) => (value, None),
            Err(error) => {
                let problem = format!("{error:#}");
                Arc::make_mut(&mut self.run).notes.push(problem.clone());
                (T::default(), Some(problem))
            }
        }
    }
}
