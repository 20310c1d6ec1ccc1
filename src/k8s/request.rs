//! What to ask of the API server. kube makes the path, the query and the body; we add a name for errors.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::core::{
    ApiResource, DynamicObject, GroupVersionKind, Resource as _,
    params::{DeleteParams, GetParams, ListParams, Patch, PatchParams, PostParams, Preconditions, WatchParams},
    request::Error,
};
use nodeward_core::{model::Resource, ports, ports::ErrorKind};
use serde::Serialize;
use serde_json::Value;

use super::failure::ApiFailure;

type Http = http::Request<Vec<u8>>;

#[derive(Clone, Debug)]
pub struct HttpRequest {
    /// A verb and a resource, for errors.
    pub action: String,
    /// A name that cannot be part of a path fails when the request is sent, as any refusal does.
    http: Result<Http, String>,
}

impl HttpRequest {
    /// For what is not an object, such as `/version`.
    pub fn document(action: impl Into<String>, path: &str) -> Self {
        Self::new(action.into(), http::Request::get(path).body(Vec::new()).map_err(Error::BuildRequest))
    }

    fn new(action: String, http: Result<Http, Error>) -> Self {
        Self { action, http: http.map_err(|error| error.to_string()) }
    }

    pub fn to_http(&self) -> Result<Http, ApiFailure> {
        self.http.clone().map_err(|problem| ApiFailure::new(ErrorKind::Invalid, &self.action, problem))
    }
}

/// The objects of one kind.
#[derive(Clone, Debug)]
pub struct Collection {
    plural: String,
    requests: kube::core::Request,
    patching: PatchParams,
}

impl Collection {
    /// One of Karpenter's kinds.
    pub fn of(resource: Resource) -> Self {
        Self::custom(&resource.api_version(), resource.kind.name(), resource.kind.plural())
    }

    /// A cluster-scoped custom resource.
    pub fn custom(api_version: &str, kind: &str, plural: &str) -> Self {
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        Self::new(ApiResource::from_gvk_with_plural(&GroupVersionKind::gvk(group, version, kind), plural), None)
    }

    /// One of Kubernetes's own kinds. With no namespace, those of the whole cluster.
    pub fn builtin<K: kube::Resource<DynamicType = ()>>(namespace: Option<&str>) -> Self {
        Self::new(ApiResource::erase::<K>(&()), namespace)
    }

    pub fn crds() -> Self {
        Self::builtin::<CustomResourceDefinition>(None)
    }

    fn new(api: ApiResource, namespace: Option<&str>) -> Self {
        let requests = kube::core::Request::new(DynamicObject::url_path(&api, namespace));
        Self { requests, plural: api.plural, patching: PatchParams::default() }
    }

    /// Its patches are tried, webhooks included, and not stored.
    pub fn dry_run(self) -> Self {
        Self { patching: self.patching.dry_run(), ..self }
    }

    pub fn action(&self, verb: &str) -> String {
        format!("{verb} {}", self.plural)
    }

    /// One page. [`super::list`] reads them all.
    pub fn list(&self, params: &ListParams) -> HttpRequest {
        HttpRequest::new(self.action("list"), self.requests.list(params))
    }

    pub fn watch(&self, params: &WatchParams, from_version: &str) -> HttpRequest {
        HttpRequest::new(self.action("watch"), self.requests.watch(params, from_version))
    }

    pub fn get(&self, name: &str) -> HttpRequest {
        HttpRequest::new(self.action("get"), self.requests.get(name, &GetParams::default()))
    }

    pub fn create(&self, object: &impl Serialize) -> HttpRequest {
        let http = to_json(object).and_then(|body| self.requests.create(&PostParams::default(), body));
        HttpRequest::new(self.action("create"), http)
    }

    pub fn replace(&self, name: &str, object: &impl Serialize) -> HttpRequest {
        let http = to_json(object).and_then(|body| self.requests.replace(name, &PostParams::default(), body));
        HttpRequest::new(self.action("update"), http)
    }

