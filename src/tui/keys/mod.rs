//! From keys to actions, with the user's own keys laid over the table's.

mod table;

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Result, bail};
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

pub use table::*;

const NAMED: [(&str, &str, KeyCode); 15] = [
    ("enter", "Enter", KeyCode::Enter),
    ("esc", "Esc", KeyCode::Esc),
    ("tab", "Tab", KeyCode::Tab),
    ("backtab", "Shift-Tab", KeyCode::BackTab),
    ("space", "Space", KeyCode::Char(' ')),
    ("backspace", "Backspace", KeyCode::Backspace),
    ("delete", "Del", KeyCode::Delete),
    ("up", "↑", KeyCode::Up),
    ("down", "↓", KeyCode::Down),
    ("left", "←", KeyCode::Left),
    ("right", "→", KeyCode::Right),
    ("home", "Home", KeyCode::Home),
    ("end", "End", KeyCode::End),
    ("pageup", "PgUp", KeyCode::PageUp),
    ("pagedown", "PgDn", KeyCode::PageDown),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Key {
    pub code: KeyCode,
    pub modifiers: KeyModifiers,
}

impl Key {
    /// The character that it would put in a text field.
    pub fn typed(self) -> Option<char> {
        // AltGr arrives as both.
        let types = self.modifiers.is_empty() || self.modifiers == KeyModifiers::CONTROL | KeyModifiers::ALT;
        self.code.as_char().filter(|_| types)
    }
}

impl From<KeyCode> for Key {
    fn from(code: KeyCode) -> Self {
        Self { code, modifiers: KeyModifiers::NONE }
    }
}

impl From<KeyEvent> for Key {
    fn from(event: KeyEvent) -> Self {
        Self { code: event.code, modifiers: event.modifiers & (KeyModifiers::CONTROL | KeyModifiers::ALT) }
    }
}

impl FromStr for Key {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let lower = text.to_lowercase();
        for (prefix, modifier) in [("ctrl-", KeyModifiers::CONTROL), ("alt-", KeyModifiers::ALT)] {
            if let Some(rest) = lower.strip_prefix(prefix) {
                return rest.parse().map(|key: Self| Self { modifiers: key.modifiers | modifier, ..key });
            }
        }
        let named = NAMED.iter().find(|(name, ..)| *name == lower).map(|(.., code)| *code);
        let function = lower.strip_prefix('f').and_then(|number| number.parse().ok()).map(KeyCode::F);
        let code = text.parse().ok().map(KeyCode::Char).or(named).or(function);
        code.map(Self::from)
            .with_context(|| format!("`{text}` is no key; write it like x, ctrl-x, alt-x, f2 or pagedown"))
    }
}

impl fmt::Display for Key {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (prefix, modifier) in [("Ctrl-", KeyModifiers::CONTROL), ("Alt-", KeyModifiers::ALT)] {
            formatter.write_str(if self.modifiers.contains(modifier) { prefix } else { "" })?;
        }
        match NAMED.iter().find(|(.., code)| *code == self.code) {
            Some((_, shown, _)) => formatter.write_str(shown),
            None if self.modifiers.is_empty() => write!(formatter, "{}", self.code),
            None => formatter.write_str(&self.code.to_string().to_uppercase()),
        }
    }
}

/// The keys of each action, in the order of the table.
#[derive(Clone, Debug)]
pub struct Keymap {
    keys: Vec<Vec<Key>>,
    /// Actions whose keys the user chose. They win a key over any default.
    chosen: Vec<Action>,
}

impl Keymap {
    /// `chosen` replaces the keys of the actions that it names.
    pub fn new(chosen: &BTreeMap<String, Vec<String>>) -> Result<Self> {
        let parse = |keys: &mut dyn Iterator<Item = &str>| keys.map(str::parse).collect::<Result<Vec<Key>>>();
        let keys =
            BINDINGS.iter().map(|binding| parse(&mut binding.keys.split(' '))).collect::<Result<_>>()?;
        let mut map = Self { keys, chosen: Vec::new() };
        for (name, keys) in chosen {
            let action = Action::named(name)
                .with_context(|| format!("there is no action `{name}`; `prmscope keys` lists them"))?;
            let keys = parse(&mut keys.iter().map(String::as_str)).with_context(|| format!("keys.{name}"))?;
            for other in BINDINGS.iter().filter(|other| other.scope == action.binding().scope) {
                if let Some(key) = keys
                    .iter()
                    .find(|key| map.chosen.contains(&other.action) && map.keys(other.action).contains(key))
                {
                    bail!("{key} is given to both `{name}` and `{}`", other.name);
                }
                map.keys[other.action.index()].retain(|key| !keys.contains(key));
            }
            map.keys[action.index()] = keys;
            map.chosen.push(action);
        }
        Ok(map)
    }

