//! Lists of numbers, as a matrix with a row for each.

use std::ops::Range;

use arrow_buffer::{ArrowNativeType, Buffer};
use arrow_data::ArrayData;
use arrow_schema::DataType::{FixedSizeList, LargeList, LargeListView, List, ListView};
use arrow_schema::{DataType, FieldRef};

use super::decode::{Decimals, Decoded, Dtype, Missing, decode, filled};
use super::{Error, Result, child, numbered, rows};
use crate::memory;

pub fn item_field(kind: &DataType) -> Option<&FieldRef> {
    match kind {
        List(item) | LargeList(item) | ListView(item) | LargeListView(item) => Some(item),
        FixedSizeList(item, _) => Some(item),
        _ => None,
    }
}

pub fn is_list(kind: &DataType) -> bool {
    item_field(kind).is_some()
}

/// Where a row's items lie in the chunk's child. Nothing is checked yet.
#[inline]
fn span(chunk: &ArrayData, row: usize) -> Range<usize> {
    let read = |buffer, row: usize| match chunk.data_type() {
        List(_) | ListView(_) => chunk.buffer::<i32>(buffer)[row].as_usize(),
        _ => chunk.buffer::<i64>(buffer)[row].as_usize(),
    };
    match chunk.data_type() {
        FixedSizeList(_, width) => {
            let start = |row: usize| (chunk.offset() + row).saturating_mul(width.as_usize());
            start(row)..start(row + 1)
        }
        List(_) | LargeList(_) => read(0, row)..read(0, row + 1),
        _ => read(0, row)..read(0, row).saturating_add(read(1, row)),
    }
}

/// The length of the first list that is not null.
pub fn first_width(chunk: &ArrayData) -> usize {
    let first = (0..chunk.len()).find(|&row| chunk.is_valid(row));
    first.map_or(0, |row| span(chunk, row).len())
}

/// Whether the lists have `width` items each and follow one another, as a matrix's rows do.
fn is_regular(chunk: &ArrayData, width: usize) -> bool {
    fn steps_by<T: ArrowNativeType>(offsets: &[T], width: usize) -> bool {
        let pairs = offsets.iter().zip(&offsets[1..]);
        crate::simd::vectorized!(pairs.fold(true, |all, (start, end)| {
            all & (end.as_usize().wrapping_sub(start.as_usize()) == width)
        }))
    }
    match chunk.data_type() {
        FixedSizeList(_, size) => size.as_usize() == width,
        List(_) => steps_by(&chunk.buffer::<i32>(0)[..=chunk.len()], width),
        LargeList(_) => steps_by(&chunk.buffer::<i64>(0)[..=chunk.len()], width),
        _ => false,
    }
}

/// The items of a chunk's lists, in stretches. Each list's length is added to `lengths`.
pub fn items(first: usize, chunk: &ArrayData, lengths: &mut Vec<i64>) -> Result<Vec<ArrayData>> {
    let mut stretches: Vec<Range<usize>> = Vec::new();
    memory::reserve(lengths, chunk.len())?;
    for row in 0..chunk.len() {
        if chunk.is_null(row) {
            lengths.push(-1);
            continue;
        }
        let span = span(chunk, row);
        if span.start > span.end {
            return Err(Error::bad_offsets(first + row));
        }
        lengths.push(span.len() as i64);
        match stretches.last_mut() {
            Some(last) if last.end == span.start => last.end = span.end,
            _ => memory::push(&mut stretches, span)?,
        }
    }
    let stretches = stretches.into_iter().filter(|own| !own.is_empty());
    stretches.map(|own| child(chunk, 0, own)).collect()
}

/// The items of some lists, end to end.
pub struct Items {
    pub dtype: Dtype,
    bytes: Buffer,
    pub missing: Missing,
}

impl Items {
    fn new(kind: &DataType, children: &[ArrayData]) -> Result<Self> {
        let unsupported = || Error::unsupported_type(kind);
        let item = item_field(kind).ok_or_else(unsupported)?.data_type();
        let items = decode(item, children, Decimals::Numbers).map_err(Error::nested)?;
        if items.levels.is_some() || items.width.is_some() {
            return Err(unsupported());
        }
        Ok(Self {
            dtype: items.dtype,
            bytes: items.joined()?,
            missing: items.missing,
        })
    }

