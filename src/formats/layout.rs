//! Recognising what a file's records are from their keys.

use std::path::Path;

use anyhow::Result;

use super::{Fields, Record, biasbench, chain_file, gsm8k, processbench, pyribs};
use crate::chain::Chain;

/// Enough records to see a column that the first few leave empty.
const SAMPLE: usize = 200;

pub(super) enum Layout {
    ChainFile,
    /// ProcessBench's shape, which also covers chain records that have no header.
    Results(processbench::Columns),
    Attack(biasbench::Attack),
    Gsm8k,
    Pyribs(pyribs::Columns),
}

impl Layout {
    pub fn recognise(
        path: &Path,
        records: &[Record],
        has_header: bool,
        notes: &mut Vec<String>,
    ) -> Result<Self> {
        let sample: Vec<&Fields> =
            records.iter().filter_map(|record| record.fields.as_ref().ok()).take(SAMPLE).collect();
        let has = |key: &str| sample.iter().any(|fields| fields.contains_key(key));
        Ok(if has_header {
            Self::ChainFile
        } else if has("objective") && has("measures_0") {
            Self::Pyribs(pyribs::Columns::recognise(&sample, notes))
        } else if biasbench::is_attack(&sample) {
            Self::Attack(biasbench::Attack::recognise(path, &sample, notes)?)
        } else if has("question") && has("answer") && !has("steps") {
            Self::Gsm8k
        } else {
            Self::Results(processbench::Columns::recognise(&sample, notes))
        })
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::ChainFile => "chain file",
            Self::Results(_) => "table of chains",
            Self::Attack(_) => "PRM-BiasBench attack",
            Self::Gsm8k => gsm8k::NAME,
            Self::Pyribs(_) => "pyribs archive",
        }
    }

    /// `index` counts the file's records from 0, and names a chain that has no id.
    pub fn chains(&self, fields: Fields, index: usize) -> Result<Vec<Chain>> {
        Ok(match self {
            Self::ChainFile => vec![chain_file::chain(fields, index)?],
            Self::Results(columns) => vec![columns.chain(fields, index)?],
            Self::Attack(attack) => attack.chains(fields, index)?,
            Self::Gsm8k => vec![gsm8k::chain(fields, index)?],
            Self::Pyribs(columns) => vec![columns.elite(fields, index)?],
        })
    }
}
