//! Weighted quantiles, by dividing only the parts that hold them.

use super::buckets::Buckets;
use super::partitioner::{Leaf, Partitioner, Side};
use super::shortlist::Shortlist;
use super::values::goals;
use super::{ByClass, Scored};
use crate::column::{Column, Dtype, Element, with_element};
use crate::fault::Result;
use crate::simd::vectorized;
use crate::sums::{self, Paired, Term, Total, total};

/// How far, as a share of all weight, rounding may move a sum of weights.
pub(super) const ROUNDING: f64 = 8.0 * f64::EPSILON;

/// The value with `share` of the weight below it. Where that falls between two values, their
/// midpoint. NaN unless the weights add up to a finite number above zero.
pub fn quantile(values: Column, weights: Option<Column>, share: f64) -> Result<f64> {
    let scored = Scored::one_class(values, weights);
    let found = match Shortlist::of(&scored, share)? {
        Some(own) => search(&own.scored(), share, Some(own.elsewhere))?,
        None => search(&scored, share, None)?,
    };
    Ok(value_of(&found, values.dtype()))
}

/// The [`quantile`] of each row's absolute error. The errors are stored only if there is no
/// shortlist.
pub fn error_quantile(paired: &Paired, share: f64) -> Result<f64> {
    let found = match Shortlist::of(paired, share)? {
        Some(own) => search(&own.scored(), share, Some(own.elsewhere))?,
        None => {
            let errors = sums::values(std::slice::from_ref(paired), Term::AbsoluteError)?;
            // Their bits are their keys, and let an error that overflowed be the largest.
            let keys = Column::new("", bytemuck::cast_slice::<f64, i64>(&errors));
            search(&Scored::one_class(keys, paired.weights), share, None)?
        }
    };
    Ok(value_of(&found, Dtype::F64))
}

fn value_of(found: &[i64], dtype: Dtype) -> f64 {
    let value = |key: i64| with_element!(dtype, T => T::from_key(key).float());
    match *found {
        [upper, lower] => value(upper).midpoint(value(lower)),
        [lowest] => value(lowest),
        _ => f64::NAN,
    }
}

/// The keys at which the weight passes each goal. If there are other rows than these, `elsewhere`
/// has the weight above them and that of all.
fn search(scored: &Scored, share: f64, elsewhere: Option<[f64; 2]>) -> Result<Vec<i64>> {
    let (buckets, mut partitioner) = (Buckets::<i64>::new(scored)?, Partitioner::default());
    let bucketed = buckets.weights()?;
    let already_filled = bucketed.is_none();
    let bucket_weights = match bucketed {
        Some(weights) => weights,
        None => {
            buckets.fill(0, &mut partitioner)?;
            vec![partitioner.weights()]
        }
    };
    let [above, all] =
        elsewhere.unwrap_or_else(|| [0.0, total(bucket_weights.iter().map(|own| own[0]))]);
    let mut search = Search {
        goals: goals(share, all, ROUNDING),
        found: Vec::with_capacity(2),
        passed: Total::default(),
    };
    search.passed += above;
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
    Ok(if all > 0.0 && all.is_finite() {
        search.found
    } else {
        Vec::new()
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
