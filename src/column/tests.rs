//! Elements, columns and matrices.

use std::panic::catch_unwind;

use super::*;
use crate::testing::*;

/// `rising` holds distinct, finite values.
fn check_keys<T: Element + std::fmt::Debug>(rising: &[T]) {
    let unused_bits = 64 - 8 * size_of::<T>();
    for &value in rising {
        let key = value.key();
        assert_eq!(T::from_key(key), value);
        assert_eq!(key << unused_bits >> unused_bits, key, "{value:?}");
    }
    for pair in rising.windows(2) {
        assert!(pair[0].key() < pair[1].key(), "{pair:?}");
    }
}

#[test]
fn keys_order_as_values_do_and_lead_back_to_them() {
    macro_rules! integers {
        ($($T:ty),*) => {$(
            check_keys(&[<$T>::MIN, <$T>::MIN + 1, <$T>::MAX / 2, <$T>::MAX / 2 + 1, <$T>::MAX]);
        )*};
    }
    macro_rules! floats {
        ($($T:ty),*) => {$(
            let (tiny, small) = (<$T>::from_bits(1), <$T>::MIN_POSITIVE);
            check_keys(&[<$T>::MIN, -1.0, -small, -tiny, 0.0, tiny, small, 1.0, <$T>::MAX]);
            assert_eq!((-0.0 as $T).key(), (0.0 as $T).key());
        )*};
    }
    integers!(i8, i16, i32, i64, u8, u16, u32, u64);
    floats!(f32, f64);
    check_keys(&[Bool(0), Bool(7)]);
}

#[test]
fn every_half_reads_as_the_standard_defines_it() {
    let mut finite = Vec::new();
    for bits in 0..=u16::MAX {
        let (exponent, fraction) = (i32::from(bits >> 10 & 31), f64::from(bits & 1023));
        let magnitude = match exponent {
            0 => fraction * 2_f64.powi(-24),
            31 if fraction == 0.0 => f64::INFINITY,
            31 => f64::NAN,
            _ => (1024.0 + fraction) * 2_f64.powi(exponent - 25),
        };
        let (half, value) = (
            Half(bits),
            if bits >> 15 == 1 {
                -magnitude
            } else {
                magnitude
            },
        );
        assert_same(&[half.float()], &[value], bits);
        assert_eq!(half.is_finite(), value.is_finite());
        assert_eq!(half.label().1, value.fract() == 0.0, "{value}");
        finite.extend(value.is_finite().then_some(half));
    }
    finite.sort_by(|a, b| a.float().total_cmp(&b.float()));
    finite.dedup();
    assert_eq!(finite.len(), 2 * 0x7c00 - 1, "only the zeros are equal");
    check_keys(&finite);
    for label in -140_000..140_000 {
        let found =
            finite.binary_search_by(|half| half.float().partial_cmp(&(label as f64)).unwrap());
        assert_eq!(
            Half::from_label(label),
            found.ok().map(|index| finite[index]),
            "{label}"
        );
    }
}

#[test]
fn labels_are_whole_numbers_that_fit() {
    for value in [0.5, -1e-300, 2_f64.powi(63), -1e19, f64::INFINITY, f64::NAN] {
        assert!(!value.label().1, "{value}");
    }
    assert_eq!((-0.0_f64).label(), (0, true));
    assert_eq!((-2_f64.powi(63)).label(), (i64::MIN, true));
    assert_eq!((i64::MAX as u64).label(), (i64::MAX, true));
    assert_eq!(Bool(200).label(), (1, true));
    assert_eq!(f32::from_label(1 << 24), Some(16_777_216.0));
    assert_eq!(f32::from_label((1 << 24) + 1), None);
    assert_eq!(f64::from_label(i64::MAX), None);
    assert_eq!(u8::from_label(-1), None);
    assert_eq!(Bool::from_label(2), None);
}

