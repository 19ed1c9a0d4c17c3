//! The one form that every Arrow type is brought to.

use arrow_buffer::{ArrowNativeType, Buffer};
use arrow_data::ArrayData;
use arrow_schema::DataType;

use super::{Error, Result, decimals, indirect, lists, numbered, rows, spark, text};
use crate::labels::Dictionary;
use crate::memory;

/// What becomes of decimals.
#[derive(Clone, Copy, PartialEq)]
pub enum Decimals {
    Numbers,
    /// They are coded by their bytes, so that keys lose no digit.
    Levels,
}

/// Rows of numbers. For any type that is not a number, they are codes for its `levels`.
pub struct Decoded {
    pub dtype: Dtype,
    /// The numbers in a row, or `None` for a vector.
    pub width: Option<usize>,
    /// The numbers, in row order. A matrix has one part.
    pub parts: Vec<Buffer>,
    /// The distinct values, as bytes.
    pub levels: Option<Dictionary>,
    /// The numbers of a missing row are arbitrary, except that its code is -1.
    pub missing: Missing,
}

/// NumPy's letter for a kind of number, and its size in bytes.
pub type Dtype = (char, usize);

pub fn dtype(kind: &DataType) -> Option<Dtype> {
    let letter = match kind {
        _ if kind.is_floating() => 'f',
        _ if kind.is_signed_integer() => 'i',
        _ if kind.is_unsigned_integer() => 'u',
        _ => return None,
    };
    Some((letter, kind.primitive_width()?))
}

impl Decoded {
    pub(super) fn vector(dtype: Dtype, parts: Vec<Buffer>, missing: Missing) -> Self {
        Self {
            dtype,
            width: None,
            parts,
            levels: None,
            missing,
        }
    }

    pub(super) fn owned<T: ArrowNativeType>(
        letter: char,
        values: Vec<T>,
        missing: Missing,
    ) -> Self {
        Self::vector(
            (letter, size_of::<T>()),
            vec![Buffer::from_vec(values)],
            missing,
        )
    }

    /// All the numbers in one buffer, which is a copy only if there are several parts.
    pub(super) fn joined(&self) -> Result<Buffer> {
        if let [only] = &self.parts[..] {
            return Ok(only.clone());
        }
        let bytes = self.parts.iter().map(Buffer::len).sum();
        filled(bytes, |mut rest| {
            for part in &self.parts {
                let start;
                (start, rest) = rest.split_at_mut(part.len());
                start.copy_from_slice(part);
            }
            Ok(())
        })
    }
}

/// A buffer that starts as zeros, and is aligned for any number.
pub fn filled(bytes: usize, fill: impl FnOnce(&mut [u8]) -> Result<()>) -> Result<Buffer> {
    let mut words = memory::zeroed::<u64>(bytes.div_ceil(8))?;
    fill(&mut bytemuck::cast_slice_mut(&mut words)[..bytes])?;
    Ok(Buffer::from_vec(words).slice_with_length(0, bytes))
}

/// Marks the rows that lack a value, and takes no room until one does.
pub struct Missing {
    rows: usize,
    pub mask: Option<Vec<bool>>,
}

impl Missing {
    /// The rows that the chunks themselves mark as null.
    pub(super) fn of(chunks: &[ArrayData]) -> Result<Self> {
        let (rows, mask) = (rows(chunks), None);
        let mut missing = Self { rows, mask };
        for (first, chunk) in numbered(chunks) {
            if let Some(nulls) = chunk.nulls() {
                (!nulls.inner())
                    .set_indices()
                    .try_for_each(|row| missing.mark(first + row))?;
            }
        }
        Ok(missing)
    }

    pub(super) fn mark(&mut self, row: usize) -> Result<()> {
        match &mut self.mask {
            Some(mask) => mask[row] = true,
            None => self.mask.insert(memory::zeroed(self.rows)?)[row] = true,
        }
        Ok(())
    }

    #[inline]
    pub(super) fn has(&self, row: usize) -> bool {
        self.mask.as_ref().is_some_and(|mask| mask[row])
    }

    pub(super) fn has_any(&self, rows: std::ops::Range<usize>) -> bool {
        self.mask
            .as_ref()
            .is_some_and(|mask| mask[rows].contains(&true))
    }
}

pub fn decode(kind: &DataType, chunks: &[ArrayData], decimals: Decimals) -> Result<Decoded> {
    if let Some(dtype) = dtype(kind) {
        let parts = chunks
            .iter()
            .map(|chunk| fixed_width(chunk, dtype.1))
            .collect();
        return Ok(Decoded::vector(dtype, parts, Missing::of(chunks)?));
    }
    match kind {
        DataType::Null => nothing(chunks),
        DataType::Boolean => bools(chunks),
        DataType::Dictionary(_, values) => indirect::dictionary(values, chunks, decimals),
        DataType::RunEndEncoded(_, values) => indirect::runs(values.data_type(), chunks, decimals),
        DataType::Struct(fields) if spark::is_vector(fields) => spark::vectors(fields, chunks),
        _ if lists::is_list(kind) => lists::matrix(kind, chunks),
        _ if kind.is_nested() => Err(Error::unsupported_type(kind)),
        _ => match decimals::scale(kind) {
            Some(scale) if decimals == Decimals::Numbers => decimals::numbers(chunks, scale),
            _ => text::encode(kind, chunks),
        },
    }
}

/// The bytes of a chunk's values, each of which takes `size`.
pub fn fixed_width(chunk: &ArrayData, size: usize) -> Buffer {
    chunk.buffers()[0].slice_with_length(chunk.offset() * size, chunk.len() * size)
}

fn nothing(chunks: &[ArrayData]) -> Result<Decoded> {
    let mut missing = Missing::of(chunks)?;
    (0..rows(chunks)).try_for_each(|row| missing.mark(row))?;
    Ok(Decoded::owned(
        'f',
        memory::zeroed::<f64>(rows(chunks))?,
        missing,
    ))
}

fn bools(chunks: &[ArrayData]) -> Result<Decoded> {
    let mut bytes = memory::zeroed::<u8>(rows(chunks))?;
    for (first, chunk) in numbered(chunks) {
        let words = chunk.buffers()[0].bit_chunks(chunk.offset(), chunk.len());
        let bytes = &mut bytes[first..][..chunk.len()];
        for (bytes, word) in bytes.chunks_mut(64).zip(words.iter_padded()) {
            let mut unpacked = [[0; 8]; 8];
            for (eight, bits) in unpacked.iter_mut().zip(word.to_le_bytes()) {
                *eight = UNPACKED[usize::from(bits)];
            }
            bytes.copy_from_slice(&unpacked.as_flattened()[..bytes.len()]);
        }
    }
    Ok(Decoded::owned('b', bytes, Missing::of(chunks)?))
}

/// The bits of each byte, from the lowest.
static UNPACKED: [[u8; 8]; 256] = {
    let (mut table, mut index) = ([[0; 8]; 256], 0);
    while index < 256 * 8 {
        table[index / 8][index % 8] = ((index / 8) >> (index % 8)) as u8 & 1;
        index += 1;
    }
    table
};
