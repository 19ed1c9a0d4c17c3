//! What the kernels' tests share: seeded data, memory layouts and a run at every vector level.

use std::fmt::Debug;
use std::sync::{Mutex, PoisonError};

use crate::column::{
    Bool, Chunk, Column, Dtype, Element, Half, Matrix, Storage, Strided, with_element,
};
use crate::fault::{Cause, Fault, Result};
use crate::labels::Binary;
use crate::simd;

pub const DTYPES: [Dtype; 12] = {
    use Dtype::*;
    [Bool, I8, I16, I32, I64, U8, U16, U32, U64, F16, F32, F64]
};

/// Every tail of a vector loop, then both sides of one block and of two.
pub fn short_lengths() -> impl Iterator<Item = usize> {
    (1..=200).chain([1023, 1024, 1025, 2047, 2048, 2049, 5000])
}

/// A seeded generator, unrelated to the one that the kernels sample with.
pub struct Random(u64);

impl Random {
    pub fn new(seed: usize) -> Self {
        let mut random = Self((seed as u64) << 1 | 1);
        // Neighbouring seeds take a few steps to drift apart.
        (0..16).for_each(|_| _ = random.bits());
        random
    }

    pub fn bits(&mut self) -> u64 {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 7;
        self.0 ^= self.0 << 17;
        self.0
    }

    pub fn below(&mut self, end: usize) -> usize {
        ((self.bits() >> 8) % end as u64) as usize
    }

    pub fn between(&mut self, low: f64, high: f64) -> f64 {
        low + (high - low) * ((self.bits() >> 11) as f64 / (1_u64 << 53) as f64)
    }

    pub fn unit(&mut self) -> f64 {
        self.between(0.0, 1.0)
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    pub fn vec<T>(&mut self, len: usize, mut draw: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..len).map(|_| draw(self)).collect()
    }

    /// Quarters, some of them zero. They add up exactly in any order.
    pub fn weights(&mut self, len: usize) -> Vec<f64> {
        self.vec(len, |random| random.below(8) as f64 / 4.0)
    }
}

/// Runs `test` at each vector level of this CPU.
pub fn each_level(mut test: impl FnMut()) {
    // The level belongs to the process, so tests take turns to set it.
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    for level in simd::levels().into_iter().rev() {
        assert!(simd::choose(level));
        test();
    }
}

/// The result of `compute`, which must have the same bits at every vector level.
#[track_caller]
pub fn at_every_level<T: AsRef<[f64]>>(case: impl Debug, mut compute: impl FnMut() -> T) -> T {
    let mut results = Vec::new();
    each_level(|| results.push(compute()));
    let best = results.pop().unwrap();
    for other in &results {
        assert_same(other.as_ref(), best.as_ref(), ("across levels", &case));
    }
    best
}

/// Equal bit for bit, except that any NaN equals any other.
#[track_caller]
pub fn assert_same(found: &[f64], expected: &[f64], case: impl Debug) {
    assert_eq!(found.len(), expected.len(), "{case:?}");
    for (index, (a, b)) in found.iter().zip(expected).enumerate() {
        let same = a.to_bits() == b.to_bits() || a.is_nan() && b.is_nan();
        assert!(same, "{case:?}: {a:e} is not {b:e} at {index}");
    }
}

/// Within a relative `tolerance`, or both NaN.
#[track_caller]
pub fn assert_close(found: f64, expected: f64, tolerance: f64, case: impl Debug) {
    let close = expected.is_finite() && (found - expected).abs() <= tolerance * expected.abs();
    let same = found == expected || found.is_nan() && expected.is_nan();
    assert!(close || same, "{case:?}: {found:e} is not {expected:e}");
}

/// The argument, row and cause of the fault that `result` must be.
#[track_caller]
pub fn fault<T>(result: Result<T>) -> (&'static str, usize, Cause) {
    match result.err() {
        Some(Fault::Value {
            argument,
            row,
            cause,
            ..
        }) => (argument, row, cause),
        other => panic!("expected a bad value, found {other:?}"),
    }
}

