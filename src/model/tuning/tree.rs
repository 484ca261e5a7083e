//! Several inputs as one, with each shared prefix held once.

use std::collections::HashMap;
use std::ops::Range;

use sha2::{Digest, Sha256};

use crate::input::prompt::Input;

/// A token attends to its ancestors, and its position is its depth, so each input reads as it would alone.
#[derive(Default)]
pub struct Tree {
    nodes: Vec<Node>,
    children: HashMap<(Option<u32>, u32), u32>,
    paths: Vec<TreePath>,
    /// Each distinct step, as a path and the step's number on it.
    steps: Vec<(usize, usize)>,
    /// From the step before and the last node to an index into `steps`.
    step_indexes: HashMap<(Option<usize>, u32), usize>,
}

struct Node {
    token: u32,
    parent: Option<u32>,
    position: usize,
}

pub(super) struct TreePath {
    pub input: Input,
    /// One for each token.
    pub nodes: Vec<u32>,
}

#[derive(Clone, Copy)]
pub(super) struct TreeStep<'a> {
    pub tokens: &'a [u32],
    pub nodes: &'a [u32],
    /// The steps of its path, up to this one.
    pub so_far: &'a [Range<usize>],
}

impl TreeStep<'_> {
    pub fn range(&self) -> Range<usize> {
        self.so_far.last().cloned().unwrap_or_default()
    }
}

impl Tree {
    /// How many tokens it holds.
    pub fn size(&self) -> usize {
        self.nodes.len()
    }

    /// How many tokens `input` would add.
    pub fn growth(&self, input: &Input) -> usize {
        let mut parent = None;
        for (position, &token) in input.tokens.iter().enumerate() {
            parent = self.children.get(&(parent, token)).copied();
            if parent.is_none() {
                return input.tokens.len() - position;
            }
        }
        0
    }

    /// Returns, for each step of `input`, its place among the logits of the tree.
    pub fn add(&mut self, input: &Input) -> Vec<usize> {
        let mut nodes: Vec<u32> = Vec::new();
        for (position, &token) in input.tokens.iter().enumerate() {
            let parent = nodes.last().copied();
            nodes.push(*self.children.entry((parent, token)).or_insert_with(|| {
                self.nodes.push(Node { token, parent, position });
                self.nodes.len() as u32 - 1
            }));
        }
        let (known, mut places) = (self.steps.len(), Vec::new());
        for (number, step) in input.steps.iter().enumerate() {
            let key = (places.last().copied(), nodes[step.end - 1]);
            places.push(*self.step_indexes.entry(key).or_insert_with(|| {
                self.steps.push((self.paths.len(), number));
                self.steps.len() - 1
            }));
        }
        if self.steps.len() > known {
            let input = Input { tokens: input.tokens.clone(), steps: input.steps.clone() };
            self.paths.push(TreePath { input, nodes });
        }
        places
    }

    /// Equal for two trees whose tokens lie alike.
    pub fn fingerprint(&self) -> String {
        let mut hasher = Sha256::new();
        for node in &self.nodes {
            hasher.update(node.token.to_le_bytes());
            hasher.update(node.parent.unwrap_or(u32::MAX).to_le_bytes());
        }
        format!("{:.32x}", hasher.finalize())
    }

    pub(super) fn paths(&self) -> &[TreePath] {
        &self.paths
    }

    pub(super) fn steps(&self) -> Vec<TreeStep<'_>> {
        let step = |&(path, number): &(usize, usize)| {
            let TreePath { input, nodes } = &self.paths[path];
            TreeStep { tokens: &input.tokens, nodes, so_far: &input.steps[..=number] }
        };
        self.steps.iter().map(step).collect()
    }

    pub(super) fn positions(&self) -> impl Iterator<Item = usize> {
        self.nodes.iter().map(|node| node.position)
    }

    /// What is added to the attention scores: a row for each token.
    pub(super) fn mask(&self, window: Option<usize>) -> Vec<f32> {
        let mut mask = vec![f32::MIN; self.size() * self.size()];
        for (own, row) in mask.chunks_mut(self.size()).enumerate() {
            let line = std::iter::successors(Some(own as u32), |&node| self.nodes[node as usize].parent);
            for seen in line.take(window.unwrap_or(usize::MAX)) {
                row[seen as usize] = 0.0;
            }
        }
        mask
    }
}
