//! Several servers of one PRM as one scorer. Each takes more chains as it comes free, and one that fails is left out.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Mutex, PoisonError, mpsc};

use anyhow::{Context, Error, Result, ensure};
use prmscope_core::chain::{ChainText, ModelIdentity, ModelOrigin};
use prmscope_core::control::Control;
use prmscope_core::net::without_credentials;
use prmscope_core::scorer::{InputPiece, ModelInfo, OnPass, Pass, Scorer, Tolerance};

use super::connect::connect;
use super::server;
use crate::options::ModelOptions;

/// A batch ends with its slowest server, so it is several turns long for each.
const TURNS_IN_A_BATCH: usize = 8;

pub struct Replicas {
    /// With the address of `--model`, whichever servers answer, so that work resumes after one is lost.
    info: ModelInfo,
    /// Never empty.
    replicas: Vec<Replica>,
    are_compared: bool,
}

struct Replica {
    address: String,
    scorer: Box<dyn Scorer>,
}

impl Replicas {
    pub fn connect(options: &ModelOptions, control: &Control) -> Result<Self> {
        let (mut replicas, mut failures) = (Vec::new(), Vec::new());
        for url in std::iter::once(&options.model).chain(&options.replicas) {
            let address = without_credentials(url);
            let own = ModelOptions { model: url.clone(), ..options.clone() };
            match server::check_lists_models(&own, control).and_then(|()| connect(&own, control)) {
                Ok(scorer) => replicas.push(Replica { address, scorer }),
                Err(error) => failures.push((address, error)),
            }
            control.check()?;
        }
        let Some(first) = replicas.first() else { return Err(failures.remove(0).1) };
        for (address, error) in &failures {
            note_loss(address, error, control);
        }
        let mut info = first.scorer.info().clone();
        info.identity.origin = ModelOrigin::Server { url: server::address(options) };
        info.batch *= replicas.len() * TURNS_IN_A_BATCH;
        for other in &replicas {
            let identity = ModelIdentity {
                origin: info.identity.origin.clone(),
                ..other.scorer.info().identity.clone()
            };
            let (ours, theirs) = (&first.address, &other.address);
            ensure!(identity.is_same_model(&info.identity), "{ours} and {theirs} list different models");
        }
        Ok(Self { info, replicas, are_compared: false })
    }

    /// A name says nothing of the weights, so all score one chain before any shares in the work.
    fn compare(&mut self, text: ChainText<'_>, control: &Control) -> Result<()> {
        let mut passes = Vec::new();
        for replica in &mut self.replicas {
            passes.push(replica.scorer.score(text, control));
        }
        let mut answered =
            self.replicas.iter().zip(&passes).filter_map(|(it, pass)| Some((it, pass.as_ref().ok()?)));
        if let Some((first, ours)) = answered.next() {
            for (other, theirs) in answered {
                ensure!(
                    first.scorer.tolerance().agrees(&ours.scores, &theirs.scores) != Some(false),
                    "{} and {} score one chain differently, so they do not serve one model",
                    first.address,
                    other.address
                );
            }
        }
        let is_telling = passes.iter().flatten().any(|pass| pass.scores.iter().any(Result::is_ok));
        self.leave_out(passes.into_iter().map(Result::err).collect(), control)?;
        self.are_compared = is_telling;
        Ok(())
    }

    /// Given each one's error, if it had any. If all had one, that is the result, and none is left out.
    fn leave_out(&mut self, mut errors: Vec<Option<Error>>, control: &Control) -> Result<()> {
        control.check()?;
        if errors.iter().all(Option::is_some) {
            return errors.pop().flatten().map_or(Ok(()), Err);
        }
        let mut errors = errors.into_iter();
        self.replicas.retain(|replica| match errors.next().flatten() {
            Some(error) => {
                note_loss(&replica.address, &error, control);
                false
            }
            None => true,
        });
        Ok(())
    }

    /// Until no share is waiting. One that a server fails on goes back, for the others or the next round.
    fn round(
        &mut self,
        texts: &[ChainText<'_>],
        waiting: &Mutex<VecDeque<Range<usize>>>,
        control: &Control,
        on_pass: OnPass<'_>,
    ) -> Result<()> {
        let waiting = || waiting.lock().unwrap_or_else(PoisonError::into_inner);
        let take = || waiting().pop_front();
        let mut errors: Vec<Option<Error>> = self.replicas.iter().map(|_| None).collect();
        std::thread::scope(|scope| {
            let (sender, passes) = mpsc::channel();
            for (replica, failure) in self.replicas.iter_mut().zip(&mut errors) {
                let (sender, mut own) = (sender.clone(), take());
                scope.spawn(move || {
                    while let Some(share) = own {
                        match replica.scorer.score_many(&texts[share.clone()], control) {
                            Ok(passes) => own = sender.send(share.zip(passes)).ok().and_then(|()| take()),
                            Err(error) => {
                                waiting().push_back(share);
                                *failure = Some(error);
                                return;
                            }
                        }
                    }
                });
            }
            drop(sender);
            passes.into_iter().flatten().try_for_each(|(index, pass)| on_pass(index, pass, None))
        })?;
        self.leave_out(errors, control)
    }
}

fn note_loss(address: &str, error: &Error, control: &Control) {
    control.note(format!("going on without {address}: {error:#}"));
}

impl Scorer for Replicas {
    fn info(&self) -> &ModelInfo {
        &self.info
    }

    fn score(&mut self, text: ChainText<'_>, control: &Control) -> Result<Pass> {
        self.score_many(&[text], control)?.pop().context("no server answered")
    }

    fn score_many(&mut self, texts: &[ChainText<'_>], control: &Control) -> Result<Vec<Pass>> {
        let mut passes = vec![Pass::default(); texts.len()];
        self.score_each(texts, control, &mut |index, pass, _| {
            passes[index] = pass;
            Ok(())
        })?;
        Ok(passes)
    }

    fn score_each(&mut self, texts: &[ChainText<'_>], control: &Control, on_pass: OnPass<'_>) -> Result<()> {
        let Some(&first) = texts.first() else { return Ok(()) };
        if !self.are_compared {
            self.compare(first, control)?;
        }
        // A search asks for only a few chains at a time, and waits for the server that got most.
        let in_a_turn = self.replicas.len() * self.replicas[0].scorer.info().batch.max(1);
        let count = (texts.len().div_ceil(in_a_turn) * self.replicas.len()).min(texts.len());
        let shares = (0..count).map(|share| share * texts.len() / count..(share + 1) * texts.len() / count);
        let mut waiting = Mutex::new(shares.collect::<VecDeque<_>>());
        while !waiting.get_mut().unwrap_or_else(PoisonError::into_inner).is_empty() {
            self.round(texts, &waiting, control, on_pass)?;
        }
        Ok(())
    }

    fn tolerance(&self) -> Tolerance {
        self.replicas[0].scorer.tolerance()
    }

    fn input(&self, text: ChainText<'_>) -> Result<Vec<InputPiece>> {
        self.replicas[0].scorer.input(text)
    }

    fn fork(&self) -> Box<dyn Scorer> {
        let fork = |it: &Replica| Replica { address: it.address.clone(), scorer: it.scorer.fork() };
        let replicas = self.replicas.iter().map(fork).collect();
        Box::new(Self { info: self.info.clone(), replicas, are_compared: self.are_compared })
    }
}
