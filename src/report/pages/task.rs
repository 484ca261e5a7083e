//! What a review asks of its annotators.

use prmscope_core::chain::Question;
use prmscope_review::Task;

use crate::page::{Page, Tone};

pub fn guidelines(task: &Task) -> Page {
    let mut page = Page::default();
    if !task.guidelines.is_empty() {
        page.heading("Guidelines");
        page.text(Tone::Plain, task.guidelines.as_str());
    }
    for (question, subject) in [(Question::Edit, "An edit"), (Question::Label, "A labelled chain")] {
        page.heading(format!("{subject}: {}", task.general_question(question)));
        for (key, choice) in (1..).zip(task.choices(question)) {
            let mut line = format!("{key}  {}", choice.name);
            if !choice.meaning.is_empty() {
                line += &format!(": {}", choice.meaning);
            }
            page.text(Tone::Plain, line);
            if !choice.reasons.is_empty() {
                let reasons: Vec<String> =
                    choice.reasons.iter().map(|(key, reason)| format!("{key} {reason}")).collect();
                page.text(Tone::Dim, format!("   reasons: {}", reasons.join(", ")));
            }
        }
    }
    if task.hides_labels {
        page.text(Tone::Dim, "Labels are hidden.");
    }
    page
}
