//! Why a kernel gave up.

use crate::column::Dtype;

pub type Result<T> = std::result::Result<T, Fault>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// The first value of an argument that the kernel cannot use.
    Value {
        argument: &'static str,
        row: usize,
        value: f64,
        cause: Cause,
    },
    OutOfMemory {
        bytes: usize,
    },
    Interrupted,
    /// More groups than the limit allows, alone or with so many classes or bins in each.
    TooManyGroups {
        groups: usize,
        cells: usize,
    },
    /// Scores of two dtypes, of which no third holds both exactly.
    MixedScores(Dtype, Dtype),
    /// The identity of a query, and two weights within it.
    UnevenWeights([i64; 2], [f64; 2]),
    /// A spill file failed, with the system's error number if there is one.
    Disk(Option<i32>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    NotFinite,
    Missing,
    /// Two probabilities that do not add up to one. The value is their sum.
    BadSum,
    /// A float with a fraction, or too large to be a label.
    NotALabel,
    /// An unsigned label of 2^63 or more, which the caller must renumber first.
    HugeLabel,
    /// A label other than those expected.
    StrayLabel,
    /// A finite value that the formula is not defined for; the text says which are.
    Outside(&'static str),
}

impl From<std::io::Error> for Fault {
    fn from(error: std::io::Error) -> Self {
        Self::Disk(error.raw_os_error())
    }
}

impl Fault {
    /// Renumbers the row, for a column that is a part of something larger.
    pub fn map_row(mut self, renumber: impl FnOnce(usize) -> usize) -> Self {
        if let Self::Value { row, .. } = &mut self {
            *row = renumber(*row);
        }
        self
    }

    /// The fault with the lower row, so that a message always names the first bad row.
    pub fn earlier(self, other: Self) -> Self {
        match (self, other) {
            (Self::Value { row, .. }, Self::Value { row: other_row, .. }) if other_row < row => {
                other
            }
            (_, Self::Interrupted) => other,
            _ => self,
        }
    }
}

/// Both values, or the earlier of their faults.
#[inline]
pub fn both<A, B>(first: Result<A>, second: Result<B>) -> Result<(A, B)> {
    match (first, second) {
        (Ok(a), Ok(b)) => Ok((a, b)),
        (Err(a), Err(b)) => Err(a.earlier(b)),
        (Err(fault), _) | (_, Err(fault)) => Err(fault),
    }
}

/// The fault of the earliest row, among any number of checks.
pub fn earliest(checks: impl Iterator<Item = Result<()>>) -> Result<()> {
    let earlier = |first, second| both(first, second).map(drop);
    checks.reduce(earlier).unwrap_or(Ok(()))
}
