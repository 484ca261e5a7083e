//! Archives that pyribs writes with `archive.data(return_type="pandas").to_csv()`.

use anyhow::{Context, Result, ensure};

use super::grid_inference::{Sorted, fit_range, infer_dims};
use super::{Fields, ReadOptions, loose, processbench};
use crate::chain::{Archive, ArchiveAxis, Chain, Elite, unravel};
use crate::text::figures::compact;

pub(super) struct Columns {
    measures: Vec<String>,
    chain_columns: processbench::Columns,
}

impl Columns {
    pub fn recognise(sample: &[&Fields], notes: &mut Vec<String>) -> Self {
        let keys = processbench::keys(sample);
        let measures = (0..).map(measure_name).take_while(|name| keys.contains(&name.as_str())).collect();
        Self { measures, chain_columns: processbench::Columns::recognise(sample, notes) }
    }

    /// Until [`place_elites`] has run, the elite's cell holds pyribs' flat index.
    pub fn elite(&self, mut fields: Fields, index: usize) -> Result<Chain> {
        let measures = self.measures.iter().map(|name| loose::require(&mut fields, name, loose::finite));
        let measures = measures.collect::<Result<Vec<f64>>>()?;
        let flat = loose::require(&mut fields, "index", loose::index)?;
        ensure!(
            flat < Archive::MAX_CELLS,
            "`index` {flat} is over the limit of {} cells",
            Archive::MAX_CELLS
        );
        let objective = loose::require(&mut fields, "objective", loose::finite)?;
        fields.insert("objective".to_owned(), objective.into());
        let mut chain = self.chain_columns.chain(fields, index)?;
        chain.elite = Some(Box::new(Elite { objective, cell: vec![flat], measures }));
        Ok(chain)
    }
}

fn measure_name(axis: usize) -> String {
    format!("measures_{axis}")
}

/// Works out the grid, which the file does not record, and gives each elite its cell in it.
pub(super) fn place_elites(
    chains: &mut [Chain],
    options: &ReadOptions,
    notes: &mut Vec<String>,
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
    let flat: Vec<usize> = elites.iter().map(|elite| elite.cell[0]).collect();
    let sorted: Vec<Sorted> =
        (0..axis_count).map(|axis| Sorted::new(elites.iter().map(|e| e.measures[axis]))).collect();
    let inferred = options.dims.is_empty();
    let dims = if inferred { infer_dims(&flat, &sorted) } else { Some(options.dims.clone()) };
    let Some(dims) = dims else {
        notes.push(
            "the indices fit no grid, as in a CVT archive, so elites are binned by their measures".to_owned(),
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
            sorted[axis].rises(|elite| elites[elite].cell[axis]),
            "--dims does not fit the file: bins would not rise with `{name}`; leave it out to have it inferred"
        );
        let points: Vec<(f64, usize)> =
            elites.iter().map(|elite| (elite.measures[axis], elite.cell[axis])).collect();
        let stated = options.ranges.get(axis).copied();
        if stated.is_some_and(|range| !super::grid_inference::range_fits(&points, bins, range)) {
            notes.push(format!(
                "with these --ranges, some `{name}` values lie outside the bins that `index` gives"
            ));
        }
        let range = stated.or_else(|| fit_range(&points, bins));
        archive.axes.push(ArchiveAxis { name, bins, range, ..ArchiveAxis::default() });
    }
    if inferred {
        notes.push(format!("grid inferred as {}, the smallest that fits; --dims states it", archive.shape()));
    }
    if options.ranges.is_empty() {
        let span = |axis: &ArchiveAxis| {
            axis.range
                .map_or("unknown".to_owned(), |(low, high)| format!("{} to {}", compact(low), compact(high)))
        };
        let spans: Vec<String> = archive.axes.iter().map(span).collect();
        notes.push(format!("ranges inferred as {}; --ranges states them", spans.join(", ")));
    }
    Ok(archive)
}
