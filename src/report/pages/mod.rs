//! One function per page. Each returns `None` where the run has nothing for it.

mod about;
mod best_of_n;
mod certificate;
mod compare;
mod edits;
mod metrics;
mod repair;
mod review;

pub use about::about;
pub use best_of_n::best_of_n;
pub use certificate::certificate;
pub use compare::{compare, telling_grids};
pub use edits::edits;
pub use metrics::metrics;
pub use repair::before_and_after;
pub use review::{agreement, agreement_json, review_status, review_status_json};

use super::Settings;
use super::page::Page;
use crate::analysis::View;

/// Every page of figures that applies. With `every_scorer`, those about one scorer come once for each.
pub fn all(view: &View, settings: &Settings, every_scorer: bool) -> Page {
    let mut pages = vec![compare(view, settings)];
    for scorer in view.run.scorers().iter().filter(|scorer| every_scorer || **scorer == view.lens.scorer) {
        let view = view.with_scorer(scorer);
        pages.extend([metrics(&view, settings), edits(&view, settings), best_of_n(&view)]);
    }
    pages.push(certificate(view, settings));
    Page(pages.into_iter().flatten().flat_map(|page| page.0).collect())
}
