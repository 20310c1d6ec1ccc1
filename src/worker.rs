//! A thread with a runtime of its own, for work that must neither delay the actors nor wait for them.

use std::{
    io, panic,
    pin::Pin,
    task::{Context, Poll},
};

use tokio::{runtime, task::JoinHandle};

pub struct IoThread {
    handle: runtime::Handle,
    runtime: Option<runtime::Runtime>,
}

impl IoThread {
    pub fn start(name: &str) -> io::Result<Self> {
        let runtime = runtime::Builder::new_multi_thread().worker_threads(1).thread_name(name).enable_all().build()?;
        Ok(Self { handle: runtime.handle().clone(), runtime: Some(runtime) })
    }

    /// Runs the work on the test's own runtime, whose clock may be paused.
    #[cfg(test)]
    pub fn current() -> Self {
        Self { handle: runtime::Handle::current(), runtime: None }
    }

    pub fn spawn<T: Send + 'static>(&self, work: impl Future<Output = T> + Send + 'static) -> Task<T> {
        Task(self.handle.spawn(work))
    }
}

impl Drop for IoThread {
    /// A runtime's own drop blocks, and so panics inside another runtime.
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

/// Work that stops when this is dropped, as a future on the caller's own thread would.
#[must_use]
pub struct Task<T>(JoinHandle<T>);

impl<T> Future for Task<T> {
    type Output = T;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<T> {
        Pin::new(&mut self.0).poll(context).map(|ended| match ended {
            Ok(output) => output,
            Err(error) => panic::resume_unwind(error.try_into_panic().unwrap_or_else(|error| Box::new(error))),
        })
    }
}

impl<T> Drop for Task<T> {
    fn drop(&mut self) {
        self.0.abort();
    }
}

#[cfg(test)]
mod tests {
    use tokio::sync::oneshot;

    use super::*;

    #[tokio::test]
    async fn work_runs_on_its_thread_until_it_is_dropped() {
        let worker = IoThread::start("elsewhere").unwrap();
        let name = worker.spawn(async { std::thread::current().name().map(str::to_owned) }).await;
        assert_eq!(name.as_deref(), Some("elsewhere"));

        let (held, released) = oneshot::channel::<()>();
        drop(worker.spawn(async move {
            let _held = held;
            std::future::pending::<()>().await;
        }));
        assert!(released.await.is_err());
    }
}
