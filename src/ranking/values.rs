//! A quantile of values in falling order, and the pinball loss of always guessing it.
//!
//! A gap between two neighbouring values adds to the loss of every row beyond it, seen from the
//! guess. The best guess leaves each gap with the cheaper side, so the loss is known without
//! knowing the guess, and is a sum of terms that cannot cancel.

use bytemuck::{Pod, Zeroable};

use super::key::Key;
use super::steps::Steps;
use crate::column::Element;
use crate::sums::total;

/// How far, as a share of all weight, rounding may move the running weight of a sweep.
const ROUNDING: f64 = 1e-13;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct QuantileRequest {
    /// The share of the weight that lies below the quantile.
    pub share: f64,
    pub pinball: bool,
}

impl QuantileRequest {
    /// Whether rows of this `weight` have anything to add, beyond that weight.
    pub(super) fn concerns(&self, above: f64, weight: f64, all: f64) -> bool {
        let [first, last] = goals(self.share, all, 1e4 * ROUNDING);
        self.pinball || (first <= above + weight && above <= last)
    }
}

/// The quantile lies midway between the first values, from the top, at which the running weight
/// exceeds each of these. Weights such as 0.1 add up with errors, which must not break an exact
/// balance.
pub(super) fn goals(share: f64, all: f64, rounding: f64) -> [f64; 2] {
    let (target, slack) = ((1.0 - share) * all, rounding * all);
    [(target - slack).max(0.0), target + slack]
}

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct ValueStats {
    /// The values at which the goals were passed, and how many were.
    passed: [f64; 2],
    goals_passed: u32,
    has_values: u32,
    pub pinball: f64,
    highest: f64,
    lowest: f64,
    /// What each unit of the gap below the lowest value adds to the loss.
    slope: f64,
}

impl ValueStats {
    pub(super) fn of<K: Key>(request: QuantileRequest, steps: &Steps<K>, all: f64) -> Self {
        let (len, above) = (steps.keys.len(), &steps.false_positives[1..]);
        let mut found = Self::default();
        if len == 0 {
            return found;
        }
        let value = |step: usize| f64::from_key(steps.keys[step].wide());
        let slope = |step: usize| {
            let below = (all - above[step]).max(0.0);
            (request.share * above[step]).min((1.0 - request.share) * below)
        };
        for goal in goals(request.share, all, ROUNDING) {
            let step = above.partition_point(|&weight| weight <= goal);
            if step < len {
                found.passed[found.goals_passed as usize] = value(step);
                found.goals_passed += 1;
            }
        }
        if request.pinball {
            let gaps = (1..len).map(|step| (value(step - 1) - value(step)) * slope(step - 1));
            found.pinball = total(gaps);
            (found.highest, found.lowest) = (value(0), value(len - 1));
            (found.slope, found.has_values) = (slope(len - 1), 1);
        }
        found
    }

    pub(super) fn merge(&mut self, lower: &Self) {
        for goal in self.goals_passed as usize..(lower.goals_passed as usize).min(2) {
            self.passed[goal] = lower.passed[goal];
            self.goals_passed += 1;
        }
        if lower.has_values == 0 {
            return;
        }
        match self.has_values {
            0 => self.highest = lower.highest,
            _ => self.pinball += (self.lowest - lower.highest) * self.slope,
        }
        self.pinball += lower.pinball;
        (self.lowest, self.slope, self.has_values) = (lower.lowest, lower.slope, 1);
    }

    pub fn quantile(&self) -> f64 {
        match self.goals_passed {
            0 => f64::NAN,
            1 => self.passed[0],
            _ => self.passed[0].midpoint(self.passed[1]),
        }
    }
}
