//! The objects that the ports build or read for `launches: LastGood`.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::model::{Meta, labels};

/// A copy that is to be created. Only the port sees the original's userData, so the port builds the object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ClassCopy {
    pub original: Meta,
    pub name: String,
    /// The fields of the spec that the copy has in place of the original's.
    pub selectors: serde_json::Map<String, Value>,
}

impl ClassCopy {
    /// The copy of the stored class. `None` if that has been edited or replaced since the copy was planned.
    pub fn object(&self, stored: &Value) -> Option<Value> {
        let (metadata, original) = (&stored["metadata"], &self.original);
        if metadata["uid"] != original.uid.as_str() || metadata["generation"] != original.generation {
            return None;
        }
        let mut spec = stored["spec"].as_object()?.clone();
        spec.extend(self.selectors.clone());
        let metadata = json!({"name": self.name, "labels": {labels::COPY_OF: original.name()}});
        Some(json!({"apiVersion": stored["apiVersion"], "kind": stored["kind"], "metadata": metadata, "spec": spec}))
    }
}

/// A DaemonSet that selects nodes by the name of their class. A node from a copy has the copy's name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ClassSelector {
    /// With its namespace.
    pub name: String,
    pub classes: Vec<String>,
}

impl ClassSelector {
    /// `None` if the DaemonSet names no class.
    pub fn of(daemon_set: &Value) -> Option<Self> {
        fn items(list: &Value) -> impl Iterator<Item = &Value> {
            list.as_array().into_iter().flatten()
        }
        let (metadata, pod) = (&daemon_set["metadata"], &daemon_set["spec"]["template"]["spec"]);
        let required = &pod["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"];
        let expressions = items(&required["nodeSelectorTerms"]).flat_map(|term| items(&term["matchExpressions"]));
        let values = expressions.filter(|it| it["key"] == labels::NODE_CLASS).flat_map(|it| items(&it["values"]));
        let values = values.chain([&pod["nodeSelector"][labels::NODE_CLASS]]);
        let classes: Vec<String> = values.filter_map(Value::as_str).map(str::to_owned).collect();
        let name = format!("{}/{}", metadata["namespace"].as_str()?, metadata["name"].as_str()?);
        (!classes.is_empty()).then_some(Self { name, classes })
    }
}
