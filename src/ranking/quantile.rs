//! Weighted quantiles, by dividing only the parts that hold them.

use super::buckets::Buckets;
use super::partitioner::{Leaf, Partitioner, Side};
use super::values::goals;
use super::{ByClass, Scored};
use crate::column::{Column, Element, with_element};
use crate::fault::Result;
use crate::simd::vectorized;
use crate::sums::{Total, total};

/// The value with `share` of the weight below it. Where that falls between two values, their
/// midpoint. NaN unless the weights add up to more than zero.
pub fn quantile(values: Column, weights: Option<Column>, share: f64) -> Result<f64> {
    let scored = Scored::one_class(values, weights);
    let (buckets, mut partitioner) = (Buckets::<i64>::new(&scored)?, Partitioner::default());
    let bucketed = buckets.weights()?;
    let already_filled = bucketed.is_none();
    let bucket_weights = match bucketed {
        Some(weights) => weights,
        None => {
            buckets.fill(0, &mut partitioner)?;
            vec![partitioner.weights()]
        }
    };
    let all = total(bucket_weights.iter().map(|weights| weights[0]));
    let mut search = Search {
        goals: goals(share, all, 8.0 * f64::EPSILON),
        found: Vec::with_capacity(2),
        passed: Total::default(),
    };
    for (index, weights) in bucket_weights.iter().enumerate() {
        if search.can_pass(weights[0]) {
            search.passed += weights[0];
            continue;
        }
        if !already_filled {
            buckets.fill(index, &mut partitioner)?;
        }
        vectorized!(simd => search.look_in(simd, &mut partitioner));
    }
    let value = |key: i64| with_element!(values.dtype(), T => T::from_key(key).float());
    Ok(match search.found[..] {
        [upper, lower] if all > 0.0 => value(upper).midpoint(value(lower)),
        [lowest] if all > 0.0 => value(lowest),
        _ => f64::NAN,
    })
}

/// Walks down from the highest value, to the first keys at which the weight exceeds each goal.
struct Search {
    goals: [f64; 2],
    found: Vec<i64>,
    passed: Total,
}

impl Search {
    #[inline(always)]
    fn can_pass(&self, weight: f64) -> bool {
        let goal = self.goals.get(self.found.len());
        goal.is_none_or(|&goal| self.passed.value() + weight <= goal)
    }

    #[inline(always)]
    fn look_in<S: fearless_simd::Simd>(&mut self, simd: S, partitioner: &mut Partitioner<i64>) {
        partitioner.begin();
        while self.found.len() < 2 {
            let can_pass = |[values, _]: ByClass<Side<i64>>| self.can_pass(values.weight());
            match partitioner.next_leaf(simd, can_pass) {
                Some(Leaf::Mixed { sides, .. }) => self.passed += sides[0].weight(),
                Some(Leaf::Tied(tie)) => {
                    while !self.can_pass(tie.weights[0]) {
                        self.found.push(tie.key);
                    }
                    self.passed += tie.weights[0];
                }
                None => break,
            }
        }
    }
}
