//! Causal attention in f32, over a cache that is already laid out for the kernel.

use std::ops::Range;

use super::buffer::Buffer;
use super::simd::{self, LANES, Line, ROWS, STRIP, Strip};
use super::{rows, team};
use crate::decoder::engine::{Attention, Positions};

#[derive(Default)]
pub struct KeysAndValues(Vec<HeadCache>);

#[derive(Clone, Default)]
struct HeadCache {
    /// For each [`STRIP`] positions, one strip per dimension.
    keys: Vec<Strip>,
    /// For each [`STRIP`] dimensions, one strip per position.
    values: Vec<Vec<Strip>>,
}

impl HeadCache {
    #[inline(always)]
    fn store(&mut self, position: usize, key: &[f32], value: &[f32]) {
        let first = position / STRIP * key.len();
        self.keys.resize(first + key.len(), Strip::default());
        for (strip, &entry) in self.keys[first..].iter_mut().zip(key) {
            strip.0[position % STRIP] = entry;
        }
        self.values.resize_with(value.len().div_ceil(STRIP), Vec::new);
        for (strips, part) in self.values.iter_mut().zip(value.chunks(STRIP)) {
            strips.truncate(position);
            strips.push(Strip::default());
            strips[position].0[..part.len()].copy_from_slice(part);
        }
    }
}

/// The queries, keys and values of one span.
struct Projected<'a> {
    data: &'a [f32],
    at: &'a Positions,
    attention: &'a Attention,
}

impl Projected<'_> {
    /// The heads are numbered across all three.
    #[inline(always)]
    fn head(&self, row: usize, head: usize) -> &[f32] {
        let heads = self.attention.heads;
        &self.data[(row * (heads.query + 2 * heads.key_value) + head) * heads.size..][..heads.size]
    }

    /// A query or key, normalised if the model does so, and rotated for its position.
    #[inline(always)]
    fn rotated(&self, row: usize, head: usize, out: &mut [f32]) {
        out.copy_from_slice(self.head(row, head));
        if let Some([for_query, for_key]) = &self.attention.norms {
            if head < self.attention.heads.query { for_query } else { for_key }.apply(out);
        }
        let half = out.len() / 2;
        let (first, second) = out.split_at_mut(half);
        let angles = self.at.cos[row * half..].iter().zip(&self.at.sin[row * half..]);
        for ((x, y), (cos, sin)) in first.iter_mut().zip(second).zip(angles) {
            (*x, *y) = (*x * cos - *y * sin, *y * cos + *x * sin);
        }
    }

    #[inline(always)]
    fn store(&self, head: usize, cache: &mut HeadCache) {
        let heads = self.attention.heads;
        let mut key = vec![0.0; heads.size];
        for row in 0..self.at.count {
            self.rotated(row, heads.query + head, &mut key);
            cache.store(self.at.start + row, &key, self.head(row, heads.query + heads.key_value + head));
        }
    }

    /// One query head, for the rows of one tile.
    #[inline(always)]
    fn attend(&self, head: usize, first_row: usize, cache: &HeadCache, outputs: &mut [&mut [f32]]) {
        let size = self.attention.heads.size;
        let mut queries = vec![0.0; ROWS * size];
        for (row, query) in queries.chunks_mut(size).take(outputs.len()).enumerate() {
            self.rotated(first_row + row, head, query);
        }
        let first = self.at.start + first_row;
        let end = first + outputs.len();
        let stride = end.next_multiple_of(STRIP);
        let weights: &mut [f32] = &mut Buffer::new(ROWS * stride);
        let queries = std::array::from_fn(|row| &queries[row * size..]);
        for (index, keys) in cache.keys.chunks(size).take(stride / STRIP).enumerate() {
            for (row, scores) in simd::mix(queries, keys).iter().enumerate() {
                weights[row * stride + index * STRIP..][..STRIP].copy_from_slice(scores);
            }
        }
        let mut totals = [1.0; ROWS];
        for (row, scores) in weights.chunks_mut(stride).take(outputs.len()).enumerate() {
            let seen = first + row + 1;
            let visible = self.attention.window.map_or(0, |window| seen.saturating_sub(window))..seen;
            totals[row] = exponentiate(scores, visible, size);
        }
        let weights = std::array::from_fn(|row| &weights[row * stride..]);
        for (index, values) in cache.values.iter().enumerate() {
            let mixed = simd::mix(weights, &values[..end]);
            for ((output, mixed), total) in outputs.iter_mut().zip(&mixed).zip(totals) {
                let factor = total.recip();
                for (output, mixed) in output[index * STRIP..].iter_mut().zip(mixed) {
                    *output = mixed * factor;
                }
            }
        }
    }
}

/// `data` has the queries, keys and values of the span's rows, and `attended` gets their results.
pub fn attend(
    data: &[f32],
    attention: &Attention,
    at: &Positions,
    cache: &mut KeysAndValues,
    attended: &mut [f32],
) {
    let (heads, count, caches) = (attention.heads, at.count, &mut cache.0);
    let projected = Projected { data, at, attention };
    caches.resize_with(heads.key_value, HeadCache::default);
    team::share(
        caches.iter_mut().enumerate(),
        #[inline(always)]
        |(head, cache)| projected.store(head, cache),
    );
    // Head after head, so that its keys and values stay in the processor's cache while the tiles pass.
    let mut pieces = rows::columns(attended, heads.query * heads.size, heads.size);
    let mut jobs = Vec::new();
    for (head, outputs) in pieces.chunks_mut(count).enumerate() {
        jobs.extend(outputs.chunks_mut(ROWS).enumerate().map(|(tile, outputs)| (head, tile * ROWS, outputs)));
    }
    let heads_per_cache = heads.query / heads.key_value;
    team::share(
        jobs,
        #[inline(always)]
        |(head, first_row, outputs)| {
            projected.attend(head, first_row, &caches[head / heads_per_cache], outputs)
        },
    );
}

/// Turns the visible scores into softmax weights that still lack their divisor, which it returns.
#[inline(always)]
fn exponentiate(scores: &mut [f32], visible: Range<usize>, head_size: usize) -> f32 {
    let hide = |scores: &mut [f32], with: f32| {
        scores[..visible.start].fill(with);
        scores[visible.end..].fill(with);
    };
    hide(scores, f32::MIN);
    let lines: &mut [Line] = &mut scores.as_chunks_mut().0[..visible.end.div_ceil(LANES)];
    let (largest, scale) = (simd::largest(lines, |score| score), (head_size as f32).sqrt().recip());
    for score in lines.as_flattened_mut() {
        *score = simd::exp((*score - largest) * scale);
    }
    hide(scores, 0.0);
    simd::sum(scores.as_chunks().0, |weight| weight)
}