#[test]
fn every_dtype_and_layout_reads_alike() {
    const LEN: usize = 3700;
    let mut random = Random::new(1);
    let short = (0..70).flat_map(|len| [0, 1, 3, 73].map(|start| start..start + len));
    let long = [0, 1, 74, 2000, LEN - BLOCK].map(|start| start..start + BLOCK);
    let ranges: Vec<_> = short.chain(long).chain([LEN - 1..LEN, LEN..LEN]).collect();
    for (dtype, layout) in DTYPES
        .into_iter()
        .flat_map(|dtype| LAYOUTS.map(|layout| (dtype, layout)))
    {
        let holds = |&label: &i64| with_element!(dtype, T => T::from_label(label).is_some());
        let choices: Vec<i64> = (-128..256)
            .chain([-30_000, 1 << 30])
            .filter(holds)
            .collect();
        let labels = random.vec(LEN, |random| random.pick(&choices));
        let floats: Vec<f64> = labels.iter().map(|&label| label as f64).collect();
        let stored = Stored::integers(&labels, dtype, layout);
        let column = stored.column("x");
        assert!(
            (0..LEN).all(|row| column.label(row) == Ok(labels[row])),
            "{dtype:?} {layout:?}"
        );
        each_level(|| {
            for rows in &ranges {
                let case = (dtype, layout, rows);
                let mut buffers = (Buffer::default(), Buffer::default());
                let found = column.labels(rows.clone(), &mut buffers.0);
                assert_eq!(found, Ok(&labels[rows.clone()]), "{case:?}");
                let found = column.finite_floats(rows.clone(), &mut buffers.1);
                assert_eq!(found, Ok(&floats[rows.clone()]), "{case:?}");
            }
        });
    }
}

#[test]
fn packed_values_are_read_in_place_and_constants_repeat() {
    let (values, mut buffer) = ([1.0, 2.0, 3.0], Buffer::default());
    let column = Column::new("x", &values);
    assert!(std::ptr::eq(column.floats(1..3, &mut buffer), &values[1..]));
    assert_eq!(
        Column::constant("x", &7_u8, 90).floats(40..90, &mut buffer),
        [7.0; 50]
    );
}

#[test]
fn reads_outside_a_column_are_refused() {
    let column = Column::new("x", &[0_u8; 2 * BLOCK]);
    let block = |rows| catch_unwind(|| column.block::<u8>(rows, &mut Buffer::default()).len());
    assert!(block(0..BLOCK).is_ok());
    assert!(block(0..BLOCK + 1).is_err());
    assert!(block(2 * BLOCK - 1..2 * BLOCK + 1).is_err());
    assert!(catch_unwind(|| column.get::<u8>(2 * BLOCK)).is_err());
    assert!(catch_unwind(|| column.get::<u64>(0)).is_err());
}

#[test]
fn a_block_names_its_first_bad_row() {
    each_level(|| {
        for (row, layout) in (5..100).zip(LAYOUTS.into_iter().cycle()) {
            let mut values = [1.0_f32; 101];
            (values[2], values[row], values[100]) = (f32::NAN, f32::NEG_INFINITY, f32::NAN);
            let stored = Stored::new(&values, layout);
            let found = fault(
                stored
                    .column("x")
                    .finite_floats(5..101, &mut Buffer::default()),
            );
            assert_eq!(found, ("x", row, Cause::NotFinite));

            values[row] = 1.5;
            let stored = Stored::new(&values, layout);
            let found = fault(stored.column("x").labels(5..101, &mut Buffer::default()));
            assert_eq!(found, ("x", row, Cause::NotALabel));
        }
        let huge = Column::new("x", &[3_u64, 1 << 63]);
        assert_eq!(
            fault(huge.labels(0..2, &mut Buffer::default())),
            ("x", 1, Cause::HugeLabel)
        );
    });
}

fn read_all(matrix: Matrix) -> Result<Vec<f64>> {
    let (mut all, mut batch) = (Vec::new(), Vec::new());
    for rows in matrix.tasks().flat_map(|rows| matrix.batches(rows)) {
        matrix.read(rows, &mut batch, Column::finite_floats)?;
        all.extend(&batch);
    }
    Ok(all)
}

#[test]
fn matrices_read_row_by_row_in_either_order() {
    for (rows, width) in [
        (1, 1),
        (1, 9),
        (9, 1),
        (3000, 2),
        (20_000, 3),
        (70, 50),
        (5, 2500),
    ] {
        let mut values: Vec<f64> = (0..rows * width).map(|index| index as f64).collect();
        each_order("x", &values, width, |matrix| {
            assert_same(&read_all(matrix).unwrap(), &values, (rows, width));
        });
        // The first bad row has its bad value in the last column.
        (
            values[(rows - 1) * width],
            values[rows / 2 * width + width - 1],
        ) = (f64::NAN, f64::NAN);
        values[(rows / 2 + 1).min(rows - 1) * width] = f64::NAN;
        each_order("x", &values, width, |matrix| {
            assert_eq!(fault(read_all(matrix)), ("x", rows / 2, Cause::NotFinite));
        });
    }
}
