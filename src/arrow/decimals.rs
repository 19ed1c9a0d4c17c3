//! Decimals, as integers where they are whole by type and fit, and else as the nearest floats.

use std::fmt::Write;

use arrow_buffer::i256;
use arrow_data::ArrayData;
use arrow_schema::DataType;
use bytemuck::Zeroable;

use super::decode::{Decoded, Missing};
use super::{Result, numbered, rows};
use crate::{memory, parallel};

/// The fewest rows worth handing to another thread.
const TASK_ROWS: usize = 16 * 1024;

/// The powers of ten that a float holds exactly.
const POWERS: [f64; 23] = [
    1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16,
    1e17, 1e18, 1e19, 1e20, 1e21, 1e22,
];

/// The digits after the point, if the type is a decimal.
pub fn scale(kind: &DataType) -> Option<i8> {
    use DataType::{Decimal32, Decimal64, Decimal128, Decimal256};
    match *kind {
        Decimal32(_, scale) | Decimal64(_, scale) | Decimal128(_, scale) | Decimal256(_, scale) => {
            Some(scale)
        }
        _ => None,
    }
}

pub fn numbers(chunks: &[ArrayData], scale: i8) -> Result<Decoded> {
    let missing = Missing::of(chunks)?;
    if scale <= 0 {
        let factor = 10_i64.checked_pow(scale.unsigned_abs().into());
        let whole = |digits: i256, _: &mut String| small(digits)?.checked_mul(factor?);
        if let Some(integers) = convert(chunks, whole)? {
            return Ok(Decoded::owned('i', integers, missing));
        }
    }
    let floats = convert(chunks, |digits, text| nearest(digits, scale, text))?;
    Ok(Decoded::owned(
        'f',
        floats.expect("a decimal is spelt as a float is"),
        missing,
    ))
}

fn small(digits: i256) -> Option<i64> {
    digits.to_i128()?.try_into().ok()
}

fn nearest(digits: i256, scale: i8, text: &mut String) -> Option<f64> {
    // One division of exact floats rounds once. Other cases are left to the parser.
    let exact = small(digits).filter(|digits| digits.unsigned_abs() <= 1 << 53);
    if let (Some(digits), Some(power)) = (exact, POWERS.get(scale as usize)) {
        return Some(digits as f64 / power);
    }
    text.clear();
    let exponent = -i32::from(scale);
    match digits.to_i128() {
        Some(digits) => write!(text, "{digits}e{exponent}").ok()?,
        None => write!(text, "{digits}e{exponent}").ok()?,
    }
    text.parse().ok()
}

/// The number for every row's digits, or `None` if some row has none.
fn convert<T: Zeroable + Send>(
    chunks: &[ArrayData],
    number: impl Fn(i256, &mut String) -> Option<T> + Sync,
) -> Result<Option<Vec<T>>> {
    let mut numbers = memory::zeroed(rows(chunks))?;
    for (first, chunk) in numbered(chunks) {
        let tasks = numbers[first..][..chunk.len()]
            .chunks_mut(TASK_ROWS)
            .enumerate();
        let done = parallel::map(tasks, |(task, numbers)| {
            let mut text = String::new();
            let rows = (task * TASK_ROWS..).zip(numbers);
            Ok(rows
                .filter(|(row, _)| chunk.is_valid(*row))
                .try_for_each(|(row, slot)| {
                    number(digits(chunk, row), &mut text).map(|value| *slot = value)
                }))
        })?;
        if done.contains(&None) {
            return Ok(None);
        }
    }
    Ok(Some(numbers))
}

#[inline]
fn digits(chunk: &ArrayData, row: usize) -> i256 {
    match chunk.data_type() {
        DataType::Decimal32(..) => chunk.buffer::<i32>(0)[row].into(),
        DataType::Decimal64(..) => chunk.buffer::<i64>(0)[row].into(),
        DataType::Decimal128(..) => i256::from_i128(chunk.buffer::<i128>(0)[row]),
        _ => chunk.buffer::<i256>(0)[row],
    }
}
