//! Which tokens of some inputs have to be computed, and which of those share a pass over the weights.

use std::ops::Range;

use crate::decoder::ROWS;

/// The most tokens in a pass on a CPU, which bounds working memory. It is enough to hide the time of fetching the weights.
pub const CHUNK: usize = 192;

/// Some tokens, and the ascending positions whose final states will be read.
pub struct Request<'a> {
    pub tokens: &'a [u32],
    pub wanted: Vec<usize>,
}

/// Positions of one request. They are none if the cache already holds all of it.
#[derive(Debug, PartialEq, Eq)]
pub struct Part {
    pub request: usize,
    pub positions: Range<usize>,
    pub is_last: bool,
}

/// The parts of each pass. `held` has the cached tokens, each with whether its final state is known.
///
/// A request costs only what follows the start that it shares with the one before.
pub fn plan(mut held: Vec<(u32, bool)>, requests: &[Request<'_>], most_tokens: usize) -> Vec<Vec<Part>> {
    let mut fresh = Vec::new();
    for Request { tokens, wanted } in requests {
        let shared = held.iter().zip(*tokens).take_while(|((old, _), new)| old == *new).count();
        let start = wanted.iter().copied().find(|&at| at < shared && !held[at].1).unwrap_or(shared);
        if start < tokens.len() {
            held.truncate(start);
            held.extend((start..tokens.len()).map(|at| (tokens[at], wanted.binary_search(&at).is_ok())));
        }
        fresh.push(start..tokens.len());
    }
    let total: usize = fresh.iter().map(Range::len).sum();
    let size = total.div_ceil(total.div_ceil(most_tokens).max(1)).next_multiple_of(ROWS);
    let (mut passes, mut parts, mut room) = (Vec::new(), Vec::new(), size);
    for (request, mut rest) in fresh.into_iter().enumerate() {
        while rest.len() > room {
            if room > 0 {
                parts.push(Part { request, positions: rest.start..rest.start + room, is_last: false });
            }
            passes.push(std::mem::take(&mut parts));
            (rest.start, room) = (rest.start + room, size);
        }
        room -= rest.len();
        parts.push(Part { request, positions: rest, is_last: true });
    }
    passes.push(parts);
    passes
}

#[cfg(test)]
mod tests {
    use super::*;

    fn positions(
        held: &[(u32, bool)],
        requests: &[(&[u32], usize)],
        most: usize,
    ) -> Vec<Vec<(usize, usize)>> {
        let requests: Vec<_> =
            requests.iter().map(|&(tokens, at)| Request { tokens, wanted: vec![at] }).collect();
        let ends = |parts: Vec<Part>| parts.iter().map(|it| (it.positions.start, it.positions.end)).collect();
        plan(held.to_vec(), &requests, most).into_iter().map(ends).collect()
    }

    #[test]
    fn short_edits_share_a_pass_and_a_long_input_is_cut_evenly() {
        let held = [(1, false), (2, false), (3, true)];
        let edits: [(&[u32], _); 3] = [(&[1, 2, 3], 2), (&[1, 2, 4], 2), (&[1, 5, 6], 2)];
        assert_eq!(positions(&held, &edits, 12), [[(3, 3), (2, 3), (1, 3)]]);
        assert_eq!(positions(&[], &[(&[7; 23], 22), (&[8], 0)], 18), [vec![(0, 12)], vec![(12, 23), (0, 1)]]);
    }

    #[test]
    fn a_cached_token_whose_state_was_not_wanted_is_computed_again() {
        assert_eq!(positions(&[(1, false), (2, false), (3, true)], &[(&[1, 2], 1)], 12), [[(1, 2)]]);
    }
}
