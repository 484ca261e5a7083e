//! From drafts to a run: what only all the records together can settle. The files of a folder settle it together.

use std::borrow::Borrow;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use prmscope_core::chain::{Aggregation, Archive, Chain, FieldChoice, OpenQuestion, Run, Skipped};
use prmscope_core::text::numbers::count;

use super::assembly::Assembly;
use super::draft::{Mark, MarkField};
use super::layouts::{Layout, name_splits};
use super::likeness::{self, Profile};
use super::marks::LabelBases;
use super::refusal::Refusal;
use super::remarks::Topic;
use super::{
    ReadOptions, Remarks, Role, chain_file, grid_inference, limits, oddities, recipes, repeats, rows, scale,
    training,
};

/// The key by which a header says that its chains' ids are only their places in the file that they came from.
const IDS_ARE_POSITIONS: &str = "ids_are_positions";

/// One file's records, read but not yet settled.
pub struct Parsed {
    path: PathBuf,
    /// Without credentials.
    shown: String,
    assembly: Assembly,
    is_outcome_dropped: bool,
}

/// A run, or a part of one that waits for another file.
pub struct Input {
    pub run: Run,
    /// Its warnings, which go onto the run once it is joined and pooled.
    pub(super) remarks: Remarks,
    /// Its chains can be matched with another file's by their ids.
    pub(super) has_ids: bool,
    /// For each chain, where the file has no steps to place them on.
    pub(super) marks: Vec<Vec<(Arc<MarkField>, Mark)>>,
    /// What to say if it is joined to nothing, where it has neither steps nor scores.
    pub(super) refusal: Option<Refusal>,
    /// The other results in the same folder, which must not be pooled with this one.
    pub(super) unlike: Vec<Input>,
}

impl Borrow<Run> for Input {
    fn borrow(&self) -> &Run {
        &self.run
    }
}

impl From<Run> for Input {
    fn from(run: Run) -> Self {
        Self {
            run,
            remarks: Remarks::default(),
            has_ids: true,
            marks: Vec::new(),
            refusal: None,
            unlike: Vec::new(),
        }
    }
}

impl Input {
    pub fn is_whole(&self) -> bool {
        self.refusal.is_none()
    }

    pub fn is_in_doubt(&self) -> bool {
        !self.is_whole() || !self.remarks.doubts.is_empty()
    }

    /// Whether the values of any scorer, here or in those that were read with it, were taken for probabilities.
    pub fn has_probabilities(&self) -> bool {
        let mut meanings = self.run.reading.meanings.iter().map(|(_, meaning)| meaning);
        meanings.any(|meaning| scale::means_probabilities(meaning))
            || self.unlike.iter().any(Self::has_probabilities)
    }

    /// For what shows only beside other inputs.
    pub(super) fn ask(&mut self, why: String, offers: Vec<FieldChoice>) {
        self.remarks.doubts.push(Topic::Interpretation.saying(why.clone()));
        self.run.reading.questions.push(OpenQuestion { file: self.run.path.clone(), why, offers });
    }

    pub fn drop_questions(&mut self) {
        self.run.reading.questions.clear();
        self.unlike.iter_mut().for_each(Self::drop_questions);
    }

    /// This one, and those that were read with it.
    pub fn with_unlike(mut self) -> Vec<Self> {
        let mut all = std::mem::take(&mut self.unlike);
        for other in &mut all {
            (other.run.choice, other.run.is_choice_kept) = (self.run.choice.clone(), self.run.is_choice_kept);
        }
        all.insert(0, self);
        all
    }

    pub fn into_run(mut self) -> Result<Run> {
        match self.refusal {
            Some(refusal) => Err(anyhow::Error::from(refusal).context(shown(&self.run.path))),
            None => {
                self.remarks.tell(&mut self.run);
                super::grading::grade(&mut self.run);
                training::take_outcomes_from_rewards(&mut self.run);
                Ok(self.run)
            }
        }
    }
}

pub(super) fn shown(path: &Path) -> String {
    prmscope_core::net::without_credentials(&path.to_string_lossy())
}

/// The path itself, unless it is a URL.
pub(super) fn without_secrets(path: &Path) -> PathBuf {
    if path.to_str().is_some_and(prmscope_core::net::is_url) { shown(path).into() } else { path.to_owned() }
}