    /// The items, and where each row's lie among them. A null row has none.
    pub fn with_spans(kind: &DataType, chunks: &[ArrayData]) -> Result<(Self, Vec<Range<usize>>)> {
        let (mut children, mut spans, mut before) = (Vec::new(), Vec::new(), 0);
        memory::reserve(&mut spans, rows(chunks))?;
        for (first, chunk) in numbered(chunks) {
            let (mut low, mut high) = (usize::MAX, 0);
            for row in 0..chunk.len() {
                let span = if chunk.is_valid(row) {
                    span(chunk, row)
                } else {
                    0..0
                };
                if span.start > span.end || span.end > chunk.child_data()[0].len() {
                    return Err(Error::bad_offsets(first + row));
                }
                if !span.is_empty() {
                    (low, high) = (low.min(span.start), high.max(span.end));
                }
                spans.push(span);
            }
            // A slice of a column must not decode the items of the whole.
            let used = low.min(high)..high;
            for span in &mut spans[first..] {
                let start = before + span.start.clamp(used.start, used.end) - used.start;
                *span = start..start + span.len();
            }
            before += used.len();
            children.push(child(chunk, 0, used)?);
        }
        Ok((Self::new(kind, &children)?, spans))
    }

    pub fn get(&self, span: Range<usize>) -> &[u8] {
        &self.bytes[span.start * self.dtype.1..span.end * self.dtype.1]
    }

    /// A matrix whose rows start as zeros, and are written unless they are missing.
    pub fn fill_matrix(
        &self,
        widths: impl ExactSizeIterator<Item = usize>,
        missing: Missing,
        write: impl Fn(usize, &mut [u8]) -> Result<()>,
    ) -> Result<Decoded> {
        let rows = widths.len();
        let mut present = widths.enumerate().filter(|&(row, _)| !missing.has(row));
        let width = present.next().map_or(1, |(_, width)| width);
        if let Some((row, other)) = present.find(|&(_, other)| other != width) {
            let found = "rows of different lengths".into();
            let rule = format!("lists of length {width}, like those before, not {other}");
            return Err(Error::Row { row, found, rule });
        }
        let size = width.saturating_mul(self.dtype.1);
        let bytes = filled(rows.saturating_mul(size), |bytes| {
            let rows = bytes.chunks_exact_mut(size.max(1)).enumerate();
            rows.filter(|&(row, _)| !missing.has(row))
                .try_for_each(|(row, bytes)| write(row, bytes))
        })?;
        Ok(shaped(self.dtype, width, bytes, missing))
    }

    pub fn mark_gaps(
        &self,
        spans: impl Iterator<Item = Range<usize>>,
        missing: &mut Missing,
    ) -> Result<()> {
        if self.missing.mask.is_none() {
            return Ok(());
        }
        let mut gaps = spans
            .enumerate()
            .filter(|(_, span)| self.missing.has_any(span.clone()));
        gaps.try_for_each(|(row, _)| missing.mark(row))
    }
}

fn shaped(dtype: Dtype, width: usize, bytes: Buffer, missing: Missing) -> Decoded {
    let width = Some(width);
    Decoded {
        width,
        ..Decoded::vector(dtype, vec![bytes], missing)
    }
}

pub fn matrix(kind: &DataType, chunks: &[ArrayData]) -> Result<Decoded> {
    let mut missing = Missing::of(chunks)?;
    let filled = || chunks.iter().filter(|chunk| !chunk.is_empty());
    let width = filled().next().map_or(0, first_width);
    if width > 0 && filled().all(|chunk| is_regular(chunk, width)) {
        let all_items = |chunk| {
            child(
                chunk,
                0,
                span(chunk, 0).start..span(chunk, chunk.len() - 1).end,
            )
        };
        let items = Items::new(kind, &filled().map(all_items).collect::<Result<Vec<_>>>()?)?;
        items.mark_gaps(
            (0..rows(chunks)).map(|row| row * width..(row + 1) * width),
            &mut missing,
        )?;
        return Ok(shaped(items.dtype, width, items.bytes, missing));
    }
    let (items, spans) = Items::with_spans(kind, chunks)?;
    items.mark_gaps(spans.iter().cloned(), &mut missing)?;
    items.fill_matrix(spans.iter().map(Range::len), missing, |row, bytes| {
        bytes.copy_from_slice(items.get(spans[row].clone()));
        Ok(())
    })
}
