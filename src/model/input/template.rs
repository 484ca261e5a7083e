//! A model's own chat template, run as transformers runs it.

use anyhow::{Context, Result, bail};
use minijinja::syntax::SyntaxConfig;
use minijinja::{Environment, Error, ErrorKind, context};
use serde_json::Value;

use crate::checkpoint::fingerprint::HashingReader;

/// Stands for the user's message, whose own text must never be taken for markers.
const PLACEHOLDER: &str = "\u{E000}";
/// A template is a stranger's program. Real ones take a few hundred instructions.
const MOST_INSTRUCTIONS: u64 = 1_000_000;

/// What the template puts around a user's only message, up to where the model answers without thinking first.
#[derive(Clone, Debug, PartialEq)]
pub struct ChatFrame {
    pub before: String,
    pub after: String,
    /// It removes the whitespace around the message.
    pub trims: bool,
}

impl ChatFrame {
    /// `settings` is `tokenizer_config.json`.
    pub fn load(files: &mut HashingReader<'_>, settings: &Value) -> Result<Self> {
        let template = match (files.first_of(&["chat_template.jinja"])?, &settings["chat_template"]) {
            (Some(name), _) => files.read(name, |bytes| Ok(String::from_utf8(bytes)?))?,
            (None, Value::String(template)) => template.clone(),
            (None, Value::Array(named)) => {
                let default = named.iter().find(|entry| entry["name"] == "default");
                let template = default.and_then(|entry| entry["template"].as_str());
                template.context("none of the chat templates is the `default`")?.to_owned()
            }
            _ => bail!("there is no chat template, so this is no chat model"),
        };
        Self::render(&template, settings).context("cannot run the chat template")
    }

    fn render(template: &str, settings: &Value) -> Result<Self> {
        let mut jinja = Environment::new();
        jinja.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
        jinja.set_fuel(Some(MOST_INSTRUCTIONS));
        jinja.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
        jinja.add_function("raise_exception", |message: String| -> Result<String, Error> {
            Err(Error::new(ErrorKind::InvalidOperation, message))
        });
        let token = |name: &str| token_text(&settings[name]).unwrap_or_default().to_owned();
        // There is no `strftime_now`, so a template that states the date takes its fixed one, and scores repeat.
        let render = |content: String| {
            let variables = context! {
                messages => vec![context! { role => "user", content => content }],
                add_generation_prompt => true,
                enable_thinking => false,
                bos_token => token("bos_token"),
                eos_token => token("eos_token"),
            };
            jinja.render_str(template, variables)
        };
        let rendered = render(PLACEHOLDER.to_owned())?;
        let [before, after] = rendered.split(PLACEHOLDER).collect::<Vec<_>>()[..] else {
            bail!("it does not write the user's message exactly once");
        };
        let trims = render(format!(" {PLACEHOLDER} "))? == rendered;
        Ok(Self { before: before.to_owned(), after: after.to_owned(), trims })
    }

    /// The text of the system turn that a ChatML template adds of its own.
    pub fn system_text(&self) -> Result<Option<&str>> {
        let turns =
            self.before.strip_suffix("<|im_start|>user\n").context("the chat template is not ChatML")?;
        if turns.is_empty() {
            return Ok(None);
        }
        let text =
            turns.strip_prefix("<|im_start|>system\n").and_then(|turn| turn.strip_suffix("<|im_end|>\n"));
        text.map(Some)
            .context("the chat template adds more than a system turn; --family qwen uses Qwen's own")
    }
}

/// A tokenizer's settings give a special token as its text, or as a record.
pub fn token_text(token: &Value) -> Option<&str> {
    token.as_str().or(token["content"].as_str())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn frame(template: &str) -> Result<ChatFrame> {
        ChatFrame::render(template, &json!({"bos_token": {"content": "<s>"}}))
    }

    #[test]
    fn a_template_adds_its_system_turn_and_is_told_not_to_think() {
        let template = r"
{%- set state = namespace(has_system=false) %}
{%- for message in messages[::-1] if message.role.startswith('sys') %}{% set state.has_system = true %}{% endfor %}
{%- if not state.has_system %}
    {{- '<|im_start|>system\nUse \\boxed{}.<|im_end|>\n' }}
{%- endif %}
{% for message in messages %}
<|im_start|>{{ message['role'] }}
{{ message.content }}<|im_end|>
    {% endfor %}
{% if add_generation_prompt %}{{ '<|im_start|>assistant\n' }}{% endif %}
{% if enable_thinking is defined and enable_thinking is false %}<think></think>{% endif %}";
        let frame = frame(template).unwrap();
        assert_eq!(frame.system_text().unwrap(), Some(r"Use \boxed{}."));
        assert_eq!(
            (&*frame.after, frame.trims),
            ("<|im_end|>\n<|im_start|>assistant\n<think></think>", false)
        );
    }

    #[test]
    fn a_template_gets_the_tokenizers_own_tokens_and_may_trim() {
        let found = frame("{{ bos_token }}[INST] {{ messages[0].content | trim }} [/INST]").unwrap();
        assert!(found.system_text().is_err());
        assert_eq!(found, ChatFrame { before: "<s>[INST] ".into(), after: " [/INST]".into(), trims: true });
    }

    #[test]
    fn a_template_that_objects_drops_the_message_or_never_ends_is_an_error() {
        let endless = "{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}";
        for (template, cause) in [
            ("{{ raise_exception('No system turn') }}", "No system turn"),
            ("Hello", "once"),
            (endless, "fuel"),
        ] {
            let error = frame(template).unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }
}
