//! Running each proposed reading, and asking which of them account for the file.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use prmscope_core::chain::{Chain, FieldChoice};

use super::names;
use super::nesting::Rows;
use super::roles::Assignment;
use super::steps::{self, Naming, StepsField};
use super::survey::{Column, Leaf, share};
use super::witnesses;
use crate::draft::{Draft, Mark, MarkField};
use crate::reading::Reading;
use crate::reading::cut::Cut;
use crate::reading::unfold::{Unfold, is_within};
use crate::refusal::Refusal;
use crate::remarks::Topic;
use crate::roles::{Mapping, Role};
use crate::{ReadOptions, Remarks};

/// A reading is run on so many rows of the sample.
const ROWS_RUN: usize = 48;
const MOST_OFFERS: usize = 5;
/// A text that is smaller than another by this factor is a detail beside it.
const DETAIL: f64 = 4.0;
/// So many lines of one text, cut to so many letters, are looked for in another.
const PROBES: usize = 12;
const PROBE_LETTERS: usize = 60;

/// A reading, and what came of running it.
pub struct Proposal {
    pub reading: Reading,
    pub remarks: Remarks,
    /// It takes a list of whole chains for steps, or repeats one text for each entry of a list.
    pub is_refuted: bool,
    naming: Naming,
    is_told: bool,
    is_aside: bool,
    /// The scores or labels are as many as its steps, or the wrong step is quoted from it.
    is_proven: bool,
    /// They stand in the same objects as its steps, so they could not be otherwise.
    is_gathered: bool,
    /// The shares of the records that give no chain, and of the chains with too many or too few scores.
    skipped: f64,
    misaligned: f64,
    /// Most of its chains have one.
    has_problem: bool,
    chains: f64,
    mean_steps: f64,
    /// The bytes of text that it uses in the whole sample, or where it has no text, its number of scores.
    size: f64,
    /// Its steps' text in the rows, and some lines of that.
    text: String,
    probes: Vec<String>,
    ends_in_verdicts: bool,
    collections: Vec<String>,
    other_cuts: Vec<Cut>,
    /// The texts that it leaves unread, the largest first.
    other_texts: Vec<String>,
    /// A text of many lines that is far longer than its steps, and has no role.
    longer_text: Option<String>,
    /// Most of its chains are only the start of another.
    counts_steps_twice: bool,
    /// Most of its chains begin with their problem.
    repeats_problem: bool,
    /// Its scores have a name that says so.
    has_named_scores: bool,
    /// A number that is named as an archive's objective might be.
    merit: Option<String>,
    /// The fields that could give a row's place in a chain.
    counters: Vec<String>,
    /// A list of which it reads nothing, though it has the name of a chain or most of the text.
    passed_over: Option<String>,
    listed: String,
}

