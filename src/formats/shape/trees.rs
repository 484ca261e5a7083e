//! Chains along a tree: one for each path from the root to a leaf.

use std::collections::HashMap;

use anyhow::{Result, ensure};
use serde_json::Value;

use super::names::{self, is_among, words};
use super::nesting::Nesting;
use super::survey::{Leaf, joined};
use super::unfold::{Unfold, at, at_mut, check_copies, inheritance, put, size, take};
use crate::Fields;

const CHILDREN: &str = "children";
/// Values nest no deeper than JSON may.
const DEEPEST: usize = 60;

impl Nesting<'_, '_> {
    pub fn tree(&self) -> Option<Unfold> {
        let branches = |node: &Value| {
            let is_branch = |key: &str, below: &Value| {
                below.as_array().is_some_and(|below| {
                    below.iter().any(|child| {
                        child.get(key).is_some_and(Value::is_array) || key == CHILDREN && child.is_object()
                    })
                })
            };
            node.as_object()?.iter().find(|(key, below)| is_branch(key, below)).map(|(key, _)| key.clone())
        };
        for column in
            self.columns().filter(|column| column.shape.leaf == Leaf::Object && column.shape.depth <= 1)
        {
            for top in self.rows.iter().filter_map(|row| at(row, &column.path)) {
                let Some(children) =
                    top.as_array().map_or_else(|| branches(top), |nodes| nodes.iter().find_map(branches))
                else {
                    continue;
                };
                let root = if children == column.path { String::new() } else { column.path.clone() };
                return Some(Unfold::Tree { root, children });
            }
        }
        None
    }

    /// An object of nodes under keys such as `0`, `0.1` and `0.1.0`.
    pub fn dotted_tree(&self) -> Option<Unfold> {
        let is_tree = |nodes: &Fields| {
            let has_parent =
                |key: &String| key.rsplit_once('.').is_some_and(|(parent, _)| nodes.contains_key(parent));
            nodes.values().all(Value::is_object)
                && nodes.keys().filter(|key| has_parent(key)).count() * 2 > nodes.len()
        };
        let mut objects = self.columns().filter(|column| column.is(0, Leaf::Object));
        let found = objects.find(|column| {
            self.rows.iter().filter_map(|row| at(row, &column.path)?.as_object()).any(is_tree)
        })?;
        Some(Unfold::Nest(found.path.clone()))
    }

    pub fn linked_tree(&self) -> Option<Unfold> {
        let has_edges =
            ["edges.source", "edges.target"].iter().all(|path| self.survey.column(path).is_some());
        for list in self.columns().filter(|column| column.is(1, Leaf::Object) && column.path != "edges") {
            let key_among = |keys: &[&str]| {
                keys.iter()
                    .find(|key| self.survey.column(&joined(&list.path, key)).is_some())
                    .map(|key| (*key).to_owned())
            };
            let parent = key_among(&["parent", "parent_id", "parent_index", "parent_idx"]);
            if let Some(id) = key_among(&["node_id", "id", "index", "idx"])
                && (parent.is_some() || has_edges)
                && list.name.has("node tree step thought")
            {
                return Some(Unfold::Link { nodes: list.path.clone(), id, parent });
            }
        }
        None
    }
}

/// Moves each node under its parent.
pub fn link(mut fields: Fields, path: &str, id: &str, parent: Option<&str>) -> Result<Fields> {
    let Value::Array(mut nodes) = take(&mut fields, path) else { return Ok(fields) };
    let edges = if parent.is_none() { fields.shift_remove("edges").unwrap_or_default() } else { Value::Null };
    let sources: HashMap<&Value, &Value> =
        edges.as_array().into_iter().flatten().map(|edge| (&edge["target"], &edge["source"])).collect();
    let places: HashMap<&Value, usize> =
        nodes.iter().map(|node| &node[id]).zip(0..).filter(|(id, _)| !id.is_null()).collect();
    let (mut below, mut tops) = (vec![Vec::new(); nodes.len()], Vec::new());
    for (place, node) in nodes.iter().enumerate() {
        let above = parent.map(|key| &node[key]).or(sources.get(&node[id]).copied());
        match above.and_then(|id| places.get(id)).filter(|&&above| above != place) {
            Some(&above) => below[above].push(place),
            None => tops.push(place),
        }
    }
    let mut roots = subtrees(&tops, &mut nodes, &below, 0)?;
    ensure!(nodes.iter().all(Value::is_null), "some of `{path}` are their own ancestors");
    put(&mut fields, path, if roots.len() == 1 { roots.remove(0) } else { roots.into() });
    Ok(fields)
}