/// An error names its file.
pub fn settle(mut files: Vec<Parsed>, options: &ReadOptions) -> Vec<Result<Input>> {
    for Parsed { assembly, .. } in files.iter_mut().filter(|file| file.assembly.header.is_none()) {
        if assembly.reading().is_some_and(|reading| reading.rows_are_steps()) {
            let chains =
                rows::gather_steps(assembly.drafts.take().collect(), options, &mut assembly.of_layout);
            assembly.drafts.append(chains);
        }
        repeats::count_once(&mut assembly.drafts, options, &mut assembly.of_layout);
    }
    // The labels of a file without steps are placed when it is joined.
    let with_steps = files.iter().filter(|file| file.assembly.of_layout.refusal.is_none());
    let bases = LabelBases::infer(with_steps.flat_map(|file| file.assembly.drafts.iter()), options);
    let pools = like_files(&files);
    for members in &pools {
        drop_copied_outcomes(&mut files, members);
    }
    let finish = |file: Parsed| {
        let shown = file.shown.clone();
        file.finish(&bases, options).context(shown)
    };
    let mut inputs: Vec<Result<Input>> = files.into_iter().map(finish).collect();
    for members in pools.iter().filter(|members| members.len() > 1) {
        let shards = inputs.iter_mut().enumerate().filter(|(file, _)| members.binary_search(file).is_ok());
        scale::compare_shards(shards.filter_map(|(_, input)| input.as_mut().ok()));
    }
    inputs
}

/// The numbers of the files, in groups that may be pooled.
fn like_files(files: &[Parsed]) -> Vec<Vec<usize>> {
    if files.len() == 1 {
        return vec![vec![0]];
    }
    let pools = likeness::pools(files.iter().map(Parsed::profile).collect());
    pools.into_iter().map(|pool| pool.members).collect()
}

/// Where a reward function returns a plain number, verl writes it as `score` and again as `acc`. In one file of a
/// training a true outcome may equal the reward too, so only all the files together can tell.
fn drop_copied_outcomes(files: &mut [Parsed], members: &[usize]) {
    let has_own_outcome = |file: &Parsed| {
        let reward = file.reward_copied_as_outcome();
        let repeats = |chain: &Chain, is_right: bool| match chain.aggregate(reward?, Aggregation::Last) {
            Ok(score) => Some(is_right == (score == 1.0)),
            Err(_) => Some(true),
        };
        file.chains()
            .any(|chain| chain.correct.is_some_and(|is_right| repeats(chain, is_right) != Some(true)))
    };
    if members.iter().any(|&file| has_own_outcome(&files[file])) {
        return;
    }
    for &file in members {
        let file = &mut files[file];
        let Some(reward) = file.reward_copied_as_outcome().map(str::to_owned) else { continue };
        for chain in file.assembly.drafts.chains_mut() {
            chain.correct = None;
        }
        file.is_outcome_dropped = true;
        file.assembly.of_layout.notes.push(Topic::Interpretation.saying(format!(
            "the field for the outcome only repeats the reward `{reward}`, so no outcome was read; --map correct=FIELD names one"
        )));
    }
}

/// Where the files of a folder are named after their training steps, and their records do not say.
pub(super) fn add_training_steps(folder: &Path, files: &mut [Parsed]) {
    let mut typical = Vec::new();
    for file in files.iter() {
        typical.push(match file.path.strip_prefix(folder) {
            Ok(path) => (path, training::typical(file.chains())),
            Err(_) => (file.path.as_path(), None),
        });
    }
    let steps = training::steps_of_files(&typical);
    if steps.iter().flatten().min() == steps.iter().flatten().max() {
        return;
    }
    for (Parsed { assembly, .. }, step) in files.iter_mut().zip(steps) {
        let Some(step) = step else { continue };
        for chain in assembly.drafts.chains_mut() {
            chain.fields.insert(training::STEP_FIELD, step.into());
        }
        assembly.of_container.notes.push(Topic::Interpretation.saying(format!(
            "the number in each file's path was read as its training step, and is the field `{}`",
            training::STEP_FIELD
        )));
    }
}

impl Parsed {
    pub(super) fn new(path: PathBuf, assembly: Assembly) -> Self {
        Self { shown: shown(&path), path, assembly, is_outcome_dropped: false }
    }

    fn chains(&self) -> impl Iterator<Item = &Chain> {
        self.assembly.drafts.iter().map(|(chain, _)| chain)
    }

