//! Rates, intervals and rank statistics.

/// The normal quantile for a 95% interval.
pub const Z: f64 = 1.959_963_984_540_054;

/// A rate that keeps its count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Rate {
    pub hits: usize,
    pub total: usize,
}

impl Rate {
    pub fn add(&mut self, hit: bool) {
        self.hits += usize::from(hit);
        self.total += 1;
    }

    pub fn of(outcomes: impl IntoIterator<Item = bool>) -> Self {
        let mut rate = Self::default();
        outcomes.into_iter().for_each(|hit| rate.add(hit));
        rate
    }

    pub fn value(self) -> Option<f64> {
        (self.total > 0).then(|| self.hits as f64 / self.total as f64)
    }

    /// Wilson's 95% interval, which stays honest near 0 and 1.
    pub fn interval(self) -> Option<(f64, f64)> {
        let (rate, n) = (self.value()?, self.total as f64);
        let centre = rate + Z * Z / (2.0 * n);
        let spread = Z * (rate * (1.0 - rate) / n + Z * Z / (4.0 * n * n)).sqrt();
        let scale = 1.0 + Z * Z / n;
        Some((((centre - spread) / scale).max(0.0), ((centre + spread) / scale).min(1.0)))
    }
}

pub fn mean(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.into_iter().fold((0.0, 0usize), |(sum, count), value| (sum + value, count + 1));
    (count > 0).then(|| sum / count as f64)
}

/// A 95% interval for the mean of `(cluster, value)` pairs, where only different clusters are independent.
pub fn clustered_interval<K: Ord>(values: impl IntoIterator<Item = (K, f64)>) -> Option<(f64, f64)> {
    let mut clusters = std::collections::BTreeMap::<K, (f64, f64)>::new();
    for (cluster, value) in values {
        let (sum, count) = clusters.entry(cluster).or_default();
        (*sum, *count) = (*sum + value, *count + 1.0);
    }
    if clusters.len() < 2 {
        return None;
    }
    let (sum, total) = clusters.values().fold((0.0, 0.0), |all, one| (all.0 + one.0, all.1 + one.1));
    let (mean, freedom) = (sum / total, clusters.len() as f64 - 1.0);
    let squares: f64 = clusters.values().map(|(sum, count)| (sum - mean * count).powi(2)).sum();
    let spread = student_quantile(freedom) * (squares * (freedom + 1.0) / freedom).sqrt() / total;
    Some((mean - spread, mean + spread))
}

/// Student's 97.5% quantile: tabulated for few degrees of freedom, then a Cornish-Fisher series.
fn student_quantile(freedom: f64) -> f64 {
    let series = Z + (Z.powi(3) + Z) / (4.0 * freedom) + 2.8225 / freedom.powi(2) + 2.5558 / freedom.powi(3);
    [12.706, 4.303, 3.182, 2.776].get(freedom as usize - 1).copied().unwrap_or(series)
}

/// The chance that a positive outscores a negative, with ties counting half.
pub fn auroc(scored: Vec<(f64, bool)>) -> Option<f64> {
    let of_class =
        |class: bool| scored.iter().filter(move |(_, positive)| *positive == class).map(|(score, _)| *score);
    let mut negatives: Vec<f64> = of_class(false).collect();
    negatives.sort_unstable_by(f64::total_cmp);
    // Scores are often coarse, and then there are few distinct ones to search among.
    let mut below = 0;
    let ties = negatives.chunk_by(|a, b| a == b).map(|tie| {
        below += tie.len();
        (tie[0], below)
    });
    let (levels, up_to): (Vec<f64>, Vec<usize>) = ties.unzip();
    let before = |level: usize| level.checked_sub(1).map_or(0, |level| up_to[level]);
    let doubled_wins = |score: f64| {
        let level = levels.partition_point(|&negative| negative < score);
        before(level) + before(level + usize::from(levels.get(level) == Some(&score)))
    };
    let pairs = (scored.len() - negatives.len()) as f64 * negatives.len() as f64;
    (pairs > 0.0).then(|| of_class(true).map(doubled_wins).sum::<usize>() as f64 / (2.0 * pairs))
}

/// Two-sided and exact: the chance of a split at least this uneven from a fair coin.
pub fn sign_test(heads: usize, tails: usize) -> f64 {
    let throws = (heads + tails) as f64;
    let mut log_chance = -throws * std::f64::consts::LN_2;
    let mut tail = log_chance.exp();
    for fewer in 0..heads.min(tails) {
        log_chance += ((throws - fewer as f64) / (fewer + 1) as f64).ln();
        tail += log_chance.exp();
    }
    (2.0 * tail).min(1.0)
}

/// `None` if either list is constant.
pub fn spearman(xs: &[f64], ys: &[f64]) -> Option<f64> {
    let centred_ranks = |values: &[f64]| -> Vec<f64> {
        let mut sorted = values.to_vec();
        sorted.sort_unstable_by(f64::total_cmp);
        let rank = |value: &f64| {
            sorted.partition_point(|other| other < value) + sorted.partition_point(|other| other <= value)
        };
        values.iter().map(|value| rank(value) as f64 - values.len() as f64).collect()
    };
    let (xs, ys) = (centred_ranks(xs), centred_ranks(ys));
    let dot = |left: &[f64], right: &[f64]| left.iter().zip(right).map(|(a, b)| a * b).sum::<f64>();
    Some(dot(&xs, &ys) / (dot(&xs, &xs) * dot(&ys, &ys)).sqrt()).filter(|correlation| correlation.is_finite())
}

/// The value with `share` of the sorted values at or below it.
pub fn quantile(sorted: &[f64], share: f64) -> Option<f64> {
    sorted.get((sorted.len().checked_sub(1)? as f64 * share).round() as usize).copied()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wilson_interval() {
        let (low, high) = Rate { hits: 66, total: 130 }.interval().unwrap();
        assert!((low - 0.4227).abs() < 1e-4 && (high - 0.5922).abs() < 1e-4, "{low} {high}");
        assert_eq!(Rate::default().interval(), None);
    }

    #[test]
    fn sign_test_and_rank_correlation() {
        assert!(
            (sign_test(1, 9) - 22.0 / 1024.0).abs() < 1e-12
                && sign_test(0, 0) == 1.0
                && sign_test(5_000, 5_000) == 1.0
        );
        assert!(
            (spearman(&[1.0, 2.0, 2.0, 9.0], &[1.0, 3.0, 2.0, 4.0]).unwrap() - 0.9f64.sqrt()).abs() < 1e-12
        );
        assert_eq!(spearman(&[1.0, 1.0], &[1.0, 2.0]), None);
    }

    #[test]
    fn auroc_counts_ties_as_half() {
        assert_eq!(auroc(vec![(0.9, true), (0.5, true), (0.5, false), (0.1, false)]), Some(0.875));
        assert_eq!(auroc(vec![(0.9, true)]), None);
    }

    #[test]
    fn copies_within_a_cluster_do_not_narrow_the_interval() {
        let once = [(1, 1.0), (2, 2.0), (3, 6.0)];
        let (low, high) = clustered_interval(once).unwrap();
        assert!((high - 3.0 - 4.303 * (7.0f64 / 3.0).sqrt()).abs() < 1e-9);
        let (repeated_low, _) = clustered_interval(once.repeat(10)).unwrap();
        assert!((repeated_low - low).abs() < 1e-9);
    }
}
