//! Scoring through vLLM's `/pooling` route, which is sent a chain as one text with a tag after each step, and answers
//! with a row for each tag.

use anyhow::{Context, Result, bail, ensure};
use prmscope_core::chain::{ChainText, Family, Missing, Score};
use prmscope_core::control::Control;
use prmscope_core::net::chat::is_too_long;
use prmscope_core::scorer::Tolerance;
use prmscope_core::scorer::{InputPiece, ModelInfo, Pass, Scorer};
use serde_json::{Value, json};

use super::server::{self, Server};
use crate::input::prompt::{QWEN_SYSTEM, QWEN_TAG, SHEPHERD_TAG, shepherd_text};
use crate::options::ModelOptions;

const CHAINS_PER_REQUEST: usize = 8;

/// The families that vLLM pools by step.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Qwen,
    Shepherd,
}

/// One chain as it is sent.
struct Request {
    text: String,
    /// The byte offset at which each step's tag ends.
    tag_ends: Vec<usize>,
}

impl Dialect {
    pub fn tag(self) -> &'static str {
        if self == Self::Qwen { QWEN_TAG } else { SHEPHERD_TAG }
    }

    fn request(self, chain: ChainText<'_>) -> Request {
        if self == Self::Shepherd {
            let (text, tag_ends) = shepherd_text(chain);
            return Request { text, tag_ends };
        }
        let chain = chain.flattened();
        let turn = |role, content| format!("<|im_start|>{role}\n{content}<|im_end|>\n");
        let mut text =
            turn("system", QWEN_SYSTEM) + &turn("user", &chain.problem) + "<|im_start|>assistant\n";
        let mut tag_ends = Vec::new();
        for step in &chain.steps {
            text.extend([step, QWEN_TAG]);
            tag_ends.push(text.len());
        }
        Request { text, tag_ends }
    }

    /// The server answers a row for every tag, also for one inside a step, so ours are picked by position.
    fn scores(self, request: &Request, data: &Value) -> Result<Vec<Score>> {
        let items = data.as_array().context("the reply holds no list of numbers")?;
        let rows: Vec<&[Value]> = match items.first() {
            Some(Value::Array(_)) => {
                items.iter().map(|row| row.as_array().map_or(&[][..], Vec::as_slice)).collect()
            }
            _ => items.chunks(2).collect(),
        };
        if let Some(row) = rows.iter().find(|row| row.len() != 2) {
            bail!(
                "the reply's rows have {} columns, not 2; the server is not running a step classifier",
                row.len()
            );
        }
        let is_whole_word =
            |end: &usize| self == Self::Qwen || !request.text[*end..].starts_with(char::is_alphabetic);
        let tags: Vec<usize> = request
            .text
            .match_indices(self.tag())
            .map(|(at, tag)| at + tag.len())
            .filter(is_whole_word)
            .collect();
        let steps = request.tag_ends.len();
        if rows.len() != tags.len() {
            // Text that resembles the tag may or may not have become one; then only this chain is in doubt.
            ensure!(
                request.text.matches(self.tag().trim()).count() > steps,
                "the server returned {} rows for {steps} steps; check its step_tag_id and --family",
                rows.len()
            );
            return Ok(vec![Err(Missing::Failed); steps]);
        }
        let score = |(row, _): (&&[Value], _)| match row[usize::from(self == Self::Qwen)].as_f64() {
            Some(good) if !(0.0..=1.0).contains(&good) => {
                bail!("the server returned {good}, which is no probability")
            }
            good => Ok(good.ok_or(Missing::NotFinite)),
        };
        rows.iter().zip(&tags).filter(|(_, end)| request.tag_ends.contains(end)).map(score).collect()
    }
}

#[derive(Clone)]
pub struct TextScorer {
    info: ModelInfo,
    server: Server,
    dialect: Dialect,
    concurrency: usize,
}

impl TextScorer {
    pub fn new(server: Server, dialect: Dialect, options: &ModelOptions) -> Self {
        let family = if dialect == Dialect::Qwen { Family::Qwen } else { Family::MathShepherd };
        let concurrency = options.concurrency;
        let info = server::info(&server.address(), &server.listing, family, CHAINS_PER_REQUEST * concurrency);
        Self { info, server, dialect, concurrency }
    }