fn subtrees(places: &[usize], nodes: &mut [Value], below: &[Vec<usize>], depth: usize) -> Result<Vec<Value>> {
    ensure!(depth <= DEEPEST, "its tree is deeper than the limit of {DEEPEST} steps");
    let mut trees = Vec::new();
    for &place in places {
        let (mut node, children) = (nodes[place].take(), subtrees(&below[place], nodes, below, depth + 1)?);
        if let Some(node) = node.as_object_mut() {
            node.insert(CHILDREN.to_owned(), children.into());
        }
        trees.push(node);
    }
    Ok(trees)
}

/// Moves each node under the one whose key starts its own.
pub fn nest(mut fields: Fields, path: &str) -> Result<Fields> {
    let Some(Value::Object(nodes)) = at_mut(&mut fields, path) else { return Ok(fields) };
    let mut keys: Vec<String> = nodes.keys().cloned().collect();
    keys.sort_by_key(|key| std::cmp::Reverse(key.matches('.').count()));
    for key in &keys {
        ensure!(key.matches('.').count() < DEEPEST, "`{path}` is deeper than the limit of {DEEPEST} steps");
        let Some((parent, _)) = key.rsplit_once('.').filter(|(parent, _)| nodes.contains_key(*parent)) else {
            continue;
        };
        let node = nodes[key].take();
        if let Some(parent) = nodes[parent].as_object_mut()
            && let Value::Array(children) = parent.entry(CHILDREN).or_insert(Value::Array(Vec::new()))
        {
            children.push(node);
        }
    }
    let mut roots: Vec<Value> = std::mem::take(nodes).into_values().filter(|node| !node.is_null()).collect();
    put(&mut fields, path, if roots.len() == 1 { roots.remove(0) } else { roots.into() });
    Ok(fields)
}

pub fn paths_of_tree(mut fields: Fields, root: &str, children: &str) -> Result<Vec<Fields>> {
    let mut top = take(&mut fields, root);
    if let Value::Object(node) = &mut top {
        // A root that only states the problem is no step.
        let is_stated = |text: &str| {
            text.trim().is_empty()
                || fields.values().any(|value| value.as_str().map(str::trim) == Some(text.trim()))
        };
        let mut texts = node
            .iter()
            .filter(|(key, _)| {
                words(key).iter().any(|word| is_among(word, names::PLAIN_TEXT) || is_among(word, names::STEP))
            })
            .filter_map(|(_, value)| value.as_str());
        let says_root = ["id", "type"].iter().any(|key| node.get(*key).is_some_and(|value| value == "root"));
        if root.is_empty() || texts.all(is_stated) || says_root {
            let below = node.shift_remove(children).unwrap_or_default();
            if root.is_empty() {
                fields = std::mem::take(node);
            }
            top = below;
        }
    }
    let tops = if let Value::Array(nodes) = top { nodes } else { vec![top] };
    let mut waiting: Vec<(usize, Value)> = tops.into_iter().rev().map(|node| (0, node)).collect();
    let (mut path, mut paths, mut bytes) = (Vec::new(), Vec::new(), 0);
    while let Some((depth, mut node)) = waiting.pop() {
        let below = node.as_object_mut().and_then(|node| node.shift_remove(children));
        path.truncate(depth);
        path.push(node);
        match below {
            Some(Value::Array(below)) if !below.is_empty() => {
                waiting.extend(below.into_iter().rev().map(|node| (depth + 1, node)))
            }
            Some(_) | None => {
                bytes += path.iter().map(|node| size(node).1).sum::<usize>();
                check_copies(bytes)?;
                paths.push(Value::from(path.clone()));
            }
        }
    }
    ensure!(!paths.is_empty(), "its tree has no steps");
    let shared = inheritance(fields, paths.len())?;
    let row = |path: Value| {
        let mut row = shared.clone();
        put(&mut row, if root.is_empty() { "path_steps" } else { root }, path);
        row
    };
    Ok(paths.into_iter().map(row).collect())
}
