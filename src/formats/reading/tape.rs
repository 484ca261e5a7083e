//! A record as a flat list of nodes. The SIMD parser gives one directly, and any other record is laid out as one,
//! so that a single piece of code makes chains of both.

use std::ops::Range;

use serde_json::Value;
use simd_json::{Buffers, Node, StaticNode, Tape};

use crate::{Fields, loose};

const LONGEST_LINE: usize = 4 << 20;
const DEEPEST: usize = 16;
const NULL: Node<'static> = Node::Static(StaticNode::Null);

/// One value: its own node, then those of all that it holds.
#[derive(Clone, Copy, PartialEq)]
pub struct Json<'a>(&'a [Node<'a>]);

/// A value that may have been put together from several places of a record.
pub enum Part<'a> {
    Whole(Json<'a>),
    Gathered(Vec<Node<'a>>),
}

impl<'a> Part<'a> {
    pub fn of(fields: &'a Fields) -> Self {
        let mut nodes = Vec::new();
        lay_out_object(fields, &mut nodes);
        Self::Gathered(nodes)
    }

    pub fn json(&self) -> Json<'_> {
        match self {
            Self::Whole(json) => *json,
            Self::Gathered(nodes) => Json(nodes),
        }
    }
}

fn lay_out_object<'a>(fields: &'a Fields, nodes: &mut Vec<Node<'a>>) {
    let start = nodes.len();
    nodes.push(NULL);
    for (key, value) in fields {
        nodes.push(Node::String(key));
        lay_out(value, nodes);
    }
    nodes[start] = Node::Object { len: fields.len(), count: nodes.len() - start - 1 };
}

fn lay_out<'a>(value: &'a Value, nodes: &mut Vec<Node<'a>>) {
    match value {
        Value::Null => nodes.push(NULL),
        Value::Bool(truth) => nodes.push(Node::Static(StaticNode::Bool(*truth))),
        Value::String(text) => nodes.push(Node::String(text)),
        Value::Number(number) => nodes.push(Node::Static(match (number.as_i64(), number.as_u64()) {
            (Some(whole), _) => StaticNode::I64(whole),
            (None, Some(whole)) => StaticNode::U64(whole),
            (None, None) => StaticNode::F64(number.as_f64().unwrap_or(f64::NAN)),
        })),
        Value::Object(fields) => lay_out_object(fields, nodes),
        Value::Array(items) => {
            let start = nodes.len();
            nodes.push(NULL);
            for item in items {
                lay_out(item, nodes);
            }
            nodes[start] = Node::Array { len: items.len(), count: nodes.len() - start - 1 };
        }
    }
}