    pub fn keys(&self, action: impl Into<Action>) -> &[Key] {
        &self.keys[action.into().index()]
    }

    /// Its first key, for a sentence that tells the user what to press.
    pub fn shown(&self, action: impl Into<Action>) -> String {
        let action = action.into();
        self.keys(action).first().map_or_else(|| format!(":{}", action.binding().name), Key::to_string)
    }

    /// Its keys that no other action of these scopes takes first.
    pub fn working(&self, action: Action, scopes: &[Scope]) -> Vec<String> {
        self.keys(action)
            .iter()
            .filter(|&&key| self.action(key, scopes) == Some(action))
            .map(Key::to_string)
            .collect()
    }

    pub fn action(&self, key: Key, scopes: &[Scope]) -> Option<Action> {
        let mut found =
            bindings(scopes).map(|binding| binding.action).filter(|&action| self.keys(action).contains(&key));
        found.clone().find(|action| self.chosen.contains(action)).or_else(|| found.next())
    }

    /// The key reference as Markdown.
    pub fn reference(&self) -> String {
        let row = |binding: &Binding| {
            let keys: Vec<String> = self.keys(binding.action).iter().map(|key| format!("`{key}`")).collect();
            format!("| {} | {} | `{}` |\n", keys.join(" "), binding.description, binding.name)
        };
        let section = |same: &[Binding]| {
            format!(
                "\n## {}\n\n| Keys | Does | Name |\n|---|---|---|\n{}",
                same[0].scope.title(),
                same.iter().map(row).collect::<String>()
            )
        };
        BINDINGS.chunk_by(|a, b| a.scope == b.scope).map(section).collect()
    }
}

pub fn bindings(scopes: &[Scope]) -> impl Iterator<Item = &'static Binding> + Clone {
    scopes.iter().flat_map(|scope| BINDINGS.iter().filter(move |binding| binding.scope == *scope))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn keymap(chosen: &[(&str, &str)]) -> Result<Keymap> {
        Keymap::new(&chosen.iter().map(|(name, key)| (name.to_string(), vec![key.to_string()])).collect())
    }

    #[test]
    fn names_are_unique_and_no_default_key_is_taken_twice_in_a_scope() {
        let map = keymap(&[]).unwrap();
        for binding in BINDINGS {
            assert_eq!(Action::named(binding.name), Some(binding.action));
            assert_eq!(binding.action.binding().name, binding.name);
            assert_eq!(
                map.working(binding.action, &[binding.scope]).len(),
                binding.keys.split(' ').count(),
                "{}",
                binding.name
            );
        }
    }

    #[test]
    fn a_chosen_key_wins_everywhere_and_mistakes_are_named() {
        let map = keymap(&[("quit", "x")]).unwrap();
        let action = |key: &str| map.action(key.parse().unwrap(), &[Scope::Grid, Scope::Global]);
        assert_eq!((action("x"), action("q")), (Some(GlobalAction::Quit.into()), None));
        for (chosen, cause) in [
            (&[("qiut", "x")][..], "no action `qiut`"),
            (&[("quit", "ctl-x")], "`ctl-x` is no key"),
            (&[("quit", "x"), ("help", "x")], "given to both"),
        ] {
            assert!(format!("{:#}", keymap(chosen).unwrap_err()).contains(cause));
        }
    }

    #[test]
    fn the_manual_has_the_current_key_reference() {
        let manual =
            std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/keys.md")).unwrap();
        assert!(
            manual.ends_with(&keymap(&[]).unwrap().reference()),
            "replace the tables in docs/keys.md with the output of `prmscope keys`"
        );
    }
}
