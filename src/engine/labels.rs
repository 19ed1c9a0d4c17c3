//! The labels that an accumulator has met, and the class of each.

use super::{Key, Keys, Plan, Task};
use crate::fault::Result;
use crate::memory;

#[derive(Clone, Default)]
pub struct Labels {
    pub keys: Keys,
    /// The class of each label.
    pub class_of: Vec<u32>,
}

impl Labels {
    pub fn classes(&self, plan: &Plan) -> usize {
        match plan.schema.task {
            Task::Classes(classes) | Task::Multilabel(classes) => classes,
            _ => self.keys.len(),
        }
    }

    /// The number of classes if it can still grow, and otherwise 0.
    pub(super) fn open_classes(&self, plan: &Plan) -> usize {
        if plan.schema.task == Task::Labels {
            self.keys.len()
        } else {
            0
        }
    }

    /// Returns the label's class. Where each label is a class of its own, `class` has no say.
    pub fn insert(&mut self, label: Key, class: u32, plan: &Plan) -> Result<u32> {
        memory::reserve(&mut self.class_of, 1)?;
        let id = self.keys.insert(label)?;
        if id as usize == self.class_of.len() {
            self.class_of.push(if plan.schema.task == Task::Labels {
                id
            } else {
                class
            });
        }
        Ok(self.class_of[id as usize])
    }
}
