//! Weighted quantiles, by dividing only the parts that hold them.

use super::buckets::Buckets;
use super::key::draw;
use super::partition::pick;
use super::partitioner::{Leaf, Partitioner, Side};
use super::values::goals;
use super::{ByClass, Scored};
use crate::column::{Buffer, Column, Element, blocks, with_element};
use crate::fault::Result;
use crate::simd::vectorized;
use crate::sums::{Total, lane_sum, total};
use crate::{memory, parallel};

/// How far, as a share of all weight, rounding may move a sum of weights.
const ROUNDING: f64 = 8.0 * f64::EPSILON;

/// The value with `share` of the weight below it. Where that falls between two values, their
/// midpoint. NaN unless the weights add up to more than zero.
pub fn quantile(values: Column, weights: Option<Column>, share: f64) -> Result<f64> {
    let scored = Scored::one_class(values, weights);
    let found = match Shortlist::of(&scored, share)? {
        Some(own) => search(&own.scored(), share, Some([own.above, own.all]))?,
        None => search(&scored, share, None)?,
    };
    let value = |key: i64| with_element!(values.dtype(), T => T::from_key(key).float());
    Ok(match found[..] {
        [upper, lower] => value(upper).midpoint(value(lower)),
        [lowest] => value(lowest),
        _ => f64::NAN,
    })
}

/// The rows that a sample says are near the quantile. One pass finds them, and weighs the others.
struct Shortlist {
    keys: Vec<i64>,
    weights: Vec<f64>,
    above: f64,
    all: f64,
}

impl Shortlist {
    /// `None` if the rows are few, or the quantile proves to lie elsewhere.
    fn of(scored: &Scored, share: f64) -> Result<Option<Self>> {
        const MIN_ROWS: usize = 32 * 1024;
        if scored.rows() < MIN_ROWS {
            return Ok(None);
        }
        let [low, high] = likely_bounds(scored, share);
        let parts = parallel::map(parallel::pieces(scored.rows(), MIN_ROWS), |rows| {
            let (mut keys, mut weights, mut sums) = (Vec::new(), Vec::new(), [Total::default(); 3]);
            for rows in blocks(rows) {
                memory::reserve(&mut keys, rows.len())?;
                memory::reserve(&mut weights, scored.weights.map_or(0, |_| rows.len()))?;
                scored.read::<i64>(rows, |block| {
                    vectorized!(simd => {
                        let mut buffer = Buffer::default();
                        let side = |&key: &i64| u8::from(key < low) + u8::from(key <= high);
                        let sides = buffer.fill(block.keys.iter().map(side));
                        pick(simd, block.keys, sides, 1, &mut keys);
                        if !block.weights.is_empty() {
                            pick(simd, block.weights, sides, 1, &mut weights);
                        }
                        for (wanted, sum) in (0..).zip(&mut sums) {
                            *sum += weight_on_side(sides, wanted, block.weights);
                        }
                    })
                })?;
            }
            Ok((keys, (weights, sums)))
        })?;
        let (keys, (weights, sums)): (Vec<_>, (Vec<_>, Vec<_>)) = parts.into_iter().unzip();
        let [above, within, below] =
            [0, 1, 2].map(|side| sums.iter().map(|own| own[side]).sum::<Total>().value());
        let all = total([above, within, below].into_iter());
        // A wider margin than the search's own leaves room for the rounding of these sums.
        let [first, last] = goals(share, all, 1e3 * ROUNDING);
        if !(all > 0.0 && above <= first && last < above + within) {
            return Ok(None);
        }
        let (keys, weights) = (memory::concat(keys)?, memory::concat(weights)?);
        Ok(Some(Self {
            keys,
            weights,
            above,
            all,
        }))
    }

    fn scored(&self) -> Scored<'_> {
        let weights = (!self.weights.is_empty()).then(|| Column::new("", &self.weights));
        Scored::one_class(Column::new("", &self.keys), weights)
    }
}

#[inline(always)]
fn weight_on_side(sides: &[u8], wanted: u8, weights: &[f64]) -> f64 {
    match weights {
        [] => sides
            .iter()
            .map(|&side| u16::from(side == wanted))
            .sum::<u16>()
            .into(),
        _ => lane_sum(
            sides,
            weights,
            |side, weight| if side == wanted { weight } else { 0.0 },
        ),
    }
}

/// The keys that a sample puts three standard errors below the quantile, and above it.
fn likely_bounds(scored: &Scored, share: f64) -> [i64; 2] {
    let rows = (0..2 * scored.rows().isqrt()).map(|number| draw(number, scored.rows()));
    let weight = |row| scored.weights.map_or(1.0, |weights| weights.float(row));
    let mut sample: Vec<_> = rows
        .map(|row| (scored.scores.key(row), weight(row)))
        .collect();
    sample.sort_unstable_by_key(|&(key, _)| key);
    let sum = |power| total(sample.iter().map(|(_, weight)| weight.powi(power)));
    let (goal, margin) = (share * sum(1), 1.5 * sum(2).sqrt());
    let (mut bounds, mut passed) = ([i64::MIN, i64::MAX], 0.0);
    for &(key, weight) in &sample {
        if passed > goal + margin {
            bounds[1] = key;
            break;
        }
        passed += weight;
        if passed < goal - margin {
            bounds[0] = key;
        }
    }
    bounds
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
    let [above, all] = elsewhere.unwrap_or([0.0, total(bucket_weights.iter().map(|own| own[0]))]);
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
    Ok(if all > 0.0 { search.found } else { Vec::new() })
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