impl Proposal {
    pub fn new(rows: &Rows<'_, '_>, steps: Option<&StepsField<'_, '_>>, options: &ReadOptions) -> Self {
        let assignment = Assignment::of(rows, steps, options);
        let is_text = |it: &&Column<'_>| {
            // The objects of a list also have ids, times and kinds, which are one word each.
            let is_list =
                it.shape.depth == 1 && (!it.is_gathered || it.texts().any(|text| text.contains(' ')));
            it.shape.leaf == Leaf::Text && it.shape.depth <= 1 && (it.is_prose() || it.has_lines() || is_list)
        };
        let mut other_texts: Vec<&Column<'_>> = assignment.without_role().filter(is_text).collect();
        other_texts.sort_by_key(|it| (usize::MAX - it.tally.text_bytes, &it.path));
        let dwarfs_steps = |it: &&&Column<'_>| {
            let is_longer = |steps: &StepsField<'_, '_>| {
                steps.column.mean_text_length() as f64 * DETAIL < it.mean_text_length() as f64
            };
            it.has_lines() && it.varies() && !rows.is_unchanged(it) && steps.is_some_and(is_longer)
        };
        let longer_text = other_texts.iter().find(dwarfs_steps).map(|it| it.path.clone());
        let mut counters = assignment.counters();
        counters.retain(|it| it.name.has(names::STEP) || it.is_unique());
        let counters = counters.iter().take(2).map(|it| it.path.clone()).collect();
        let Assignment { columns, mut remarks, .. } = assignment;
        let mut reading = Reading { unfolds: rows.nesting.unfolds.clone(), columns };
        if reading.columns.cut == Cut::at("\n\n") && reading.is_search_and_learn() {
            reading.columns.cut = Cut::Paragraphs;
        }
        let notes = reading.unfolds.iter().filter_map(Unfold::describe);
        remarks.notes.splice(..0, notes.map(|note| Topic::Interpretation.saying(note)));

        let run = rows.survey.records.iter().take(ROWS_RUN);
        let drafts: Vec<Draft> =
            run.clone().filter_map(|&row| reading.draft(row).ok().filter(is_sound)).collect();
        let chains = || drafts.iter().map(|draft| &draft.chain);
        let first_error = reading.columns.path_of(Role::FirstError);
        let is_quoted = first_error.is_some_and(|path| witnesses::base_shown(&drafts, path).is_some());
        let is_misaligned = |chain: &Chain| {
            let mut of_steps = chain.tracks.iter().filter(|track| !track.is_of_whole_chain).peekable();
            of_steps.peek().is_some() && of_steps.all(|track| track.scores.len() != chain.step_count())
        };
        let texts = || steps.into_iter().flat_map(|field| field.column.texts());
        let longest_line = |text: &str| {
            Some(text.lines().max_by_key(|line| line.len())?.trim().chars().take(PROBE_LETTERS).collect())
        };
        let stride = texts().count() / PROBES + 1;
        let scores = reading.columns.path_of(Role::Scores).and_then(|path| rows.survey.column(path));
        let size =
            steps.map(|it| it.column.tally.text_bytes).or(scores.map(|it| it.tally.leaves)).unwrap_or(0);
        let is_cut = |field: &&StepsField<'_, '_>| field.column.shape.depth == 0 && !reading.rows_are_steps();
        let has_most_text = |list: &Column<'_>| {
            let is_work = |it: &&Column<'_>| it.is_prose() && Naming::of_name(&it.name) < Naming::Problem;
            let inner = rows.survey.columns.iter().filter(|it| is_within(&it.path, &list.path));
            Naming::of_name(&list.name) < Naming::Problem
                && inner.filter(is_work).any(|it| it.tally.text_bytes as f64 > DETAIL * size as f64)
        };
        let is_passed_over = |list: &&Column<'_>| {
            list.is(1, Leaf::Object)
                && list.tally.longest_list > 1
                && !rows.is_unchanged(list)
                && !reading.columns.fields.iter().any(|field| is_within(&field.path, &list.path))
                && (steps.is_some() && has_most_text(list)
                    || steps.is_none_or(|field| field.naming >= Naming::Vague)
                        && scores.is_none()
                        && matches!(Naming::of_name(&list.name), Naming::Steps | Naming::Chain))
        };
        let text: String = texts().collect();
        let are_other_steps = |list: &&Column<'_>| {
            steps.is_some_and(|field| field.naming >= Naming::Vague)
                && list.is(1, Leaf::Text)
                && list.is_prose()
                && Naming::of(list) == Naming::Steps
                && reading.columns.fields.iter().all(|field| field.path != list.path)
                && share(list.texts().take(PROBES).map(|step| text.contains(step.trim()))) < 0.5
        };
        let is_start_of_another = |chain: &Chain| {
            let goes_on = |other: &Chain| {
                other.steps.len() > chain.steps.len() && other.steps.starts_with(&chain.steps)
            };
            chain.has_text() && chains().any(|other| other.problem == chain.problem && goes_on(other))
        };
        Self {
            passed_over: rows
                .columns()
                .find(|it| is_passed_over(it) || are_other_steps(it))
                .map(|list| list.path.clone()),
            longer_text,
            counts_steps_twice: share(chains().map(is_start_of_another)) > 0.5,
            repeats_problem: share(chains().map(repeats_problem)) > 0.5,
            has_named_scores: scores.is_some_and(|it| {
                it.name.ends_as_a_score() || it.name.anywhere("score reward prm prob probability logit")
            }),
            counters,
            merit: rows
                .columns()
                .find(|it| it.is(0, Leaf::Number) && it.name.has(names::MERIT))
                .map(|it| it.path.clone()),
            is_refuted: false,
            naming: steps.map_or(Naming::NoText, |field| field.naming),
            is_told: rows.nesting.told(Role::Steps).is_some(),
            is_aside: rows.nesting.is_aside(),
            is_proven: is_quoted || steps.is_some_and(StepsField::is_proven),
            is_gathered: steps.is_some_and(|field| field.column.is_gathered),
            skipped: 1.0 - rows.nesting.kept * drafts.len() as f64 / run.len().max(1) as f64,
            misaligned: share(chains().map(is_misaligned)),
            has_problem: share(chains().map(|chain| !chain.problem.is_empty())) >= 0.5,
            chains: rows.fields.len() as f64 * rows.nesting.rows_per_sampled,
            mean_steps: chains().map(|it| it.step_count()).sum::<usize>() as f64
                / chains().count().max(1) as f64,
            size: size as f64 * rows.nesting.rows_per_sampled,
            text,
            probes: texts().step_by(stride).filter_map(longest_line).collect(),
            ends_in_verdicts: steps.is_some_and(|field| steps::are_verdicts(field.column)),
            collections: rows.nesting.collections(),
            other_cuts: steps.filter(is_cut).map(|field| steps::cuts(field.column)).unwrap_or_default(),
            other_texts: other_texts.iter().take(MOST_OFFERS).map(|it| it.path.clone()).collect(),
            listed: rows.listed(),
            reading,
            remarks,
        }
    }

    fn has_any(&self, roles: &[Role]) -> bool {
        roles.iter().any(|&role| self.reading.columns.path_of(role).is_some())
    }

    fn steps(&self) -> Option<&str> {
        self.reading.columns.path_of(Role::Steps)
    }

    /// The field that makes its chains.
    pub fn lead(&self) -> Option<&str> {
        self.steps().or(self.reading.columns.path_of(Role::Scores))
    }

    fn gives_chains(&self) -> bool {
        self.has_any(&[Role::Steps, Role::Scores, Role::Objective])
    }

    fn is_scored(&self) -> bool {
        self.has_any(&[Role::Scores, Role::Prediction])
    }

    fn fits(&self) -> bool {
        self.skipped < 0.5
    }

    fn has_several_steps(&self) -> bool {
        self.mean_steps > 1.5
    }

    /// A text under a name that says little needs something else to show that it is a chain.
    fn is_explained(&self) -> bool {
        let has_labels = self.has_any(&Role::TRUTHS);
        let is_judged = has_labels || self.has_any(&[Role::Correct, Role::Objective]);
        match self.naming {
            // Retrieved passages, too, are a list of texts with a score for each.
            Naming::Vague | Naming::Unknown if self.is_gathered => has_labels,
            _ if self.is_proven => true,
            Naming::Unknown => {
                (self.has_problem || has_labels || self.is_scored()) && self.has_several_steps()
            }
            Naming::Vague => self.has_problem || is_judged || self.is_scored(),
            Naming::Brief => self.has_problem || is_judged,
            Naming::Chain => self.has_problem || has_labels || self.is_conversation(),
            // A training's log has rewards and accuracies too.
            Naming::NoText => {
                let is_of_chains =
                    self.has_several_steps() || self.has_problem || self.has_any(&[Role::Id, Role::Group]);
                self.has_any(&[Role::Objective])
                    || self.lead().is_some_and(|scores| Role::Scores.rank(scores).is_some())
                    || is_of_chains
                        && (self.has_named_scores || is_judged || self.has_any(&[Role::Prediction]))
            }
            _ => true,
        }
    }

    /// Turns that name their speakers leave no doubt of what they are.
    fn is_conversation(&self) -> bool {
        let is_of_steps =
            |it: &Unfold| matches!(it, Unfold::Turns { list, .. } if Some(list.as_str()) == self.steps());
        self.has_several_steps() && self.reading.unfolds.iter().any(is_of_steps)
    }

    /// Paths lose their start as lists are unfolded.
    fn reads_same_field_as(&self, other: &Self) -> bool {
        let [ours, theirs] = [self, other].map(|it| it.lead().and_then(|path| path.rsplit('.').next()));
        ours == theirs
    }

    fn holds_text_of(&self, other: &Self) -> bool {
        share(other.probes.iter().map(|probe| self.text.contains(probe))) >= 0.8
    }

    /// Whether `other`, which comes later in the order, could as well be the right reading.
    fn has_rival(&self, other: &Self) -> bool {
        let is_unnamed = self.naming >= Naming::Unknown;
        let is_part_of_ours = self.collections == other.collections
            && self.reading.columns.fields.iter().any(|field| Some(field.path.as_str()) == other.steps());
        if other.is_refuted || !other.gives_chains() || is_part_of_ours || other.is_aside && !is_unnamed {
            return false;
        }
        if !other.fits() && self.fits() {
            return other.naming < self.naming.min(Naming::Vague);
        }
        let is_detail = other.size * DETAIL < self.size;
        if self.is_conversation()
            && other.naming != Naming::NoText
            && other.size < self.size
            && !other.is_proven
        {
            return other.is_conversation() && !self.holds_text_of(other);
        }
        if other.naming == Naming::NoText {
            let has_the_scores = is_unnamed && other.is_scored() && !self.is_scored();
            return self.naming == Naming::NoText && !is_detail || !self.is_explained() || has_the_scores;
        }
        if self.naming == Naming::NoText {
            return other.naming <= Naming::Chain || other.has_several_steps() && other.misaligned < 0.5;
        }
        let is_judged = |it: &Self| it.is_scored() || it.has_any(&Role::TRUTHS);
        if is_judged(other) && !is_judged(self) && !is_detail
            || other.is_scored() && !self.is_scored() && !self.is_proven
        {
            return true;
        }
        if self.repeats_problem && !other.repeats_problem && !self.is_proven && self.holds_text_of(other) {
            return other.has_several_steps();
        }
        let has_as_many = (self.chains - other.chains).abs() <= 0.1 * self.chains;
        let (is_held, holds_ours) = (self.holds_text_of(other), other.holds_text_of(self));
        // One line that a longer text holds may be only its answer.
        let is_its_ending =
            !self.has_several_steps() && other.has_several_steps() && self.size * DETAIL < other.size;
        let is_cut_from_it = self.steps().zip(other.steps()).is_some_and(|(ours, theirs)| {
            self.naming == Naming::Steps && self.has_several_steps() && ours.starts_with(theirs)
        });
        let is_copy = is_cut_from_it || if holds_ours { has_as_many && !is_its_ending } else { is_held };
        if is_copy || is_detail && other.naming >= self.naming {
            return false;
        }
        // The same text, as other chains.
        if is_held && holds_ours {
            return self.reads_same_field_as(other);
        }
        if self.is_proven && !other.is_proven {
            let is_weak = is_unnamed
                || self.is_gathered
                    && (self.naming == Naming::Vague || !is_detail && other.has_several_steps());
            return is_weak && other.naming < self.naming;
        }
        let has_more_chains = other.chains > self.chains && other.size > 2.0 * self.size;
        let is_settled_by_name =
            self.naming == Naming::Own || self.naming == Naming::Steps && is_judged(self);
        // A `solution` beside a response is the reference, unless somebody has looked for its errors.
        let is_reference = other.naming == Naming::Vague && !self.has_any(&[Role::FirstError, Role::Wrong]);
        let could_be_ours = other.has_several_steps()
            && (self.naming >= Naming::Vague || other.naming == Naming::Vague || other.size > self.size);
        other.naming <= self.naming
            || has_more_chains
            || could_be_ours && !is_settled_by_name && !is_reference
    }

    /// The flags that ask for it, and for none of the `others`.
    fn flags(&self, steps: Option<&str>, others: &[Self]) -> FieldChoice {
        let goes_deeper = |other: &Self| {
            other.collections.len() > self.collections.len()
                && other.collections.starts_with(&self.collections)
        };
        let has_sections = self.reading.unfolds.iter().any(|it| matches!(it, Unfold::Sections { .. }));
        let stops =
            has_sections || others.iter().any(|other| goes_deeper(other) && self.reads_same_field_as(other));
        let records = self.collections.iter().map(String::as_str).chain(stops.then_some(Mapping::NONE));
        let steps = format!("steps={}", steps.unwrap_or(Mapping::NONE));
        FieldChoice::mapping(records.map(|path| format!("records={path}")).chain([steps]))
    }

    /// Its flags with those that make a step of each row, if a row has no more than one.
    fn as_one_step_each(&self, flags: &FieldChoice) -> Vec<FieldChoice> {
        let with = |counter: &String| {
            let index = Mapping::new(Role::StepIndex, counter).to_string();
            FieldChoice::mapping(flags.map.iter().cloned().chain([index]))
        };
        self.counters.iter().filter(|_| !self.has_several_steps()).map(with).collect()
    }

    fn describe(&self) -> String {
        let each = self.collections.last().map(|list| format!(" in each of `{list}`")).unwrap_or_default();
        self.steps().map_or("no text".to_owned(), |steps| format!("`{steps}`")) + &each
    }
}

