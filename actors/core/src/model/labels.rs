//! Label keys, and the labels of one object.

use std::{cell::RefCell, sync::Arc};

use serde::{Deserialize, Serialize};

use super::{Tags, interned::Copies};

pub const ARCH: &str = "kubernetes.io/arch";
pub const OS: &str = "kubernetes.io/os";
pub const WINDOWS_BUILD: &str = "node.kubernetes.io/windows-build";
pub const GPU_COUNT: &str = "karpenter.k8s.aws/instance-gpu-count";
pub const ACCELERATOR_COUNT: &str = "karpenter.k8s.aws/instance-accelerator-count";
pub const INSTANCE_TYPE: &str = "node.kubernetes.io/instance-type";
pub const ZONE: &str = "topology.kubernetes.io/zone";
pub const CAPACITY_TYPE: &str = "karpenter.sh/capacity-type";
pub const NODE_POOL: &str = "karpenter.sh/nodepool";
pub const NODE_CLASS: &str = "karpenter.k8s.aws/ec2nodeclass";
/// On a class that nodeward has made: the name of the class that it is a copy of.
pub const COPY_OF: &str = "nodeward.io/copy-of";

/// A key and its value.
type Label = (String, String);

/// Every label of one object. Nodes of one instance type, zone and pool have equal labels, and share one list: a copy
/// for each node would be most of our memory. Lists that differ still share each label that they have in common.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "Tags", into = "Tags")]
pub struct Labels(Arc<[Arc<Label>]>);

impl Labels {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        let index = self.0.binary_search_by(|label| label.0.as_str().cmp(key)).ok()?;
        Some(&self.0[index].1)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|label| (label.0.as_str(), label.1.as_str()))
    }

    pub fn to_tags(&self) -> Tags {
        self.iter().map(|(key, value)| (key.to_owned(), value.to_owned())).collect()
    }
}

impl From<&Tags> for Labels {
    fn from(map: &Tags) -> Self {
        thread_local! {
            static LABELS: RefCell<Copies<Label>> = const { Copies::new() };
            static LISTS: RefCell<Copies<[Arc<Label>]>> = const { Copies::new() };
        }
        let shared_label = |pair @ (key, value): (&String, &String)| {
            let (is_same, make) = (|it: &Label| (&it.0, &it.1) == pair, || Arc::new((key.clone(), value.clone())));
            LABELS.with_borrow_mut(|labels| labels.share(pair, is_same, make))
        };
        let is_same = |list: &[Arc<Label>]| list.iter().map(|label| (&label.0, &label.1)).eq(map);
        Self(LISTS.with_borrow_mut(|lists| lists.share(map, is_same, || map.iter().map(shared_label).collect())))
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
        assert!(Arc::ptr_eq(&first.0[1], &other.0[1]));
        assert_eq!((first.get(ARCH), other.get(ARCH), other.get(ZONE)), (Some("arm64"), Some("amd64"), None));

        let watched = Arc::downgrade(&first.0);
        drop((first, second));
        (0..100).for_each(|number| drop(Labels::from_iter([(ZONE, number.to_string().as_str())])));
        assert!(watched.upgrade().is_none());
        assert!(Arc::ptr_eq(&other.0, &other.iter().collect::<Labels>().0));
    }
}
