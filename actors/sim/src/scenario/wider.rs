//! Reads one map of the file into a released part and the keys that were added since.
//!
//! `#[serde(flatten)]` would do that too, but it loses an error's line and lets unknown keys pass.

use std::{fmt, marker::PhantomData};

use serde::{
    Deserialize, Deserializer,
    de::{DeserializeOwned, DeserializeSeed, Error, IntoDeserializer, MapAccess, Visitor},
};

/// Declares a part that wraps a released one. A key that both have is the wrapper's.
macro_rules! wider {
    ($(#[$about:meta])* $name:ident: $base:ty { $($(#[$doc:meta])* $key:literal $field:ident: $kind:ty,)* }) => {
        $(#[$about])*
        #[derive(Clone, Debug, Default, PartialEq, serde::Serialize)]
        pub struct $name {
            #[serde(flatten)]
            pub base: $base,
            $($(#[$doc])* #[serde(rename = $key, skip_serializing_if = "is_default")] pub $field: $kind,)*
        }

        impl wider::Wider for $name {
            type Base = $base;
            const KEYS: &[&str] = &[$($key),*];

            fn all_keys(base: &[&'static str]) -> &'static [&'static str] {
                static ALL: std::sync::OnceLock<Vec<&str>> = std::sync::OnceLock::new();
                ALL.get_or_init(|| base.iter().filter(|key| !Self::KEYS.contains(key)).chain(Self::KEYS).copied().collect())
            }

            fn read<'de, M: serde::de::MapAccess<'de>>(&mut self, key: &str, map: &mut M) -> Result<(), M::Error> {
                match key {
                    $($key => self.$field = map.next_value()?,)*
                    _ => {}
                }
                Ok(())
            }

            fn around(self, base: $base) -> Self {
                Self { base, ..self }
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                wider::deserialize(deserializer)
            }
        }
    };
}

pub(super) trait Wider: Default {
    type Base: DeserializeOwned;
    const KEYS: &[&str];

    fn all_keys(base: &[&'static str]) -> &'static [&'static str];
    /// Takes the value of one of [`Self::KEYS`].
    fn read<'de, M: MapAccess<'de>>(&mut self, key: &str, map: &mut M) -> Result<(), M::Error>;
    fn around(self, base: Self::Base) -> Self;
}

pub(super) fn deserialize<'de, W: Wider, D: Deserializer<'de>>(deserializer: D) -> Result<W, D::Error> {
    deserializer.deserialize_struct("part", W::KEYS, Whole(PhantomData))
}

struct Whole<W>(PhantomData<W>);

impl<'de, W: Wider> Visitor<'de> for Whole<W> {
    type Value = W;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map")
    }

    fn visit_map<M: MapAccess<'de>>(self, map: M) -> Result<W, M::Error> {
        let mut wrapper = W::default();
        let base = W::Base::deserialize(Rest { map, wrapper: &mut wrapper, known: &[] })?;
        Ok(wrapper.around(base))
    }
}

/// The map as the released part sees it: the wrapper takes its own keys on the way.
struct Rest<'a, M, W> {
    map: M,
    wrapper: &'a mut W,
    known: &'static [&'static str],
}

impl<'de, M: MapAccess<'de>, W: Wider> Deserializer<'de> for Rest<'_, M, W> {
    type Error = M::Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, M::Error> {
        self.deserialize_struct("", &[], visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        keys: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, M::Error> {
        visitor.visit_map(Self { known: W::all_keys(keys), ..self })
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit unit_struct
        newtype_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}

impl<'de, M: MapAccess<'de>, W: Wider> MapAccess<'de> for Rest<'_, M, W> {
    type Error = M::Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>, M::Error> {
        while let Some(key) = self.map.next_key_seed(OneOf(self.known))? {
            if !W::KEYS.contains(&key) {
                return seed.deserialize(key.into_deserializer()).map(Some);
            }
            self.wrapper.read(key, &mut self.map)?;
        }
        Ok(None)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, M::Error> {
        self.map.next_value_seed(seed)
    }
}

struct OneOf(&'static [&'static str]);

impl<'de> DeserializeSeed<'de> for OneOf {
    type Value = &'static str;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<&'static str, D::Error> {
        let key = String::deserialize(deserializer)?;
        self.0.iter().copied().find(|known| *known == key).ok_or_else(|| D::Error::unknown_field(&key, self.0))
    }
}
