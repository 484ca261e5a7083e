//! What a team has set up for the review of a run.

use std::sync::Arc;

use prmscope_core::chain::Run;
use prmscope_review::{Plan, Task};

use super::Workspace;

#[derive(Clone, Default)]
pub(super) struct Setup {
    task: Arc<Task>,
    task_problem: Option<String>,
    /// Attached to the workspace's run.
    plan: Option<Arc<Plan>>,
    plan_problem: Option<String>,
    /// How many plans were set here. A reload that began before the last of them has not seen it.
    plans_set: usize,
}

impl Setup {
    pub(super) fn attach(&mut self, run: &Run) {
        if let Some(plan) = &mut self.plan {
            Arc::make_mut(plan).attach(run);
        }
    }

    /// Takes in what a reload found for the next version of the run.
    pub(super) fn adopt(&mut self, reloaded: Self, run: &Run) {
        if self.plans_set == reloaded.plans_set {
            *self = reloaded;
        } else {
            (self.task, self.task_problem) = (reloaded.task, reloaded.task_problem);
            self.attach(run);
        }
    }

    /// For another run in the same review, of which the plan says nothing.
    pub(super) fn without_plan(&self) -> Self {
        Self { plan: None, plan_problem: None, ..self.clone() }
    }
}

impl Workspace {
    pub fn task(&self) -> &Arc<Task> {
        &self.setup.task
    }

    pub fn plan(&self) -> Option<&Arc<Plan>> {
        self.setup.plan.as_ref()
    }

    /// Once it is stored.
    pub fn set_plan(&mut self, mut plan: Plan) {
        plan.attach(&self.run);
        (self.setup.plan, self.setup.plan_problem) = (Some(plan.into()), None);
        self.setup.plans_set += 1;
        self.revision += 1;
    }

    /// Why a file of the team's cannot be read. Nobody should judge under the defaults in its place.
    pub fn setup_problem(&self) -> Option<&str> {
        self.setup.task_problem.as_deref().or(self.plan_problem())
    }

    pub fn plan_problem(&self) -> Option<&str> {
        self.setup.plan_problem.as_deref()
    }

    pub(super) fn read_setup(&mut self) {
        let (task, task_problem) = self.noting_problem(self.store.read_task());
        let (plan, plan_problem) = self.noting_problem(self.store.read_plan());
        let (task, plan) = (Arc::new(task), plan.map(Arc::new));
        self.setup = Setup { task, task_problem, plan, plan_problem, plans_set: self.setup.plans_set };
        self.setup.attach(&self.run);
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
