//! Dictionaries and runs, whose rows are positions in a shorter array of values.

use arrow_buffer::ArrowNativeType;
use arrow_data::ArrayData;
use arrow_schema::DataType;

use super::decode::{Decimals, Decoded, Missing, decode, filled};
use super::{Error, Result, numbered, rows};
use crate::memory;

/// Evaluates an expression on a chunk's integers, as a slice of their own type.
macro_rules! with_integers {
    ($chunk:expr, $kind:expr, |$values:ident| $body:expr) => {
        with_integers!($chunk, $kind, $values, $body,
            Int8 i8, Int16 i16, Int32 i32, Int64 i64, UInt8 u8, UInt16 u16, UInt32 u32, UInt64 u64)
    };
    ($chunk:expr, $kind:expr, $values:ident, $body:expr, $($variant:ident $native:ty),*) => {
        match $kind {
            $(DataType::$variant => {
                let $values = &$chunk.buffer::<$native>(0)[..$chunk.len()];
                $body
            })*
            other => return Err(Error::Invalid(format!("its indices are of type {other}"))),
        }
    };
}

/// The dictionaries of some chunks, and where each chunk's own starts among their values.
/// Neighbours mostly share one, which is then listed once.
pub fn dictionaries(chunks: &[ArrayData]) -> (Vec<ArrayData>, Vec<usize>) {
    let (mut distinct, mut start) = (Vec::<ArrayData>::new(), 0);
    let place = |chunk: &ArrayData| {
        let (own, last) = (&chunk.child_data()[0], distinct.last());
        if !last.is_some_and(|last| last.ptr_eq(own)) {
            start += last.map_or(0, ArrayData::len);
            distinct.push(own.clone());
        }
        start
    };
    let starts = chunks.iter().map(place).collect();
    (distinct, starts)
}

pub fn dictionary(kind: &DataType, chunks: &[ArrayData], decimals: Decimals) -> Result<Decoded> {
    let (dictionaries, starts) = dictionaries(chunks);
    let values = values_of(kind, &dictionaries, decimals)?;
    let missing = Missing::of(chunks)?;
    // Where one dictionary lists each level once, its indices can serve as the codes.
    let levels = values.levels.as_ref().map(|levels| levels.len());
    if let [only] = &dictionaries[..]
        && levels == Some(only.len())
        && missing.mask.is_none()
    {
        let mut are_inside = true;
        for chunk in chunks {
            are_inside &= with_integers!(chunk, index_type(chunk), |indices| {
                are_below(indices, only.len())
            });
        }
        if are_inside {
            let codes = decode(index_type(&chunks[0]), chunks, decimals)?;
            let levels = values.levels;
            return Ok(Decoded { levels, ..codes });
        }
    }
    let mut positions = memory::zeroed::<i32>(rows(chunks))?;
    for ((first, chunk), start) in numbered(chunks).zip(starts) {
        let len = chunk.child_data()[0].len();
        with_integers!(chunk, index_type(chunk), |indices| {
            for ((row, slot), index) in (first..).zip(&mut positions[first..]).zip(indices) {
                *slot = match index.as_usize() {
                    _ if missing.has(row) => -1,
                    index if index < len => (start + index) as i32,
                    _ => return Err(Error::corrupt(row, "an index outside its dictionary")),
                };
            }
        });
    }
    gather(values, positions, missing)
}

fn index_type(chunk: &ArrayData) -> &DataType {
    match chunk.data_type() {
        DataType::Dictionary(indices, _) => indices,
        other => other,
    }
}

fn are_below<T: ArrowNativeType + Ord>(indices: &[T], len: usize) -> bool {
    let Some(&first) = indices.first() else {
        return true;
    };
    let widen = |(low, high): (T, T), &index: &T| (low.min(index), high.max(index));
    let (low, high) = crate::simd::vectorized!(indices.iter().fold((first, first), widen));
    // A negative index becomes a huge one.
    low.as_usize() < len && high.as_usize() < len
}

pub fn runs(kind: &DataType, chunks: &[ArrayData], decimals: Decimals) -> Result<Decoded> {
    let mut positions = memory::zeroed::<i32>(rows(chunks))?;
    let (mut values, mut position) = (Vec::new(), 0_i32);
    for (first, chunk) in numbered(chunks) {
        let (ends, own) = (
            &chunk.child_data()[0],
            &mut positions[first..][..chunk.len()],
        );
        let (mut row, mut used) = (0, 0);
        let skipped = with_integers!(ends, ends.data_type(), |ends| {
            let skipped = ends.partition_point(|end| end.as_usize() <= chunk.offset());
            while row < own.len() {
                let end = ends.get(skipped + used).and_then(|end| end.to_usize());
                let end = end.map(|end| end.saturating_sub(chunk.offset()).min(own.len()));
                let Some(end) = end.filter(|&end| end > row) else {
                    return Err(Error::corrupt(
                        first + row,
                        "a run that does not end after it",
                    ));
                };
                own[row..end].fill(position);
                (row, used, position) = (end, used + 1, position.wrapping_add(1));
            }
            skipped
        });
        values.push(super::child(chunk, 1, skipped..skipped + used)?);
    }
    gather(
        values_of(kind, &values, decimals)?,
        positions,
        Missing::of(chunks)?,
    )
}

fn values_of(kind: &DataType, chunks: &[ArrayData], decimals: Decimals) -> Result<Decoded> {
    let is_indirect = super::value_type(kind) != kind;
    if is_indirect || i32::try_from(rows(chunks)).is_err() {
        return Err(Error::Unsupported(
            "dictionaries that are nested or have 2**31 values".into(),
        ));
    }
    decode(kind, chunks, decimals).map_err(Error::nested)
}

/// The values at some positions, which are -1 in the rows that are `missing`.
fn gather(values: Decoded, mut positions: Vec<i32>, mut missing: Missing) -> Result<Decoded> {
    if values.missing.mask.is_some() {
        for (row, &position) in positions.iter().enumerate() {
            if position >= 0 && values.missing.has(position as usize) {
                missing.mark(row)?;
            }
        }
    }
    let source = values.joined()?;
    let gathered = if values.levels.is_some() {
        let codes = source.typed_data::<i32>();
        for position in &mut positions {
            *position = codes.get(*position as usize).copied().unwrap_or(-1);
        }
        positions.into()
    } else {
        let size = values.dtype.1 * values.width.unwrap_or(1);
        filled(positions.len().saturating_mul(size), |bytes| {
            for (row, &position) in bytes.chunks_exact_mut(size.max(1)).zip(&positions) {
                if let Ok(position) = usize::try_from(position) {
                    row.copy_from_slice(&source[position * size..][..size]);
                }
            }
            Ok(())
        })?
    };
    Ok(Decoded {
        parts: vec![gathered],
        missing,
        ..values
    })
}
