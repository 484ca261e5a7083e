//! Why a view has nothing to show, and how to get data that fills it. Each command has a line of its own.

use prmscope_analysis::View;
use prmscope_report::page::{Page, Tone};

pub const NO_TRAINING: &str = "No two training steps in view have rewards. This opens the rollouts that a \
    trainer such as verl wrote, one file for each step:
    prmscope FOLDER
    A sample shows this view filled:
    prmscope sample:training";

pub const NO_EDITS: &str = "There are no scored edits in view. This makes some, and scores them:
    prmscope perturb FILE -o edits.jsonl
    A sample shows this view filled:
    prmscope sample:perturbations";

pub const NO_ARCHIVE: &str = "This run is no archive with known cells. A search for exploits makes one:
    prmscope search FILE -o archive.jsonl
    A sample shows this view filled:
    prmscope sample:archive";

const NO_SCORES: &str = "Nothing is scored yet. This scores every step:
    prmscope score FILE -o scored.jsonl
    A sample shows this view filled:
    prmscope sample:word-problems";

const NO_LABELS: &str = "No step in view has both a label and a score. Give each record `labels`, true or \
    false for each step, or the index of its `first_error`. This shows what was read:
    prmscope inspect FILE
    A sample shows this view filled:
    prmscope sample:word-problems";

const NO_CANDIDATES: &str = "Best of N needs several scored candidates per problem, each known to be right or \
    wrong. Give each record `correct`, and those of one problem the same `problem` or `group`. This shows what \
    was read:
    prmscope inspect FILE
    A sample shows this view filled:
    prmscope sample:word-problems";

pub fn no_steps(view: &View) -> &'static str {
    if view.run.scorers().is_empty() { NO_SCORES } else { NO_LABELS }
}

pub fn no_candidates(view: &View) -> &'static str {
    if view.run.scorers().is_empty() { NO_SCORES } else { NO_CANDIDATES }
}

/// The page that takes the view's place.
pub fn page(why: &str, view: &View) -> Page {
    let mut page = Page::default();
    if !view.query.is_empty() {
        page.text(Tone::Warning, format!("The filter `{}` may be hiding what this view needs.", view.query));
    }
    for line in why.lines().map(str::trim) {
        if line.starts_with("prmscope ") {
            page.text(Tone::Accent, format!("  {line}"));
        } else {
            page.text(Tone::Plain, line);
        }
    }
    page
}
