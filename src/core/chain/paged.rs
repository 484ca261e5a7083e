//! A list whose copies share their items, so that changing a few chains of a large run copies only those.

use std::ops::Index;
use std::sync::Arc;

use rayon::prelude::*;

/// A copy of the list costs one pointer per page, and a change to it one page.
const PAGE: usize = 16;

#[derive(Clone, Debug, Default)]
pub struct Paged<T> {
    /// The list as it was first made. It stays where it is, as a second home for a large run would raise peak memory.
    base: Arc<Vec<T>>,
    /// One for each page, holding those that were added, or changed while `base` was shared. All but the last are full.
    pages: Vec<Option<Arc<[T]>>>,
    len: usize,
}

impl<T> Paged<T> {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn get(&self, index: usize) -> Option<&T> {
        (index < self.len).then(|| &self[index])
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &T> + ExactSizeIterator + Clone {
        (0..self.len).map(|index| &self[index])
    }

    fn page_of_base(&self, page: usize) -> &[T] {
        &self.base[page * PAGE..self.base.len().min((page + 1) * PAGE)]
    }
}

impl<T: Send + Sync> Paged<T> {
    pub fn par_iter(&self) -> impl IndexedParallelIterator<Item = &T> {
        (0..self.len).into_par_iter().map(|index| &self[index])
    }
}

impl<T: Clone + Default> Paged<T> {
    pub(super) fn get_mut(&mut self, index: usize) -> &mut T {
        let page = index / PAGE;
        if self.pages[page].is_none() && Arc::strong_count(&self.base) > 1 {
            self.pages[page] = Some(self.page_of_base(page).into());
        }
        match &mut self.pages[page] {
            Some(items) => &mut Arc::make_mut(items)[index % PAGE],
            None => &mut Arc::make_mut(&mut self.base)[index],
        }
    }

    pub(super) fn extend(&mut self, items: impl IntoIterator<Item = T>) {
        let full = self.len / PAGE;
        let unfilled: Vec<T> =
            (full * PAGE..self.len).map(|index| std::mem::take(self.get_mut(index))).collect();
        self.pages.truncate(full);
        self.len = full * PAGE;
        let mut items = unfilled.into_iter().chain(items).peekable();
        while items.peek().is_some() {
            let page: Arc<[T]> = items.by_ref().take(PAGE).collect();
            self.len += page.len();
            self.pages.push(Some(page));
        }
    }

    /// Copies items only if another list shares them.
    pub(super) fn into_vec(self) -> Vec<T> {
        let mut items = Arc::unwrap_or_clone(self.base);
        items.resize_with(self.len, T::default);
        for (slots, page) in items.chunks_mut(PAGE).zip(self.pages) {
            if let Some(mut page) = page {
                slots.swap_with_slice(Arc::make_mut(&mut page));
            }
        }
        items
    }
}

impl<T> From<Vec<T>> for Paged<T> {
    fn from(items: Vec<T>) -> Self {
        Self { len: items.len(), pages: vec![None; items.len().div_ceil(PAGE)], base: Arc::new(items) }
    }
}

impl<T> Index<usize> for Paged<T> {
    type Output = T;

    fn index(&self, index: usize) -> &T {
        match &self.pages[index / PAGE] {
            Some(items) => &items[index % PAGE],
            None => &self.base[index],
        }
    }
}

impl<T: PartialEq> PartialEq for Paged<T> {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_changes_alone_and_shares_its_other_pages() {
        let original = Paged::from((0..40).collect::<Vec<usize>>());
        let mut copy = original.clone();
        *copy.get_mut(20) = 99;
        copy.extend(40..50);
        assert!(original.iter().copied().eq(0..40));
        assert!(std::ptr::eq(&original[3], &copy[3]));
        assert_eq!((copy.len(), copy.get(20), copy.get(50)), (50, Some(&99), None));
        assert_eq!(copy.into_vec()[21..], (21..50).collect::<Vec<_>>());
    }

    #[test]
    fn any_changes_give_what_they_give_a_plain_list() {
        use rand::{Rng, SeedableRng};
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(5);
        for length in 1..40 {
            let mut plain: Vec<usize> = (1..=length).collect();
            let (mut paged, mut copies) = (Paged::from(plain.clone()), Vec::new());
            for value in 100..130 {
                let index = random.random_range(0..plain.len());
                match random.random_range(0..4) {
                    0 => copies.push((paged.clone(), plain.clone())),
                    1 => drop(copies.pop()),
                    2 => (*paged.get_mut(index), plain[index]) = (value, value),
                    _ => {
                        paged.extend(vec![value; index % 20]);
                        plain.extend(vec![value; index % 20]);
                    }
                }
            }
            copies.push((paged, plain));
            for (paged, plain) in copies {
                assert!(paged.iter().eq(&plain));
                assert_eq!(paged.into_vec(), plain);
            }
        }
    }
}
