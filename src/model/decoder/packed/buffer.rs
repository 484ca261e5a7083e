//! Working memory that is used again without being cleared, which one thread would do while the others wait.

use std::cell::RefCell;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use bytemuck::{Pod, cast_slice, cast_slice_mut};

/// More than are ever in use on one thread.
const SPARES: usize = 10;
const ALIGNMENT: usize = 64;

thread_local! {
    static SPARE: RefCell<Vec<Vec<u8>>> = const { RefCell::new(Vec::new()) };
}

/// Starts at a line of the processor's cache, and holds whatever was last written there.
pub struct Buffer<T> {
    bytes: Vec<u8>,
    start: usize,
    size: usize,
    entry: PhantomData<T>,
}

impl<T: Pod> Buffer<T> {
    pub fn new(length: usize) -> Self {
        let size = length * size_of::<T>();
        let mut bytes = SPARE.with_borrow_mut(Vec::pop).unwrap_or_default();
        if bytes.len() < size + ALIGNMENT {
            bytes = vec![0; size + ALIGNMENT];
        }
        Self { start: bytes.as_ptr().align_offset(ALIGNMENT), bytes, size, entry: PhantomData }
    }
}

impl<T> Drop for Buffer<T> {
    fn drop(&mut self) {
        SPARE.with_borrow_mut(|spare| {
            if spare.len() < SPARES {
                spare.push(std::mem::take(&mut self.bytes));
            }
        });
    }
}

impl<T: Pod> Deref for Buffer<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        cast_slice(&self.bytes[self.start..][..self.size])
    }
}

impl<T: Pod> DerefMut for Buffer<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        cast_slice_mut(&mut self.bytes[self.start..][..self.size])
    }
}
