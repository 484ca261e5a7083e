//! From the cells as a table has them to a grid, and to each elite's place in it.

use std::collections::{BTreeSet, HashMap, HashSet};

use anyhow::{Context, Result, bail, ensure};
use prmscope_core::chain::{Archive, ArchiveAxis, Chain, Elite, FieldChoice, unravel};
use prmscope_core::text::numbers::{compact, count, counted};
use serde_json::Value;

use super::columns::{is_fraction, number};
use super::roles::{Roles, names_a_whole_cell};
use super::stated::Stated;
use crate::grid_inference::{Categories, Sorted, bin_of, fit_range, infer_dims, range_fits};
use crate::remarks::Topic;
use crate::{Mapping, ReadOptions, Remarks, Role, jq, loose};

/// The field in which a cell of words or fractions waits until all are known. No record's own field keeps this name.
const WAITING: &str = "cell";

fn bin(part: &Value) -> Option<usize> {
    loose::index(part.clone()).ok().filter(|&bin| bin < Archive::MAX_CELLS)
}

pub fn hold_cell(chain: &mut Chain, parts: Vec<Value>) {
    match (parts.iter().map(bin).collect(), &mut chain.elite) {
        (Some(bins), Some(elite)) => elite.cell = bins,
        _ => chain.fields.insert(WAITING, Value::from(parts).to_string().into()),
    }
}

/// A stand-in for a cell that is listed without an elite, if its parts are so many bins.
pub fn empty_cell(parts: impl Iterator<Item = Value>, width: usize) -> Option<Chain> {
    let cell: Vec<usize> = parts.map(|part| bin(&part)).collect::<Option<_>>()?;
    let elite = Box::new(Elite { objective: f64::NAN, cell, measures: Vec::new() });
    (width > 0 && elite.cell.len() == width).then(|| Chain { elite: Some(elite), ..Chain::default() })
}

pub fn is_empty_cell(chain: &Chain) -> bool {
    chain.elite.as_ref().is_some_and(|elite| elite.objective.is_nan())
}

pub fn take_empty_cells(chains: &mut Vec<Chain>) -> Vec<Vec<usize>> {
    chains.extract_if(.., |chain| is_empty_cell(chain)).filter_map(|chain| Some(chain.elite?.cell)).collect()
}

pub fn place_elites(
    chains: &mut [Chain],
    empty_cells: &[Vec<usize>],
    roles: &Roles,
    stated: &Stated,
    options: &ReadOptions,
    remarks: &mut Remarks,
) -> Result<Archive> {
    let written = take_waiting_cells(chains);
    let elites: Vec<&mut Elite> = chains.iter_mut().filter_map(|chain| chain.elite.as_deref_mut()).collect();
    let Some(first) = elites.first() else { return Ok(Archive::default()) };
    let is_even = elites.iter().all(|elite| elite.measures.len() == first.measures.len());
    let measure_count = if is_even { first.measures.len() } else { 0 };
    let mut placing = Placing { elites, empty_cells, measure_count, roles, stated, options, remarks };
    let archive = match written {
        Some(_) if !options.dims.is_empty() || !options.ranges.is_empty() => {
            bail!("--dims and --ranges do not apply, since its cells are not numbers of bins")
        }
        Some(cells) => placing.by_words(&cells),
        None if roles.cell.is_empty() => placing.by_measures()?,
        None => placing.by_bins()?,
    };
    placing.tell_of_members(&archive);
    Ok(archive)
}

/// Every elite's cell as it was written, if some are more than numbers of bins.
fn take_waiting_cells(chains: &mut [Chain]) -> Option<Vec<Vec<Value>>> {
    chains.iter().find(|chain| chain.elite.is_some() && chain.fields.get(WAITING).is_some())?;
    let mut cells = Vec::new();
    for chain in chains {
        let Some(elite) = &chain.elite else { continue };
        let waiting = chain.fields.get(WAITING).and_then(|text| serde_json::from_str(text.as_str()?).ok());
        cells.push(waiting.unwrap_or_else(|| elite.cell.iter().map(|&bin| bin.into()).collect()));
        chain.fields = chain.fields.keeping(|key| key != WAITING);
    }
    Some(cells)
}

