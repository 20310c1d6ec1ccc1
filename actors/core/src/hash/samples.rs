//! Stored v1 specs for property tests.

use proptest::{
    collection::{btree_map, vec},
    prelude::*,
    sample::select,
    test_runner::RngSeed,
};
use serde_json::{Value, json};

pub fn config() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
}

/// Few enough choices that two specs often agree on a field.
pub fn spec() -> impl Strategy<Value = Value> {
    let text = || select(&["a", "b", "", "true", "10", " x: #y", "caf\u{e9} \u{1F680}", "two\nlines\n"][..]);
    let volume = (select(&["20Gi", "1024Gi", "1Ti"][..]), any::<Option<bool>>()).prop_map(|(size, root)| match root {
        Some(root) => json!({"ebs": {"volumeSize": size}, "rootVolume": root}),
        None => json!({"ebs": {"volumeSize": size}}),
    });
    let images = select(vec![
        json!({"amiSelectorTerms": [{"alias": "al2023@latest"}]}),
        json!({"amiSelectorTerms": [{"alias": "al2023@v1"}], "amiFamily": "AL2023"}),
        json!({"amiSelectorTerms": [{"alias": "al2023@latest"}], "amiFamily": "Custom"}),
        json!({"amiSelectorTerms": [{"alias": "bottlerocket@latest"}]}),
        json!({"amiSelectorTerms": [{"id": "ami-1"}, {"id": "ami-2"}], "amiFamily": "Bottlerocket"}),
    ]);
    let kubelet = select(vec![
        json!({}),
        json!({"maxPods": 0, "clusterDNS": ["10.0.0.10", "fd00::a"]}),
        json!({"maxPods": 0, "clusterDNS": ["fd00::a", "10.0.0.10"]}),
        json!({"evictionSoftGracePeriod": {"memory.available": "1m"}}),
        json!({"evictionSoftGracePeriod": {"memory.available": "60s"}}),
    ]);
    let optional = any::<(bool, bool, bool, bool)>();
    let parts = (images, text(), btree_map(text(), text(), 0..3), vec(volume, 0..3), kubelet, 1..3, optional);
    parts.prop_map(|(mut spec, user_data, tags, volumes, kubelet, number, present)| {
        spec["role"] = "node".into();
        spec["subnetSelectorTerms"] = json!([{"id": format!("subnet-{number}")}]);
        spec["securityGroupSelectorTerms"] = json!([{"name": "nodes"}]);
        spec["metadataOptions"] = json!({
            "httpEndpoint": "enabled", "httpProtocolIPv6": "disabled", "httpPutResponseHopLimit": 1, "httpTokens": "required",
        });
        for (is_present, key, value) in [
            (present.0, "userData", json!(user_data)),
            (present.1, "tags", json!(tags)),
            (present.2, "blockDeviceMappings", json!(volumes)),
            (present.3, "kubelet", kubelet),
        ] {
            if is_present {
                spec[key] = value;
            }
        }
        spec
    })
}