    /// One request. `None` if the server finds an input too long.
    fn ask(&self, chains: &[ChainText<'_>], control: &Control) -> Result<Option<Vec<Pass>>> {
        let requests: Vec<Request> = chains.iter().map(|&chain| self.dialect.request(chain)).collect();
        let inputs: Vec<&str> = requests.iter().map(|request| request.text.as_str()).collect();
        let body = json!({"input": inputs, "task": "token_classify", "encoding_format": "float"});
        let reply = match self.server.post("/pooling", body, control) {
            Err(error) if is_too_long(&error) => return Ok(None),
            reply => reply?,
        };
        let items = reply["data"].as_array().context("the reply has no `data`")?;
        ensure!(
            items.len() == chains.len(),
            "the server answered {} of {} inputs",
            items.len(),
            chains.len()
        );
        let tokens = reply["usage"]["prompt_tokens"].as_u64().unwrap_or(0) as usize / chains.len();
        let pass = |(index, request): (usize, &Request)| {
            let item =
                items.iter().find(|item| item["index"] == index).context("the reply skips an input")?;
            Ok(Pass { scores: self.dialect.scores(request, &item["data"])?, tokens, ..Pass::default() })
        };
        requests.iter().enumerate().map(pass).collect::<Result<_>>().map(Some)
    }

    fn score_batch(&self, chains: &[ChainText<'_>], control: &Control) -> Result<Vec<Pass>> {
        match (self.ask(chains, control)?, chains) {
            (Some(passes), _) => Ok(passes),
            (None, &[chain]) => Ok(vec![self.score_what_fits(chain, control)?]),
            (None, _) => {
                let (first, second) = chains.split_at(chains.len() / 2);
                Ok([self.score_batch(first, control)?, self.score_batch(second, control)?].concat())
            }
        }
    }

    /// Only the server can count tokens, so the longest prefix that it takes is found by bisection.
    fn score_what_fits(&self, chain: ChainText<'_>, control: &Control) -> Result<Pass> {
        let (mut best, mut too_long) = (Pass::default(), chain.steps.len());
        while best.scores.len() + 1 < too_long {
            let steps = usize::midpoint(best.scores.len(), too_long);
            match self.ask(&[chain.prefix(steps)], control)?.and_then(|mut passes| passes.pop()) {
                Some(pass) => best = pass,
                None => too_long = steps,
            }
        }
        best.scores.resize(chain.steps.len(), Err(Missing::PastContext));
        Ok(best)
    }
}

impl Scorer for TextScorer {
    fn info(&self) -> &ModelInfo {
        &self.info
    }

    fn score(&mut self, text: ChainText<'_>, control: &Control) -> Result<Pass> {
        self.score_many(&[text], control)?.pop().context("the reply is empty")
    }

    fn score_many(&mut self, texts: &[ChainText<'_>], control: &Control) -> Result<Vec<Pass>> {
        let batches: Vec<_> = texts.chunks(CHAINS_PER_REQUEST).collect();
        let passes =
            server::concurrently(&batches, self.concurrency, |batch| self.score_batch(batch, control));
        Ok(passes.with_context(|| format!("{}/pooling", self.server.address()))?.concat())
    }

    fn tolerance(&self) -> Tolerance {
        Tolerance::BATCHED
    }

    fn input(&self, text: ChainText<'_>) -> Result<Vec<InputPiece>> {
        let Request { text, tag_ends } = self.dialect.request(text);
        let piece = InputPiece::of_text;
        let (tag, mut start, mut pieces) = (self.dialect.tag(), 0, Vec::new());
        for (step, end) in tag_ends.into_iter().enumerate() {
            pieces.extend([piece(&text[start..end - tag.len()], None), piece(tag, Some(step))]);
            start = end;
        }
        Ok(pieces)
    }

    fn fork(&self) -> Box<dyn Scorer> {
        Box::new(self.clone())
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;
    use std::time::Duration;

    use tiny_http::Response;

    use super::*;
    use prmscope_core::control::Cancelled;
    use prmscope_core::net::Client;

    #[test]
    fn a_request_that_is_never_answered_gives_way_to_the_next() {
        let server = tiny_http::Server::http("127.0.0.1:0").unwrap();
        let options =
            ModelOptions { model: format!("http://{}", server.server_addr()), ..ModelOptions::default() };
        let (older, (sender, outcomes)) = (Control::unwatched(), mpsc::channel());
        let controls = [older.clone(), Control::unwatched()];
        std::thread::spawn(move || {
            let client = Client::direct(Duration::from_secs(600));
            let server = Server::connect(client, &options, &Control::unwatched()).unwrap();
            let mut scorer = TextScorer::new(server, Dialect::Qwen, &options);
            for control in controls {
                let _ = sender.send(scorer.score(ChainText::new("p", &["a".to_owned()]), &control));
            }
        });
        let patience = Duration::from_secs(10);
        let request = || server.recv_timeout(patience).unwrap().expect("no request came");
        request().respond(Response::from_string("{}")).unwrap();
        let _unanswered = request();
        older.cancel();
        assert!(outcomes.recv_timeout(patience).unwrap().unwrap_err().is::<Cancelled>());
        request()
            .respond(Response::from_string(r#"{"data": [{"index": 0, "data": [[0.25, 0.75]]}]}"#))
            .unwrap();
        assert_eq!(outcomes.recv_timeout(patience).unwrap().unwrap().scores, [Ok(0.75)]);
    }
}
