//! NumPy's files of floats.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use npyz::{NpyFile, Order};
use prmscope_core::contain;
use prmscope_core::text::numbers;

use crate::limits;

/// An array of up to three dimensions. One with fewer has a single member in each row.
pub struct Array {
    pub rows: usize,
    pub members: usize,
    width: usize,
    values: Vec<f64>,
    is_by_column: bool,
}

impl Array {
    pub fn read(folder: &Path, name: &str) -> Result<Self> {
        let read = || {
            let (path, most) = (folder.join(name), limits::RECORD_BYTES as u64);
            ensure!(path.metadata()?.len() <= most, "it is over the limit of {}", numbers::bytes(most));
            let bytes = std::fs::read(&path)?;
            contain::panics(|| Self::parse(&bytes))
        };
        read().context(name.to_owned())
    }

    fn parse(bytes: &[u8]) -> Result<Self> {
        let file = NpyFile::new(bytes).context("not a NumPy array, or a damaged one")?;
        let shape: Vec<usize> = file.shape().iter().map(|&size| size as usize).collect();
        let is_by_column = file.order() == Order::Fortran;
        let (rows, members, width) = match shape[..] {
            [rows] => (rows, 1, 1),
            [rows, width] => (rows, 1, width),
            [rows, members, width] => (rows, members, width),
            _ => bail!("its shape is {shape:?}, but only 1 to 3 dimensions can be read"),
        };
        // Checked against the bytes that are there, so that a header cannot ask for memory.
        let length = rows.saturating_mul(members).saturating_mul(width);
        let cut_short = || format!("it does not hold the {shape:?} numbers of a table; it may be cut short");
        ensure!(members > 0 && width > 0 && length <= bytes.len(), cut_short());
        let values: Result<Vec<f64>, _> = match file.try_data::<f32>() {
            Ok(singles) => singles.map(|value| value.map(f64::from)).collect(),
            Err(file) => {
                file.data::<f64>().context("only arrays of float32 or float64 can be read")?.collect()
            }
        };
        Ok(Self { rows, members, width, values: values.with_context(cut_short)?, is_by_column })
    }

    pub fn width(&self) -> usize {
        self.width
    }

    /// Empty outside the array.
    pub fn vector(&self, row: usize, member: usize) -> Vec<f64> {
        if row >= self.rows || member >= self.members {
            return Vec::new();
        }
        let at = |column: usize| match self.is_by_column {
            true => (column * self.members + member) * self.rows + row,
            false => (row * self.members + member) * self.width + column,
        };
        (0..self.width).map(|column| self.values[at(column)]).collect()
    }
}
