//! Which chains compete with each other: those of one problem, and in a training those of one step as well.

use foldhash::HashMap;

use super::{Run, training_field};

/// An edit competes with nothing.
const NO_GROUP: u32 = u32::MAX;

#[derive(Debug, Default)]
pub struct Grouping {
    /// The field with the training step, if the groups go by it.
    step_field: Option<String>,
    numbers: Vec<u32>,
    /// The chains of each group in turn, and where each group starts among them.
    members: Vec<usize>,
    starts: Vec<usize>,
    has_groups: bool,
}

/// Whether groups of these sizes offer a choice: most must have several candidates.
pub fn offer_a_choice(sizes: impl Iterator<Item = usize>) -> bool {
    let (mut all, mut several) = (0, 0);
    for size in sizes {
        all += usize::from(size > 0);
        several += usize::from(size > 1);
    }
    2 * several > all
}

impl Grouping {
    pub(super) fn of(run: &Run) -> Self {
        let field = training_field(run.field_names().iter().map(|name| &**name));
        // A field such as `iteration` may only number a problem's samples.
        let by_step = field.map(|field| Self::by(run, Some(field))).filter(|it| it.has_groups);
        by_step.unwrap_or_else(|| Self::by(run, None))
    }

    fn by(run: &Run, step_field: Option<&str>) -> Self {
        let mut known = HashMap::default();
        let (mut numbers, mut sizes) = (Vec::with_capacity(run.chains().len()), Vec::<usize>::new());
        for (index, chain) in run.chains().iter().enumerate() {
            if chain.edit.is_some() {
                numbers.push(NO_GROUP);
                continue;
            }
            let (problem, next) = (run.problem_number(index), known.len() as u32);
            let number = match step_field {
                Some(field) => *known.entry((problem, chain.training_step(field))).or_insert(next),
                None => problem,
            };
            sizes.resize(sizes.len().max(number as usize + 1), 0);
            sizes[number as usize] += 1;
            numbers.push(number);
        }
        let mut starts = vec![0];
        for size in &sizes {
            starts.push(starts[starts.len() - 1] + size);
        }
        let (mut members, mut free) = (vec![0; starts[sizes.len()]], starts.clone());
        for (index, &number) in numbers.iter().enumerate().filter(|(_, number)| **number != NO_GROUP) {
            members[free[number as usize]] = index;
            free[number as usize] += 1;
        }
        let has_groups = offer_a_choice(sizes.into_iter());
        Self { step_field: step_field.map(str::to_owned), numbers, members, starts, has_groups }
    }

    pub fn step_field(&self) -> Option<&str> {
        self.step_field.as_deref()
    }

    /// Whether most problems have several candidates.
    pub fn has_groups(&self) -> bool {
        self.has_groups
    }

    /// The chain and those that it competes with, in ascending order. Empty for an edit.
    pub fn group_of(&self, chain: usize) -> &[usize] {
        match self.numbers.get(chain) {
            Some(&number) if number != NO_GROUP => {
                &self.members[self.starts[number as usize]..self.starts[number as usize + 1]]
            }
            _ => &[],
        }
    }

    /// In the order of the file.
    pub fn groups(&self) -> impl Iterator<Item = &[usize]> {
        self.starts.windows(2).map(|ends| &self.members[ends[0]..ends[1]]).filter(|group| !group.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::chain::Chain;

    fn groups(problems_and_steps: &[(&str, u64)]) -> Vec<Vec<usize>> {
        let chain = |&(problem, step): &(&str, u64)| Chain {
            problem: problem.to_owned().into(),
            fields: [("iteration", step.into())].into_iter().collect(),
            ..Chain::default()
        };
        let run = Run::new("run", problems_and_steps.iter().map(chain).collect());
        run.grouping().groups().map(<[usize]>::to_vec).collect()
    }

    #[test]
    fn a_training_step_parts_groups_unless_it_only_numbers_the_samples() {
        assert_eq!(groups(&[("a", 1), ("a", 2), ("a", 1), ("a", 2)]), [[0, 2], [1, 3]]);
        assert_eq!(groups(&[("a", 1), ("a", 2), ("b", 1), ("b", 2)]), [[0, 1], [2, 3]]);
    }
}
