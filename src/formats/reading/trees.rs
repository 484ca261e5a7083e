//! Chains along a tree: one for each path from the root to a leaf.

use std::collections::HashMap;

use anyhow::{Result, ensure};
use serde_json::Value;

use super::unfold::{at_mut, check_copies, inheritance, put, size, take};
use crate::Fields;

pub const CHILDREN: &str = "children";
/// Holds the nodes of a path, where the record itself is the root.
pub const PATH_STEPS: &str = "path_steps";
/// Values nest no deeper than JSON may.
const DEEPEST: usize = 60;
/// A shorter text may stand in a step by chance.
const LONGEST_LEAD_IN: usize = 15;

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

/// Whether a root's text is the problem, as it is or in a chat template, and so no step.
fn is_prompt(text: &str, record: &Fields) -> bool {
    let is_templated = ["<|", "[INST]", "<｜"].iter().any(|mark| text.contains(mark));
    let repeats = |stated: &str| {
        let (text, stated) = (text.trim(), stated.trim());
        text == stated || stated.len() > LONGEST_LEAD_IN && text.ends_with(stated)
    };
    text.trim().is_empty() || is_templated || record.values().filter_map(Value::as_str).any(repeats)
}

/// `text` is the key of a node's text, if nodes have one.
pub fn paths_of_tree(
    mut fields: Fields,
    root: &str,
    children: &str,
    text: Option<&str>,
) -> Result<Vec<Fields>> {
    let mut top = take(&mut fields, root);
    if let Value::Object(node) = &mut top {
        let own = text.and_then(|key| node.get(key)?.as_str()).map(str::to_owned);
        let says_root = ["id", "type"].iter().any(|key| node.get(*key).is_some_and(|value| value == "root"));
        let asks = own.as_ref().is_some_and(|text| text.trim_end().ends_with('?'));
        if root.is_empty() || says_root || asks || own.as_ref().is_none_or(|text| is_prompt(text, &fields)) {
            let below = node.shift_remove(children).unwrap_or_default();
            if root.is_empty() {
                fields = std::mem::take(node);
            }
            let is_stated = |own: &str| {
                fields
                    .values()
                    .filter_map(Value::as_str)
                    .any(|it| it.len() > LONGEST_LEAD_IN && own.contains(it))
            };
            if let Some(own) = own.filter(|own| !own.trim().is_empty() && !is_stated(own)) {
                fields.insert("root_prompt".to_owned(), own.into());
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
        put(&mut row, if root.is_empty() { PATH_STEPS } else { root }, path);
        row
    };
    Ok(paths.into_iter().map(row).collect())
}
