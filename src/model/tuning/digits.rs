//! The surprise at digits and operators, and the features that `readout::digits` makes of it, in tensors.

use std::collections::HashMap;

use anyhow::Result;
use candle_core::{Device, Tensor};

use super::ops::{Predictions, column, frozen_product, grouped, largest, ln_1p, rows_at};
use super::tree::TreeStep;
use crate::checkpoint::tensors::floats;
use crate::readout::digits::{Digits, Role, Use};

/// Added to a logit, it takes a token out of the running.
const EXCLUDED: f32 = -1e4;

/// Columns with a row for each digit and operator of some steps.
pub struct Surprises {
    pub surprisal: Tensor,
    pub gap: Tensor,
    pub entropy: Tensor,
    /// From a node to its row.
    rows: HashMap<u32, u32>,
}

impl Surprises {
    pub fn of(digits: &Digits, steps: &[TreeStep<'_>], hidden: &Tensor) -> Result<Self> {
        // The first row is for no token, so that no tensor is ever empty.
        let (mut rows, mut before, mut roles) = (HashMap::new(), vec![0], vec![Role::Digit(0)]);
        for step in steps {
            for position in step.range().filter(|&position| position > 0) {
                if let Some(role @ (Role::Digit(_) | Role::Operator(_))) = digits.role(step.tokens, position)
                {
                    rows.insert(step.nodes[position], roles.len() as u32);
                    before.push(step.nodes[position - 1]);
                    roles.push(role);
                }
            }
        }
        let (device, count) = (hidden.device(), digits.rows.len());
        let output: Vec<f32> = digits.rows.iter().flat_map(|(_, row)| row).copied().collect();
        let logits =
            frozen_product(&rows_at(hidden, &before)?, &Tensor::from_vec(output, (count, ()), device)?)?;
        let among = |is_in: fn(&Role, &Role) -> bool| -> Result<Tensor> {
            let mut mask = Vec::new();
            for actual in &roles {
                mask.extend(
                    digits.rows.iter().map(|(role, _)| if is_in(role, actual) { 0.0 } else { EXCLUDED }),
                );
            }
            Ok((&logits + Tensor::from_vec(mask, (roles.len(), count), device)?)?)
        };
        let own = largest(&among(|role, actual| role == actual)?)?;
        let rivals = among(|role, actual| std::mem::discriminant(role) == std::mem::discriminant(actual))?;
        let Predictions { best, log_total, entropy } = Predictions::of(&rivals)?;
        Ok(Self { surprisal: (log_total - &own)?, gap: (best - own)?, entropy, rows })
    }

    /// The rows of those of `positions` that hold a digit or an operator.
    pub fn rows(&self, step: &TreeStep<'_>, positions: impl IntoIterator<Item = usize>) -> Vec<u32> {
        positions.into_iter().filter_map(|position| self.rows.get(&step.nodes[position]).copied()).collect()
    }

    /// A row for each step, as [`Digits::features`] gives it.
    pub fn features(&self, digits: &Digits, steps: &[TreeStep<'_>]) -> Result<Tensor> {
        let (mut of_digits, mut of_operators) = (Vec::new(), Vec::new());
        // As in `rows`, the first number is none.
        let (mut numbers, mut uses) = (vec![Vec::new()], Vec::new());
        for step in steps {
            let is_digit = |at: &usize| matches!(digits.role(step.tokens, *at), Some(Role::Digit(_)));
            let predicted = digits.predicted(step.tokens, step.range());
            let (digit_places, operator_places): (Vec<_>, Vec<_>) = predicted.into_iter().partition(is_digit);
            of_digits.push(self.rows(step, digit_places));
            of_operators.push(self.rows(step, operator_places));
            let mut own = Vec::new();
            for (span, used) in digits.numbers(step.tokens, &step.range()) {
                own.push((numbers.len() as u32, used));
                numbers.push(self.rows(step, span));
            }
            uses.push(own);
        }

        let (device, gaps) = (self.gap.device(), floats(&self.gap)?);
        let count_wide = |groups: &[Vec<u32>]| {
            let is_wide = |row: &&u32| gaps[**row as usize] > 1.0;
            log_counts(groups.iter().map(|rows| rows.iter().filter(is_wide).count()), device)
        };
        let digit_counts = column(of_digits.iter().map(|rows| rows.len().max(1) as f32), device)?;
        let mut columns = Vec::new();
        for values in [&self.surprisal, &self.gap] {
            let values = grouped(values, &of_digits)?;
            let sum = values.sum_keepdim(1)?;
            columns.extend([largest(&values)?, (&sum / &digit_counts)?, ln_1p(&sum)?]);
        }
        columns.extend([log_counts(of_digits.iter().map(Vec::len), device)?, count_wide(&of_digits)?]);

        let total = |values| -> Result<Tensor> { Ok(grouped(values, &numbers)?.sum_keepdim(1)?) };
        let totals = [total(&self.surprisal)?, total(&self.gap)?];
        for wanted in [Use::Result, Use::Repeated, Use::Introduced] {
            let chosen = |own: &Vec<(u32, Use)>| -> Vec<u32> {
                own.iter().filter(|(_, used)| *used == wanted).map(|(number, _)| *number).collect()
            };
            let groups: Vec<Vec<u32>> = uses.iter().map(chosen).collect();
            for total in &totals {
                columns.push(ln_1p(&largest(&grouped(total, &groups)?)?)?);
            }
            columns.push(log_counts(groups.iter().map(Vec::len), device)?);
        }
        columns.push(ln_1p(&largest(&grouped(&self.gap, &of_operators)?)?)?);
        columns.push(count_wide(&of_operators)?);
        columns.push(log_counts(steps.iter().map(|step| step.range().len()), device)?);
        Ok(Tensor::cat(&columns, 1)?)
    }
}

fn log_counts(counts: impl Iterator<Item = usize>, device: &Device) -> Result<Tensor> {
    column(counts.map(|count| (count as f32).ln_1p()), device)
}