struct Placing<'a> {
    elites: Vec<&'a mut Elite>,
    empty_cells: &'a [Vec<usize>],
    /// 0 unless every elite has as many.
    measure_count: usize,
    roles: &'a Roles,
    stated: &'a Stated,
    options: &'a ReadOptions,
    remarks: &'a mut Remarks,
}

impl Placing<'_> {
    fn note(&mut self, topic: Topic, sentence: impl Into<String>) {
        self.remarks.notes.push(topic.saying(sentence));
    }

    fn axis_names(&self, axis_count: usize) -> Vec<String> {
        let Roles { cell, measures, is_pyribs, .. } = self.roles;
        let numbered = |stem: &str| (0..axis_count).map(|axis| format!("{stem}_{axis}")).collect();
        if *is_pyribs {
            return numbered("measures");
        }
        let has_own_columns = cell.len() == axis_count && !cell.iter().any(|path| names_a_whole_cell(path));
        self.stated.names(axis_count).unwrap_or_else(|| match has_own_columns {
            true => cell.clone(),
            false if measures.len() == axis_count && cell.len() < axis_count => measures.clone(),
            false => numbered("cell"),
        })
    }

    fn check_flags(&self, axis_count: usize) -> Result<()> {
        let what = if self.measure_count == axis_count { "measures" } else { "axes" };
        for (flag, given) in [("--dims", self.options.dims.len()), ("--ranges", self.options.ranges.len())] {
            ensure!(
                given == 0 || given == axis_count,
                "{flag} gives {given} axes, but the file has {axis_count} {what}"
            );
        }
        Ok(())
    }

    /// There is a grid only if both its bins and its ranges are given.
    fn by_measures(&mut self) -> Result<Archive> {
        self.check_flags(self.measure_count)?;
        let (names, options) = (self.axis_names(self.measure_count), self.options);
        let dims =
            given(&options.dims).or_else(|| self.stated.dims(&names, |dims| dims.len() == names.len()));
        let ranges = given(&options.ranges).or_else(|| self.stated.ranges(&names));
        let Some((dims, ranges)) = dims.zip(ranges).filter(|_| self.measure_count > 0) else {
            ensure!(
                options.dims.is_empty(),
                "--dims needs an `index` column, which the file lacks, or --ranges"
            );
            if self.measure_count > 0 {
                self.note(Topic::InferredGrid, "it names no cells, so each record is an elite at its measures; --dims with --ranges puts them in a grid");
            }
            return Ok(Archive { inferred: true, ..Archive::default() });
        };
        for elite in &mut self.elites {
            elite.cell =
                (0..dims.len()).map(|axis| bin_of(elite.measures[axis], dims[axis], ranges[axis])).collect();
        }
        let axis = |(axis, name): (usize, String)| ArchiveAxis {
            name,
            bins: dims[axis],
            range: Some(ranges[axis]),
            ..ArchiveAxis::default()
        };
        Ok(Archive { axes: names.into_iter().enumerate().map(axis).collect(), ..Archive::default() })
    }

    fn listed_cells(&self) -> impl Iterator<Item = &Vec<usize>> {
        self.elites.iter().map(|elite| &elite.cell).chain(self.empty_cells)
    }

    fn sorted(&self, axis: usize) -> Sorted {
        Sorted::new(self.elites.iter().map(|elite| elite.measures[axis]))
    }

    fn by_bins(&mut self) -> Result<Archive> {
        let is_flat =
            matches!(&self.roles.cell[..], [only] if self.roles.cell_width == 1 && names_a_whole_cell(only));
        let grid = if is_flat { self.unravelled()? } else { Some(self.smallest_or_stated()?) };
        let Some((dims, inferred)) = grid else {
            self.note(
                Topic::Interpretation,
                "the indices fit no grid, as in a CVT archive, so elites are binned by their measures",
            );
            return Ok(Archive { inferred: true, ..Archive::default() });
        };
        let names = self.axis_names(dims.len());
        let stated_ranges =
            given(&self.options.ranges).or_else(|| self.stated.ranges(&names).filter(|_| !inferred));
        let mut archive = Archive { inferred, ..Archive::default() };
        for (axis, name) in names.into_iter().enumerate() {
            let (bins, mut range) = (dims[axis], stated_ranges.as_ref().map(|ranges| ranges[axis]));
            let bin = |elite: usize| self.elites[elite].cell[axis];
            let follows_measure = self.measure_count == dims.len() && self.sorted(axis).rises(bin);
            ensure!(
                follows_measure || !is_flat || self.options.dims.is_empty() || self.measure_count == 0,
                "--dims does not fit the file: bins would not rise with `{name}`; leave it out to have it inferred"
            );
            if follows_measure {
                let points: Vec<(f64, usize)> =
                    self.elites.iter().map(|it| (it.measures[axis], it.cell[axis])).collect();
                if range.is_some_and(|range| !range_fits(&points, bins, range)) {
                    let said = format!(
                        "with these ranges, some `{name}` values lie outside the bins that the file gives"
                    );
                    self.note(Topic::Interpretation, said);
                }
                range = range.or_else(|| fit_range(&points, bins));
            }
            archive.axes.push(ArchiveAxis { name, bins, range, ..ArchiveAxis::default() });
        }
        if inferred {
            let said =
                format!("grid inferred as {}, the smallest that fits; --dims states it", archive.shape());
            self.note(Topic::InferredGrid, said);
        }
        if stated_ranges.is_none() && archive.axes.iter().any(|axis| axis.range.is_some()) {
            let span = |axis: &ArchiveAxis| {
                axis.range.map_or("unknown".to_owned(), |(low, high)| {
                    format!("{} to {}", compact(low), compact(high))
                })
            };
            let spans: Vec<String> = archive.axes.iter().map(span).collect();
            self.note(
                Topic::InferredRanges,
                format!("ranges inferred as {}; --ranges states them", spans.join(", ")),
            );
        }
        Ok(archive)
    }

    /// Turns each cell's number into its bins. Gives the grid and whether it was inferred, or `None` if none fits.
    fn unravelled(&mut self) -> Result<Option<(Vec<usize>, bool)>> {
        if self.measure_count > 0 {
            self.check_flags(self.measure_count)?;
        }
        let flat: Vec<usize> = self.elites.iter().map(|elite| elite.cell[0]).collect();
        let largest = self.listed_cells().map(|cell| cell[0]).max().unwrap_or(0);
        let sorted: Vec<Sorted> = (0..self.measure_count).map(|axis| self.sorted(axis)).collect();
        let fits = |dims: &[usize]| {
            let rises = |(axis, sorted): (usize, &Sorted)| {
                sorted.rises(|elite| unravel(flat[elite], dims).map_or(0, |cell| cell[axis]))
            };
            unravel(largest, dims).is_some()
                && (sorted.is_empty() || dims.len() == sorted.len() && sorted.iter().enumerate().all(rises))
        };
        let names = self.axis_names(self.measure_count.max(1));
        let stated = given(&self.options.dims).or_else(|| self.stated.dims(&names, fits));
        let inferred = stated.is_none();
        let smallest =
            || if sorted.is_empty() { Some(vec![largest + 1]) } else { infer_dims(&flat, &sorted) };
        let Some(dims) = stated.or_else(smallest) else { return Ok(None) };
        self.check_flags(dims.len())?;
        for (elite, &index) in self.elites.iter_mut().zip(&flat) {
            elite.cell = unravel(index, &dims)
                .with_context(|| format!("`{}` {index} is outside the grid of --dims", self.roles.cell[0]))?;
        }
        Ok(Some((dims, inferred)))
    }

    /// The grid of cells that have a bin for each axis, and whether it was inferred.
    fn smallest_or_stated(&mut self) -> Result<(Vec<usize>, bool)> {
        let axis_count = self.roles.cell_width;
        self.check_flags(axis_count)?;
        let last = |axis: usize| self.listed_cells().map(|cell| cell[axis]).max().unwrap_or(0);
        let last: Vec<usize> = (0..axis_count).map(last).collect();
        let may_count_from_one = self.listed_cells().all(|cell| !cell.contains(&0));
        let holds = |dims: &[usize], first: usize| {
            dims.len() == axis_count && dims.iter().zip(&last).all(|(bins, last)| *last < bins + first)
        };
        let fits = |dims: &[usize]| holds(dims, usize::from(may_count_from_one));
        let stated =
            given(&self.options.dims).or_else(|| self.stated.dims(&self.axis_names(axis_count), fits));
        let Some(dims) = stated else { return Ok((last.iter().map(|last| last + 1).collect(), true)) };
        ensure!(fits(&dims), "`{}` is outside the grid of --dims", self.roles.cell.join("`, `"));
        if !holds(&dims, 0) {
            self.elites.iter_mut().flat_map(|elite| &mut elite.cell).for_each(|bin| *bin -= 1);
            self.note(Topic::Interpretation, "its bins count from 1, as only then do they fit its grid");
        }
        Ok((dims, false))
    }

    /// Each word or value that an axis holds is a bin of it.
    fn by_words(&mut self, cells: &[Vec<Value>]) -> Archive {
        let mut archive = Archive { inferred: true, ..Archive::default() };
        let mut bins = vec![Vec::new(); cells.len()];
        for (axis, name) in self.axis_names(self.roles.cell_width).into_iter().enumerate() {
            let (axis, of_each) = axis_of(name, &cells.iter().map(|cell| &cell[axis]).collect::<Vec<_>>());
            bins.iter_mut().zip(of_each).for_each(|(cell, bin)| cell.push(bin));
            archive.axes.push(axis);
        }
        let filled = bins.iter().collect::<HashSet<_>>().len();
        let points: Option<Vec<Vec<f64>>> =
            cells.iter().map(|cell| cell.iter().map(number).collect()).collect();
        // A grid's cells share their bins, and centroids share no coordinate.
        let is_scattered = archive.axes.len() > 1 && archive.axes.iter().all(|axis| axis.bins * 2 > filled);
        if let Some(points) = points.filter(|_| is_scattered && cells.iter().flatten().any(is_fraction)) {
            let mut numbers = HashMap::new();
            archive.axes.clear();
            for ((elite, bins), point) in self.elites.iter_mut().zip(bins).zip(points) {
                let centroid = *numbers.entry(bins).or_insert(archive.centroids.len());
                if centroid == archive.centroids.len() {
                    archive.centroids.push(point.clone());
                }
                (elite.cell, elite.measures) = (vec![centroid], point);
            }
            self.note(
                Topic::InferredGrid,
                "its cells are centroids, of which it lists only those that are filled",
            );
            return archive;
        }
        self.elites.iter_mut().zip(bins).for_each(|(elite, bins)| elite.cell = bins);
        self.note(
            Topic::InferredGrid,
            format!("grid inferred as {}, from the values that its cells hold", archive.shape()),
        );
        archive
    }

    fn tell_of_members(&mut self, archive: &Archive) {
        let (members, cells) = (self.elites.len(), self.elites.iter().map(|elite| &elite.cell));
        let filled = cells.filter(|cell| !cell.is_empty()).collect::<HashSet<_>>().len();
        if (1..members).contains(&filled) {
            let (members, filled) = (count(members), counted(filled, "cell"));
            let said =
                format!("its {members} records share {filled}, and a cell's elite is its highest member");
            self.note(Topic::RunnersUp, said);
        }
        let lists_every_cell = members == filled && filled == archive.cell_count();
        // Whoever gives a filter has chosen the records.
        let is_open = !self.roles.is_pyribs && self.options.jq.is_none();
        let sign = if self.roles.is_negated { -1.0 } else { 1.0 };
        let written = || self.elites.iter().map(|elite| sign * elite.objective + 0.0).collect();
        if is_open
            && lists_every_cell
            && let Some((mark, marked)) = likely_mark(written())
        {
            let why = format!(
                "every cell is listed, and {} have the objective {}, which may be how it marks an empty cell",
                count(marked),
                compact(mark)
            );
            let field = &self.roles.objective;
            // A filter sees a table's header as it is written, and a role's usual name may have lost its capitals.
            let mut spellings = vec![jq::path_to(field)];
            if let Some((first, rest)) = field.split_at_checked(1).filter(|_| Role::of(field).is_some()) {
                spellings
                    .extend([first.to_uppercase() + rest, field.to_uppercase()].map(|it| jq::path_to(&it)));
            }
            let filter =
                format!("({}) |= if tonumber == {mark:?} then null else . end", spellings.join(" // "));
            let offer = |path: &str, filter: &str| FieldChoice {
                jq: Some(filter.to_owned()),
                ..Mapping::offer([(Role::Objective, path)])
            };
            let negated = format!("{}{field}", Mapping::NEGATED);
            let taken = if self.roles.is_negated { &negated } else { field };
            let mut offers = vec![offer(taken, "."), offer(taken, &filter)];
            // A mark is no objective, so where it lies does not show that more is better.
            if !self.options.maps(Role::Objective) && !self.roles.is_negated {
                offers.push(offer(&negated, &filter));
            }
            self.remarks.ask(why, offers);
        }
    }
}

