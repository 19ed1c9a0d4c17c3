//! What one row contributes to a sum, given its true value `t` and its prediction `p`.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Term {
    /// One, so that the sum is the total weight.
    Weight,
    SquaredError,
}

/// Receives a term as a closure, so that the choice of term is made outside the loop over rows.
pub trait Sink {
    type Output;
    fn take(self, term: impl Fn(f64, f64) -> f64) -> Self::Output;
}

impl Term {
    /// A term that reads an input is not finite when that input is unusable, so a finite sum
    /// vouches for a whole block.
    #[inline(always)]
    pub fn pour<S: Sink>(self, sink: S) -> S::Output {
        match self {
            Self::Weight => sink.take(|_, _| 1.0),
            Self::SquaredError => sink.take(|t, p| (t - p) * (t - p)),
        }
    }
}
