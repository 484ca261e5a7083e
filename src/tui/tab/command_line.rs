//! The command that opens a tab as it is now.

use std::path::Path;

use prmscope_analysis::verdicts::Counting;
use prmscope_core::net::without_credentials;
use prmscope_core::text::shell_word;
use prmscope_report::Settings;
use strum::{EnumMessage, IntoStaticStr, VariantArray};

use super::Tab;
use crate::launch::Flags;
use crate::screens::Screen;
use crate::screens::list::Source;
use crate::screens::page::PageKind;

/// The screen of fields can take these back, so only the run's own choice tells of them.
const CHOSEN_WITH_THE_FIELDS: [&str; 4] = ["map", "label-base", "logits", "step-separator"];

/// A view that a flag can open.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumMessage, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum Opening {
    Grid,
    Cell,
    Chains,
    Metrics,
    Findings,
    Edits,
    Certificate,
    Compare,
    Ranking,
    BestOfN,
    Training,
    Review,
    Agreement,
    About,
}

pub fn flag_value(value: impl Into<&'static str>) -> String {
    value.into().to_owned()
}

fn path_word(path: &Path) -> String {
    let path = without_credentials(&path.to_string_lossy());
    shell_word(&if path.len() > 1 && path.starts_with('-') { format!("./{path}") } else { path })
}

impl Tab {
    /// The lowest page that is open.
    pub fn page_kind(&self) -> Option<PageKind> {
        self.stack
            .iter()
            .find_map(|screen| if let Screen::Page(page) = screen { Some(page.kind) } else { None })
    }

    fn opening(&self) -> Option<Opening> {
        if self.chain_screen().is_some_and(|screen| screen.queue.is_some()) {
            return Some(Opening::Review);
        }
        let ranks_many = |screen: &Screen| matches!(screen, Screen::Page(page) if page.ranked.len() > 2);
        match self.page_kind() {
            Some(PageKind::Metrics) => Some(Opening::Metrics),
            Some(PageKind::Findings) => Some(Opening::Findings),
            Some(PageKind::Edits) => Some(Opening::Edits),
            Some(PageKind::Certificate) => Some(Opening::Certificate),
            Some(PageKind::Compare) if self.stack.iter().any(ranks_many) => Some(Opening::Ranking),
            Some(PageKind::Compare | PageKind::BeforeAndAfter(_)) => Some(Opening::Compare),
            Some(PageKind::BestOfN) => Some(Opening::BestOfN),
            Some(PageKind::Training) => Some(Opening::Training),
            Some(PageKind::Agreement) => Some(Opening::Agreement),
            Some(PageKind::About) => Some(Opening::About),
            Some(
                PageKind::Help | PageKind::Critique | PageKind::Notes | PageKind::Cause | PageKind::Suite,
            )
            | None => {
                let Some(Screen::List(list)) = self.stack.first() else { return None };
                Some(if matches!(list.source, Source::Cell) { Opening::Cell } else { Opening::Chains })
            }
        }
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
        match &self.reading.joined_with {
            Some(path) => flags.set("against", [without_credentials(path)]),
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
        flags.set("view", self.opening().map(flag_value));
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
