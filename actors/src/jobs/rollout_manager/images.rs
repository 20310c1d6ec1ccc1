//! A pass's reads and writes for the classes whose images are held.

use nodeward_core::{
    api::{Gate, NodeRollout},
    model::Object,
    ports::ClusterExt as _,
    rollout::{
        images::{Holds, ImagePins},
        patch::{DRY_RUN_IMAGE, dry_run_images, images},
    },
};

use super::pass::{Pass, is_stale_write};

impl Pass {
    pub(super) fn image_pins(&self, rollouts: &[NodeRollout], holds: Holds) -> ImagePins {
        let mut image_pins = ImagePins::new(rollouts, holds, &self.view, self.now);
        // The next poll of AWS is due after one interval of the resolver, begins after a pass, and takes a while.
        let period = self.env.settings().resolver.interval.get().saturating_add(self.env.interval());
        image_pins.recall(&self.outcome.images, period.saturating_mul(3));
        image_pins
    }

    /// What would be held, going by what this manager has seen since it started.
    pub(super) fn dry_run_image_pins(&mut self, rollouts: &[NodeRollout]) -> ImagePins {
        let mut unenforced_holds = std::mem::take(&mut self.outcome.images.unenforced_holds);
        unenforced_holds.retain(|_, hold| rollouts.iter().any(|rollout| rollout.name() == hold.rollout));
        let mut image_pins = self.image_pins(rollouts, unenforced_holds);
        image_pins.follow_without_holding();
        self.outcome.images.unenforced_holds = image_pins.holds();
        image_pins
    }

    pub(super) async fn refresh_classes(&mut self, image_pins: &mut ImagePins) {
        for class_pin in image_pins.iter_mut().filter(|class_pin| class_pin.needs_live_read()) {
            let Some(class) = class_pin.class().cloned() else { continue };
            let read = self.read_into_view(&class.meta).await.inspect_err(|error| self.fail(error));
            class_pin.see(read.map(|()| &self.view).map_err(|error| error.to_string()));
        }
    }

    /// The webhook fails open, so only a dry run shows that it is in force.
    pub(super) async fn try_holds(&mut self, image_pins: &mut ImagePins, gate: &Gate) {
        // A replica whose watch is failing reads the ledger once in an interval.
        let spread = self.env.interval().saturating_mul(2);
        for class_pin in image_pins.iter_mut() {
            let Some(class) = class_pin.dry_run_object(gate, spread) else { continue };
            match self.env.try_patch(&dry_run_images(&class)).await {
                Ok(Object::Class(tried))
                    if tried.status.amis.iter().any(|image| image.id.as_str() != DRY_RUN_IMAGE) =>
                {
                    class_pin.record_dry_run(gate, Ok(()));
                }
                Ok(_) => class_pin.record_dry_run(gate, Err("a trial image got through".to_owned())),
                Err(error) if is_stale_write(&error) => {}
                Err(error) => class_pin.record_dry_run(gate, Err(error.to_string())),
            }
        }
    }

    pub(super) async fn write_images(&mut self, image_pins: &mut ImagePins) {
        for class_pin in image_pins.iter_mut() {
            let Some((class, entries)) = class_pin.correction() else { continue };
            let written = self.env.patch(&images(&class, &entries)).await;
            if let Some(Object::Class(written)) = self.unless_failed(written) {
                class_pin.record_correction(&written);
            }
        }
    }

    pub(super) fn keep_image_state(&mut self, image_pins: ImagePins, is_saved: bool) {
        let outcome = &mut self.outcome;
        let failures = image_pins.failures().map(|(class, why)| format!("the images of {class} are not known: {why}"));
        outcome.failures.extend(failures);
        outcome.held_objects.extend(image_pins.classes().cloned());
        outcome.image_requests = Some(image_pins.image_requests());
        image_pins.leave(&mut outcome.images, is_saved);
    }
}
