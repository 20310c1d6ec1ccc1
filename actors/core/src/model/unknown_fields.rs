//! Keeps the fields that a later release has stored.
//!
//! During an upgrade or a rollback, an older leader reads and saves what a newer one wrote. It must write back the
//! fields that it does not know. No decision may read them.

use std::ops::Deref;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de::DeserializeOwned, de::Error as _};
use serde_json::{Map, Value, json};

/// With `#[serde(flatten)]`, collects every field that the record does not name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct UnknownFields(Map<String, Value>);

/// A stored value that is never edited, only replaced. It is saved as it was read, unknown fields included.
///
/// This is for types that are used outside the stored record too, where [`UnknownFields`] must not follow them. In a
/// NodeRollout's status, for one, the API server would prune those fields, and every pass would write them again.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Verbatim<T> {
    value: T,
    json: Value,
}

impl<T: Clone> Verbatim<T> {
    pub fn to_known(&self) -> T {
        self.value.clone()
    }
}

impl<T: Serialize> From<T> for Verbatim<T> {
    fn from(value: T) -> Self {
        Self { json: json!(value), value }
    }
}

impl<T: Default + Serialize> Default for Verbatim<T> {
    fn default() -> Self {
        T::default().into()
    }
}

impl<T> Deref for Verbatim<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> Serialize for Verbatim<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.json.serialize(serializer)
    }
}

impl<'de, T: DeserializeOwned> Deserialize<'de> for Verbatim<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        /// Without this, an enum refuses an unknown field beside its variant.
        #[derive(Deserialize)]
        struct Flattened<T> {
            #[serde(flatten)]
            value: T,
        }

        let json = Value::deserialize(deserializer)?;
        let Flattened { value } = Flattened::deserialize(&json).map_err(D::Error::custom)?;
        Ok(Self { value, json })
    }
}
