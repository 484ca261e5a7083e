//! The tables of keys and actions that `prmscope keys` prints, and the manual holds.

use super::{ANSWERS, Action, Binding, Keymap, Scope, bindings};

impl Keymap {
    /// As Markdown: a section for each scope that has keys, then the options menu, the pages, and the rest.
    pub fn reference(&self) -> String {
        let mut text = String::new();
        for &scope in Scope::ALL {
            let direct = scope.bindings().iter().filter(|binding| self.has_own_key(binding.action));
            text += &self.section(scope.title(), direct);
        }
        let without_own_key = || bindings(Scope::ALL).filter(|binding| !self.has_own_key(binding.action));
        text += &self.section("In the options menu", without_own_key().filter(|it| it.menu.is_some()));
        let (pages, rare): (Vec<_>, Vec<_>) = without_own_key()
            .filter(|it| it.menu.is_none())
            .partition(|it| it.action.scope() == Scope::Pages);
        for (title, bindings) in [("Pages by name", pages), ("Only by name", rare)] {
            text += &format!("\n## {title}\n\n| Name | Does |\n|---|---|\n");
            for binding in bindings {
                text += &format!("| `{}` | {} |\n", binding.name, binding.description);
            }
        }
        text
    }

    fn section(&self, title: &str, bindings: impl Iterator<Item = &'static Binding>) -> String {
        let mut rows = String::new();
        for binding in bindings {
            let keys: Vec<String> = self.keys(binding.action).iter().map(|key| format!("`{key}`")).collect();
            let (mut keys, mut name) = (keys.join(" "), format!("`{}`", binding.name));
            let [first, .., last] = ANSWERS.map(Action::from);
            if binding.action == first {
                keys += &format!(" to `{}`", self.shown(last));
                name += &format!(" to `{}`", last.binding().name);
            } else if ANSWERS.map(Action::from).contains(&binding.action) {
                continue;
            }
            rows += &format!("| {keys} | {} | {name} |\n", binding.description);
        }
        if rows.is_empty() {
            rows
        } else {
            format!("\n## {title}\n\n| Keys | Does | Name |\n|---|---|---|\n{rows}")
        }
    }
}