fn repeats_problem(chain: &Chain) -> bool {
    let opening = chain.problem.trim().lines().next().unwrap_or_default();
    !opening.is_empty() && chain.steps.first().is_some_and(|step| step.starts_with(opening))
}

fn is_sound(Draft { chain, pending }: &Draft) -> bool {
    let has_all_labels =
        chain.labels.is_empty() || chain.labels.len() == chain.step_count() || pending.labels_may_stop;
    let is_past_the_end = |(field, mark): &(Arc<MarkField>, Mark)| {
        let counts_steps =
            chain.has_text() && chain.trajectory.is_empty() && !field.is_prediction && !field.is_of_rows;
        counts_steps && matches!(mark, Mark::FirstError(number) if *number > chain.step_count() as i64)
    };
    !pending.marks.iter().any(is_past_the_end)
        && (chain.has_text() || !chain.tracks.is_empty() || chain.elite.is_some())
        && has_all_labels
}

/// What came of running them goes first. Names order those of which the same came.
fn sort(proposals: &mut [Proposal]) {
    let mut largest = std::collections::BTreeMap::<Naming, f64>::new();
    for it in proposals.iter().filter(|it| !it.is_refuted) {
        largest.entry(it.naming).and_modify(|size| *size = size.max(it.size)).or_insert(it.size);
    }
    proposals.sort_by_cached_key(|it| {
        let is_minor = largest.get(&it.naming).is_some_and(|largest| it.size * 2.0 < *largest);
        let is_ill_named = it.naming >= Naming::Vague && it.naming < Naming::NoText;
        let is_proven = it.is_proven && !(is_ill_named && it.is_gathered);
        let is_misfit = is_ill_named && it.misaligned >= 0.5;
        let is_one_line =
            it.naming >= Naming::Vague && (!it.has_several_steps() || it.naming > Naming::Unknown);
        let outcome =
            (!it.gives_chains(), it.is_refuted, it.is_aside, !it.fits(), !is_proven, is_misfit, is_one_line);
        let usual = it.steps().and_then(|path| Role::Steps.rank(path)).unwrap_or(usize::MAX);
        (
            outcome,
            it.naming,
            is_minor,
            !it.is_scored(),
            it.reading.unfolds.len(),
            usual,
            it.lead().map(str::to_owned),
        )
    });
}

