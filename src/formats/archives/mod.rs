//! Other tools' archives. Those that are no table are restated as the records of a chain file.

pub(super) mod categorical;
mod npy;
pub(super) mod openevolve;
pub(super) mod pymap;
pub(super) mod qdax;
pub(super) mod tuple_keys;
pub(super) mod vector_fields;

use prmscope_core::chain::Archive;
use serde_json::json;

use super::containers::{Batch, Container};
use super::{Location, Record, loose};

fn restated(container: &str, layout: &'static str, archive: &Archive, mut elites: Batch) -> Container {
    let header = loose::object(json!({"prmscope": 1, "archive": archive}));
    elites.records.insert(0, Record { place: Location::Line(1), fields: header });
    Container::of(container, Some(layout), elites)
}
