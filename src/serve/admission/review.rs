//! Answers admission reviews from memory. Nothing of an object is logged or quoted, since a class has userData.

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
    admission::{AdmissionResponse, AdmissionReview},
};
use nodeward_core::rollout::{gate, images::keep_images};
use parking_lot::Mutex;
use serde_json::{Value, json};
use strum::IntoEnumIterator as _;
use tokio::{sync::Semaphore, time::Instant};

use super::{Status, body::read, refresh::Refreshes, status::Outcome};
use crate::k8s::rollouts::Webhook;

const MAX_BODIES: usize = 32;

struct Reviewer {
    status: Status,
    refreshes: Mutex<Refreshes>,
    reading: Arc<Semaphore>,
}

pub fn routes(status: Status) -> Router {
    let reviewer =
        Arc::new(Reviewer { status, refreshes: Mutex::default(), reading: Semaphore::new(MAX_BODIES).into() });
    Webhook::iter().fold(Router::new(), |routes, webhook| {
        let reviewer = reviewer.clone();
        routes.route(&webhook.path(), post(move |body: Body| async move { reviewer.answer(webhook, body).await }))
    })
}

impl Reviewer {
    /// What cannot be read is answered with an error, so the entry's `failurePolicy` decides.
    async fn answer(&self, webhook: Webhook, body: Body) -> Response {
        let decided = match read(body, self.reading.clone()).await {
            Ok((body, _turn)) => {
                let decided = self.decide(webhook, &body).await;
                decided.ok_or((StatusCode::BAD_REQUEST, "not a review of what this webhook is for"))
            }
            Err(refusal) => Err(refusal),
        };
        match decided {
            Ok(response) => {
                self.status.count(webhook, if response.patch.is_some() { Outcome::Changed } else { Outcome::Passed });
                ([(header::CONTENT_TYPE, "application/json")], json!(response.into_review()).to_string())
                    .into_response()
            }
            Err(refusal) => {
                self.status.count(webhook, Outcome::Unreadable);
                refusal.into_response()
            }
        }
    }

    async fn decide(&self, webhook: Webhook, body: &[u8]) -> Option<AdmissionResponse> {
        let AdmissionReview::<DynamicObject> { types, request, .. } = serde_json::from_slice(body).ok()?;
        let mut request = request?;
        request.types = types;
        let allowed = AdmissionResponse::from(&request);
        let mut proposed = request.object?;
        let stored = request.old_object.map(|mut stored| {
            stored.metadata.managed_fields = None;
            json!(stored)
        });
        let patch = if webhook == Webhook::Launches {
            proposed.metadata.managed_fields = None;
            self.redirect(&json!(proposed), request.dry_run)
        } else {
            let stored = stored?;
            if webhook == Webhook::Copies && stored["status"]["amis"].is_null() {
                self.status.redirects().wait_for_copy(&request.name).await;
            }
            let is_refresh = || !request.dry_run && self.is_refresh(&format!("{}/{}", webhook.name(), request.name));
            self.keep_status(webhook, &stored, &proposed.data, is_refresh)
        };
        match patch {
            Some(patch) => allowed.with_patch(serde_json::from_value(patch).ok()?).ok(),
            None => Some(allowed),
        }
    }

    /// The patch to a new claim, if it needs one.
    fn redirect(&self, claim: &Value, is_dry_run: bool) -> Option<Value> {
        if self.status.has_lost_ledger() {
            return None;
        }
        Some(self.status.redirects().review(claim, is_dry_run)?.patch())
    }

    /// The patch to a proposed status, if it needs one.
    fn keep_status(
        &self,
        webhook: Webhook,
        stored: &Value,
        proposed: &Value,
        is_refresh: impl FnOnce() -> bool,
    ) -> Option<Value> {
        let mut admitted = proposed.clone();
        if matches!(webhook, Webhook::Counters | Webhook::Subnets) {
            gate::keep_counters(stored, &mut admitted);
            if admitted != *proposed && is_refresh() {
                admitted.clone_from(proposed);
            }
        }
        match webhook {
            Webhook::Drift => gate::hold_drift(stored, &mut admitted),
            Webhook::Subnets => gate::keep_subnet_order(stored, &mut admitted),
            Webhook::Images | Webhook::Copies => {
                keep_images(&self.status.holds().unwrap_or_default(), stored, &mut admitted);
            }
            Webhook::Counters | Webhook::Launches => {}
        }
        (admitted != *proposed).then(|| json!([{"op": "replace", "path": "/status", "value": admitted["status"]}]))
    }