/// A value at either end that several objectives share, and how many do: a lowest of 0 or less, or a highest that is 0
/// or lies far above the rest.
fn likely_mark(mut objectives: Vec<f64>) -> Option<(f64, usize)> {
    objectives.sort_by(f64::total_cmp);
    let tied: Vec<(f64, usize)> = objectives.chunk_by(|a, b| a == b).map(|run| (run[0], run.len())).collect();
    let (&[lowest, _, ..], &[.., (next, _), highest]) = (&tied[..], &tied[..]) else { return None };
    let is_far_above = highest.0 >= 999.0 && highest.0 > 10.0 * next.abs();
    let marks = [(highest, is_far_above), (lowest, lowest.0 <= 0.0), (highest, highest.0 == 0.0)];
    marks.into_iter().find(|&((_, count), is_odd)| is_odd && count > 1).map(|(mark, _)| mark)
}

fn given<T: Clone>(flag: &[T]) -> Option<Vec<T>> {
    (!flag.is_empty()).then(|| flag.to_vec())
}

/// An axis that holds these parts, and the bin of each.
fn axis_of(name: String, parts: &[&Value]) -> (ArchiveAxis, Vec<usize>) {
    if let Some(bins) = parts.iter().map(|part| bin(part)).collect::<Option<Vec<usize>>>() {
        let last = bins.iter().max().unwrap_or(&0);
        return (ArchiveAxis { name, bins: last + 1, ..ArchiveAxis::default() }, bins);
    }
    let word = |part: &Value| part.as_str().map_or_else(|| part.to_string(), str::to_owned);
    let words: Vec<String> = parts.iter().map(|part| word(part)).collect();
    let mut order: Vec<&String> = words.iter().collect::<BTreeSet<_>>().into_iter().collect();
    let are_numbers = parts.iter().all(|part| number(part).is_some());
    if are_numbers {
        let value = |word: &str| word.trim().parse::<f64>().unwrap_or_default();
        order.sort_by(|one, other| value(one).total_cmp(&value(other)));
    }
    let categories: Categories = order.into_iter().cloned().collect();
    let bins = words.iter().filter_map(|word| categories.bin(word)).collect();
    (ArchiveAxis { categorical: !are_numbers, ..categories.axis(name) }, bins)
}
