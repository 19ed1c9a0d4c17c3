//! What a column of numbers looks like, which decides whether it holds classes or amounts.

use crate::column::{Buffer, Column, blocks};
use crate::simd::vectorized;

/// Values that are not finite have no say: a later pass reports them.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct NumberKinds {
    pub has_fraction: bool,
    /// Whether any value is other than 0 and 1.
    pub beyond_binary: bool,
}

pub fn number_kinds(column: Column) -> NumberKinds {
    let (mut kinds, mut buffer) = (NumberKinds::default(), Buffer::default());
    for rows in blocks(0..column.len()) {
        let values = column.floats(rows, &mut buffer);
        vectorized!(for &value in values {
            kinds.has_fraction |= value.floor() < value;
            kinds.beyond_binary |= (value != 0.0) & (value != 1.0) & value.is_finite();
        });
        if kinds.has_fraction || (kinds.beyond_binary && !column.dtype().is_float()) {
            break;
        }
    }
    kinds
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_value_anywhere_decides() {
        for (value, has_fraction, beyond_binary) in [
            (1.0, false, false),
            (f64::NAN, false, false),
            (f64::INFINITY, false, false),
            (-1.0, false, true),
            (1e300, false, true),
            (-1e-300, true, true),
            (0.5, true, true),
        ] {
            for row in [0, 1500, 2999] {
                let mut values = vec![0.0; 3000];
                values[row] = value;
                let expected = NumberKinds {
                    has_fraction,
                    beyond_binary,
                };
                assert_eq!(number_kinds(Column::new("", &values)), expected);
            }
        }
    }
}
