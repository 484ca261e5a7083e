//! Joining inputs that hold different parts of the same chains: text, labels, scores.

use std::collections::HashMap;
use std::sync::Arc;

use prmscope_core::chain::{Chain, FieldChoice, HowRead, Missing, NEUTRAL_SCORE, Run, Skipped, Track};
use prmscope_core::text::numbers::{count, counted};
use serde_json::Value;

use super::draft::{MarkField, Pending};
use super::input::Input;
use super::joint_key::{JointKey, plain};
use super::marks::LabelBases;
use super::remarks::Topic;
use super::{Mapping, ReadOptions, Remarks, Role, chain_file, coding, oddities};

/// No question offers more fields for an id.
const MOST_IDS: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Parts {
    text: bool,
    scores: bool,
    labels: bool,
    outcome: bool,
}

impl Parts {
    fn of(input: &Input) -> Self {
        let any = |has: fn(&Chain) -> bool| input.run.chains().iter().any(has);
        let marks = |are_predictions| {
            input.marks.iter().flatten().any(|(field, _)| field.is_prediction == are_predictions)
        };
        Self {
            text: any(Chain::has_text),
            scores: input.is_whole() && !input.run.scorers().is_empty(),
            labels: any(|chain| !chain.labels.is_empty()) || marks(false),
            outcome: any(|chain| chain.correct.is_some()) || marks(true),
        }
    }

    /// Where both have text and one has all that the other has, they are two results, not two halves of one.
    fn completes(self, base: Self) -> bool {
        let adds = |one: Self, other: Self| one.scores && !other.scores || one.labels && !other.labels;
        match (base.text, self.text) {
            (true, false) => true,
            (true, true) => adds(self, base) && adds(base, self),
            (false, _) => base.scores && !self.scores,
        }
    }
}

/// Without a `joint` one, the id as the file gave it, or where it gave none, that of the problem.
fn key(input: &Input, chain: &Chain, joint: Option<&JointKey>) -> Option<String> {
    match joint {
        Some(joint) => joint.of(&input.run, chain),
        None if input.has_ids => Some(chain.id.clone()),
        None => chain.group.clone(),
    }
}

/// For each key the input and the chain that has it; `None` where several do.
type ChainsById = HashMap<String, Option<(usize, usize)>>;

fn places(inputs: &[Input], bases: &[usize], joint: Option<&JointKey>) -> ChainsById {
    let mut places = ChainsById::new();
    for &base in bases {
        for (index, chain) in inputs[base].run.chains().iter().enumerate() {
            if let Some(key) = key(&inputs[base], chain, joint) {
                places.entry(key).and_modify(|place| *place = None).or_insert(Some((base, index)));
            }
        }
    }
    // A repeated id was renamed in reading, and is as ambiguous as before.
    let repeated: Vec<String> =
        places.keys().filter_map(|id| id.strip_suffix("#2")).map(str::to_owned).collect();
    for id in repeated {
        places.entry(id).and_modify(|place| *place = None);
    }
    places
}

/// Returns the inputs that are left: those that others were joined to, and those that go with none.
pub fn join(mut inputs: Vec<Input>, options: &ReadOptions) -> Vec<Input> {
    let can_join = |input: &Input| input.run.archive.is_none() && !super::layouts::is_log(&input.run);
    if inputs.len() < 2 {
        return inputs;
    }
    coding::settle_together(&mut inputs, options);
    let parts: Vec<Option<Parts>> =
        inputs.iter().map(|input| can_join(input).then(|| Parts::of(input))).collect();
    let Some(&Some(fullest)) = parts.iter().max() else { return inputs };
    let additions: Vec<usize> =
        (0..inputs.len()).filter(|&at| parts[at].is_some_and(|parts| parts.completes(fullest))).collect();
    if additions.is_empty() {
        return inputs;
    }
    let bases: Vec<usize> =
        (0..inputs.len()).filter(|at| parts[*at].is_some() && !additions.contains(at)).collect();
    let (places, mut is_joined) = (places(&inputs, &bases, None), vec![false; inputs.len()]);
    for at in additions {
        let addition = Addition::by_best_key(&inputs, at, &bases, &places);
        is_joined[at] = !addition.matches.is_empty();
        let is_told = options.for_input(&inputs[at].run.path).maps(Role::Id);
        let is_part = fullest.text && parts[at].is_some_and(|parts| !parts.text);
        let is_in_doubt = if is_joined[at] {
            !is_told && addition.leaves_many_of(places.len())
        } else {
            is_part && inputs[at].has_ids
        };
        let offers = id_offers(&inputs[at], &places, is_joined[at]);
        if is_joined[at] {
            if is_in_doubt {
                let why = format!(
                    "{} of its records join no chain: {}",
                    count(addition.failures.len()),
                    addition.failures[0]
                );
                inputs[at].ask(why, offers);
            }
            addition.apply(&mut inputs, options);
        } else {
            let (name, other) = (inputs[at].run.name.clone(), inputs[bases[0]].run.name.clone());
            let said = format!(
                "it holds other parts than {other}, but no id of it matches, so the two were not joined; --map {name}:id=FIELD names its id"
            );
            match &mut inputs[at].refusal {
                Some(refusal) => refusal.cause = said,
                None if is_in_doubt => inputs[at].ask(said, offers),
                None if is_part => inputs[at].remarks.notes.push(Topic::Join.saying(said)),
                None => {}
            }
        }
    }
    let mut is_joined = is_joined.into_iter();
    inputs.retain(|_| is_joined.next() == Some(false));
    inputs
}

