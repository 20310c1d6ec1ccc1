//! Label keys, and the labels of one object.

use std::{
    cell::RefCell,
    collections::BTreeMap,
    hash::{DefaultHasher, Hash as _, Hasher as _},
    sync::Arc,
};

use serde::{Deserialize, Serialize};

use super::{Tags, interned};

pub const ARCH: &str = "kubernetes.io/arch";
pub const OS: &str = "kubernetes.io/os";
pub const WINDOWS_BUILD: &str = "node.kubernetes.io/windows-build";
pub const GPU_COUNT: &str = "karpenter.k8s.aws/instance-gpu-count";
pub const ACCELERATOR_COUNT: &str = "karpenter.k8s.aws/instance-accelerator-count";
pub const INSTANCE_TYPE: &str = "node.kubernetes.io/instance-type";
pub const ZONE: &str = "topology.kubernetes.io/zone";
pub const CAPACITY_TYPE: &str = "karpenter.sh/capacity-type";

/// Sorted by key.
type Pairs = Arc<[(Arc<str>, Arc<str>)]>;

/// Every label of one object. Nodes of one instance type, zone and pool have equal labels, and share one copy: a copy
/// for each node would be most of our memory.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "Tags", into = "Tags")]
pub struct Labels(Pairs);

impl Labels {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        let index = self.0.binary_search_by(|(own, _)| (**own).cmp(key)).ok()?;
        Some(&self.0[index].1)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(key, value)| (&**key, &**value))
    }

    fn is_same_as(&self, map: &Tags) -> bool {
        self.iter().eq(map.iter().map(|(key, value)| (key.as_str(), value.as_str())))
    }

    pub fn to_tags(&self) -> Tags {
        self.iter().map(|(key, value)| (key.to_owned(), value.to_owned())).collect()
    }
}

/// The label sets that one thread has made, by a hash of their content.
#[derive(Default)]
struct SharedSets {
    by_hash: BTreeMap<u64, Labels>,
    sweep_at: usize,
}

impl From<&Tags> for Labels {
    /// Shares the copy that this thread made before. One that nothing holds is dropped when the copies have doubled.
    fn from(map: &Tags) -> Self {
        thread_local! {
            static SETS: RefCell<SharedSets> = RefCell::default();
        }
        let mut hasher = DefaultHasher::new();
        map.hash(&mut hasher);
        SETS.with_borrow_mut(|SharedSets { by_hash, sweep_at }| {
            if let Some(shared) = by_hash.get(&hasher.finish()).filter(|shared| shared.is_same_as(map)) {
                return shared.clone();
            }
            if by_hash.len() >= *sweep_at {
                by_hash.retain(|_, labels| Arc::strong_count(&labels.0) > 1);
                *sweep_at = by_hash.len() * 2 + 64;
            }
            let labels = Self(map.iter().map(|(key, value)| (interned(key), interned(value))).collect());
            by_hash.insert(hasher.finish(), labels.clone());
            labels
        })
    }
}

impl From<Tags> for Labels {
    fn from(map: Tags) -> Self {
        Self::from(&map)
    }
}

impl From<Labels> for Tags {
    fn from(labels: Labels) -> Self {
        labels.to_tags()
    }
}

impl<'a> FromIterator<(&'a str, &'a str)> for Labels {
    fn from_iter<I: IntoIterator<Item = (&'a str, &'a str)>>(pairs: I) -> Self {
        pairs.into_iter().map(|(key, value)| (key.to_owned(), value.to_owned())).collect::<Tags>().into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_sets_share_a_copy_that_goes_once_nothing_holds_it() {
        let first = Labels::from_iter([(OS, "linux"), (ARCH, "arm64")]);
        let second = Labels::from_iter([(ARCH, "arm64"), (OS, "linux")]);
        let other = Labels::from_iter([(ARCH, "amd64"), (OS, "linux")]);
        assert!(Arc::ptr_eq(&first.0, &second.0));
        assert_eq!((first.get(ARCH), other.get(ARCH), other.get(ZONE)), (Some("arm64"), Some("amd64"), None));

        let watched = Arc::downgrade(&first.0);
        drop((first, second));
        (0..100).for_each(|number| drop(Labels::from_iter([(ZONE, number.to_string().as_str())])));
        assert!(watched.upgrade().is_none());
        assert!(Arc::ptr_eq(&other.0, &Labels::from_iter(other.iter()).0));
    }
}
