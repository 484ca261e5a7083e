//! Records that hold a few chains side by side: before and after an edit, chosen and rejected, or one for each model.

use std::collections::{BTreeMap, BTreeSet};

use super::names::{self, Name, is_among, words};
use super::nesting::Nesting;
use super::steps::{self, ENOUGH};
use super::survey::{Column, Leaf, is_within};
use super::turns::are_turns;
use super::unfold::Unfold;
use crate::Fields;

impl Nesting<'_, '_> {
    /// The top fields with one of these words in their names, each with its name without that word.
    fn side(&self, marks: &str) -> Vec<(String, String)> {
        let mut side = Vec::new();
        for key in self.rows.iter().flat_map(|row| row.keys()).collect::<BTreeSet<_>>() {
            let (marked, plain): (Vec<String>, Vec<String>) =
                words(key).into_iter().partition(|word| is_among(word, marks));
            if !marked.is_empty() {
                side.push((
                    key.clone(),
                    if plain.is_empty() { "response".to_owned() } else { plain.join("_") },
                ));
            }
        }
        side
    }

    /// Keeps the fields that both sides have, those that hold a chain first. `None` if none does.
    fn paired(
        &self,
        one: Vec<(String, String)>,
        other: Vec<(String, String)>,
    ) -> Option<[Vec<(String, String)>; 2]> {
        let holds_chain = |key: &str, plain: &str| {
            let is_chain = |column: &Column<'_>| {
                let name = if column.path == key { Name::new("", plain) } else { column.name.clone() };
                steps::is_per_step(column)
                    || column.shape.leaf == Leaf::Text && steps::name_merit(&name) >= ENOUGH
                    || are_turns(column)
            };
            self.survey
                .columns
                .iter()
                .filter(|column| column.path == key || is_within(&column.path, key))
                .any(is_chain)
        };
        let mut pairs = Vec::new();
        for (key, plain) in other {
            let partner = one.iter().find(|(_, own)| *own == plain).map(|(key, _)| key.as_str());
            // Beside `perturbed_steps`, plain `steps` are the original's.
            let partner = partner.or(self.survey.column(&plain).map(|column| column.path.as_str()));
            if let Some(partner) = partner {
                let is_alike = self.survey.column(partner)?.shape == self.survey.column(&key)?.shape;
                pairs.push((
                    is_alike && plain != "step" && holds_chain(&key, &plain),
                    (partner.to_owned(), plain.clone()),
                    (key, plain),
                ));
            }
        }
        pairs.sort_by_key(|(holds_chain, ..)| !holds_chain);
        pairs
            .first()?
            .0
            .then(|| <(Vec<_>, Vec<_>)>::into(pairs.into_iter().map(|(_, one, other)| (one, other)).unzip()))
    }

    pub fn pair(&self) -> Option<Unfold> {
        let [before, after] = self.paired(self.side(names::BEFORE), self.side(names::AFTER))?;
        Some(Unfold::Pair { before, after })
    }

    pub fn preference(&self) -> Option<Unfold> {
        let [chosen, rejected] = self.paired(self.side("chosen"), self.side("rejected"))?;
        Some(Unfold::Preference { chosen, rejected })
    }

    /// Objects beside each other that have the same keys, and each a chain.
    pub fn siblings(&self) -> Option<Unfold> {
        let ranked = steps::ranked(self.survey, None);
        let best = ranked.first().filter(|field| field.merit >= ENOUGH)?;
        let (_, inner) = best.column.path.split_once('.')?;
        let mut by_keys = BTreeMap::<BTreeSet<&str>, Vec<String>>::new();
        for object in self.columns().filter(|column| column.is(0, Leaf::Object) && !column.path.contains('.'))
        {
            if self.survey.column(&format!("{}.{inner}", object.path)).is_some()
                && !object.name.has(names::REFERENCE)
            {
                let keys = object.values().flat_map(|value| value.entries()).map(|(key, _)| key).collect();
                by_keys.entry(keys).or_default().push(object.path.clone());
            }
        }
        let mut siblings =
            by_keys.into_values().max_by_key(Vec::len).filter(|siblings| siblings.len() > 1)?;
        siblings.sort();
        Some(Unfold::Siblings(siblings))
    }
}

/// Each side has the shared fields, and its own under their plain names.
pub fn sides(mut fields: Fields, names: [&Vec<(String, String)>; 2]) -> [Fields; 2] {
    let own = names.map(|names| {
        names
            .iter()
            .filter_map(|(key, plain)| Some((plain.clone(), fields.shift_remove(key)?)))
            .collect::<Fields>()
    });
    own.map(|own| fields.clone().into_iter().chain(own).collect())
}

/// A field that both sides share and that tells of an error is about the edited one.
pub fn without_errors(mut parent: Fields, own: &[(String, String)]) -> Fields {
    let tells_error = |key: &str| {
        let name = Name::new("", key);
        name.has(names::ERROR) && name.has("step index idx position location section")
    };
    parent.retain(|key, _| !tells_error(key) || own.iter().any(|(_, plain)| plain == key));
    parent
}
