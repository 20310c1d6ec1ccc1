//! From the API server's review to the rule and back. An error admits the edit, since the entry is registered with `Ignore`.

use std::sync::Arc;

use axum::{
    Router,
    body::Body,
    response::{IntoResponse as _, Response},
    routing::post,
};
use http::{StatusCode, header};
use kube::core::{
    DynamicObject,
    admission::{AdmissionRequest, AdmissionResponse, AdmissionReview, Operation},
};
use nodeward_core::{
    model::{Resource, Role},
    report::plan::review::Review,
};
use serde_json::json;
use tokio::{sync::Semaphore, task::spawn_blocking};

use super::{EditCheck, Outcome};
use crate::{k8s::rollouts::EDITS_PATH, serve::admission::body::read};

/// Each has a thread, so that a sync of many objects holds up no answer of the gate.
const MAX_AT_ONCE: usize = 4;

pub fn routes(check: EditCheck) -> Router {
    let turns = Arc::new(Semaphore::new(MAX_AT_ONCE));
    let handler = move |body: Body| async move {
        let answered = respond(check.clone(), turns, body).await;
        answered.inspect_err(|_| check.count(Outcome::Unchecked))
    };
    Router::new().route(EDITS_PATH, post(handler))
}

async fn respond(check: EditCheck, turns: Arc<Semaphore>, body: Body) -> Result<Response, (StatusCode, &'static str)> {
    let (body, turn) = read(body, turns).await?;
    let decided = spawn_blocking(move || {
        let _turn = turn;
        decide(&check, &body)
    });
    let decided = decided.await.map_err(|_| (StatusCode::INTERNAL_SERVER_ERROR, "the check failed"))?;
    let response = decided.ok_or((StatusCode::BAD_REQUEST, "not a review"))?;
    Ok(([(header::CONTENT_TYPE, "application/json")], json!(response.into_review()).to_string()).into_response())
}

fn decide(check: &EditCheck, body: &[u8]) -> Option<AdmissionResponse> {
    let AdmissionReview::<DynamicObject> { types, request, .. } = serde_json::from_slice(body).ok()?;
    let mut request = request?;
    request.types = types;
    let mut response = AdmissionResponse::from(&request);
    let answer = check.answer(review_of(request));
    response.warnings = Some(answer.warnings).filter(|warnings| !warnings.is_empty());
    if let Some(refusal) = answer.refusal {
        response = response.deny(refusal);
        response.result.code = StatusCode::FORBIDDEN.as_u16();
    }
    Some(response)
}

/// `None` if the request cannot affect any node.
fn review_of(request: AdmissionRequest<DynamicObject>) -> Option<Review> {
    let text = |mut object: DynamicObject| {
        object.metadata.managed_fields = None;
        serde_json::to_string(&object).ok()
    };
    let resource = Resource::find(&request.kind.api_version(), &request.kind.kind)?;
    let options = request.options.map(|options| options.0).unwrap_or_default();
    let leaves_orphans = options["propagationPolicy"] == "Orphan" || options["orphanDependents"] == true;
    let new = match request.operation {
        Operation::Update if request.sub_resource.is_none() => Some(text(request.object?)?),
        Operation::Delete if !(leaves_orphans && resource.kind.role() == Role::Pool) => None,
        _ => return None,
    };
    Review::of(resource, &text(request.old_object?)?, new.as_deref())
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use axum::body::to_bytes;
    use nodeward_core::{
        codec,
        model::{Api, Kind},
        ports::Observed,
        report::plan::review::Limits,
    };
    use serde_json::Value;
    use tower::ServiceExt as _;

    use super::*;

    /// With one node, and a limit that its pool's deletion is over.
    fn check_and_pool() -> (EditCheck, Value) {
        let class = json!({"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "a"});
        let spec = json!({"template": {"spec": {"nodeClassRef": class}}});
        let pool =
            json!({"apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": {"name": "web"}, "spec": spec});
        let claim = json!({"metadata": {"name": "n", "labels": {"karpenter.sh/nodepool": "web"}}});
        let rollout = json!({"spec": {"pools": ["web"], "edits": {"denyAbove": 0}}});
        let served = [Kind::NodePool, Kind::NodeClaim].map(|kind| Resource::new(kind, Api::V1));

        let check = EditCheck::default();
        check.health.follow(&served);
        let mut state = check.state();
        state.reviewer.refuses = true;
        state.reviewer.limits = Limits::of(&[serde_json::from_value(rollout).unwrap()]).into();
        state.claim_index.observe(Observed::Served(served.into()));
        for (resource, object) in served.into_iter().zip([&pool, &claim]) {
            state
                .claim_index
                .observe(Observed::Relisted(resource.kind, vec![codec::decode(resource, &object.to_string())]));
        }
        drop(state);
        (check, pool)
    }

    async fn send(check: &EditCheck, body: String) -> Response {
        routes(check.clone()).oneshot(http::Request::post(EDITS_PATH).body(Body::from(body)).unwrap()).await.unwrap()
    }

    async fn may_delete(check: &EditCheck, pool: &Value, options: Value) -> bool {
        let request = json!({
            "uid": "7", "operation": "DELETE", "userInfo": {}, "oldObject": pool, "object": null, "options": options,
            "kind": {"group": "karpenter.sh", "version": "v1", "kind": "NodePool"},
            "resource": {"group": "karpenter.sh", "version": "v1", "resource": "nodepools"},
        });
        let review = json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request});
        let body = to_bytes(send(check, review.to_string()).await.into_body(), usize::MAX).await.unwrap();
        serde_json::from_slice::<Value>(&body).unwrap()["response"]["allowed"].as_bool().unwrap()
    }

    #[tokio::test(start_paused = true)]
    async fn a_deletion_is_refused_unless_it_leaves_the_nodes_or_the_watch_is_silent() {
        let (check, pool) = check_and_pool();
        assert!(!may_delete(&check, &pool, json!({"propagationPolicy": "Background"})).await);
        assert!(may_delete(&check, &pool, json!({"propagationPolicy": "Orphan"})).await);
        tokio::time::advance(Duration::from_mins(3)).await;
        assert!(may_delete(&check, &pool, json!({})).await);
        assert_eq!(send(&check, "{}".to_owned()).await.status(), StatusCode::BAD_REQUEST);
        let counted = [(Outcome::Passed, 1), (Outcome::Refused, 1), (Outcome::Unchecked, 2)];
        assert_eq!(check.state().outcomes, counted.into());
    }
}
