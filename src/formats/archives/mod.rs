//! Other tools' archives.
//!
//! Most are a [`Table`] with a record for each elite, or a JSON `document` or a `matrix` that unfolds into one.
//! `roles` finds the objective, the cell and the measures among its `columns`, and `placing` works out the grid, of
//! which the file may have `stated` some. The files of OpenEvolve, pymap_elites and QDax are restated as the records
//! of a chain file.

mod categorical;
mod columns;
pub(super) mod document;
pub(super) mod matrix;
mod npy;
pub(super) mod openevolve;
mod placing;
pub(super) mod pymap;
pub(super) mod qdax;
mod roles;
mod stated;
mod table;
mod vector_fields;

pub use placing::is_empty_cell;
use prmscope_core::chain::Archive;
use serde_json::json;

use super::containers::{Batch, Container};
use super::remarks::{Topic, Warning};
use super::{Location, Record, loose};
pub(super) use table::Table;

/// The field for one of several objectives.
fn objective_name(objective: usize) -> String {
    format!("objective_{objective}")
}

fn first_is_shown(objectives: usize) -> Warning {
    Topic::Interpretation.saying(format!(
        "it has {objectives} objectives, and `objective_0` is shown; --map objective=objective_1 shows the next"
    ))
}

fn restated(container: &str, layout: &'static str, archive: &Archive, mut elites: Batch) -> Container {
    let header = loose::object(json!({"prmscope": 1, "archive": archive}));
    elites.records.insert(0, Record { place: Location::Line(1), fields: header });
    Container::of(container, Some(layout), elites)
}
