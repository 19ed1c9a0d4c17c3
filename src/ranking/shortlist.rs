//! Finds the few rows near a quantile, so that the others need not be copied.

use std::ops::Range;

use super::Scored;
use super::key::draw;
use super::partition::pick;
use super::quantile::ROUNDING;
use super::values::goals;
use crate::column::{Buffer, Column, Element, blocks};
use crate::fault::Result;
use crate::labels::Binary;
use crate::simd::vectorized;
use crate::sums::{Paired, Term, Total, Truth, lane_sum, total};
use crate::{memory, parallel};

/// Values that can be read as keys, a block at a time.
pub trait Values: Sync {
    fn len(&self) -> usize;

    /// Checks some rows, and hands `visit` their keys and any weights.
    fn visit(&self, rows: Range<usize>, visit: impl FnOnce(&[i64], &[f64])) -> Result<()>;

    /// A row's key and weight, unchecked.
    fn sample(&self, row: usize) -> (i64, f64);
}

impl Values for Scored<'_> {
    fn len(&self) -> usize {
        self.rows()
    }

    fn visit(&self, rows: Range<usize>, visit: impl FnOnce(&[i64], &[f64])) -> Result<()> {
        self.read(rows, |block| visit(block.keys, block.weights))
    }

    fn sample(&self, row: usize) -> (i64, f64) {
        (self.scores.key(row), weight_of(self.weights, row))
    }
}

/// The absolute errors.
impl Values for Paired<'_> {
    fn len(&self) -> usize {
        self.rows()
    }

    fn visit(&self, rows: Range<usize>, visit: impl FnOnce(&[i64], &[f64])) -> Result<()> {
        self.read(rows, |block| {
            let mut buffer = Buffer::default();
            // The bits of a float that is not negative are its key.
            let keys = bytemuck::cast_slice(block.values(Term::AbsoluteError, &mut buffer)?);
            visit(keys, block.weights.unwrap_or_default());
            Ok(())
        })
    }

    fn sample(&self, row: usize) -> (i64, f64) {
        let (Truth::Values(truth) | Truth::Classes(Binary { labels: truth, .. })) = self.truth;
        let error = (truth.float(row) - self.predicted.float(row)).abs();
        (error.key(), weight_of(self.weights, row))
    }
}

fn weight_of(weights: Option<Column>, row: usize) -> f64 {
    weights.map_or(1.0, |weights| weights.float(row))
}

/// The rows that a sample says are near the quantile. One pass finds them, and weighs the others.
pub struct Shortlist {
    keys: Vec<i64>,
    weights: Vec<f64>,
    /// The weight of the rows above these, and that of all.
    pub elsewhere: [f64; 2],
}

impl Shortlist {
    /// `None` if the rows are few, or the quantile proves to lie elsewhere.
    pub fn of(values: &impl Values, share: f64) -> Result<Option<Self>> {
        const MIN_ROWS: usize = 32 * 1024;
        if values.len() < MIN_ROWS {
            return Ok(None);
        }
        let [low, high] = likely_bounds(values, share);
        let parts = parallel::map(parallel::pieces(values.len(), MIN_ROWS), |rows| {
            let (mut keys, mut weights, mut sums) = (Vec::new(), Vec::new(), [Total::default(); 3]);
            for rows in blocks(rows) {
                memory::reserve(&mut keys, rows.len())?;
                memory::reserve(&mut weights, rows.len())?;
                values.visit(rows, |own_keys, own_weights| {
                    vectorized!(simd => {
                        let mut buffer = Buffer::default();
                        let side = |&key: &i64| u8::from(key < low) + u8::from(key <= high);
                        let sides = buffer.fill(own_keys.iter().map(side));
                        pick(simd, own_keys, sides, 1, &mut keys);
                        if !own_weights.is_empty() {
                            pick(simd, own_weights, sides, 1, &mut weights);
                        }
                        for (wanted, sum) in (0..).zip(&mut sums) {
                            *sum += weight_on_side(sides, wanted, own_weights);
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
            elsewhere: [above, all],
        }))
    }

    pub fn scored(&self) -> Scored<'_> {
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
fn likely_bounds(values: &impl Values, share: f64) -> [i64; 2] {
    let rows = (0..2 * values.len().isqrt()).map(|number| draw(number, values.len()));
    let mut sample: Vec<_> = rows.map(|row| values.sample(row)).collect();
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
