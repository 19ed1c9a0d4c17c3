//! Spark ML's vectors: structs of `type`, `size`, `indices` and `values`, each dense or sparse.

use std::ops::Range;

use arrow_buffer::ArrowNativeType;
use arrow_data::ArrayData;
use arrow_schema::{DataType, Fields};

use super::decode::{Decimals, Decoded, Missing, decode};
use super::lists::{Items, first_width, is_list, matrix};
use super::{Error, Result, struct_field};
use crate::memory;

/// The positions of the fields.
const TYPE: usize = 0;
const SIZE: usize = 1;
const INDICES: usize = 2;
const VALUES: usize = 3;

/// The values of the field `type`.
const SPARSE: usize = 0;
const DENSE: usize = 1;

/// Whether a struct is one of Spark ML's vectors.
pub fn is_vector(fields: &Fields) -> bool {
    let kind = |index: usize| fields[index].data_type();
    fields
        .iter()
        .map(|field| field.name())
        .eq(["type", "size", "indices", "values"])
        && kind(TYPE).is_signed_integer()
        && (kind(SIZE).is_signed_integer() || kind(SIZE).is_null())
        && (is_list(kind(INDICES)) || kind(INDICES).is_null())
        && is_list(kind(VALUES))
}

/// One field of the vectors, chunk by chunk.
fn part(chunks: &[ArrayData], index: usize) -> Result<Vec<ArrayData>> {
    let own = |chunk| struct_field(chunk, index);
    chunks.iter().map(own).collect()
}

/// A signed integer of any size. It is `None` if negative.
fn whole(bytes: &[u8]) -> Option<usize> {
    match bytes.len() {
        1 => bytemuck::pod_read_unaligned::<i8>(bytes).to_usize(),
        2 => bytemuck::pod_read_unaligned::<i16>(bytes).to_usize(),
        4 => bytemuck::pod_read_unaligned::<i32>(bytes).to_usize(),
        _ => bytemuck::pod_read_unaligned::<i64>(bytes).to_usize(),
    }
}

/// The integers of a field, with `None` for one that is null or negative.
fn wholes(fields: &Fields, chunks: &[ArrayData], index: usize) -> Result<Vec<Option<usize>>> {
    let numbers = decode(
        fields[index].data_type(),
        &part(chunks, index)?,
        Decimals::Numbers,
    )?;
    let bytes = numbers.joined()?;
    let rows = bytes.chunks_exact(numbers.dtype.1).enumerate();
    Ok(memory::collect(rows.map(|(row, bytes)| {
        whole(bytes).filter(|_| !numbers.missing.has(row))
    }))?)
}

/// About how many bytes a vector takes once it is dense.
pub fn vector_bytes(chunk: &ArrayData) -> usize {
    let DataType::Struct(fields) = chunk.data_type() else {
        return 0;
    };
    let first = (0..chunk.len())
        .find(|&row| chunk.is_valid(row))
        .map(|row| [chunk.slice(row, 1)]);
    let width = first.and_then(|first| {
        let stored = first_width(&part(&first, VALUES).ok()?[0]);
        Some(wholes(fields, &first, SIZE).ok()?[0].unwrap_or(stored))
    });
    width.unwrap_or(1).saturating_mul(size_of::<f64>())
}

pub fn vectors(fields: &Fields, chunks: &[ArrayData]) -> Result<Decoded> {
    let mut missing = Missing::of(chunks)?;
    let (types, values) = (wholes(fields, chunks, TYPE)?, part(chunks, VALUES)?);
    if missing.mask.is_none() && types.iter().all(|&kind| kind == Some(DENSE)) {
        return matrix(fields[VALUES].data_type(), &values);
    }
    let (items, spans) = Items::with_spans(fields[VALUES].data_type(), &values)?;
    items.mark_gaps(spans.iter().cloned(), &mut missing)?;
    let (sizes, no_values) = (wholes(fields, chunks, SIZE)?, Missing::of(&values)?);
    let indices = match fields[INDICES].data_type() {
        DataType::Null => None,
        kind => Some(Items::with_spans(kind, &part(chunks, INDICES)?)?),
    };
    let mut widths = memory::zeroed::<usize>(types.len())?;
    for (row, width) in widths.iter_mut().enumerate() {
        match (types[row], sizes[row]) {
            _ if missing.has(row) || no_values.has(row) => missing.mark(row)?,
            (Some(DENSE), _) => *width = spans[row].len(),
            (Some(SPARSE), Some(size)) => *width = size,
            _ => return Err(bad_vector(row)),
        }
    }
    items.fill_matrix(widths.into_iter(), missing, |row, bytes| {
        let values = items.get(spans[row].clone());
        if types[row] == Some(DENSE) {
            bytes.copy_from_slice(values);
            return Ok(());
        }
        let scattered = indices.as_ref().and_then(|(indices, spans)| {
            scatter(values, items.dtype.1, indices, spans[row].clone(), bytes)
        });
        scattered.ok_or_else(|| bad_vector(row))
    })
}

/// Writes a sparse vector's values, of `size` bytes each, at their indices.
fn scatter(
    values: &[u8],
    size: usize,
    indices: &Items,
    span: Range<usize>,
    row: &mut [u8],
) -> Option<()> {
    let is_sound = indices.dtype.0 == 'i' && !indices.missing.has_any(span.clone());
    (is_sound && span.len() * size == values.len()).then_some(())?;
    let mut next = 0;
    let indices = indices.get(span).chunks_exact(indices.dtype.1);
    for (index, value) in indices.zip(values.chunks_exact(size)) {
        let index = whole(index).filter(|&index| index >= next)?;
        row.chunks_exact_mut(size)
            .nth(index)?
            .copy_from_slice(value);
        next = index + 1;
    }
    Some(())
}

#[cold]
fn bad_vector(row: usize) -> Error {
    let found = "a malformed vector".into();
    let rule = "dense, or sparse with a rising index below the size for each value".into();
    Error::Row { row, found, rule }
}
