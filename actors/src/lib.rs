//! nodeward's model, rules and actors.

pub mod rules;
pub mod text;
