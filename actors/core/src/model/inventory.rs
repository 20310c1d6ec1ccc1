//! A set of AWS facts: the answer to one query, or all that a simulated account holds.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{
    CapacityBlock, Identity, Image, Instance, LaunchTemplate, Parameter, PlacementGroup, Profile, Reservation,
    SecurityGroup, Subnet,
};

/// A resource that has an id.
pub trait Identified {
    fn id(&self) -> &str;
}

/// Resources in the order of their ids, each once. Stored as a list.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Table<T>(BTreeMap<Box<str>, T>);

impl<T: Identified> Table<T> {
    pub fn get(&self, id: &str) -> Option<&T> {
        self.0.get(id)
    }

    pub fn get_mut(&mut self, id: &str) -> Option<&mut T> {
        self.0.get_mut(id)
    }

    pub fn put(&mut self, item: T) {
        self.0.insert(item.id().into(), item);
    }

    pub fn remove(&mut self, id: &str) -> Option<T> {
        self.0.remove(id)
    }

    pub fn values(&self) -> impl Iterator<Item = &T> {
        self.0.values()
    }

    pub fn into_values(self) -> impl Iterator<Item = T> {
        self.0.into_values()
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<T: Identified> Extend<T> for Table<T> {
    fn extend<I: IntoIterator<Item = T>>(&mut self, items: I) {
        for item in items {
            self.put(item);
        }
    }
}

impl<T: Identified> FromIterator<T> for Table<T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self(items.into_iter().map(|item| (item.id().into(), item)).collect())
    }
}

impl<T: Serialize> Serialize for Table<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.values())
    }
}

impl<'de, T: Identified + Deserialize<'de>> Deserialize<'de> for Table<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let items = Vec::<T>::deserialize(deserializer)?;
        if items.iter().any(|item| item.id().is_empty()) {
            return Err(serde::de::Error::custom("an entry has no id or name"));
        }
        Ok(items.into_iter().collect())
    }
}

macro_rules! inventory {
    ($($(#[$attribute:meta])* $table:ident: $item:ident by $id:ident,)*) => {
        #[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
        #[serde(rename_all = "camelCase", default, deny_unknown_fields)]
        pub struct Inventory {
            $($(#[$attribute])* #[serde(skip_serializing_if = "Table::is_empty")] pub $table: Table<$item>,)*
        }

        impl Inventory {
            /// Adds the other's facts, which replace those with the same id.
            pub fn merge(&mut self, other: Self) {
                $(self.$table.extend(other.$table.into_values());)*
            }

            /// Removes and returns whatever has this id.
            #[must_use]
            pub fn take(&mut self, id: &str) -> Self {
                Self { $($table: self.$table.remove(id).into_iter().collect(),)* }
            }

            pub fn ids(&self) -> impl Iterator<Item = &str> {
                std::iter::empty()$(.chain(self.$table.values().map(Identified::id)))*
            }

            /// The facts here that `known` lacks or holds otherwise.
            #[must_use]
            pub fn news_to(&self, known: &Self) -> Self {
                Self {$(
                    $table: (self.$table.values())
                        .filter(|item| known.$table.get(item.id()) != Some(item))
                        .cloned()
                        .collect(),
                )*}
            }
        }

        $(impl Identified for $item {
            fn id(&self) -> &str {
                self.$id.as_str()
            }
        })*
    };
}

inventory! {
    subnets: Subnet by id,
    security_groups: SecurityGroup by id,
    images: Image by id,
    parameters: Parameter by name,
    reservations: Reservation by id,
    capacity_blocks: CapacityBlock by id,
    placement_groups: PlacementGroup by id,
    instances: Instance by id,
    launch_templates: LaunchTemplate by id,
    profiles: Profile by name,
    /// Snapshots and scenarios store these in tables of their own.
    #[serde(skip)]
    identities: ExistingIdentity by name,
}

/// A role or an instance profile that IAM has.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ExistingIdentity {
    name: String,
}

impl Inventory {
    /// The answer to a [`Query::Identity`](super::Query::Identity).
    pub fn of_identity(identity: &Identity, exists: bool) -> Self {
        let found = exists.then(|| ExistingIdentity { name: identity.name().to_owned() });
        Self { identities: found.into_iter().collect(), ..Self::default() }
    }

    pub fn has_identity(&self, identity: &Identity) -> bool {
        self.identities.get(identity.name()).is_some()
    }
}
