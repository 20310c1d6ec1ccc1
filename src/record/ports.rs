//! The ports of AWS and the cluster, with each call and its outcome told to the recorder.

use std::{rc::Rc, time::Duration};

use async_trait::async_trait;
use futures::stream::LocalBoxStream;
use jiff::Timestamp;
use nodeward_core::{
    model::{Change, Inventory, Key, Kind, KubernetesVersion, Meta, Object, Query, Resource, Revision, Role},
    nodeclass::merge,
    ports::{CallContext, Cloud, Cluster, ErrorKind, Event, Lease, Observed, Patch, PortError, PortResult},
};
use nodeward_sim::{
    record::{Call, Recorder},
    scenario::FullStep,
};

use super::RecordingSink;

/// Just under the shortest time that the actors allow a call.
const TIMED_OUT: Duration = Duration::from_secs(9);

pub struct Recorded<P: ?Sized> {
    pub port: Rc<P>,
    pub sink: RecordingSink,
}

type Tell<'a, T, S> = &'a dyn Fn(&mut Recorder, &PortResult<T>, Call) -> Vec<S>;

/// Reports a call whose caller gives up on it, which is how the actors' own timeouts look from here.
struct Pending<'a, T, S: Into<FullStep>> {
    sink: &'a RecordingSink,
    began: Duration,
    tell: Option<Tell<'a, T, S>>,
}

impl<T, S: Into<FullStep>> Drop for Pending<'_, T, S> {
    fn drop(&mut self) {
        let Some(tell) = self.tell else { return };
        self.sink.add(|recorder, ended| {
            let kind = if ended >= self.began + TIMED_OUT { ErrorKind::Timeout } else { ErrorKind::Withheld };
            tell(recorder, &Err(PortError::new(kind, "", "")), Call { began: self.began, ended })
        });
    }
}

impl<P: ?Sized> Recorded<P> {
    pub async fn call<T, S: Into<FullStep>>(
        &self,
        began: Duration,
        call: impl Future<Output = PortResult<T>>,
        tell: Tell<'_, T, S>,
    ) -> PortResult<T> {
        let mut pending = Pending { sink: &self.sink, began, tell: Some(tell) };
        let result = call.await;
        pending.tell = None;
        self.sink.add(|recorder, ended| tell(recorder, &result, Call { began, ended }));
        result
    }

    /// Warns the recorder that an echo is coming, and gives the time.
    fn announce(&self, write: impl FnOnce(&mut Recorder)) -> Duration {
        self.sink.add(|recorder, _| {
            write(recorder);
            Vec::<FullStep>::new()
        });
        self.sink.end_look()
    }
}

#[async_trait(?Send)]
impl Cloud for Recorded<dyn Cloud> {
    async fn read(&self, context: CallContext<'_>, query: &Query) -> PortResult<Inventory> {
        let read = self.port.read(context, query);
        if let Query::Identity(identity) = query {
            let tell: Tell<'_, Inventory, _> = &|recorder, answer, call| {
                recorder.identity(identity, &answer.clone().map(|found| found.has_identity(identity)), call)
            };
            return self.call(self.sink.now(), read, tell).await;
        }
        let (look, parts) = (self.sink.look(), context.merged_from);
        self.call(self.sink.now(), read, &|recorder, answer, call| {
            if parts.is_empty() {
                return recorder.read(query, answer, call, look);
            }
            // A merged read is recorded as its parts. After a failure each is asked for alone, and recorded then.
            let shares = answer.as_ref().ok().and_then(|answer| merge::shares(answer, parts)).unwrap_or_default();
            parts.iter().zip(shares).flat_map(|(part, share)| recorder.read(part, &Ok(share), call, look)).collect()
        })
        .await
    }

    async fn write(&self, context: CallContext<'_>, change: &Change) -> PortResult<()> {
        let began = self.announce(|recorder| recorder.will_change(change));
        let write = self.port.write(context, change);
        self.call(began, write, &|recorder, result, call| recorder.changed(change, result, call)).await
    }
}

#[async_trait(?Send)]
impl Cluster for Recorded<dyn Cluster> {
    fn watch(&self) -> LocalBoxStream<'static, Observed> {
        self.port.watch()
    }

    async fn list(&self, role: Role) -> PortResult<Vec<Object>> {
        let newest = Kind::ALL.into_iter().find(|kind| kind.role() == role);
        let action = format!("list {}", newest.map(Kind::plural).unwrap_or_default());
        self.call(self.sink.now(), self.port.list(role), &|recorder, result, call| {
            recorder.looked(&action, "", result, call)
        })
        .await
    }

    async fn get(&self, resource: Resource, name: &str) -> PortResult<Option<Object>> {
        let (action, get) = (format!("get {}", resource.kind.plural()), self.port.get(resource, name));
        self.call(self.sink.now(), get, &|recorder, result, call| recorder.looked(&action, name, result, call)).await
    }

    async fn patch(&self, patch: &Patch) -> PortResult<Object> {
        let began = self.announce(|recorder| recorder.objects.will_write(Key::new(patch.resource.kind, &patch.name)));
        self.call(began, self.port.patch(patch), &|recorder, result, call| recorder.patched(patch, result, call)).await
    }

    async fn delete(&self, object: &Meta) -> PortResult<()> {
        let began = self.announce(|recorder| recorder.objects.will_write(object.key.clone()));
        self.call(began, self.port.delete(object), &|recorder, result, call| recorder.deleted(object, result, call))
            .await
    }

    async fn version(&self) -> PortResult<KubernetesVersion> {
        self.call(self.sink.now(), self.port.version(), &Recorder::version).await
    }

    async fn leases(&self, name: &str) -> PortResult<Vec<Lease>> {
        let leases = self.port.leases(name);
        self.call(self.sink.now(), leases, &|recorder, result, call| recorder.leases(result, Timestamp::now(), call))
            .await
    }

    async fn revisions(&self) -> PortResult<Vec<Revision>> {
        self.port.revisions().await
    }

    async fn save_revision(&self, revision: &Revision) -> PortResult<()> {
        self.port.save_revision(revision).await
    }

    async fn delete_revision(&self, revision: &Revision) -> PortResult<()> {
        self.port.delete_revision(revision).await
    }

    fn publish(&self, event: Event) {
        self.port.publish(event);
    }
}
