//! Fields that look like labels or scores, and got no role.

use super::assign::Assignment;
use super::names;
use super::ratings::step_number_in;
use super::scores::is_usual;
use super::survey::{Column, Leaf, is_within, share};
use crate::remarks::Topic;
use crate::roles::Role;

/// Such as `Step 2` or `Incorrect`, under any name.
fn holds_verdicts(column: &Column<'_>) -> bool {
    let is_verdict = |text: &str| {
        let text = text.to_lowercase();
        text.starts_with("step") && step_number_in(&text).is_some() || text == "incorrect"
    };
    column.shape.depth == 0 && share(column.texts().map(is_verdict)) > 0.15
}

impl Assignment<'_, '_> {
    /// With an entry for each step, or where the steps are not given, for each score.
    fn is_aligned(&self, column: &Column<'_>) -> bool {
        let scores = self.columns.path_of(Role::Scores).and_then(|path| self.survey.column(path));
        let agreement = self.agreement(column).or(scores.map(|scores| scores.parallels(column)));
        column.longest_list() > 1 && agreement >= Some(0.9)
    }

    /// Lists what looks like labels or scores and has no role, and doubts it where nothing else has that role.
    pub(super) fn list_unread(&mut self) {
        let has = |roles: &[Role]| {
            roles.iter().any(|&role| self.columns.path_of(role).is_some() || self.is_mapped(role))
        };
        let has_labels = has(&[Role::Labels, Role::FirstError, Role::Wrong]);
        let (has_scores, has_outcome) =
            (has(&[Role::Scores, Role::Prediction, Role::Objective]), has(&[Role::Correct]));
        let mut unread: Vec<&Column<'_>> = Vec::new();
        let mut doubts = Vec::new();
        for column in self
            .without_role()
            .filter(|column| column.leaves().next().is_some() && !self.explained.contains(&column.path))
        {
            let (name, path) = (&column.name, &column.path);
            let is_brief = column.shape.leaf != Leaf::Text || column.mean_text_length() < 20;
            let holds_read = self.columns.fields.iter().any(|field| is_within(&field.path, path));
            if name.has("token len length count num n id time")
                && !(name.has(names::SCORE) && self.is_aligned(column))
                || !is_brief
                || holds_read
                || self.explained.iter().any(|inner| is_within(inner, path))
                || unread.iter().any(|outer| is_within(path, &outer.path))
            {
                continue;
            }
            let is_aligned = self.is_aligned(column);
            let is_numeric = matches!(column.shape.leaf, Leaf::Number | Leaf::Object);
            let is_scores = is_numeric && (name.anywhere(names::SCORE) || path.ends_with("scores"))
                || is_usual(column)
                || is_aligned && column.has_fractions();
            let is_labels = name.has("label rating")
                || holds_verdicts(column)
                || name.has(names::ERROR) && name.has("step index idx")
                || name.has(names::OUTCOME) && column.holds_ratings()
                || is_aligned && column.holds_ratings() && !name.has(names::QUANTITY);
            if !is_scores && !is_labels {
                continue;
            }
            unread.push(column);
            if self.inherited.contains(path) {
                continue;
            }
            let is_list = column.shape.depth > 0 || column.shape.leaf == Leaf::Object;
            if column.is(1, Leaf::Text)
                && !column.holds_ratings()
                && self.agreement(column).is_some_and(|it| it < 0.5)
            {
                continue;
            }
            if is_scores
                && (!has_scores || is_aligned && !self.is_mapped(Role::Scores) && !name.has(names::QUANTITY))
            {
                doubts.push(Topic::Interpretation.saying(format!(
                    "`{path}` looks like scores, but was not read; --map scores={path} reads it"
                )));
            } else if is_labels && !has_labels && (is_list || !has_outcome || name.has(names::ERROR)) {
                let part = if is_list {
                    Role::Labels
                } else if name.has(names::ERROR) || holds_verdicts(column) {
                    Role::FirstError
                } else {
                    Role::Correct
                };
                doubts.push(Topic::Interpretation.saying(format!(
                    "`{path}` looks like labels, but was not read; --map {}={path} reads it",
                    part.name()
                )));
            }
        }
        let lists = unread.iter().filter(|column| column.shape.depth > 0).count();
        if lists >= 8 {
            doubts.insert(0, Topic::ManyUnreadLists.saying(format!("{lists} lists that look like labels or scores were not read, so chains may be missing; --map records=FIELD names what holds them")));
        }
        self.remarks.unread.extend(unread.iter().map(|column| column.path.clone()));
        self.remarks.doubts.extend(doubts.into_iter().take(4));
    }
}
