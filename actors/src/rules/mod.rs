//! Pure decisions.

pub mod hash;
