//! The command that opens a tab as it is now.

use std::path::Path;

use prmscope_analysis::verdicts::Counting;
use prmscope_core::net::without_credentials;
use prmscope_core::text::shell_word;
use prmscope_report::Settings;

use super::Tab;
use crate::launch::Flags;
use crate::places::PageId;
use crate::screens::compare::Compared;
use crate::screens::list::Source;
use crate::screens::{Screen, about};

/// The screen of fields can take these back, so only the run's own choice tells of them.
const CHOSEN_WITH_THE_FIELDS: [&str; 7] =
    ["jq", "jq-file", "map", "label-base", "logits", "scale", "step-separator"];

/// What `--view` can open.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Opening {
    Page(PageId),
    /// The list of the selected cell's chains.
    Cell,
    /// Two scorers or runs.
    Compare,
    /// The queue itself, past its page.
    Review,
    About,
}

impl Opening {
    /// With their names.
    pub fn all() -> impl Iterator<Item = (&'static str, Self)> {
        let others = [
            ("cell", Self::Cell),
            ("compare", Self::Compare),
            ("review", Self::Review),
            ("agreement", Self::Page(PageId::Progress)),
            ("about", Self::About),
        ];
        PageId::ALL.iter().map(|&page| (page.view_name(), Self::Page(page))).chain(others)
    }

    fn name(self) -> Option<&'static str> {
        Self::all().find(|(_, opening)| *opening == self).map(|(name, _)| name)
    }
}

pub fn flag_value(value: impl Into<&'static str>) -> String {
    value.into().to_owned()
}

fn path_word(path: &Path) -> String {
    let path = without_credentials(&path.to_string_lossy());
    shell_word(&if path.len() > 1 && path.starts_with('-') { format!("./{path}") } else { path })
}

impl Tab {
    /// `None` for the grid, which opens anyway.
    fn opening(&self) -> Option<Opening> {
        Some(match (self.page(), &self.compared, self.stack.first()) {
            _ if self.is_in_queue() => Opening::Review,
            _ if self.shows(&about::PAGE) => Opening::About,
            (PageId::Ranking, Compared::Archive(_), _) => Opening::Compare,
            (PageId::Ranking, Compared::Scorers(scorers), _) if scorers.len() == 2 => Opening::Compare,
            (PageId::Grid, _, Some(Screen::List(list))) if matches!(list.source, Source::Cell) => {
                Opening::Cell
            }
            (PageId::Grid, ..) => return None,
            (page, ..) => Opening::Page(page),
        })
    }

    /// As shell words: the inputs, and the flags that were given, except where the screen has moved on from them.
    /// `other` is the run that it is compared with. `None` if no file holds this one.
    pub fn arguments(&self, other: Option<&Path>, mut flags: Flags) -> Option<Vec<String>> {
        let source = self.workspace.source().filter(|source| *source != "-")?;
        let mut words: Vec<String> = [Some(source), other].into_iter().flatten().map(path_word).collect();
        if let Some(origin) = &self.reading.origin {
            words.extend(origin.beside.iter().map(|path| path_word(path)));
        }
        self.set_grading(&mut flags);
        self.set_place(&mut flags);
        self.set_assumptions(&mut flags);
        let choice = self.run().choice.flags();
        let is_chosen = |flag: &str| choice.iter().any(|word| word.starts_with(&format!("--{flag}=")));
        flags.remove_if(|flag| CHOSEN_WITH_THE_FIELDS.contains(&flag) || is_chosen(flag));
        words.extend(flags.shell_words().chain(choice));
        Some(words)
    }

    fn set_grading(&self, flags: &mut Flags) {
        let (spec, grading) = (&self.spec, &self.spec.grading);
        flags.set("scorer", (self.run().scorers().len() > 1).then_some(&grading.scorer));
        match &self.reading.baseline {
            Some(baseline) => flags.set("against", [without_credentials(&baseline.path)]),
            None => flags.set("against", grading.rival.as_ref().map(|rival| &rival.scorer)),
        }
        flags.switch("shared-cut", spec.shares_cut);
        // Beside --cut-from, the cut that was given is that of the scorers for which none could be chosen.
        if !self.settings.tuned_cuts.as_ref().is_some_and(|cuts| cuts.holds_for(self.view())) {
            flags.remove_if(|flag| flag == "cut-from");
            flags.set("cut", (grading.cut != 0.5).then_some(grading.cut));
        }
        flags.set("agg", [grading.aggregation.name()]);
        flags.set("filter", (!spec.query.is_empty()).then_some(&spec.query));
        flags.set("count", (spec.counting != Counting::default()).then(|| flag_value(spec.counting)));
    }

    fn set_place(&self, flags: &mut Flags) {
        let (run, spec) = (self.run(), &self.spec);
        flags.set("metric", [flag_value(spec.metric)]);
        flags.set("x", [spec.x.key(run)]);
        flags.set("y", [spec.y.key(run)]);
        flags.set("slice", spec.slices.iter().map(|(axis, bin)| format!("{axis}:{bin}")));
        flags.set("cell", [format!("{},{}", self.grid.cursor.0, self.grid.cursor.1)]);
        flags.set("by", self.settings.split.as_ref().map(|split| split.key(run)));
        flags.set("view", self.opening().and_then(Opening::name));
        let opened = self.chain_screen().filter(|screen| screen.queue.is_none());
        flags.set("chain", opened.map(|screen| &self.chain(screen.chain).id));
    }

    fn set_assumptions(&self, flags: &mut Flags) {
        let (assumed, usual) = (self.settings.assumptions, Settings::default().assumptions);
        flags.set("lipschitz", assumed.lipschitz);
        flags.set("gap", assumed.gap);
        flags.set("threshold", (assumed.threshold != usual.threshold).then_some(assumed.threshold));
        flags.switch("severity", assumed.objective_is_severity);
    }
}
