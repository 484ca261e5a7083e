//! A QDax repertoire: a folder of NumPy arrays with one row per cell, where an empty cell has fitness -inf.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde_json::json;

use crate::chain::Archive;
use crate::formats::containers::Container;
use crate::formats::{Place, Record, limits, loose};

pub fn is_repertoire(folder: &Path) -> bool {
    folder.join("fitnesses.npy").is_file()
}

/// The rows of a little-endian float array. They are counted from the bytes that are there, so a header cannot ask for memory.
fn rows(bytes: &[u8]) -> Result<Vec<Vec<f64>>> {
    let (length, rest) = match bytes.strip_prefix(b"\x93NUMPY") {
        Some([1, _, a, b, rest @ ..]) => (u32::from_le_bytes([*a, *b, 0, 0]), rest),
        Some([2 | 3, _, a, b, c, d, rest @ ..]) => (u32::from_le_bytes([*a, *b, *c, *d]), rest),
        _ => bail!("not a NumPy array"),
    };
    let (header, data) = rest.split_at_checked(length as usize).context("the file is cut short")?;
    let header = String::from_utf8_lossy(header).replace(' ', "");
    let values: Vec<f64> = match () {
        () if header.contains("'<f4'") => {
            data.as_chunks().0.iter().map(|bytes| f32::from_le_bytes(*bytes).into()).collect()
        }
        () if header.contains("'<f8'") => {
            data.as_chunks().0.iter().map(|bytes| f64::from_le_bytes(*bytes)).collect()
        }
        () => bail!("only arrays of float32 or float64 can be read"),
    };
    let shape = header
        .split_once("'shape':(")
        .and_then(|(_, rest)| rest.split_once(')'))
        .context("the header has no shape")?
        .0;
    let shape = shape
        .split_terminator(',')
        .map(str::parse)
        .collect::<Result<Vec<usize>, _>>()
        .context("the header's shape is damaged")?;
    let (count, width) = (shape.first().copied().unwrap_or(0), shape.get(1).copied().unwrap_or(1));
    ensure!(
        shape.len() <= 2 && width > 0 && count.checked_mul(width) == Some(values.len()),
        "it does not hold the {shape:?} numbers of a table; it may be cut short"
    );
    let is_by_column = header.contains("'fortran_order':True");
    Ok((0..count)
        .map(|row| {
            (0..width)
                .map(|column| values[if is_by_column { column * count + row } else { row * width + column }])
                .collect()
        })
        .collect())
}

pub fn read(folder: &Path) -> Result<Container> {
    let array = |name: &str| {
        let path = folder.join(name);
        let read = || {
            ensure!(
                path.metadata()?.len() <= limits::RECORD_BYTES as u64,
                "it is over the limit for an array"
            );
            rows(&std::fs::read(&path)?)
        };
        read().context(name.to_owned())
    };
    let (fitnesses, centroids) = (array("fitnesses.npy")?, array("centroids.npy")?);
    let descriptors = folder
        .join("descriptors.npy")
        .exists()
        .then(|| array("descriptors.npy"))
        .transpose()?
        .unwrap_or_default();
    ensure!(
        fitnesses.len() == centroids.len(),
        "there are {} fitnesses for {} centroids",
        fitnesses.len(),
        centroids.len()
    );
    ensure!(
        fitnesses.iter().all(|row| row.len() == 1),
        "fitnesses.npy has several objectives a cell, which is not supported"
    );
    let elite = |cell: usize| {
        let record = json!({"id": cell, "objective": loose::float_value(fitnesses[cell][0]), "cell": [cell], "measures": centroids[cell], "descriptor": descriptors.get(cell)});
        Record { place: Place::Row(cell + 1), fields: loose::object(record) }
    };
    let elites: Vec<Record> =
        (0..fitnesses.len()).filter(|&cell| fitnesses[cell][0] != f64::NEG_INFINITY).map(elite).collect();
    Ok(super::restated(
        "NumPy arrays",
        "QDax repertoire",
        &Archive { centroids, ..Archive::default() },
        elites.into_iter(),
        Vec::new(),
    ))
}
