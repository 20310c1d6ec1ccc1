//! One copy of each value that a fleet repeats: its images, subnets, hashes, class names and labels.

use std::{
    cell::RefCell,
    collections::BTreeMap,
    hash::{BuildHasher as _, BuildHasherDefault, DefaultHasher, Hash},
    sync::Arc,
};

/// The values that one thread has made, by a hash of their content.
pub(super) struct Copies<T: ?Sized> {
    by_hash: BTreeMap<u64, Arc<T>>,
    sweep_at: usize,
}

impl<T: ?Sized> Copies<T> {
    pub const fn new() -> RefCell<Self> {
        RefCell::new(Self { by_hash: BTreeMap::new(), sweep_at: 0 })
    }

    /// The copy of `content` that was made before, or else a new one. A copy that nothing else holds is dropped when the
    /// number of copies has doubled.
    pub fn share(&mut self, content: impl Hash, is_same: impl Fn(&T) -> bool, make: impl Fn() -> Arc<T>) -> Arc<T> {
        let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(content);
        if let Some(copy) = self.by_hash.get(&hash).filter(|copy| is_same(copy)) {
            return copy.clone();
        }
        if self.by_hash.len() >= self.sweep_at {
            self.by_hash.retain(|_, copy| Arc::strong_count(copy) > 1);
            self.sweep_at = self.by_hash.len() * 2 + 64;
        }
        let copy = make();
        self.by_hash.insert(hash, copy.clone());
        copy
    }
}

pub fn interned(text: &str) -> Arc<str> {
    thread_local! {
        static TEXTS: RefCell<Copies<str>> = const { Copies::new() };
    }
    TEXTS.with_borrow_mut(|texts| texts.share(text, |copy| copy == text, || text.into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_texts_share_a_copy_that_goes_once_nothing_holds_it() {
        let (first, second, kept) = (interned("ami-a"), interned("ami-a"), interned("ami-b"));
        assert!(Arc::ptr_eq(&first, &second));
        assert_eq!((&*first, &*kept), ("ami-a", "ami-b"));

        let watched = Arc::downgrade(&first);
        drop((first, second));
        (0..100).for_each(|number| drop(interned(&number.to_string())));
        assert!(watched.upgrade().is_none());
        assert!(Arc::ptr_eq(&kept, &interned("ami-b")));
    }
}
