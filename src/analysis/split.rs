//! The one way to split problems, so that what is chosen on some is judged on others.
//!
//! Each problem draws a lot that depends on nothing but its name and the seed. So neither the order of a file nor
//! the other problems in it change which of two problems comes first.

use prmscope_core::random::random_for;
use rand::Rng;
use rayon::prelude::*;

/// Between 0 and 1.
fn lot(problem: &str, seed: u64) -> f64 {
    random_for(seed, problem).random()
}

/// Whether a problem falls in a held-out `share`, which it then does in every run that has it.
pub fn is_held_out(problem: &str, share: f64, seed: u64) -> bool {
    lot(problem, seed) < share
}

/// In the order of their lots, for a caller that needs parts of exact sizes.
pub fn by_lot<'a, T: Send>(problems: Vec<T>, name: impl Fn(&T) -> &'a str + Sync, seed: u64) -> Vec<T> {
    let mut drawn: Vec<(f64, T)> = problems.into_par_iter().map(|it| (lot(name(&it), seed), it)).collect();
    drawn.sort_by(|a, b| a.0.total_cmp(&b.0));
    drawn.into_iter().map(|(_, problem)| problem).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_held_out_problems_come_first_whatever_order_they_were_given_in() {
        let names: Vec<String> = (0..200).map(|number| format!("problem {number}")).collect();
        let order = by_lot(names.iter().collect(), |name| name.as_str(), 7);
        assert_eq!(order, by_lot(names.iter().rev().collect(), |name| name.as_str(), 7));
        let held_out = order.iter().take_while(|name| is_held_out(name, 0.25, 7)).count();
        assert!((35..65).contains(&held_out), "{held_out}");
        assert!(!order[held_out..].iter().any(|name| is_held_out(name, 0.25, 7)));
    }
}
