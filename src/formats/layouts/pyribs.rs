//! Archives that pyribs writes with `archive.data(return_type="pandas").to_csv()`.

use anyhow::{Context, Result, ensure};
use prmscope_core::chain::{Archive, ArchiveAxis, Chain, Elite, unravel};
use prmscope_core::text::numbers::compact;
use serde_json::Value;

use super::keys;
use crate::archives::{categorical, vector_fields};
use crate::grid_inference::{Sorted, fit_range, infer_dims};
use crate::remarks::{Topic, Warning};
use crate::shape::Flat;
use crate::{Fields, ReadOptions, Remarks, loose};

/// The last two are from older versions.
const MEASURE_PREFIXES: [&str; 3] = ["measures", "measure", "behavior"];

#[derive(PartialEq)]
pub struct Columns {
    measures: Vec<String>,
    /// One flat index, or in older versions one per axis.
    indexes: Vec<String>,
    /// The measures are words.
    is_categorical: bool,
    vector_fields: Vec<String>,
    chain_columns: Flat,
}

fn numbered(sample: &[&Fields], prefix: &str) -> Vec<String> {
    let keys = keys(sample);
    (0..).map(|axis| format!("{prefix}_{axis}")).take_while(|name| keys.contains(&name.as_str())).collect()
}

fn measures(sample: &[&Fields]) -> Vec<String> {
    MEASURE_PREFIXES
        .iter()
        .map(|prefix| numbered(sample, prefix))
        .find(|names| !names.is_empty())
        .unwrap_or_default()
}

pub fn has_measures(sample: &[&Fields]) -> bool {
    !measures(sample).is_empty()
}

impl Columns {
    pub fn recognise(sample: &[&Fields], options: &ReadOptions, remarks: &mut Remarks) -> Result<Self> {
        let measures = measures(sample);
        ensure!(
            measures.len() <= crate::limits::AXES,
            "it has more than the limit of {} measures",
            crate::limits::AXES
        );
        let indexes = if keys(sample).contains(&"index") {
            vec!["index".to_owned()]
        } else {
            numbered(sample, "index")
        };
        ensure!(
            indexes.len() <= 1 || indexes.len() == measures.len(),
            "it has {} index columns for {} measures",
            indexes.len(),
            measures.len()
        );
        // A stray word among numbers is a bad record.
        let holds_words = |name: &String| {
            let is_word = |value: &Value| {
                value.is_boolean() || value.is_string() && loose::number(value.clone()).is_err()
            };
            sample.iter().filter(|fields| fields.get(name).is_some_and(is_word)).count() * 2 > sample.len()
        };
        let is_categorical = measures.iter().any(holds_words);
        let vector_fields = vector_fields::among(&keys(sample));
        let mut gathered: Vec<Fields> = sample.iter().map(|&fields| fields.clone()).collect();
        for fields in &mut gathered {
            vector_fields::gather(fields, &vector_fields);
            fields.retain(|key, _| !measures.contains(key) && !indexes.contains(key));
        }
        let chain_columns = Flat::recognise(&gathered.iter().collect::<Vec<_>>(), options, remarks)?;
        Ok(Self { measures, indexes, is_categorical, vector_fields, chain_columns })
    }

    /// Until [`Self::place_elites`] has run, the elite's cell holds the file's indexes as they are.
    pub fn elite(&self, mut fields: Fields, index: usize) -> Result<Chain> {
        vector_fields::gather(&mut fields, &self.vector_fields);
        let (mut measures, mut words) = (Vec::new(), Vec::new());
        for name in &self.measures {
            match self.is_categorical {
                true => words.push((name, loose::require(&mut fields, name, word)?)),
                false => measures.push(loose::require(&mut fields, name, loose::finite)?),
            }
        }
        let cell = self
            .indexes
            .iter()
            .map(|name| loose::require(&mut fields, name, loose::index))
            .collect::<Result<Vec<usize>>>()?;
        ensure!(
            cell.iter().all(|&index| index < Archive::MAX_CELLS),
            "the index is over the limit of {} cells",
            Archive::MAX_CELLS
        );
        let objective = loose::require(&mut fields, "objective", loose::finite)?;
        fields.insert("objective".to_owned(), objective.into());
        let mut chain = self.chain_columns.chain(fields, index)?;
        chain.elite = Some(Box::new(Elite { objective, cell, measures }));
        for (name, word) in words {
            chain.fields.insert(name, word.into());
        }
        Ok(chain)
    }

