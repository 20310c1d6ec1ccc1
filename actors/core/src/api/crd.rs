//! The CRD, generated from the types of the spec and the status.

use serde_json::{Value, json};

use super::{GROUP, KIND, PLURAL, Policy, RolloutStatus, VERSION, schema::schema_of};

pub fn crd() -> Value {
    let schema = json!({
        "description": "A standing policy that holds the drifted nodes of some pools, and lets Karpenter replace them in steps.",
        "type": "object",
        "required": ["spec"],
        "properties": {
            "apiVersion": {"type": "string"},
            "kind": {"type": "string"},
            "metadata": {"type": "object"},
            "spec": schema_of::<Policy>(),
            "status": schema_of::<RolloutStatus>(),
        },
    });
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{PLURAL}.{GROUP}")},
        "spec": {
            "group": GROUP,
            "scope": "Cluster",
            "names": {"kind": KIND, "listKind": format!("{KIND}List"), "plural": PLURAL, "singular": KIND.to_lowercase()},
            "versions": [{
                "name": VERSION,
                "served": true,
                "storage": true,
                "subresources": {"status": {}},
                "additionalPrinterColumns": RolloutStatus::printer_columns(),
                "schema": {"openAPIV3Schema": schema},
            }],
        },
    })
}

#[cfg(test)]
mod tests {
    use std::{env, fs, path::Path};

    const FILE: &str = "deploy/helm/nodeward/rollout/crd.yaml";
    const UPDATE: &str = "UPDATE_CRD=1 cargo test -p nodeward-core --lib crd";

    #[test]
    fn the_checked_in_crd_is_the_generated_one() {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(FILE);
        let yaml = serde_saphyr::to_string(&super::crd()).unwrap();
        let generated = format!("# Generated from actors/core/src/api by `{UPDATE}`.\n{yaml}");
        if env::var_os("UPDATE_CRD").is_some() {
            fs::write(&path, &generated).unwrap();
        }
        assert!(fs::read_to_string(path).unwrap() == generated, "{FILE} differs from the types; run `{UPDATE}`");
    }
}
