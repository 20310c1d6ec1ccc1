//! What a node was launched from, and which of a scenario's defects that gives it.

use std::{collections::BTreeMap, rc::Rc};

use nodeward_core::model::Spec;
use serde_json::Value;

use crate::scenario::karpenter::{Behavior, LaunchedWith};

/// What a node was launched from, whatever hashes its claim has since been given.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Origin {
    /// The pool's template when the claim was made. The other fields are empty until the launch.
    pub template: Rc<Value>,
    /// The name of the class that the claim names.
    pub class: String,
    pub is_from_copy: bool,
    pub class_spec: Rc<Value>,
    pub image: String,
    pub subnet: String,
    pub groups: Vec<String>,
}

#[derive(Default)]
pub struct Defects {
    pub by_image: BTreeMap<String, Behavior>,
    pub by_name: BTreeMap<String, Behavior>,
}

impl Defects {
    /// The first defect that applies to a launch: its image's, or else by name. With it comes that image or name as its
    /// cause, unless the defect is of one instance alone.
    pub fn of(&self, origin: &Origin, claim: &str) -> Option<(Option<Rc<str>>, &Behavior)> {
        let mut all = self.by_image.get_key_value(&origin.image).into_iter().chain(&self.by_name);
        let (cause, behavior) = all.find(|(_, it)| it.defect.is_some() && applies(&it.when, origin, claim))?;
        Some((behavior.when.claim.is_none().then(|| cause.as_str().into()), behavior))
    }
}

fn applies(when: &LaunchedWith, origin: &Origin, claim: &str) -> bool {
    when.claim.as_ref().is_none_or(|name| name == claim)
        && (!when.copy || origin.is_from_copy)
        && when.subnet.as_ref().is_none_or(|id| *id == origin.subnet)
        && when.security_group.as_ref().is_none_or(|id| origin.groups.contains(id))
        && (when.template.is_null() || contains(&origin.template, &when.template))
        // A class's spec has a digest in place of its userData.
        && (when.class.is_null() || contains(&origin.class_spec, Spec::new(when.class.clone()).as_value()))
}

fn contains(whole: &Value, part: &Value) -> bool {
    match part {
        Value::Object(fields) => fields.iter().all(|(key, inner)| contains(&whole[key], inner)),
        _ => whole == part,
    }
}