/// The likeliest whose text, if it has any, is known to be a chain's.
pub fn plainest(mut proposals: Vec<Proposal>) -> Option<Proposal> {
    sort(&mut proposals);
    let place = proposals.iter().position(|it| it.naming != Naming::Unknown || it.is_proven).unwrap_or(0);
    proposals.into_iter().nth(place)
}

/// The likeliest, with a question among its remarks unless it alone accounts for the file.
pub fn choose(path: &Path, mut proposals: Vec<Proposal>) -> Result<Proposal> {
    sort(&mut proposals);
    let could_be_chains = |it: &Proposal| it.naming != Naming::Unknown || it.is_explained();
    if !proposals.iter().any(|it| it.gives_chains() && could_be_chains(it) && !it.is_refuted || it.is_told) {
        return part_or_refusal(path, proposals);
    }
    let (best, others) = proposals.split_first().context("it has no records")?;
    let flags_of = |it: &Proposal| it.flags(it.steps(), &proposals);
    let own = flags_of(best);
    let rivals: Vec<&Proposal> = others.iter().filter(|it| best.has_rival(it)).take(MOST_OFFERS).collect();

    // All that is worth trying, should the whole file not bear the reading out.
    let cuts =
        best.other_cuts.iter().filter(|cut| **cut != best.reading.columns.cut).filter_map(Cut::separator);
    let mut alternatives = vec![own.clone()];
    alternatives.extend(cuts.map(|cut| FieldChoice { step_separator: Some(cut.to_owned()), ..own.clone() }));
    alternatives.extend(others.iter().filter(|it| it.gives_chains() && !it.is_refuted).map(flags_of));
    alternatives.extend(best.other_texts.iter().map(|text| best.flags(Some(text), &proposals)));
    alternatives.truncate(MOST_OFFERS);
    alternatives.extend(best.is_scored().then(|| best.flags(None, &proposals)));

    let question: Option<(String, Vec<FieldChoice>)> = if let Some(rival) = rivals.first() {
        let why = format!("the chains could be {} or {}", best.describe(), rival.describe());
        let mut offers: Vec<FieldChoice> =
            std::iter::once(own.clone()).chain(rivals.into_iter().map(flags_of)).collect();
        // What a search tried on its way, or a list's small parts, may hide the record's own text.
        let is_of_record =
            |it: &&Proposal| it.collections.is_empty() && !it.is_gathered && it.fits() && !it.is_refuted;
        let of_record = others.iter().filter(is_of_record).filter(|it| it.naming <= Naming::Vague);
        let of_record = of_record.max_by(|one, other| one.size.total_cmp(&other.size)).map(flags_of);
        let is_nested = !best.collections.is_empty() || best.is_gathered;
        offers.extend(of_record.filter(|it| is_nested && !offers.contains(it)));
        // Where nothing speaks for the likeliest, a text that its name has set aside is as good.
        if !best.is_explained() {
            let critique = best.reading.columns.path_of(Role::Critique);
            let texts = best.other_texts.iter().map(String::as_str).chain(critique);
            offers.extend(texts.map(|text| best.flags(Some(text), &proposals)));
        }
        Some((why, offers))
    } else if best.is_told {
        None
    } else if best.ends_in_verdicts {
        Some((
            format!("{} ends as a judge's reply does, so it may not be the chain", best.describe()),
            alternatives.clone(),
        ))
    } else if let Some(list) = &best.passed_over
        && !best.is_proven
        && !best.is_conversation()
    {
        Some((format!("the chains could be {} or `{list}`", best.describe()), alternatives.clone()))
    } else if best.counts_steps_twice && !best.is_scored() && !best.has_any(&Role::TRUTHS) {
        let why = format!("most chains from {} are only the start of another", best.describe());
        Some((why, alternatives.clone()))
    } else if let Some(longer) = &best.longer_text
        && best.naming >= Naming::Vague
        && !best.has_several_steps()
        && !best.reading.rows_are_steps()
    {
        let why = format!("{} is one line, so the chain may be in `{longer}`", best.describe());
        Some((why, vec![best.flags(Some(longer), &proposals), own.clone()]))
    } else if best.is_aside || !best.is_explained() {
        let why = match (best.steps(), best.lead()) {
            (None, Some(scores)) => format!("nothing shows that `{scores}` holds the scores of chains"),
            _ => format!("nothing shows that {} holds the chains", best.describe()),
        };
        Some((why, alternatives.clone()))
    } else {
        None
    };
    let mut best = proposals.swap_remove(0);
    if let Some((why, mut offers)) = question {
        offers.extend(best.as_one_step_each(&own));
        offers.dedup();
        best.remarks.doubts.insert(0, Topic::Interpretation.saying(why).offering(offers));
    }
    if !best.is_told {
        best.remarks.alternatives = alternatives;
    }
    Ok(best)
}

