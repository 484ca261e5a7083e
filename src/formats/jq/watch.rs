//! Following a filter on one record: where it is, where each error arose, and whether it is running away.
//!
//! jaq cannot be interrupted. But it asks its data for the program before every step, and that is where we unwind.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::fmt;
use std::sync::LazyLock;

use anyhow::{Result, anyhow};
use jaq_core::data::HasLut;
use jaq_core::{DataT, Lut};
use jaq_json::{Error, Val};
use prmscope_core::control::Control;
use prmscope_core::text::numbers::{self, count};
use rayon::{ThreadPool, ThreadPoolBuilder};
use serde_json::Value;

use crate::limits;

/// The steps that a filter may take on a record. They grow with it, as a record may be a whole file.
const STEPS_FOR_ANY_RECORD: u64 = 2_000_000;
const STEPS_PER_VALUE: u64 = 2_000;
const STEPS_PER_BYTE: u64 = 100;
/// Making a long text or list is a step for each of so many bytes.
const BYTES_MADE_PER_STEP: usize = 1_024;
/// Outputs stay in memory, so they cost more.
const BYTES_COPIED_PER_STEP: usize = 4;
const STEPS_BETWEEN_CHECKS: u64 = 4_096;
/// Only the part that is used takes memory. What recursion leaves of it is for dropping what that has built.
const STACK_BYTES: usize = 128 << 20;
const RECURSION_BYTES: usize = 32 << 20;
/// Twice what a file may hold.
pub const DEEPEST_VALUE: usize = 256;
/// An error that is still on its way out is among the last few.
const ERRORS_KEPT: usize = 16;

/// Filters run on these, whose stacks are of a known size.
pub fn threads() -> Result<&'static ThreadPool> {
    static THREADS: LazyLock<Result<ThreadPool, rayon::ThreadPoolBuildError>> =
        LazyLock::new(|| ThreadPoolBuilder::new().stack_size(STACK_BYTES).build());
    THREADS.as_ref().map_err(|error| anyhow!("cannot start a thread for the jq filter: {error}"))
}

#[derive(Clone, Copy, Debug)]
pub enum Runaway {
    Steps(u64),
    Recursion,
    LargeValue,
    DeepValue,
}

impl fmt::Display for Runaway {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Steps(steps) => {
                write!(
                    formatter,
                    "it has not ended after {} operations on one record",
                    count(*steps as usize)
                )
            }
            Self::Recursion => formatter.write_str("it calls itself too deeply"),
            Self::LargeValue => {
                write!(
                    formatter,
                    "it makes a value over the limit of {}",
                    numbers::bytes(limits::RECORD_BYTES as u64)
                )
            }
            Self::DeepValue => write!(formatter, "it nests a value more than {DEEPEST_VALUE} deep"),
        }
    }
}

/// Tells jaq the types that our filters work with.
pub struct Watched;

impl DataT for Watched {
    type V<'a> = Val;
    type Data<'a> = &'a Watch<'a>;
}

pub struct Watch<'a> {
    program: &'a Lut<Watched>,
    control: &'a Control,
    allowed_steps: u64,
    steps: Cell<u64>,
    next_check: Cell<u64>,
    stack_start: usize,
    runaway: Cell<Option<Runaway>>,
    /// Places are offsets into the filter's text.
    last_place: Cell<Option<usize>>,
    errors: RefCell<VecDeque<(Error, usize)>>,
}

impl<'a> HasLut<'a, Watched> for &'a Watch<'a> {
    fn lut(&self) -> &'a Lut<Watched> {
        if self.stack_start.abs_diff(stack_position()) > RECURSION_BYTES {
            self.stop(Runaway::Recursion);
        }
        self.take_steps(1);
        self.program
    }
}

