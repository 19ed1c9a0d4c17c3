//! True and predicted values side by side, and the terms of one block of them.

use std::ops::Range;

use super::term::Sink;
use super::{Term, lane_fold, lane_sum};
use crate::column::{BLOCK, Buffer, Column, Dtype, Element};
use crate::fault::{Cause, Result, both};
use crate::labels::Binary;
use crate::simd::vectorized;

#[derive(Clone, Copy)]
pub enum Truth<'a> {
    Values(Column<'a>),
    /// Read as 1 and 0.
    Classes(Binary<'a>),
}

/// One output of a model. The columns have equal lengths.
#[derive(Clone, Copy)]
pub struct Paired<'a> {
    pub truth: Truth<'a>,
    pub predicted: Column<'a>,
    pub weights: Option<Column<'a>>,
}

/// Rows of a [`Paired`] as floats, not yet checked.
pub struct Block<'a> {
    source: &'a Paired<'a>,
    rows: Range<usize>,
    truth: &'a [f64],
    predicted: &'a [f64],
    /// What rounding took from each true value.
    remainders: &'a [f64],
    /// `t - p`, where it was taken before rounding either to a float.
    errors: Option<&'a [f64]>,
    pub weights: Option<&'a [f64]>,
}

impl Paired<'_> {
    pub fn rows(&self) -> usize {
        self.predicted.len()
    }

    /// The sum of a term over a block of unweighted singles, widened in registers rather than in a
    /// buffer. That pays only for the cheapest term. `None` leaves the block to [`Self::read`].
    #[inline]
    pub fn sum_singles(&self, rows: Range<usize>, terms: &[Term]) -> Option<f64> {
        const SQUARES: Term = Term::SquaredError(0.0);
        let (Truth::Values(truth), None, [SQUARES]) = (&self.truth, &self.weights, terms) else {
            return None;
        };
        if [truth.dtype(), self.predicted.dtype()] != [Dtype::F32; 2] {
            return None;
        }
        let (mut first, mut second) = (Buffer::default(), Buffer::default());
        let singles = (
            truth.block::<f32>(rows.clone(), &mut first),
            self.predicted.block(rows, &mut second),
        );
        Some(vectorized!(SQUARES.pass_to(Add(singles)))).filter(|sum| sum.is_finite())
    }

    #[inline(always)]
    pub fn read<T>(
        &self,
        rows: Range<usize>,
        visit: impl FnOnce(&Block) -> Result<T>,
    ) -> Result<T> {
        let (mut first, mut second, mut third) =
            (Buffer::default(), Buffer::default(), Buffer::default());
        let truth = match &self.truth {
            Truth::Values(values) => values.floats(rows.clone(), &mut first),
            Truth::Classes(classes) => ones_and_zeros(classes, rows.clone(), &mut first)?,
        };
        let predicted = self.predicted.floats(rows.clone(), &mut second);
        let (mut fourth, mut fifth, mut sixth) =
            (Buffer::default(), Buffer::default(), Buffer::default());
        let remainders = match &self.truth {
            Truth::Values(values) => values.remainders(rows.clone(), &mut fourth),
            Truth::Classes(_) => None,
        };
        let errors = match (
            remainders,
            self.predicted.remainders(rows.clone(), &mut fifth),
        ) {
            (None, None) => None,
            (more, less) => Some(exact_errors([truth, predicted], [more, less], &mut sixth)),
        };
        visit(&Block {
            errors,
            remainders: remainders.unwrap_or(&ZEROS),
            source: self,
            truth,
            predicted,
            weights: self
                .weights
                .as_ref()
                .map(|weights| weights.floats(rows.clone(), &mut third)),
            rows,
        })
    }
}

fn ones_and_zeros<'b>(
    classes: &Binary,
    rows: Range<usize>,
    buffer: &'b mut Buffer<f64>,
) -> Result<&'b [f64]> {
    let mut flags = Buffer::default();
    let flags = classes.flags(rows, &mut flags)?;
    Ok(vectorized!(
        buffer.fill(flags.iter().map(|&flag| f64::from(flag)))
    ))
}

static ZEROS: [f64; BLOCK] = [0.0; BLOCK];

#[cold]
fn exact_errors<'b>(
    [truth, predicted]: [&[f64]; 2],
    remainders: [Option<&[f64]>; 2],
    buffer: &'b mut Buffer<f64>,
) -> &'b [f64] {
    let [more, less] = remainders.map(|remainders| remainders.unwrap_or(&ZEROS));
    buffer.fill((0..truth.len()).map(|row| (truth[row] - predicted[row]) + (more[row] - less[row])))
}

/// A term, and the two blocks of values that it is a function of. Nothing here is checked.
#[derive(Clone, Copy)]
pub struct Operands<'a> {
    pub term: Term,
    pub truth: &'a [f64],
    pub predicted: &'a [f64],
}

impl<'a> Operands<'a> {
    pub fn given(values: &'a [f64]) -> Self {
        Self {
            term: Term::Given,
            truth: values,
            predicted: values,
        }
    }

