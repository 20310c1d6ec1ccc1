//! The check that comes before any deletion in AWS.

use std::{rc::Rc, time::Duration};

use nodeward_core::{
    model::{Failure, View},
    nodeclass::lookup::{Cache, place},
};

use super::Env;

impl Env {
    /// On live reads. With a neighbour's name or credentials, what looks like our leftovers is theirs.
    pub async fn require_own_place(self: &Rc<Self>, view: &View) -> Result<(), Failure> {
        let uncached = Cache::new(self.clone(), Duration::ZERO, self.now());
        place::require(view, self.site(), self.settings(), &uncached).await.map(drop)
    }
}
