//! Which pages there are, and how each is made.

use crate::keys::Scope;
use crate::tab::TabId;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PageKind {
    Metrics,
    Findings,
    Edits,
    Certificate,
    Compare,
    /// With the tab that holds the later archive.
    BeforeAndAfter(TabId),
    BestOfN,
    Training,
    Agreement,
    About,
    Help,
    Critique,
    Notes,
    Cause,
    Suite,
}

impl PageKind {
    pub fn title(self) -> &'static str {
        match self {
            Self::Metrics => "Metrics",
            Self::Findings => "Findings",
            Self::Edits => "Edits",
            Self::Certificate => "Certificate",
            Self::Compare => "Compare",
            Self::BeforeAndAfter(_) => "Before and after",
            Self::BestOfN => "Best of N",
            Self::Training => "Training",
            Self::Agreement => "Agreement",
            Self::About => "About",
            Self::Help => "Help",
            Self::Critique => "Critique",
            Self::Notes => "Notes",
            Self::Cause => "Cause",
            Self::Suite => "Suite",
        }
    }

    pub fn scope(self) -> Option<Scope> {
        match self {
            Self::Findings => Some(Scope::Findings),
            Self::Edits => Some(Scope::Edits),
            Self::Certificate | Self::BeforeAndAfter(_) => Some(Scope::Certificate),
            Self::Compare => Some(Scope::Compare),
            Self::About => Some(Scope::About),
            Self::Metrics
            | Self::BestOfN
            | Self::Training
            | Self::Agreement
            | Self::Help
            | Self::Critique
            | Self::Notes
            | Self::Cause
            | Self::Suite => None,
        }
    }

    /// It takes longer than a frame even on a small run.
    pub fn is_slow(self) -> bool {
        matches!(self, Self::Findings | Self::Compare)
    }

    /// It is shown first without what takes longest.
    pub fn has_slow_part(self) -> bool {
        matches!(self, Self::Metrics | Self::Training)
    }

    /// The live model works it out once, when it is asked to.
    pub fn is_by_model(self) -> bool {
        matches!(self, Self::Cause | Self::Suite)
    }

    /// It is made once, from no run.
    pub fn is_reference(self) -> bool {
        matches!(self, Self::Help | Self::Critique | Self::Notes)
    }
}
