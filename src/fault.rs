//! Why a kernel gave up.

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
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    NotFinite,
    /// A float with a fraction, or too large to be a label.
    NotALabel,
    /// An unsigned label of 2^63 or more, which the caller must renumber first.
    HugeLabel,
    /// A label other than those expected.
    StrayLabel,
    /// A finite value that the formula is not defined for; the text says which are.
    Outside(&'static str),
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
