//! Chains that a file holds several times over, whose steps and labels must count only once.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use prmscope_core::chain::Chain;
use prmscope_core::text::numbers::{count, counted};
use serde_json::Value;

use super::draft::{Draft, Drafts};
use super::remarks::Topic;
use super::{Fields, ReadOptions, Remarks, Role};

/// An evaluation harness logs each sample once for every way in which it extracts an answer.
const FILTER: &str = "filter";

/// What a chain is, whoever scored it.
#[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Identity<'c> {
    id: Option<&'c str>,
    problem: &'c str,
    steps: u64,
    labels: &'c [Option<bool>],
}

impl<'c> Identity<'c> {
    fn of(chain: &'c Chain, has_ids: bool) -> Self {
        let Chain { id, problem, steps, labels, .. } = chain;
        Self { id: has_ids.then_some(id.as_str()), problem, steps: steps.digest(), labels }
    }
}

/// The fields in which two chains have different texts.
pub fn differing_texts<'c>(one: &'c Chain, other: &'c Chain) -> impl Iterator<Item = &'c str> {
    let differs = |(name, value): &(&str, &Value)| value.is_string() && other.fields.get(name) != Some(value);
    one.fields.iter().filter(differs).map(|(name, _)| name)
}

/// A field under each of whose values the file has the same chains, and those values.
fn repeating_field(drafts: &Drafts) -> Option<(String, Vec<String>)> {
    let (has_ids, mut chains) = (drafts.has_ids(), drafts.iter());
    // Ids alone do not show that two models' solutions are the same.
    let (first, _) =
        chains.next().filter(|(it, marks)| it.has_text() || it.labels.len() + marks.len() > 0 && has_ids)?;
    let is_twin = |chain: &Chain| {
        chain.problem == first.problem && Identity::of(chain, has_ids) == Identity::of(first, has_ids)
    };
    let (twin, _) = chains.find(|(chain, _)| is_twin(chain))?;
    differing_texts(first, twin).find_map(|field| {
        let mut by_value = BTreeMap::<&str, Vec<_>>::new();
        for (chain, marks) in drafts.iter() {
            by_value
                .entry(chain.fields.get(field)?.as_str()?)
                .or_default()
                .push((Identity::of(chain, has_ids), marks));
        }
        for chains in by_value.values_mut() {
            chains.sort_by(|one, other| one.0.cmp(&other.0));
        }
        let some = by_value.values().next().filter(|chains| chains.len() > 1 || field == FILTER)?;
        let are_same = by_value.values().all(|others| others == some);
        are_same.then(|| (field.to_owned(), by_value.keys().map(|&value| value.to_owned()).collect()))
    })
}

/// Keeps each chain once, with the scores of all its copies.
pub fn count_once(drafts: &mut Drafts, options: &ReadOptions, remarks: &mut Remarks) {
    let mut has_scorers = remarks.roles.iter().any(|(part, _)| part == Role::Scorer.name());
    let repeating = if has_scorers { None } else { repeating_field(drafts) };
    let has_one_track = || drafts.iter().all(|(chain, _)| chain.tracks.len() == 1);
    match repeating {
        Some((field, values)) if field == FILTER => {
            let (filters, kept) = (count(values.len()), &values[0]);
            let note = format!("each sample is logged under {filters} filters; those of `{kept}` were read");
            remarks.notes.push(Topic::RepeatedSamples.saying(note));
            let is_kept = |draft: &Draft| draft.chain.fields.get(FILTER).is_some_and(|value| value == kept);
            let kept = drafts.take().filter(is_kept).collect();
            drafts.append(kept);
        }
        Some((field, _)) if !options.maps(Role::Scorer) && has_one_track() => {
            for chain in drafts.chains_mut() {
                chain.tracks[0].scorer =
                    chain.fields.get(&field).and_then(Value::as_str).unwrap_or_default().into();
                chain.fields = chain.fields.keeping(|name| name != field);
            }
            remarks.notes.push(Topic::Interpretation.saying(format!(
                "each chain comes once for each `{field}`, which so names its scorer; --map scorer=none keeps them apart"
            )));
            remarks.roles.push((Role::Scorer.name().to_owned(), field));
            has_scorers = true;
        }
        Some(_) | None => {}
    }
    if has_scorers {
        merge_scorers(drafts, remarks);
    }
}

/// For each record, the first that has the same chain and no track of its scorer.
fn first_copies(records: &[Draft]) -> Vec<usize> {
    // For each chain and scorer, how many records there have been; and for each chain, the first record of each round.
    let (mut rounds, mut firsts) = (HashMap::new(), HashMap::<_, Vec<usize>>::new());
    let mut places = Vec::with_capacity(records.len());
    for (place, Draft { chain, pending }) in records.iter().enumerate() {
        let ([track], true) = (&chain.tracks[..], chain.has_text() || pending.has_id) else {
            places.push(place);
            continue;
        };
        let round =
            rounds.entry((Identity::of(chain, pending.has_id), Arc::clone(&track.scorer))).or_insert(0);
        let firsts = firsts.entry(Identity::of(chain, pending.has_id)).or_default();
        if *round == firsts.len() {
            firsts.push(place);
        }
        let first = &records[firsts[*round]];
        let is_same = first.pending.marks == pending.marks && first.chain.correct == chain.correct;
        places.push(if is_same { firsts[*round] } else { place });
        *round += 1;
    }
    places
}

fn merge_scorers(drafts: &mut Drafts, remarks: &mut Remarks) {
    let records: Vec<Draft> = drafts.take().collect();
    let (total, mut merged) = (records.len(), BTreeMap::<usize, Draft>::new());
    for (first, record) in first_copies(&records).into_iter().zip(records) {
        match merged.get_mut(&first) {
            Some(known) => add_copy(known, record),
            None => _ = merged.insert(first, record),
        }
    }
    if merged.len() < total {
        let (records, chains) = (counted(total, "record"), counted(merged.len(), "chain"));
        remarks.notes.push(
            Topic::RepeatedSamples.saying(format!("{records} are {chains}, each under several scorers")),
        );
    }
    drafts.append(merged.into_values().collect());
}

/// A field in which the copy differs is kept under its scorer's name.
fn add_copy(Draft { chain, pending }: &mut Draft, copy: Draft) {
    let mut fields: Fields = chain.all_fields().collect();
    for (name, value) in copy.chain.all_fields() {
        if fields.get(&name) != Some(&value) {
            fields
                .extend(copy.chain.tracks.first().map(|track| (format!("{name} ({})", track.scorer), value)));
        }
    }
    (chain.fields, chain.nested) = (fields.into(), None);
    pending.verdict_tracks.extend(copy.pending.verdict_tracks.iter().map(|track| track + chain.tracks.len()));
    chain.tracks.extend(copy.chain.tracks);
    chain.compact();
}
