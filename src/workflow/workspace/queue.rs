//! What an annotator is asked to judge.

use prmscope_review::items;

use super::Workspace;

#[derive(Clone, Debug)]
pub struct Queue {
    /// The chains in the order in which they are asked. There is at least one.
    pub items: Vec<usize>,
    pub position: usize,
    pub is_blind: bool,
    pub adjudicates: bool,
}

impl Queue {
    fn of(items: Vec<usize>) -> Option<Self> {
        (!items.is_empty()).then_some(Self { items, position: 0, is_blind: true, adjudicates: false })
    }

    pub fn current(&self) -> usize {
        self.items[self.position]
    }
}

impl Workspace {
    /// Those of `chains` that wait for the annotator, in a blind queue; `None` if there are none.
    /// It is shuffled, so that nothing of a ranking by score is left.
    pub fn review_queue(&self, chains: &[usize], annotator: &str, seed: u64) -> Option<Queue> {
        let mut order = items::in_queue_order(&self.run, &items::among(&self.run, chains), annotator, seed);
        order.retain(|&item| items::is_pending(&self.verdicts, item, Some(annotator)));
        Queue::of(order)
    }

    /// What is left of the annotator's share of the plan; `None` if nothing is.
    pub fn planned_queue(&self, annotator: &str) -> Option<Queue> {
        Queue::of(self.plan()?.pending(&self.verdicts, Some(annotator)))
    }

    /// The chains on which annotators differ; `None` if there are none.
    pub fn adjudication_queue(&self, annotator: &str, seed: u64) -> Option<Queue> {
        let contested: Vec<usize> =
            self.verdicts.judged_chains().filter(|&chain| self.verdicts.is_contested(chain)).collect();
        let queue = Queue::of(items::shuffled(&self.run, &contested, Some(annotator), seed))?;
        Some(Queue { is_blind: false, adjudicates: true, ..queue })
    }

    pub fn unanswered(&self, queue: &Queue, annotator: &str) -> usize {
        let is_unanswered = |&&chain: &&usize| {
            self.verdicts
                .by(chain, annotator, queue.adjudicates)
                .is_none_or(|verdict| verdict.answer.is_none())
        };
        queue.items.iter().filter(is_unanswered).count()
    }
}