    fn is_refresh(&self, pool: &str) -> bool {
        self.refreshes.lock().take(pool, Instant::now())
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use axum::body::to_bytes;
    use tower::ServiceExt as _;

    use super::{super::body::LARGEST_BODY, *};

    fn review(old: &Value, new: &Value) -> String {
        let object = |status| json!({"apiVersion": "a/v1", "kind": "A", "metadata": {"name": "a"}, "status": status});
        let request = json!({
            "uid": "7", "name": "a", "operation": "UPDATE", "userInfo": {}, "oldObject": object(old), "object": object(new),
            "kind": {"group": "a", "version": "v1", "kind": "A"},
            "resource": {"group": "a", "version": "v1", "resource": "as"},
        });
        json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request}).to_string()
    }

    async fn send(routes: &Router, path: &str, body: impl Into<Body>) -> Response {
        routes.clone().oneshot(http::Request::post(path).body(body.into()).unwrap()).await.unwrap()
    }

    /// The status that the answer puts in place of the proposed one.
    async fn replacement(routes: &Router, path: &str, old: &Value, new: &Value) -> Option<Value> {
        let body = to_bytes(send(routes, path, review(old, new)).await.into_body(), usize::MAX).await.unwrap();
        let response = serde_json::from_slice::<AdmissionReview<DynamicObject>>(&body).unwrap().response.unwrap();
        assert!(response.allowed && response.uid == "7");
        Some(serde_json::from_slice::<Value>(&response.patch?).unwrap()[0]["value"].take())
    }

    #[tokio::test]
    async fn a_mark_is_held_and_other_writes_get_no_patch() {
        let routes = routes(Status::default());
        let drifted = |status| json!({"conditions": [{"type": "Drifted", "status": status}]});
        assert_eq!(replacement(&routes, "/drift", &json!({}), &drifted("True")).await, Some(drifted("Unknown")));
        assert_eq!(replacement(&routes, "/drift", &json!({}), &drifted("False")).await, None);
    }

    #[tokio::test(start_paused = true)]
    async fn only_a_change_of_the_counters_uses_up_a_refresh() {
        let routes = routes(Status::default());
        let (one, two) = (json!({"nodes": 1}), json!({"nodes": 2}));
        assert_eq!(replacement(&routes, "/counters", &one, &two).await.as_ref(), Some(&one));
        tokio::time::advance(Duration::from_mins(5)).await;
        assert_eq!(replacement(&routes, "/counters", &one, &one).await, None);
        assert_eq!(replacement(&routes, "/counters", &one, &two).await, None);
        assert_eq!(replacement(&routes, "/counters", &two, &one).await, Some(two));
    }

    #[tokio::test]
    async fn a_new_claim_passes_as_it_is_while_nothing_is_known() {
        let created = review(&json!({}), &json!({})).replace("oldObject", "other").replace("UPDATE", "CREATE");
        let answer = send(&routes(Status::default()), "/launches", created).await;
        let answer: Value = serde_json::from_slice(&to_bytes(answer.into_body(), usize::MAX).await.unwrap()).unwrap();
        assert_eq!((&answer["response"]["allowed"], &answer["response"]["patch"]), (&json!(true), &Value::Null));
    }

    #[tokio::test(start_paused = true)]
    async fn what_cannot_be_read_is_never_allowed() {
        let routes = routes(Status::default());
        let no_old = review(&json!({}), &json!({})).replace("oldObject", "other");
        let endless = Body::from_stream(futures::stream::pending::<std::io::Result<Vec<u8>>>());
        let bodies = [("{}".into(), 400), (no_old.into(), 400), (" ".repeat(LARGEST_BODY + 1).into(), 413)];
        for (body, code) in [(endless, 408), ("[".repeat(100_000).into(), 400)].into_iter().chain(bodies) {
            assert_eq!(send(&routes, "/drift", body).await.status().as_u16(), code);
        }
    }
}
