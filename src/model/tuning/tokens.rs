//! What `readout::tokens` gives a network, in tensors.

use anyhow::Result;
use candle_core::Tensor;

use super::digits::Surprises;
use super::ops::{Predictions, column, frozen_product, grouped, ln_1p, normalise, rows_at};
use super::tree::TreeStep;
use crate::readout::digits::Role;
use crate::readout::network::Batch;
use crate::readout::tokens::{FROM_TEXT, STATE_EPSILON, TokenReader};

/// `common` is the output embedding of the common tokens, and `middle` has the states after the reader's layers.
pub fn batch(
    reader: &TokenReader,
    common: &Tensor,
    steps: &[TreeStep<'_>],
    middle: &[Tensor],
    hidden: &Tensor,
) -> Result<Batch> {
    let surprises = Surprises::of(&reader.digits, steps, hidden)?;
    let (mut nodes, mut of_text) = (Vec::new(), Vec::new());
    for step in steps {
        nodes.extend_from_slice(&step.nodes[step.range()]);
        of_text.extend(reader.of_text(step.tokens, step.so_far).into_iter().flatten());
    }
    let mut columns = among_common_tokens(reader, common, steps, hidden)?.to_vec();
    columns.extend(among_digits(reader, &surprises, steps)?);
    let of_states = ln_1p(&Tensor::cat(&columns, 1)?.relu()?)?;
    let of_text = Tensor::from_vec(of_text, (nodes.len(), FROM_TEXT), hidden.device())?;
    let states = middle.iter().map(|states| normalise(&rows_at(states, &nodes)?, STATE_EPSILON));
    Ok(Batch {
        scalars: Tensor::cat(&[of_states, of_text], 1)?,
        states: Tensor::cat(&states.collect::<Result<Vec<_>>>()?, 1)?,
        numbers: surprises.features(&reader.digits, steps)?,
        lengths: steps.iter().map(|step| step.range().len()).collect(),
    })
}

fn among_common_tokens(
    reader: &TokenReader,
    common: &Tensor,
    steps: &[TreeStep<'_>],
    hidden: &Tensor,
) -> Result<[Tensor; 4]> {
    let (mut tokens, mut before) = (Vec::new(), Vec::new());
    for step in steps {
        tokens.extend_from_slice(&step.tokens[step.range()]);
        before.extend(step.range().map(|position| step.nodes[position - 1]));
    }
    let (device, before, count) = (hidden.device(), rows_at(hidden, &before)?, common.dim(0)?);
    let own = (&before * reader.output.rows(&tokens)?.to_device(device)?)?.sum_keepdim(1)?;
    let Predictions { best, log_total, entropy } = Predictions::of(&frozen_product(&before, common)?)?;
    let best = best.maximum(&own)?;
    let is_rare = column(tokens.iter().map(|&token| f32::from(u8::from(token as usize >= count))), device)?;
    let odds = |logit: &Tensor| (logit - best.detach())?.exp();
    let log_total = ((odds(&log_total)? + (odds(&own)? * is_rare)?)?.log()? + best.detach())?;
    Ok([(&log_total - &own)?, (&best - own)?, (log_total - best)?, entropy])
}

fn among_digits(reader: &TokenReader, surprises: &Surprises, steps: &[TreeStep<'_>]) -> Result<[Tensor; 5]> {
    // For each token, the rows of `surprises` that it sums.
    let (mut digits, mut numbers, mut operators) = (Vec::new(), Vec::new(), Vec::new());
    for step in steps {
        let mut so_far = Vec::new();
        for position in step.range() {
            let (mut digit, mut number, mut operator) = (Vec::new(), Vec::new(), Vec::new());
            match reader.digits.role(step.tokens, position) {
                Some(Role::Digit(_)) => {
                    digit = surprises.rows(step, [position]);
                    so_far.extend_from_slice(&digit);
                    number.clone_from(&so_far);
                }
                Some(Role::Separator) => {}
                _ => {
                    so_far.clear();
                    operator = surprises.rows(step, [position]);
                }
            }
            digits.push(digit);
            numbers.push(number);
            operators.push(operator);
        }
    }
    let sum =
        |values, groups: &[Vec<u32>]| -> Result<Tensor> { Ok(grouped(values, groups)?.sum_keepdim(1)?) };
    Ok([
        sum(&surprises.surprisal, &digits)?,
        sum(&surprises.gap, &digits)?,
        sum(&surprises.entropy, &digits)?,
        sum(&surprises.surprisal, &numbers)?,
        sum(&surprises.gap, &operators)?,
    ])
}
