//! Lists the pods that a rollout asks for.

use k8s_openapi::api::core::v1;
use kube::core::params::ListParams;
use nodeward_core::model::{
    UnhealthyPods,
    wire::{Pod, PodsOf},
};

use super::{api::Api, client::Client, failure::ApiFailure, list::for_each_as, request::Collection};

pub async fn list(api: &Api, of: &PodsOf) -> Result<Vec<Pod>, ApiFailure> {
    let (namespace, params) = match of {
        PodsOf::Node(node) => (None, ListParams::default().fields(&format!("spec.nodeName={node}"))),
        PodsOf::Workload { namespace, key, value } => {
            let sample = ListParams::default().labels(&format!("{key}={value}")).limit(PodsOf::SAMPLE);
            (Some(namespace.as_str()), sample)
        }
        PodsOf::Unhealthy => return api.run(|client| async move { unhealthy(&client).await }).await,
    };
    api.list(Collection::builtin::<v1::Pod>(namespace), params).await
}

async fn unhealthy(client: &Client) -> Result<Vec<Pod>, ApiFailure> {
    let params = ListParams::default().fields("spec.nodeName!=,status.phase!=Succeeded");
    let mut pods = UnhealthyPods::default();
    for_each_as(client, &Collection::builtin::<v1::Pod>(None), params, |pod| pods.add(pod)).await?;
    Ok(pods.finish())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::k8s::client::tests::scripted;

    #[tokio::test]
    async fn unhealthy_pods_are_taken_from_every_page() {
        let (client, _) = scripted(|line, _| {
            if line.contains("continue=next") {
                r#"{"metadata":{},"items":[{"metadata":{"namespace":"b"},"spec":{"nodeName":"n"}}]}"#
            } else {
                r#"{"metadata":{"continue":"next"},"items":[{"metadata":{"namespace":"a"},"spec":{"nodeName":"n"}},
                    {"spec":{"nodeName":"n"},"status":{"conditions":[{"type":"Ready","status":"True"}]}}]}"#
            }
        });
        let pods = unhealthy(&client).await.unwrap();
        assert_eq!(pods.iter().map(Pod::namespace).collect::<Vec<_>>(), ["a", "b"]);
    }
}