    pub fn patch(&self, name: &str, body: &Value) -> HttpRequest {
        let http = to_patch(body).and_then(|patch| self.requests.patch(name, &self.patching, &patch));
        HttpRequest::new(self.action("patch"), http)
    }

    /// Creates the object if it is missing. Unlike a `create`, RBAC can allow this for one name alone.
    pub fn server_side_apply(&self, name: &str, object: &Value) -> HttpRequest {
        let http = self.requests.patch(name, &PatchParams::apply("nodeward"), &Patch::Apply(object));
        HttpRequest::new(self.action("apply"), http)
    }

    pub fn patch_status(&self, name: &str, body: &Value) -> HttpRequest {
        let http =
            to_patch(body).and_then(|patch| self.requests.patch_subresource("status", name, &self.patching, &patch));
        HttpRequest::new(self.action("patch") + "/status", http)
    }

    pub fn apply(&self, patch: &ports::Patch) -> HttpRequest {
        if patch.status { self.patch_status(&patch.name, &patch.body) } else { self.patch(&patch.name, &patch.body) }
    }

    /// With a UID, deletes only the object that has it.
    pub fn delete(&self, name: &str, uid: Option<&str>) -> HttpRequest {
        let preconditions = uid.map(|uid| Preconditions { uid: Some(uid.to_owned()), resource_version: None });
        let params = DeleteParams { preconditions, ..DeleteParams::default() };
        HttpRequest::new(self.action("delete"), self.requests.delete(name, &params))
    }
}

/// Selects one name. RBAC's `resourceNames` applies to a list or watch with this selector.
pub fn named(name: &str) -> ListParams {
    ListParams::default().fields(&format!("metadata.name={name}"))
}

fn to_json(object: &impl Serialize) -> Result<Vec<u8>, Error> {
    serde_json::to_vec(object).map_err(Error::SerializeBody)
}

/// An array is a JSON patch, and an object a merge patch.
fn to_patch(body: &Value) -> Result<Patch<&Value>, Error> {
    if body.is_array() {
        serde_json::from_value(body.clone()).map(Patch::Json).map_err(Error::SerializeBody)
    } else {
        Ok(Patch::Merge(body))
    }
}

#[cfg(test)]
mod tests {
    use k8s_openapi::api::core::v1::ConfigMap;
    use serde_json::json;

    use super::*;
    use crate::k8s::discovery::tests::CLAIMS;

    fn body(http: &Http) -> Value {
        serde_json::from_slice(http.body()).unwrap()
    }

    #[test]
    fn a_name_never_reaches_another_object() {
        let maps = Collection::builtin::<ConfigMap>(Some("a/b"));
        assert_eq!(maps.get("c?d").to_http().unwrap().uri(), "/api/v1/namespaces/a%2Fb/configmaps/c%3Fd");
        for name in ["", "..", "c/d"] {
            assert_eq!(maps.delete(name, None).to_http().unwrap_err().error.kind, ErrorKind::Invalid, "{name}");
        }
    }

    #[test]
    fn a_patch_goes_out_whole_in_the_format_of_its_body() {
        let steps =
            json!([{"op": "replace", "path": "/a~1b", "value": null}, {"op": "remove", "path": "/conditions/1"}]);
        for (patch, format) in [(steps, "json-patch"), (json!({"a": null}), "merge-patch")] {
            let request = Collection::of(CLAIMS).patch_status("a", &patch);
            let http = request.to_http().unwrap();
            assert_eq!(request.action, "patch nodeclaims/status");
            assert_eq!(http.uri().path(), "/apis/karpenter.sh/v1/nodeclaims/a/status");
            assert_eq!(http.headers()["content-type"], format!("application/{format}+json").as_str());
            assert_eq!(body(&http), patch);
        }
    }

    #[test]
    fn a_delete_names_its_uid() {
        let http = Collection::of(CLAIMS).delete("a", Some("1")).to_http().unwrap();
        assert_eq!(body(&http), json!({"preconditions": {"uid": "1"}}));
    }
}