/// The fields whose first value is an id of the other inputs. Then the id that was read, or if it joins nothing, none.
fn id_offers(addition: &Input, places: &ChainsById, joins_some: bool) -> Vec<FieldChoice> {
    let is_an_id = |value: &Value| plain(value).is_some_and(|id| places.contains_key(&id));
    let fields = addition.run.chains().iter().take(1).flat_map(|chain| chain.fields.iter());
    let others = fields.filter(|(_, value)| is_an_id(value)).map(|(name, _)| name).take(MOST_IDS);
    let own = addition.run.reading.field_of(Role::Id.name()).filter(|_| joins_some);
    others.chain([own.unwrap_or(Mapping::NONE)]).map(|field| Mapping::offer([(Role::Id, field)])).collect()
}

/// One input's chains, matched with those of the others.
struct Addition {
    input: usize,
    /// By the input that they go to: our chain and theirs.
    matches: std::collections::BTreeMap<usize, Vec<(usize, usize)>>,
    failures: Vec<String>,
    /// As a note names the key.
    by: String,
}

impl Addition {
    /// By id, unless the fields that number the chains on both sides match more of them.
    fn by_best_key(inputs: &[Input], input: usize, bases: &[usize], by_id: &ChainsById) -> Self {
        let plain = Self::match_up(inputs, input, by_id, None);
        let runs: Vec<&Run> = bases.iter().map(|&base| &inputs[base].run).collect();
        let joint =
            if plain.failures.is_empty() { None } else { JointKey::shared(&inputs[input].run, &runs) };
        let by_joint =
            joint.map(|key| Self::match_up(inputs, input, &places(inputs, bases, Some(&key)), Some(&key)));
        by_joint.filter(|it| it.failures.len() < plain.failures.len()).unwrap_or(plain)
    }

    /// Where either side is all joined, the other merely has more. Leftovers on both show that the ids may be others.
    fn leaves_many_of(&self, chains: usize) -> bool {
        let (joined, left) = (self.matches.values().map(Vec::len).sum::<usize>(), self.failures.len());
        let are_many = |left: usize| oddities::are_many(left, left + joined, oddities::RECORDS_PER_SKIPPED);
        are_many(left) && are_many(chains.saturating_sub(joined))
    }

    fn match_up(inputs: &[Input], input: usize, places: &ChainsById, joint: Option<&JointKey>) -> Self {
        let by = joint.map_or("id".to_owned(), |key| format!("`{}`", key.fields.join("` and `")));
        let mut addition = Self { input, matches: Default::default(), failures: Vec::new(), by };
        for (index, chain) in inputs[input].run.chains().iter().enumerate() {
            let Some(key) = key(&inputs[input], chain, joint) else {
                addition.failures.push(format!("chain {} has no id", index + 1));
                continue;
            };
            match places.get(&key) {
                None => {
                    addition.failures.push(format!("the id `{key}` matches no chain of the other inputs"))
                }
                Some(None) => addition
                    .failures
                    .push(format!("the id `{key}` matches several chains of the other inputs")),
                Some(&Some((base, theirs))) => match conflict(&inputs[base].run.chains()[theirs], chain) {
                    Some(conflict) => {
                        addition.failures.push(format!("the chain `{key}` {conflict} in the other input"))
                    }
                    None => addition.matches.entry(base).or_default().push((index, theirs)),
                },
            }
        }
        addition
    }