/// A file that has no chain by itself may still be joined to one that has.
fn part_or_refusal(path: &Path, proposals: Vec<Proposal>) -> Result<Proposal> {
    let mut offers: Vec<FieldChoice> = Vec::new();
    let with_steps =
        proposals.iter().filter(|it| it.gives_chains()).map(|it| it.flags(it.steps(), &proposals));
    let bare = proposals.iter().position(|it| !it.gives_chains()).unwrap_or(0);
    let part = &proposals[bare];
    for offer in with_steps.chain(part.other_texts.iter().map(|text| part.flags(Some(text), &proposals))) {
        if offers.len() < MOST_OFFERS && !offers.contains(&offer) {
            offers.push(offer);
        }
    }
    offers.extend(part.merit.iter().map(|merit| Mapping::offer([(Role::Objective, merit)])));
    let advice = if offers.is_empty() { "; --map steps=NAME names another field" } else { "" };
    let cause = format!("a record needs `steps`, `scores` or `objective` (found {}{advice})", part.listed);
    let refusal = Refusal { offers, ..Refusal::new(path, cause, part.remarks.fields.clone()) };
    let has_part =
        part.has_any(&Role::TRUTHS) || part.has_any(&[Role::Correct, Role::Prediction, Role::Problem]);
    if !has_part || !part.has_any(&[Role::Id, Role::Group]) {
        return Err(refusal.into());
    }
    let mut part = proposals.into_iter().nth(bare).context("it has no records")?;
    part.remarks.refusal = Some(refusal);
    Ok(part)
}
