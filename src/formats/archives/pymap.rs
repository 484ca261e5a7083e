//! pymap_elites: no header, and on each line the fitness, the centroid, the descriptor and perhaps the genome.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use prmscope_core::chain::Archive;
use serde_json::json;

use crate::containers::{Batch, Container};
use crate::remarks::Topic;
use crate::{Location, ReadOptions, Record, limits, loose};

/// From row to row a descriptor moves the way its centroid does more often than this, and a gene half the time.
const FOLLOWS: f64 = 0.7;

fn numbers(line: &str) -> Result<Vec<f64>> {
    line.split_whitespace().map(|word| loose::number(word.into())).collect()
}

pub fn looks_like(text: &str) -> bool {
    text.lines()
        .find(|line| !line.trim().is_empty())
        .is_some_and(|line| numbers(line).is_ok_and(|numbers| numbers.len() >= 3))
}

/// Rounded, as the two files print the same centroid with different digits.
fn key(point: &[f64]) -> Vec<i64> {
    point.iter().map(|value| (value * 1e7).round() as i64).collect()
}

/// The `centroids_K_D.dat` beside the archive that holds its first row's centroid.
fn centroids_beside(path: &Path, first: &[f64]) -> Option<Vec<Vec<f64>>> {
    let files = std::fs::read_dir(std::path::absolute(path).ok().filter(|path| path.is_file())?.parent()?)
        .ok()?
        .flatten();
    let candidates = files.filter(|file| {
        file.file_name().to_string_lossy().starts_with("centroids_")
            && file.metadata().is_ok_and(|facts| facts.len() < limits::RECORD_BYTES as u64)
    });
    let read = |file: std::fs::DirEntry| {
        let text = prmscope_core::text::encoding::decode(&std::fs::read(file.path()).ok()?).ok()?;
        text.lines().filter(|line| !line.trim().is_empty()).map(numbers).collect::<Result<Vec<_>>>().ok()
    };
    candidates.filter_map(read).find(|points| {
        points.iter().any(|point| first.get(1..=point.len()).is_some_and(|own| key(own) == key(point)))
    })
}

/// The number of measures at which each centroid column is best followed by a descriptor column.
fn infer_measures(rows: &[&Vec<f64>], width: usize) -> Option<usize> {
    let moves = || rows.windows(2).take(2_000);
    let agreement = |one: usize, other: usize| {
        let together =
            moves().filter(|pair| (pair[1][one] - pair[0][one]) * (pair[1][other] - pair[0][other]) >= 0.0);
        together.count() as f64 / moves().count().max(1) as f64
    };
    let fit =
        |measures: usize| (1..=measures).map(|axis| agreement(axis, axis + measures)).fold(1.0, f64::min);
    (1..=((width - 1) / 2).min(12))
        .map(|measures| (fit(measures), measures))
        .filter(|(fit, _)| *fit > FOLLOWS)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, measures)| measures)
}

pub fn read(path: &Path, text: &str, options: &ReadOptions) -> Result<Container> {
    let lines: Vec<(usize, Result<Vec<f64>>)> = (1..)
        .zip(text.lines())
        .filter(|(_, line)| !line.trim().is_empty())
        .map(|(number, line)| (number, numbers(line)))
        .collect();
    let mut rows: Vec<&Vec<f64>> = lines.iter().filter_map(|(_, row)| row.as_ref().ok()).collect();
    let width = rows.iter().take(3).map(|row| row.len()).max().unwrap_or(0);
    rows.retain(|row| row.len() == width);
    let centroids = rows.first().and_then(|first| centroids_beside(path, first)).unwrap_or_default();
    let stated = options.measures.or(centroids.first().map(Vec::len));
    let measures = stated.or_else(|| infer_measures(&rows, width)).with_context(|| {
        format!("its {width} columns do not show how many are measures; --measures N says")
    })?;
    ensure!(measures < width, "--measures is {measures}, but a row has only {width} numbers");
    let note = format!(
        "no centroids file is beside it, so the number of cells is unknown; {measures} measures were inferred, and --measures states them"
    );
    let notes = if stated.is_none() { vec![Topic::InferredGrid.saying(note)] } else { Vec::new() };

    let cells: HashMap<Vec<i64>, usize> =
        centroids.iter().enumerate().map(|(cell, point)| (key(point), cell)).collect();
    let elite = |row: Vec<f64>| {
        ensure!(row.len() == width, "has {} numbers, but the other lines have {width}", row.len());
        let (centroid, rest) = row[1..].split_at(measures);
        let (descriptor, genome) = rest.split_at(measures.min(rest.len()));
        let cell = match cells.is_empty() {
            true => None,
            false => {
                Some([cells.get(&key(centroid)).context("its centroid is not in the centroids file")?])
            }
        };
        let mut fields = loose::object(
            json!({"objective": loose::float_value(row[0]), "measures": centroid, "cell": cell, "descriptor": descriptor, "genome": genome}),
        )?;
        fields.retain(|_, value| value.as_array().is_none_or(|list| !list.is_empty()));
        Ok(fields)
    };
    let elites: Vec<Record> = lines
        .into_iter()
        .map(|(line, row)| Record { place: Location::Line(line), fields: row.and_then(elite) })
        .collect();
    Ok(super::restated(
        "columns of numbers",
        "pymap_elites archive",
        &Archive { inferred: cells.is_empty(), centroids, ..Archive::default() },
        Batch::new(elites, notes),
    ))
}