    fn apply(mut self, inputs: &mut [Input], options: &ReadOptions) {
        let (mut ours, marks) =
            (std::mem::take(&mut inputs[self.input].run), std::mem::take(&mut inputs[self.input].marks));
        let mut of_ours = std::mem::take(&mut inputs[self.input].remarks);
        let (mut remarks, mut drafts, mut knows_neutral) = (Remarks::default(), Vec::new(), false);
        let mut judges = Vec::new();
        for (&base, pairs) in &self.matches {
            let run = &inputs[base].run;
            // Another model's scores under the same name go by the name of their file.
            let is_taken =
                |scorer: &str| pairs.iter().any(|&(_, theirs)| run.chains()[theirs].track(scorer).is_some());
            let stem = ours.name.split('.').next().unwrap_or_default();
            let rename = |scorer: &str| {
                if is_taken(scorer) { format!("{scorer} ({stem})") } else { scorer.to_owned() }
            };
            let names: HashMap<&str, String> =
                ours.scorers().iter().map(|scorer| (&**scorer, rename(scorer))).collect();
            let is_labelled = pairs.iter().any(|&(_, theirs)| !run.chains()[theirs].labels.is_empty());
            // A judge that answered nothing has the labels' field all the same.
            let labels_field = run.reading.field_of(Role::Labels.name());
            let has_labels = ours.reading.fields.iter().any(|field| Some(&*field.path) == labels_field)
                || marks.iter().flatten().any(|(field, _)| !field.is_prediction)
                || ours.chains().iter().any(|chain| !chain.labels.is_empty());
            let judge = (is_labelled && has_labels && ours.scorers().is_empty())
                .then(|| judges_name(&ours, is_taken));
            if let Some(judge) = &judge {
                judges.push(judge.clone());
                knows_neutral |= run.chains().iter().any(|chain| chain.neutral_steps().next().is_some());
            }
            for &(index, theirs) in pairs {
                let (chain, own) = (run.chains()[theirs].clone(), &ours.chains()[index]);
                let mut marks = marks.get(index).cloned().unwrap_or_default();
                let chain = match &judge {
                    Some(judge) => {
                        for (field, _) in marks.iter_mut().filter(|(field, _)| !field.is_prediction) {
                            *field = Arc::new(MarkField {
                                path: judge.clone(),
                                is_prediction: true,
                                ..(**field).clone()
                            });
                        }
                        judged(chain, own, judge)
                    }
                    None => merged(chain, own, &names),
                };
                drafts.push((base, theirs, Pending { marks, ..Pending::default() }.with(chain)));
            }
            for (old, new) in &names {
                if let Some(model) = ours.model_of(old) {
                    inputs[base].run.record_scorer(new, &model);
                }
            }
        }
        let all = || drafts.iter().map(|(.., draft)| draft.marked());
        // A judge is asked to rate as the labels do, however seldom it says -1.
        let as_labelled = ReadOptions {
            wrong_label: options.wrong_label.or(knows_neutral.then_some(-1)),
            ..options.clone()
        };
        let bases = LabelBases::infer(all(), &as_labelled);
        bases.tell(all(), &as_labelled, &mut remarks);
        let (mut joined, mut changes) = (0, HashMap::<usize, Vec<(usize, Chain)>>::new());
        for (base, theirs, mut draft) in drafts {
            let id = draft.chain.id.clone();
            match bases.place_marks(&mut draft).and_then(|()| chain_file::checked(draft.chain, None)) {
                Ok(chain) => {
                    changes.entry(base).or_default().push((theirs, chain));
                    joined += 1;
                }
                Err(cause) => self.failures.push(format!("the chain `{id}`: {cause:#}")),
            }
        }
        let mut without = 0;
        for &base in self.matches.keys() {
            let changed = changes.remove(&base).unwrap_or_default();
            without += inputs[base].run.chains().len().saturating_sub(changed.len());
            inputs[base].run.change(|chains| {
                for (index, chain) in changed {
                    chains[index] = chain;
                }
            });
        }
        let Some(&first) = self.matches.keys().next() else { return };
        let mut said = format!(
            "{} of the {} of {} were joined by {}",
            count(joined),
            counted(ours.chains().len(), "record"),
            ours.name,
            self.by
        );
        if without > 0 {
            said += &format!("; it has nothing for {}", counted(without, "chain"));
        }
        if let Some(judge) = judges.first() {
            said += &format!(
                "; the chains have labels already, so these are the verdicts of the scorer `{judge}`"
            );
            // There may be twenty such files, each read as the labels are.
            (remarks.notes, remarks.meanings, of_ours) = Default::default();
            leave_only_verdicts(&mut ours.reading);
        }
        if self.failures.is_empty() {
            remarks.notes.push(Topic::Join.saying(said));
        } else {
            remarks.notes.push(Topic::Join.saying(format!(
                "{said}; the others are among the skipped, and --map {}:id=FIELD names another id",
                ours.name
            )));
        }
        remarks.notes.extend(of_ours.notes.iter().map(|note| note.of_file(&ours.name)));
        remarks.doubts.extend(of_ours.doubts);
        pass_on(&mut inputs[first], ours, self.failures, options, remarks);
    }
}

