//! The grid of pyribs' `CategoricalArchive`, whose measures are words.

use anyhow::{Context, Result, ensure};
use prmscope_core::chain::{Archive, ArchiveAxis, Chain, unravel};

use crate::grid_inference::Categories;
use crate::remarks::{Topic, Warning};
use crate::{ReadOptions, loose};

/// Each elite comes with the file's index as its cell, and with its words as the fields `names`.
pub fn place_elites(
    chains: &mut [Chain],
    names: &[String],
    options: &ReadOptions,
    notes: &mut Vec<Warning>,
) -> Result<Archive> {
    ensure!(options.ranges.is_empty(), "--ranges does not apply, since the measures are words");
    let mut places = Vec::new();
    for chain in chains.iter_mut().filter(|chain| chain.elite.is_some()) {
        let word = |name: &String| chain.fields.get(name).and_then(|word| loose::text(word.clone()).ok());
        let words: Vec<String> = names.iter().map(|name| word(name).unwrap_or_default()).collect();
        let others = chain.fields.iter().filter(|(key, _)| names.iter().all(|name| name != key));
        chain.fields = others.map(|(key, value)| (key, value.clone())).collect();
        if let Some(elite) = &mut chain.elite {
            places.push((&mut elite.cell, words));
        }
    }
    places.sort();

    let mut archive = Archive { inferred: options.dims.is_empty(), ..Archive::default() };
    if archive.inferred {
        let seen = |axis: usize| places.iter().map(|(_, words)| words[axis].clone()).collect();
        let categories: Vec<Categories> = (0..names.len()).map(seen).collect();
        archive.axes = categories.iter().zip(names).map(|(seen, name)| seen.axis(name.clone())).collect();
        for (cell, words) in places {
            *cell = categories.iter().zip(&words).filter_map(|(seen, word)| seen.bin(word)).collect();
        }
        notes.push(Topic::InferredGrid.saying(format!(
            "grid inferred as {}, from the words that it holds; --dims states it",
            archive.shape()
        )));
        return Ok(archive);
    }

    let dims = &options.dims;
    ensure!(
        dims.len() == names.len(),
        "--dims gives {} axes, but the file has {} measures",
        dims.len(),
        names.len()
    );
    for (name, &bins) in names.iter().zip(dims) {
        archive.axes.push(ArchiveAxis {
            name: name.clone(),
            bins,
            categorical: true,
            ..ArchiveAxis::default()
        });
    }
    let most = Archive::MAX_CELLS;
    ensure!(archive.cell_count() <= most, "--dims is over the limit of {most} cells");
    let mut labels: Vec<Vec<Option<String>>> = dims.iter().map(|&bins| vec![None; bins]).collect();
    for (cell, words) in places {
        let &[index] = &cell[..] else {
            anyhow::bail!("--dims needs an `index` column, which the file lacks")
        };
        *cell =
            unravel(index, dims).with_context(|| format!("`index` {index} is outside the grid of --dims"))?;
        for ((labels, &bin), word) in labels.iter_mut().zip(&*cell).zip(words) {
            let label = labels[bin].get_or_insert_with(|| word.clone());
            ensure!(*label == word, "--dims does not fit the file: `{label}` and `{word}` would share a bin");
        }
    }
    for (axis, labels) in archive.axes.iter_mut().zip(labels) {
        let label = |(bin, word): (usize, Option<String>)| word.unwrap_or_else(|| format!("bin {bin}"));
        axis.labels = labels.into_iter().enumerate().map(label).collect();
    }
    Ok(archive)
}
