//! Text, and any other type that is not a number, as codes for its distinct bytes.

use std::ops::Range;

use arrow_buffer::{ArrowNativeType, Buffer};
use arrow_data::ArrayData;
use arrow_schema::DataType;

use super::decode::{Decoded, Missing, fixed_width};
use super::encoder::{Encoder, Key, MAX_ROWS, MAX_SHORT_BYTES, NO_KEY, Strings, key_of};
use super::{Error, Result, numbered, rows};
use crate::labels::Dictionary;
use crate::{memory, parallel};

/// The fewest rows worth a dictionary of their own, which must be merged afterwards.
const MIN_TASK_ROWS: usize = 32 * 1024;
/// The rows from which the length of a column's strings is judged.
const SAMPLE_ROWS: usize = 8;

struct Offsets<'a, T>(&'a [T], &'a [u8]);

impl<T: ArrowNativeType> Strings for Offsets<'_, T> {
    #[inline(always)]
    fn key(&self, row: usize) -> Key {
        let (start, end) = (self.0[row].as_usize(), self.0[row + 1].as_usize());
        key_of(
            self.1.get(start..).unwrap_or_default(),
            end.wrapping_sub(start),
        )
    }

    fn get(&self, row: usize) -> Option<&[u8]> {
        self.1
            .get(self.0[row].as_usize()..self.0[row + 1].as_usize())
    }
}

/// A view is a length, and then either the string or its prefix, buffer and offset.
struct Views<'a>(&'a [u128], &'a [Buffer]);

impl Strings for Views<'_> {
    #[inline(always)]
    fn key(&self, row: usize) -> Key {
        let view = self.0[row];
        if view as u32 as usize <= MAX_SHORT_BYTES {
            view + 1
        } else {
            NO_KEY
        }
    }

    fn get(&self, row: usize) -> Option<&[u8]> {
        let view = &self.0[row];
        let [len, _, buffer, start] =
            bytemuck::cast::<_, [u32; 4]>(*view).map(|word| word as usize);
        if len <= MAX_SHORT_BYTES {
            return Some(&bytemuck::bytes_of(view)[4..][..len]);
        }
        self.1.get(buffer)?.get(start..)?.get(..len)
    }
}

struct Fixed(Buffer, usize);

impl Strings for Fixed {
    #[inline(always)]
    fn key(&self, row: usize) -> Key {
        key_of(&self.0[row * self.1..], self.1)
    }

    fn get(&self, row: usize) -> Option<&[u8]> {
        self.0.get(row * self.1..(row + 1) * self.1)
    }
}

/// Evaluates an expression on a chunk's [`Strings`]. It is `None` for a type that has none.
macro_rules! with_strings {
    ($chunk:ident, |$strings:ident| $body:expr) => {
        match $chunk.data_type() {
            DataType::Utf8 | DataType::Binary => {
                let $strings = Offsets($chunk.buffer::<i32>(0), &$chunk.buffers()[1]);
                Some($body)
            }
            DataType::LargeUtf8 | DataType::LargeBinary => {
                let $strings = Offsets($chunk.buffer::<i64>(0), &$chunk.buffers()[1]);
                Some($body)
            }
            DataType::Utf8View | DataType::BinaryView => {
                let $strings = Views($chunk.buffer(0), &$chunk.buffers()[1..]);
                Some($body)
            }
            kind => fixed_size(kind).map(|size| {
                let $strings = Fixed(fixed_width($chunk, size), size);
                $body
            }),
        }
    };
}

fn fixed_size(kind: &DataType) -> Option<usize> {
    match kind {
        DataType::FixedSizeBinary(size) => size.to_usize(),
        _ => kind.primitive_width(),
    }
}

/// About how long a chunk's strings are, or zero if it holds something else.
pub fn length(chunk: &ArrayData) -> usize {
    let sample = (0..chunk.len()).step_by(chunk.len() / SAMPLE_ROWS + 1);
    let total = with_strings!(chunk, |strings| {
        sample
            .filter_map(|row| strings.get(row))
            .map(<[u8]>::len)
            .sum::<usize>()
    });
    total.unwrap_or_default() / SAMPLE_ROWS
}

/// Codes follow the order in which values are first met, so they do not depend on how the rows
/// are shared out. Each thread can therefore take one long task, which leaves the least to merge.
pub fn encode(kind: &DataType, chunks: &[ArrayData]) -> Result<Decoded> {
    let mut codes = memory::zeroed::<i32>(rows(chunks))?;
    let task_rows = match codes.len() {
        ..=MIN_TASK_ROWS => MIN_TASK_ROWS,
        rows => rows
            .div_ceil(parallel::threads())
            .clamp(MIN_TASK_ROWS, MAX_ROWS),
    };
    let encoded = parallel::map(codes.chunks_mut(task_rows).enumerate(), |(task, codes)| {
        let first = task * task_rows;
        Ok(encode_rows(chunks, first..first + codes.len(), codes))
    })?;
    let mut dictionaries = encoded.into_iter();
    let mut levels = dictionaries.next().transpose()?.unwrap_or_default();
    let tables = dictionaries
        .map(|other| merge(&mut levels, &other?))
        .collect::<Result<Vec<_>>>()?;
    let later = codes.chunks_mut(task_rows).skip(1).zip(&tables);
    let pieces = later.flat_map(|(codes, table)| {
        codes
            .chunks_mut(MIN_TASK_ROWS)
            .map(move |codes| (codes, table))
    });
    parallel::map(pieces.collect::<Vec<_>>().into_iter(), |(codes, table)| {
        for code in codes {
            *code = table.get(*code as usize).copied().unwrap_or(-1);
        }
        Ok(())
    })?;
    if kind.is_string() {
        require_utf8(&levels, &codes)?;
    }
    let levels = Some(levels);
    Ok(Decoded {
        levels,
        ..Decoded::owned('i', codes, Missing::of(chunks)?)
    })
}

fn encode_rows(chunks: &[ArrayData], rows: Range<usize>, codes: &mut [i32]) -> Result<Dictionary> {
    let mut encoder = Encoder::default();
    for (first, chunk) in numbered(chunks) {
        let (start, end) = (first.max(rows.start), (first + chunk.len()).min(rows.end));
        if start < end {
            let codes = &mut codes[start - rows.start..end - rows.start];
            let nulls = chunk.nulls();
            let is_null = |row| nulls.is_some_and(|nulls| nulls.is_null(row));
            let encoded = with_strings!(chunk, |strings| {
                encoder.encode(&strings, is_null, start - first..end - first, first, codes)
            });
            let unsupported = || Error::unsupported_type(chunk.data_type());
            encoded.ok_or_else(unsupported)??;
        }
    }
    Ok(encoder.dictionary)
}

/// As [`Dictionary::merge`], with signed codes, since -1 stands for null.
fn merge(levels: &mut Dictionary, other: &Dictionary) -> Result<Vec<i32>> {
    let codes = levels.merge(other)?;
    if levels.len() > 1 << 31 {
        return Err(Error::Unsupported("more than 2**31 distinct values".into()));
    }
    Ok(bytemuck::cast_vec(codes))
}

fn require_utf8(levels: &Dictionary, codes: &[i32]) -> Result<()> {
    match levels
        .entries()
        .position(|text| str::from_utf8(text).is_err())
    {
        None => Ok(()),
        Some(bad) => {
            let row = codes
                .iter()
                .take_while(|&&code| code as usize != bad)
                .count();
            Err(Error::corrupt(row, "text that is not UTF-8"))
        }
    }
}