fn conflict(base: &Chain, addition: &Chain) -> Option<&'static str> {
    if !addition.steps.is_empty() && !base.steps.is_empty() && addition.steps != base.steps {
        return Some("has other steps");
    }
    let differs = !addition.problem.is_empty()
        && !base.problem.is_empty()
        && addition.problem.trim() != base.problem.trim()
        // An agent's problem is its whole request, and the question may stand beside it.
        && base.fields.iter().all(|(_, value)| value.as_str() != Some(&addition.problem));
    differs.then_some("has another problem")
}

/// The one that its records all state, or else its file's.
fn judges_name(run: &Run, is_taken: impl Fn(&str) -> bool) -> String {
    let stated = |key: &str| {
        let mut names = run.chains().iter().map(|chain| chain.fields.get(key)?.as_str());
        let first = names.next()??;
        names.all(|name| name == Some(first)).then_some(first)
    };
    let stem = run.name.rsplit_once('.').map_or(&*run.name, |(stem, _)| stem);
    // One model may have judged in several ways, which its files tell apart, as in `runs__model-thinking`.
    let with_variant = |name: &str| stem.find(name).map_or(name, |start| &stem[start..]).to_owned();
    match ["judge", "judge_model", "annotator", "evaluator"].into_iter().find_map(stated).map(with_variant) {
        Some(name) if is_taken(&name) => format!("{name} ({stem})"),
        Some(name) => name,
        None => stem.to_owned(),
    }
}

/// No other field of a judge's file has a role, so it does not matter which is its outcome.
fn leave_only_verdicts(reading: &mut HowRead) {
    let outcome = format!("{}=", Role::Correct.name());
    let names_outcome = |offer: &FieldChoice| offer.map.iter().any(|mapping| mapping.contains(&outcome));
    reading.questions.retain(|question| !question.offers.iter().all(names_outcome));
    (reading.roles, reading.unread) = Default::default();
}

/// With a list of the judge's labels as a scorer. Its word on the outcome, and all else that it wrote, is one field.
fn judged(mut base: Chain, verdicts: &Chain, judge: &str) -> Chain {
    let score = |step: usize| {
        let neutral = verdicts.is_neutral(step).then_some(NEUTRAL_SCORE);
        verdicts.label(step).map(f64::from).or(neutral).ok_or(Missing::NotJudged)
    };
    base.set_track(Track::new(judge, (0..verdicts.labels.len().max(base.step_count())).map(score).collect()));
    let outcome = verdicts.correct.map(|is_right| ("correct".to_owned(), is_right.into()));
    let written: super::Fields = verdicts.all_fields().chain(outcome).collect();
    let fields: super::Fields = base.all_fields().chain([(format!("by {judge}"), written.into())]).collect();
    (base.fields, base.nested) = (fields.into(), None);
    base.compact();
    base
}

/// What the base has already, it keeps.
fn merged(mut base: Chain, addition: &Chain, names: &HashMap<&str, String>) -> Chain {
    for track in &addition.tracks {
        let name = names.get(&*track.scorer).map_or(&*track.scorer, String::as_str);
        base.set_track(Track { scorer: name.into(), ..track.clone() });
    }
    if base.labels.is_empty() {
        base.labels.clone_from(&addition.labels);
        for step in addition.neutral_steps() {
            base.set_neutral(step);
        }
    }
    if base.problem.is_empty() {
        base.problem.clone_from(&addition.problem);
    }
    base.correct = base.correct.or(addition.correct);
    base.group = base.group.or_else(|| addition.group.clone());
    let mut fields: super::Fields = base.all_fields().collect();
    for (key, value) in addition.all_fields() {
        fields.entry(key).or_insert(value);
    }
    (base.fields, base.nested) = (fields.into(), None);
    base.compact();
    base
}

/// Passes on what was said of an input that is no longer one of its own.
fn pass_on(
    base: &mut Input,
    mut added: Run,
    failures: Vec<String>,
    options: &ReadOptions,
    mut remarks: Remarks,
) {
    let run = &mut base.run;
    let of_labels = if oddities::labels_of(run).is_some() { run.path.clone() } else { added.path.clone() };
    let place = prmscope_core::net::shareable(&added.path.to_string_lossy());
    run.skipped.append(&mut added.skipped);
    run.skipped.extend(failures.into_iter().map(|cause| Skipped { place: place.clone(), cause }));
    run.notes.extend(added.notes.iter().map(|note| format!("{}: {note}", added.name)));
    // Its fields are not this file's, and cannot be chosen for it.
    added.reading.fields.clear();
    run.reading.container += &format!(", joined with {}", added.name);
    run.reading.absorb(added.reading);
    oddities::check_labels(run, &options.for_input(&of_labels), &mut remarks);
    run.reading.questions.extend(remarks.take_questions(&of_labels));
    run.reading.meanings.append(&mut remarks.meanings);
    base.remarks.absorb(remarks);
    oddities::check(run, &mut base.remarks);
    run.reading.questions.extend(base.remarks.take_questions(&run.path));
}