    /// The weighted sum. It is not finite if any row's term is not, whatever its weight.
    #[inline]
    pub fn sum(self, weights: Option<&[f64]>) -> f64 {
        match weights {
            None => vectorized!(self.term.pass_to(Add((self.truth, self.predicted)))),
            Some(weights) => {
                let mut buffer = Buffer::default();
                let values = self.values(&mut buffer);
                vectorized!(lane_sum(values, weights, |value, weight| value * weight))
            }
        }
    }

    /// Mends a `sum` of these, so that a row without weight leaves no trace even if its term
    /// overflowed.
    #[inline]
    pub fn without_weightless_rows(self, sum: f64, weights: Option<&[f64]>) -> f64 {
        match weights {
            Some(weights) if !sum.is_finite() => self.sum_of_weighted_rows(weights),
            _ => sum,
        }
    }

    #[cold]
    fn sum_of_weighted_rows(self, weights: &[f64]) -> f64 {
        lane_sum(
            self.values(&mut Buffer::default()),
            weights,
            |value, weight| {
                if weight == 0.0 { 0.0 } else { value * weight }
            },
        )
    }

    #[inline(never)]
    pub fn values<'b>(self, buffer: &'b mut Buffer<f64>) -> &'b [f64]
    where
        'a: 'b,
    {
        match self.term {
            Term::Given => self.truth,
            term => vectorized!(term.pass_to(Store((self.truth, self.predicted), buffer))),
        }
    }
}

impl Block<'_> {
    #[inline(always)]
    pub fn operands(&self, term: Term) -> Operands<'_> {
        let (truth, predicted) = match self.errors {
            Some(errors) if term.is_of_error() => (errors, &ZEROS[..]),
            _ if matches!(term, Term::Truth(_) | Term::SquaredTruth(_)) => {
                (self.truth, self.remainders)
            }
            _ => (self.truth, self.predicted),
        };
        Operands {
            term,
            truth,
            predicted,
        }
    }

    /// What rounding took from each true value.
    pub fn remainders(&self) -> &[f64] {
        &self.remainders[..self.truth.len()]
    }

    /// The weighted sum of a term.
    #[inline]
    pub fn sum(&self, term: Term) -> Result<f64> {
        let operands = self.operands(term);
        let sum = match term {
            Term::LargestError => largest_of(operands.values(&mut Buffer::default())),
            _ => operands.sum(self.weights),
        };
        if sum.is_finite() {
            return Ok(sum);
        }
        self.require_usable(term)?;
        Ok(match self.weights {
            Some(weights) if term != Term::LargestError => operands.sum_of_weighted_rows(weights),
            _ => sum,
        })
    }

    /// Each row's term, unweighted.
    pub fn values<'b>(&'b self, term: Term, buffer: &'b mut Buffer<f64>) -> Result<&'b [f64]> {
        let values = self.operands(term).values(buffer);
        let weights = self.weights.unwrap_or(values);
        if !vectorized!(lane_sum(values, weights, |value, weight| value + weight)).is_finite() {
            self.require_usable(term)?;
        }
        Ok(values)
    }

    #[cold]
    pub fn require_usable(&self, term: Term) -> Result<()> {
        let Paired {
            truth,
            predicted,
            weights,
        } = self.source;
        let check = |column: &Column, values: &[f64], input: usize| {
            let domain = term.domains()[input];
            match values.iter().position(|&value| !domain.contains(value)) {
                Some(index) => {
                    Err(column.fault(self.rows.start + index, Cause::Outside(domain.rule)))
                }
                None => Ok(()),
            }
        };
        let truth = match truth {
            Truth::Values(column) => check(column, self.truth, 0),
            Truth::Classes(_) => Ok(()),
        };
        let weights = weights.map_or(Ok(()), |column| column.require_finite(self.rows.clone()));
        both(both(truth, check(predicted, self.predicted, 1)), weights).map(drop)
    }
}

/// For magnitudes, whose bits order as they do, with NaN above all.
#[inline(always)]
pub fn largest(a: f64, b: f64) -> f64 {
    f64::from_bits(a.to_bits().max(b.to_bits()))
}

pub fn largest_of(magnitudes: &[f64]) -> f64 {
    vectorized!(lane_fold(magnitudes, magnitudes, |value, _| value, largest))
}

struct Add<'a, T>((&'a [T], &'a [T]));

impl<T: Element> Sink for Add<'_, T> {
    type Output = f64;

    #[inline(always)]
    fn take(self, term: impl Fn(f64, f64) -> f64) -> f64 {
        lane_sum(
            self.0.0,
            self.0.1,
            #[inline(always)]
            |t, p| term(t.float(), p.float()),
        )
    }
}

struct Store<'a, 'b>((&'a [f64], &'a [f64]), &'b mut Buffer<f64>);

impl<'b> Sink for Store<'_, 'b> {
    type Output = &'b [f64];

    #[inline(always)]
    fn take(self, term: impl Fn(f64, f64) -> f64) -> &'b [f64] {
        self.1.fill_pairwise(self.0.0, self.0.1, term)
    }
}