    /// Works out the grid, which the file does not record, and gives each elite its cell in it.
    pub fn place_elites(
        &self,
        chains: &mut [Chain],
        options: &ReadOptions,
        notes: &mut Vec<Warning>,
    ) -> Result<Archive> {
        match self.is_categorical {
            true => categorical::place_elites(chains, &self.measures, options, notes),
            false => place_by_numbers(chains, options, notes),
        }
    }
}

fn word(value: Value) -> Result<String> {
    value.as_bool().map_or_else(|| loose::text(value), |truth| Ok(truth.to_string()))
}

fn measure_name(axis: usize) -> String {
    format!("measures_{axis}")
}

fn place_by_numbers(
    chains: &mut [Chain],
    options: &ReadOptions,
    notes: &mut Vec<Warning>,
) -> Result<Archive> {
    let mut elites: Vec<&mut Elite> =
        chains.iter_mut().filter_map(|chain| chain.elite.as_deref_mut()).collect();
    let Some(axis_count) = elites.first().map(|elite| elite.measures.len()) else {
        return Ok(Archive::default());
    };
    for (flag, given) in [("--dims", options.dims.len()), ("--ranges", options.ranges.len())] {
        ensure!(
            given == 0 || given == axis_count,
            "{flag} gives {given} axes, but the file has {axis_count} measures"
        );
    }
    let is_flat = elites[0].cell.len() <= 1;
    let flat: Vec<usize> =
        elites.iter().filter(|_| is_flat).filter_map(|elite| elite.cell.first().copied()).collect();
    let sorted: Vec<Sorted> =
        (0..axis_count).map(|axis| Sorted::new(elites.iter().map(|e| e.measures[axis]))).collect();
    let inferred = options.dims.is_empty();
    ensure!(inferred || !elites[0].cell.is_empty(), "--dims needs an `index` column, which the file lacks");
    let dims = match (inferred, is_flat) {
        (false, _) => Some(options.dims.clone()),
        (true, true) => infer_dims(&flat, &sorted),
        (true, false) => {
            (0..axis_count).map(|axis| elites.iter().map(|elite| elite.cell[axis] + 1).max()).collect()
        }
    };
    let Some(dims) = dims else {
        notes.push(
            Topic::Interpretation.saying(
                "the indices fit no grid, as in a CVT archive, so elites are binned by their measures",
            ),
        );
        elites.iter_mut().for_each(|elite| elite.cell.clear());
        return Ok(Archive { inferred, ..Archive::default() });
    };
    for (elite, &index) in elites.iter_mut().zip(&flat) {
        elite.cell = unravel(index, &dims)
            .with_context(|| format!("`index` {index} is outside the grid of --dims"))?;
    }

    let mut archive = Archive { inferred, ..Archive::default() };
    for (axis, &bins) in dims.iter().enumerate() {
        let name = measure_name(axis);
        ensure!(
            elites.iter().all(|elite| elite.cell[axis] < bins),
            "`index_{axis}` is outside the grid of --dims"
        );
        ensure!(
            !is_flat || sorted[axis].rises(|elite| elites[elite].cell[axis]),
            "--dims does not fit the file: bins would not rise with `{name}`; leave it out to have it inferred"
        );
        let points: Vec<(f64, usize)> =
            elites.iter().map(|elite| (elite.measures[axis], elite.cell[axis])).collect();
        let stated = options.ranges.get(axis).copied();
        if stated.is_some_and(|range| !crate::grid_inference::range_fits(&points, bins, range)) {
            notes.push(Topic::Interpretation.saying(format!(
                "with these --ranges, some `{name}` values lie outside the bins that `index` gives"
            )));
        }
        let range = stated.or_else(|| fit_range(&points, bins));
        archive.axes.push(ArchiveAxis { name, bins, range, ..ArchiveAxis::default() });
    }
    if inferred {
        notes.push(Topic::InferredGrid.saying(format!(
            "grid inferred as {}, the smallest that fits; --dims states it",
            archive.shape()
        )));
    }
    if options.ranges.is_empty() {
        let span = |axis: &ArchiveAxis| {
            axis.range
                .map_or("unknown".to_owned(), |(low, high)| format!("{} to {}", compact(low), compact(high)))
        };
        let spans: Vec<String> = archive.axes.iter().map(span).collect();
        notes.push(
            Topic::InferredRanges
                .saying(format!("ranges inferred as {}; --ranges states them", spans.join(", "))),
        );
    }
    Ok(archive)
}
