//! Which pairs a contrastive loss may draw in each round.

const STAGES: usize = 4;
const ROUNDS_PER_STAGE: usize = 2;

/// `(correct, wrong)` rows that share a prefix.
pub type Pair = (usize, usize);

pub struct Curriculum {
    pairs: Vec<Pair>,
}

impl Curriculum {
    /// `logits` are the starting head's.
    pub fn new(pairs: &[Pair], logits: &[f32]) -> Self {
        let margin = |&(correct, wrong): &Pair| logits[correct] - logits[wrong];
        let mut pairs = pairs.to_vec();
        pairs.sort_by(|a, b| margin(b).total_cmp(&margin(a)));
        Self { pairs }
    }

    /// The easiest pairs first, and more of them in each stage.
    pub fn open_pairs(&self, round: usize) -> &[Pair] {
        let stage = (round / ROUNDS_PER_STAGE + 1).min(STAGES);
        &self.pairs[..(self.pairs.len() * stage).div_ceil(STAGES)]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pairs_open_from_the_widest_margin_to_the_misordered() {
        let logits = [0.0, 1.0, -2.0, 3.0, 2.0];
        let curriculum = Curriculum::new(&[(1, 0), (2, 0), (3, 0), (4, 0)], &logits);
        let opened = [0, 1, 2, 4, 6, 19]
            .map(|round| curriculum.open_pairs(round).iter().map(|pair| pair.0).collect::<Vec<_>>());
        assert_eq!(opened, [&[3][..], &[3], &[3, 4], &[3, 4, 1], &[3, 4, 1, 2], &[3, 4, 1, 2]]);
    }
}