/// Gives `read` each line that is not blank, with its place among the lines and among the bytes. Stops with `None` at a line that is
/// anything but one plain JSON object, or that `read` gives up on.
pub fn each_line(
    lines: &[u8],
    mut read: impl FnMut(usize, Range<usize>, Json<'_>) -> Option<()>,
) -> Option<()> {
    let (mut buffers, mut spare) = (Buffers::with_max_depth(0, DEEPEST), Tape::null());
    let (mut copy, mut start) = (Vec::new(), 0);
    for (place, end) in memchr::memchr_iter(b'\n', lines).chain([lines.len()]).enumerate() {
        let (bytes, line) = (start..end, lines[start..end].trim_ascii());
        start = end + 1;
        if line.is_empty() {
            continue;
        }
        if line.len() > LONGEST_LINE || line[0] != b'{' {
            return None;
        }
        // The parser writes over its input.
        line.clone_into(&mut copy);
        copy.resize(line.len() + simd_json::INPUT_PADDING, b' ');
        let mut tape = spare.reset();
        simd_json::fill_tape_padded(&mut copy, line.len(), &mut buffers, &mut tape).ok()?;
        read(place, bytes, Json(&tape.0))?;
        spare = tape.reset();
    }
    Some(())
}

/// Splits the first value off some nodes.
fn first<'a>(nodes: &mut &'a [Node<'a>]) -> Option<Json<'a>> {
    let inner = match nodes.first()? {
        Node::Object { count, .. } | Node::Array { count, .. } => *count,
        Node::String(_) | Node::Static(_) => 0,
    };
    nodes.split_off(..=inner).map(Json)
}

impl<'a> Json<'a> {
    pub fn node(self) -> Node<'a> {
        self.0[0]
    }

    pub fn is_null(self) -> bool {
        self.node() == NULL
    }

    /// pandas writes an absent value as NaN.
    pub fn is_absent(self) -> bool {
        self.is_null()
            || self.text().is_some_and(|text| text.len() < 8 && matches!(text.trim(), "" | "NaN" | "nan"))
    }

    pub fn is_object(self) -> bool {
        matches!(self.node(), Node::Object { .. })
    }

    /// `None` unless it is a list.
    pub fn length(self) -> Option<usize> {
        if let Node::Array { len, .. } = self.node() { Some(len) } else { None }
    }

    pub fn text(self) -> Option<&'a str> {
        if let Node::String(text) = self.node() { Some(text) } else { None }
    }

    pub fn truth(self) -> Option<bool> {
        if let Node::Static(StaticNode::Bool(truth)) = self.node() { Some(truth) } else { None }
    }

    /// Also one in quotes, which may be NaN or infinite.
    pub fn number(self) -> Option<f64> {
        match self.node() {
            Node::Static(StaticNode::F64(number)) => Some(number),
            Node::Static(StaticNode::I64(number)) => Some(number as f64),
            Node::Static(StaticNode::U64(number)) => Some(number as f64),
            Node::String(text) if text.len() < 40 => text.trim().parse().ok(),
            Node::String(_) | Node::Static(_) | Node::Object { .. } | Node::Array { .. } => None,
        }
    }

    pub fn integer(self) -> Option<i64> {
        self.number()
            .filter(|number| number.fract() == 0.0 && number.abs() < 1e15)
            .map(|number| number as i64)
    }

    /// None unless it is a list.
    pub fn items(self) -> impl Iterator<Item = Self> + Clone {
        let mut rest = if self.length().is_some() { &self.0[1..] } else { &[] };
        std::iter::from_fn(move || first(&mut rest))
    }

    /// None unless it is an object.
    pub fn entries(self) -> impl Iterator<Item = (&'a str, Self)> + Clone {
        let mut rest = if self.is_object() { &self.0[1..] } else { &[] };
        std::iter::from_fn(move || Some((first(&mut rest)?.text()?, first(&mut rest)?)))
    }

    /// Of a repeated key the last counts, as in other parsers.
    pub fn get(self, key: &str) -> Option<Self> {
        self.entries().filter(|(own, _)| *own == key).last().map(|(_, value)| value)
    }

    /// At a dotted path. A number picks from a list, -1 being its last, and a name from each of its objects.
    pub fn select(self, path: &str) -> Option<Part<'a>> {
        if self.is_object() {
            // A key may itself hold dots, as the name of a model does.
            if let Some(value) = self.get(path) {
                return Some(Part::Whole(value));
            }
            return path
                .match_indices('.')
                .find_map(|(at, _)| self.get(&path[..at])?.select(&path[at + 1..]));
        }
        let len = self.length()?;
        let (head, rest) = path.split_once('.').map_or((path, None), |(head, rest)| (head, Some(rest)));
        if let Some(index) = if head == "-1" { len.checked_sub(1) } else { head.parse().ok() } {
            let item = self.items().nth(index)?;
            return rest.map_or(Some(Part::Whole(item)), |rest| item.select(rest));
        }
        let (mut nodes, mut is_found) = (vec![NULL], false);
        for item in self.items() {
            match item.select(path) {
                Some(Part::Whole(found)) => nodes.extend(found.0),
                Some(Part::Gathered(found)) => nodes.extend(found),
                None => {
                    nodes.push(NULL);
                    continue;
                }
            }
            is_found = true;
        }
        nodes[0] = Node::Array { len, count: nodes.len() - 1 };
        is_found.then_some(Part::Gathered(nodes))
    }

    /// All that it holds that is no list, however deeply its lists are nested.
    pub fn leaves(self) -> Vec<Self> {
        let (mut rest, mut leaves) = (self.0, Vec::new());
        while let Some(node) = rest.first() {
            match node {
                Node::Array { .. } => rest = &rest[1..],
                _ => leaves.extend(first(&mut rest)),
            }
        }
        leaves
    }

    pub fn value(self) -> Value {
        match self.node() {
            Node::String(text) => text.into(),
            Node::Static(StaticNode::Null) => Value::Null,
            Node::Static(StaticNode::Bool(truth)) => truth.into(),
            Node::Static(StaticNode::I64(number)) => number.into(),
            Node::Static(StaticNode::U64(number)) => number.into(),
            Node::Static(StaticNode::F64(number)) => loose::float_value(number),
            Node::Array { .. } => self.items().map(Self::value).collect(),
            Node::Object { .. } => self.fields().into(),
        }
    }

    pub fn fields(self) -> Fields {
        self.entries().map(|(key, value)| (key.to_owned(), value.value())).collect()
    }
}
