//! What can be done with a finding: open its steps, filter by it, make it an axis, or test its phrase.

mod view;

use prmscope_analysis::descriptor::Descriptor;
use prmscope_analysis::discovery::{self, Finding};
use prmscope_analysis::filter;
use prmscope_analysis::metric::Metric;
use prmscope_workflow::cause::{self, CausePlan};

use super::Context;
use super::list::{Basis, Source};
use crate::command::{Outcome, TabCommand, ViewChange};
use crate::keys::FindingsAction;
use crate::probes::ProbeKind;

pub fn open(finding: &Finding, cx: &mut Context<'_>) {
    let (picks, query) = (finding.picks.clone(), cx.figures.spec.query.clone());
    let source = Source::steps(picks, Basis::Finding(finding.clone().into()), query);
    cx.shell.then(TabCommand::OpenList { title: finding.filter.clone(), source });
}

pub fn act(action: FindingsAction, finding: &Finding, cx: &mut Context<'_>) -> Outcome {
    let (view, query) = (&cx.figures.view, cx.figures.spec.query.clone());
    match action {
        FindingsAction::MakeAxis => {
            let descriptor =
                Descriptor::of_filter(&view.run, &finding.filter).map_err(|error| error.cause)?;
            let metric = match finding.outcome {
                discovery::Outcome::Regression if !finding.is_correct => Metric::Difference,
                _ if finding.is_correct => Metric::FalseAlarms,
                _ => Metric::WrongAccepted,
            };
            cx.shell.then(TabCommand::SplitGrid { descriptor, metric: Some(metric), query });
        }
        FindingsAction::Narrow => cx.shell.then(ViewChange::Query(filter::both(&query, &finding.filter))),
        FindingsAction::TestCause => {
            let phrase =
                finding.phrase.clone().ok_or("Only a finding with a phrase can be put to the test.")?;
            let (label, seed) = (Some(finding.is_correct), cx.settings.seed);
            cx.probe(ProbeKind::Cause(
                view.clone(),
                CausePlan { phrase, label, steps: cause::USUAL_STEPS, seed },
            ));
        }
    }
    Ok(())
}