impl<'a> Watch<'a> {
    pub fn new(program: &'a Lut<Watched>, record: &Value, control: &'a Control) -> Self {
        Self {
            program,
            control,
            allowed_steps: STEPS_FOR_ANY_RECORD + steps_for(record),
            steps: Cell::new(0),
            next_check: Cell::new(STEPS_BETWEEN_CHECKS),
            stack_start: stack_position(),
            runaway: Cell::new(None),
            last_place: Cell::new(None),
            errors: RefCell::default(),
        }
    }

    /// Unwinds, which no `try` in the filter can catch.
    pub fn stop(&self, cause: Runaway) -> ! {
        self.runaway.set(Some(cause));
        std::panic::resume_unwind(Box::new(()))
    }

    pub fn runaway(&self) -> Option<Runaway> {
        self.runaway.get()
    }

    fn take_steps(&self, more: usize) {
        let steps = self.steps.get() + more as u64;
        self.steps.set(steps);
        if steps < self.next_check.get() {
            return;
        }
        self.next_check.set(steps + STEPS_BETWEEN_CHECKS);
        if steps > self.allowed_steps || self.control.check().is_err() {
            self.stop(Runaway::Steps(self.allowed_steps));
        }
    }

    pub fn check_size(&self, bytes: usize) {
        if bytes > limits::RECORD_BYTES {
            self.stop(Runaway::LargeValue);
        }
    }

    pub fn pay_for_copy(&self, value: &Val) {
        self.take_steps(1 + own_bytes(value) / BYTES_COPIED_PER_STEP);
    }

    pub fn enter(&self, place: usize) {
        self.last_place.set(Some(place));
    }

    pub fn last_place(&self) -> Option<usize> {
        self.last_place.get()
    }

    pub fn see_value(&self, value: &Val) {
        let bytes = own_bytes(value);
        self.check_size(bytes);
        self.take_steps(1 + bytes / BYTES_MADE_PER_STEP);
        if std::iter::successors(Some(value), |outer| nested_at_an_end(outer)).nth(DEEPEST_VALUE).is_some() {
            self.stop(Runaway::DeepValue);
        }
    }

    /// An error passes through every term around the one in which it arose, and that one sees it first.
    pub fn see_error(&self, error: Error, place: usize) {
        if self.place_of(&error).is_none() {
            let mut errors = self.errors.borrow_mut();
            errors.truncate(ERRORS_KEPT);
            errors.push_front((error, place));
        }
    }

    pub fn place_of(&self, error: &Error) -> Option<usize> {
        self.errors.borrow().iter().find(|(known, _)| known == error).map(|&(_, place)| place)
    }
}

fn stack_position() -> usize {
    let marker = 0u8;
    std::ptr::from_ref(std::hint::black_box(&marker)).addr()
}

fn steps_for(value: &Value) -> u64 {
    let for_parts = match value {
        Value::String(text) => STEPS_PER_BYTE * text.len() as u64,
        Value::Array(items) => items.iter().map(steps_for).sum(),
        Value::Object(fields) => fields.values().map(steps_for).sum(),
        Value::Null | Value::Bool(_) | Value::Number(_) => 0,
    };
    STEPS_PER_VALUE + for_parts
}

/// Without those of the values inside it.
fn own_bytes(value: &Val) -> usize {
    match value {
        Val::TStr(bytes) | Val::BStr(bytes) => bytes.len(),
        Val::Arr(items) => items.len() * size_of::<Val>(),
        Val::Obj(fields) => fields.len() * size_of::<(Val, Val)>(),
        Val::Null | Val::Bool(_) | Val::Num(_) => 0,
    }
}

/// A loop that wraps a value again and again shows at one of its ends. To search all of it would take too long.
fn nested_at_an_end(value: &Val) -> Option<&Val> {
    let ends = match value {
        Val::Arr(items) => [items.first()?, items.last()?],
        Val::Obj(fields) => [fields.first()?.1, fields.last()?.1],
        _ => return None,
    };
    ends.into_iter().find(|end| matches!(end, Val::Arr(_) | Val::Obj(_)))
}