pub fn zero_or_one(labels: Column) -> Binary {
    Binary {
        labels,
        positive: 1,
        negative: Some(0),
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Layout {
    Packed,
    EveryOther,
    EveryThird,
    Reversed,
    Swapped,
    Unaligned,
    /// In pieces of many sizes, some empty, that take the other layouts in turn.
    Chunked,
}

pub const LAYOUTS: [Layout; 7] = {
    use Layout::*;
    [
        Packed, EveryOther, EveryThird, Reversed, Swapped, Unaligned, Chunked,
    ]
};

/// Values in memory of their own, among filler that reads as NaN.
pub struct Stored {
    dtype: Dtype,
    chunks: Vec<Chunk>,
    memory: Vec<Vec<u64>>,
}

impl Stored {
    pub fn new<T: Element>(values: &[T], layout: Layout) -> Self {
        let mut stored = Self {
            dtype: T::DTYPE,
            chunks: Vec::new(),
            memory: Vec::new(),
        };
        if layout != Layout::Chunked {
            stored.push(values, layout);
            return stored;
        }
        let sizes = [0, 3, 0, 0, 1, 70, 2500].into_iter().cycle();
        let mut rest = values;
        for (size, &layout) in sizes.zip(LAYOUTS[..6].iter().cycle()) {
            stored.push(rest.split_off(..size.min(rest.len())).unwrap(), layout);
            if rest.is_empty() {
                break;
            }
        }
        stored
    }

    /// Integers that `dtype` can hold.
    pub fn integers(values: &[i64], dtype: Dtype, layout: Layout) -> Self {
        with_element!(dtype, T => {
            let values: Vec<T> = values.iter().map(|&value| T::from_label(value).unwrap()).collect();
            Self::new(&values, layout)
        })
    }

    fn push<T: Element>(&mut self, values: &[T], layout: Layout) {
        let size = size_of::<T>();
        let (first, step) = match layout {
            Layout::EveryOther => (size, 2),
            Layout::EveryThird => (0, 3),
            Layout::Reversed => (size_of_val(values), -1),
            Layout::Unaligned => (1, 1),
            _ => (0, 1),
        };
        let (stride, swapped) = (step * size as isize, layout == Layout::Swapped);
        let mut words = vec![u64::MAX; size_of_val(values) * step.unsigned_abs() / 8 + 3];
        let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut words);
        for (index, value) in (0..).zip(values) {
            let slot = &mut bytes[first.wrapping_add_signed(index * stride)..][..size];
            slot.copy_from_slice(bytemuck::bytes_of(value));
            if swapped {
                slot.reverse();
            }
        }
        let start = words.as_ptr().cast::<u8>().wrapping_add(first);
        let end = self.chunks.last().map_or(0, |chunk| chunk.end) + values.len();
        self.chunks.push(Chunk {
            end,
            elements: Strided {
                start,
                stride,
                swapped,
            },
        });
        self.memory.push(words);
    }

    pub fn column(&self, name: &'static str) -> Column<'_> {
        let storage = match &self.chunks[..] {
            [whole] => Storage::Whole(whole.elements),
            chunks => Storage::Chunks(chunks),
        };
        let len = self.chunks[self.chunks.len() - 1].end;
        // SAFETY: `push` wrote these elements to memory that `self` owns.
        unsafe { Column::from_raw(name, self.dtype, len, storage) }
    }
}

/// Calls `test` with the same matrix stored by row, then by column.
pub fn each_order<T: Element>(
    name: &'static str,
    values: &[T],
    width: usize,
    mut test: impl FnMut(Matrix),
) {
    test(Matrix::new(name, values, width));
    let columns = (0..width).flat_map(|column| values[column..].iter().step_by(width));
    let by_column: Vec<T> = columns.copied().collect();
    test(Matrix::new(name, &by_column, values.len() / width).transposed());
}

/// Scores, with their order worked out by a library sort.
pub struct Scores {
    pub name: &'static str,
    pub stored: Stored,
    /// The distinct scores from the highest down, with zero unsigned.
    pub distinct: Vec<f64>,
    /// Each row's index in `distinct`.
    pub places: Vec<usize>,
}

impl Scores {
    /// `exact` gives a value in a type that Rust can compare.
    pub fn new<T: Element, E: PartialOrd>(
        name: &'static str,
        values: &[T],
        layout: Layout,
        exact: impl Fn(T) -> E,
    ) -> Self {
        let mut sorted: Vec<_> = values.iter().map(|&value| exact(value)).zip(0..).collect();
        sorted.sort_unstable_by(|a, b| b.0.partial_cmp(&a.0).unwrap());
        let (mut distinct, mut places) = (Vec::new(), vec![0; values.len()]);
        for tie in sorted.chunk_by(|a, b| a.0 == b.0) {
            tie.iter()
                .for_each(|&(_, row)| places[row] = distinct.len());
            distinct.push(values[tie[0].1].float() + 0.0);
        }
        Self {
            name,
            stored: Stored::new(values, layout),
            distinct,
            places,
        }
    }

    pub fn column(&self) -> Column<'_> {
        self.stored.column("scores")
    }
}

/// Calls `test` with each pattern of scores that has troubled a sort. The seed is the length.
pub fn each_pattern(len: usize, mut test: impl FnMut(&Scores, &mut Random)) {
    let random = &mut Random::new(len);
    macro_rules! patterns {
        ($exact:expr; $($name:literal: |$row:pat_param| $value:expr,)*) => {$(
            let values: Vec<_> = (0..len).map(|$row| $value).collect();
            test(&Scores::new($name, &values, random.pick(&LAYOUTS), $exact), random);
        )*};
    }
    let (tiny, small) = (f64::from_bits(1), f64::MIN_POSITIVE);
    let edges = [
        f64::MIN,
        -1.0,
        -small,
        -tiny,
        -0.0,
        0.0,
        tiny,
        small,
        f64::MAX,
    ];
    let near = |centre: f64, steps: usize| f64::from_bits(centre.to_bits() + steps as u64);
    patterns! {
        |value| value;
        "uniform": |_| random.unit(),
        "both signs": |_| random.between(-3.0, 3.0),
        "saturated": |_| 1.0 / (1.0 + random.between(-60.0, 60.0).exp()),
        "heavy tails": |_| random.between(-700.0, 700.0).exp() * random.pick(&[-1.0, 1.0]),
        "clustered": |_| random.pick(&[0.1, 0.5, 0.9, 1e9]) + 1e-9 * random.unit(),
        "rounded": |_| random.below(1000) as f64 / 1000.0,
        "mostly equal": |_| if random.below(20) == 0 { random.unit() } else { 0.5 },
        "constant": |_| 0.25,
        "low bits": |_| near(1.0, random.below(len)),
        "low bits, far apart": |_| near(random.pick(&[-1e200, 1e-200, 7.0]), random.below(64)),
        "float extremes": |_| random.pick(&edges),
        "rising": |row| row as f64,
        "falling": |row| -((row / 3) as f32),
        "periodic": |row| (row % 64) as f64 + 1e-6 * random.unit(),
        "f32": |_| random.between(-1.0, 1.0) as f32,
        "f32 extremes": |_| random.pick(&[f32::MIN, -0.0, 0.0, f32::from_bits(1), f32::MAX]),
        "i64": |_| random.bits() as i64,
        "i64 extremes": |_| random.pick(&[i64::MIN, -1, i64::MAX - 2]) + random.below(3) as i64,
        "all the highest i64": |_| i64::MAX,
        "u64 of every size": |_| random.bits() >> random.below(64),
        "u64, mostly zero": |_| if random.below(20) == 0 { random.bits() } else { 0 },
        "i32 extremes": |_| random.pick(&[i32::MIN, i32::MIN + 1, 0, i32::MAX - 1, i32::MAX]),
        "u32": |_| random.bits() as u32,
        "i16": |_| random.bits() as i16,
        "u16": |_| random.bits() as u16,
        "i8": |_| random.bits() as i8,
        "u8": |_| random.bits() as u8,
    }
    patterns! {
        Element::float;
        "f16": |_| Half(random.below(0x7c00) as u16 | random.pick(&[0, 0x8000])),
        "bool": |_| Bool(random.pick(&[0, 0, 1, 255])),
    }
}