    fn profile(&self) -> Profile<'_> {
        let Assembly { header, drafts, .. } = &self.assembly;
        let provenance = header.as_ref().map(|header| header.provenance.clone()).unwrap_or_default();
        Profile::new(&self.path, || self.chains(), &provenance, drafts.has_ids())
    }

    fn reward_copied_as_outcome(&self) -> Option<&str> {
        self.assembly.reading()?.reward_copied_as_outcome()
    }

    pub fn settle_alone(self, options: &ReadOptions) -> Result<Input> {
        settle(vec![self], options).pop().context("no input was given")?
    }

    fn name(&self) -> &str {
        let path = self.shown.trim_end_matches('/');
        let name = path.rsplit(['/', std::path::MAIN_SEPARATOR]).next().unwrap_or_default();
        if name == "-" { "standard input" } else { name }
    }

    /// Places the marks, and moves the chains that make no sense to the skipped records.
    fn sound_chains(
        &mut self,
        bases: &LabelBases,
        options: &ReadOptions,
        remarks: &mut Remarks,
    ) -> Vec<Chain> {
        let Assembly { drafts, skipped, header, .. } = &mut self.assembly;
        bases.tell(drafts.iter(), options, remarks);
        let archive = header.as_ref().and_then(|header| header.archive.as_ref());
        let (chains, unsound) = std::mem::take(drafts).into_chains(|mut draft| {
            let outcome = bases.place_marks(&mut draft).and_then(|()| check_limits(&draft.chain, archive));
            let checked = outcome.and_then(|()| chain_file::checked(draft.chain, header.as_ref()));
            checked.map_err(|cause| (draft.pending.place, format!("{cause:#}")))
        });
        skipped.extend(unsound);
        chains
    }

    fn check_any_is_read(&mut self, chains: &[Chain], options: &ReadOptions) -> Result<()> {
        let Assembly { skipped, header, .. } = &mut self.assembly;
        skipped.sort_by_key(|(place, _)| place.number());
        let has_none = chains.iter().all(crate::archives::is_empty_cell);
        match skipped.as_slice() {
            [] => ensure!(
                !has_none || header.is_some() || options.limit == Some(0) || options.is_growing,
                "the file holds no records"
            ),
            [(place, cause), rest @ ..] if options.strict || has_none && rest.is_empty() => {
                bail!("{place}: {cause}")
            }
            [(place, cause), ..] if has_none => {
                bail!("none of its {} records can be read; {place}: {cause}", count(skipped.len()))
            }
            [..] => {}
        }
        Ok(())
    }

    fn finish(mut self, bases: &LabelBases, options: &ReadOptions) -> Result<Input> {
        let mut remarks = std::mem::take(&mut self.assembly.of_container);
        remarks.absorb(std::mem::take(&mut self.assembly.of_layout));
        let header_disowns_ids = self.assembly.header.as_ref().is_some_and(|header| {
            header.provenance.get(IDS_ARE_POSITIONS).is_some_and(|value| *value == true)
        });
        let user_names_ids = options.maps(Role::Id);
        let has_ids = self.assembly.drafts.has_ids() && (user_names_ids || !header_disowns_ids);
        let Assembly { layout_name, drafts, .. } = &mut self.assembly;
        recipes::finish(layout_name.unwrap_or_default(), drafts.chains_mut(), options, &mut remarks.unread);
        let refusal = remarks.refusal.take();
        let (marks, mut chains): (_, Vec<Chain>) = match &refusal {
            Some(_) => self.assembly.drafts.take().map(|draft| (draft.pending.marks, draft.chain)).unzip(),
            None => (Vec::new(), self.sound_chains(bases, options, &mut remarks)),
        };
        if let Err(error) = self.check_any_is_read(&chains, options) {
            if options.strict || remarks.alternatives.is_empty() {
                return Err(error);
            }
            let offers = oddities::readings_that_may_fit(&remarks.alternatives, &remarks.roles);
            return Err(
                Refusal { offers, ..Refusal::new(&self.path, format!("{error:#}"), remarks.fields) }.into()
            );
        }
        let name = self.name().to_owned();
        let Assembly {
            container,
            layout_name,
            layout,
            header,
            skipped,
            damaged,
            oddities,
            step_file,
            options: with_recipe,
            ..
        } = self.assembly;
        let layout = layout.as_deref();
        if let [(place, cause), rest @ ..] = &oddities[..] {
            let more = if rest.is_empty() {
                String::new()
            } else {
                format!(" (and likewise in {} more)", rest.len())
            };
            remarks.notes.push(Topic::OddRecords.saying(format!("{place}: {cause}{more}")));
        }

        let (is_foreign, header) = (header.is_none(), header.unwrap_or_default());
        if is_foreign {
            let note = name_splits(&without_secrets(&self.path), &mut chains);
            remarks.notes.extend(note.map(|note| Topic::Interpretation.saying(note)));
        }
        let archive = match layout {
            Some(Layout::Archive(table)) => {
                Some(table.place_elites(&mut chains, header.archive, options, &mut remarks)?)
            }
            Some(_) | None => {
                header.archive.or_else(|| grid_inference::from_cells(&chains, &mut remarks.notes))
            }
        };
        if let Some(archive) = &archive {
            check_size(archive)?;
        }
        if let Some(layout) = layout {
            layout.finish(&mut chains);
        }
        if refusal.is_none() {
            chains.truncate(options.limit.unwrap_or(usize::MAX));
        }
        let is_shaped = is_foreign && matches!(layout, Some(Layout::Shaped(_)));
        if is_shaped {
            oddities::undo_mixed_groups(&mut chains, &remarks.roles);
        }
        let source = scale::Source {
            is_settled: !is_shaped,
            is_training: training::are_rewards(&without_secrets(&self.path), &chains),
        };
        scale::settle(&mut chains, source, options, &mut remarks);

        let mut run = Run::new(&name, chains);
        // A new run has notes only of the ids that it had to change.
        remarks.notes.splice(..0, run.notes.drain(..).map(|note| Topic::RepeatedIds.saying(note)));
        let file = prmscope_core::net::shareable(&self.shown);
        let located = |(place, cause)| Skipped { place: format!("{file}: {place}"), cause };
        run.skipped = skipped.into_iter().map(located).collect();
        run.format = layout_name.or(layout.map(Layout::name)).unwrap_or(chain_file::NAME);
        (run.path, run.archive, run.provenance) = (self.path, archive, header.provenance);
        (run.reading.container, run.reading.ids_are_positions) = (container, !has_ids);
        // Written out, the ids that we made up would look stated, and pair rows without text by their order.
        if !has_ids && run.archive.is_none() && run.chains().iter().any(|chain| !chain.has_text()) {
            run.provenance.insert(IDS_ARE_POSITIONS.to_owned(), true.into());
        }
        run.reading.step_files.extend(step_file);
        run.reading.roles = std::mem::take(&mut remarks.roles);
        run.reading.roles.extend(layout.into_iter().flat_map(Layout::roles));
        if self.is_outcome_dropped {
            run.reading.roles.retain(|(role, _)| role != Role::Correct.name());
        }
        if refusal.is_none() {
            oddities::check_skipped(&run, damaged, &with_recipe, &mut remarks)?;
            oddities::check(&run, &mut remarks);
        }
        if is_shaped && options.jq.is_none() && layout_name.is_none() {
            oddities::check_groups(&run, options, &mut remarks);
            oddities::check_labels(&run, options, &mut remarks);
        }
        run.reading.questions = remarks.take_questions(&run.path);
        run.reading.meanings = std::mem::take(&mut remarks.meanings);
        run.reading.unread = std::mem::take(&mut remarks.unread);
        run.reading.fields = std::mem::take(&mut remarks.fields);
        Ok(Input { run, remarks, has_ids, marks, refusal, unlike: Vec::new() })
    }
}

fn check_limits(chain: &Chain, archive: Option<&Archive>) -> Result<()> {
    ensure!(
        chain.step_count() <= limits::STEPS,
        "it has more than the limit of {} steps",
        count(limits::STEPS)
    );
    let archive = archive.filter(|archive| !archive.axes.is_empty() || !archive.centroids.is_empty());
    if let Some((archive, cell)) = archive.zip(chain.cell()) {
        ensure!(
            archive.holds(cell),
            "cell {cell:?} is outside the archive of {} cells",
            if archive.axes.is_empty() { count(archive.cell_count()) } else { archive.shape() }
        );
    }
    Ok(())
}

fn check_size(archive: &Archive) -> Result<()> {
    ensure!(
        archive.axes.len() <= limits::AXES,
        "the archive has more than the limit of {} axes",
        limits::AXES
    );
    ensure!(
        archive.cell_count() <= Archive::MAX_CELLS,
        "a grid of {} is over the limit of {} cells",
        archive.shape(),
        count(Archive::MAX_CELLS)
    );
    Ok(())
}
