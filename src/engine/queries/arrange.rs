//! Brings the rows of each query together, in parts that fit in cache.

use std::collections::HashMap;
use std::ops::Range;

use foldhash::fast::RandomState;

use crate::column::{BLOCK, Buffer, Column, Owned, blocks, fill_blocks};
use crate::engine::{Entries, Field, Fields};
use crate::fault::Result;
use crate::groups::Distribution;
use crate::ranking::{Relevant, draw, scramble};
use crate::simd::vectorized;
use crate::{memory, parallel};

/// The keys and gains of this many rows fit in the L2 cache.
const PART_ROWS: usize = 24 * 1024;

/// Entries in parts, such that no query is in two.
pub(super) struct Parts<'a> {
    entries: Entries<'a>,
    /// The fields that together tell one query from another.
    identity: &'a [Field],
    layout: Layout,
}

enum Layout {
    /// They fit in one part.
    Whole,
    /// Each query's rows were adjacent: where each begins and the last ends, and each part's
    /// queries.
    Adjacent(Vec<usize>, Vec<Range<usize>>),
    /// A copy in order of part, and where each part begins and the last ends.
    Dealt(Box<Fields<Owned>>, Vec<usize>),
}

/// The rows of a part, one query after another.
#[derive(Default)]
pub(super) struct Arranged {
    /// Where each query begins, and where the last ends.
    pub starts: Vec<usize>,
    /// One of each query's rows among the part's entries.
    pub examples: Vec<usize>,
    pub keys: Vec<i64>,
    pub gains: Vec<f64>,
    /// Empty if the rows have none.
    pub weights: Vec<f64>,
    /// Each entry's query, and then its place. Empty if they were in order.
    places: Vec<u32>,
    numbers: HashMap<(u32, i64), u32, RandomState>,
}

impl<'a> Parts<'a> {
    pub fn new(entries: Entries<'a>, identity: &'a [Field]) -> Result<Self> {
        // The first rows nearly always show it if queries are scattered.
        let layout = if entries.len() <= PART_ROWS {
            Layout::Whole
        } else if adjacent_starts(entries, identity, PART_ROWS)?.is_some()
            && let Some(starts) = adjacent_starts(entries, identity, entries.len())?
        {
            cut(starts)
        } else {
            deal(entries)?
        };
        Ok(Self {
            entries,
            identity,
            layout,
        })
    }

    pub fn len(&self) -> usize {
        match &self.layout {
            Layout::Whole => 1,
            Layout::Adjacent(_, parts) => parts.len(),
            Layout::Dealt(_, starts) => starts.len() - 1,
        }
    }

    /// Returns the entries that [`Arranged::examples`] refer to.
    pub fn arrange(&self, part: usize, into: &mut Arranged) -> Result<Entries<'_>> {
        let entries = match &self.layout {
            Layout::Whole => self.entries,
            Layout::Adjacent(starts, parts) => {
                let (first, end) = (starts[parts[part].start], starts[parts[part].end]);
                let own = &starts[parts[part].start..=parts[part].end];
                into.starts = memory::collect(own.iter().map(|start| start - first))?;
                into.examples = memory::collect(starts[parts[part].clone()].iter().copied())?;
                return into.read(self.entries, first..end).map(|()| self.entries);
            }
            Layout::Dealt(dealt, starts) => {
                dealt.map(|own| own.column(starts[part]..starts[part + 1]))
            }
        };
        into.place(entries, self.identity)?;
        into.read(entries, 0..entries.len()).map(|()| entries)
    }
}

/// Where each query begins among so many entries, and where the last ends, if none begins twice.
fn adjacent_starts(entries: Entries, identity: &[Field], len: usize) -> Result<Option<Vec<usize>>> {
    let found = parallel::map(parallel::pieces(len, 4 * PART_ROWS), |rows| {
        let (mut starts, mut keys, mut buffer) = (Vec::new(), Vec::new(), Buffer::default());
        // Each block takes in the row before it.
        for own in parallel::ranges(rows, BLOCK - 1) {
            let (before, mut differs) = (own.start.saturating_sub(1), [0_u8; BLOCK]);
            differs[0] = u8::from(own.start == 0);
            let done = starts.len();
            for &field in identity {
                let column = entries.field(field);
                let values = column.labels(before..own.end, &mut buffer)?;
                let pairs = differs[1..].iter_mut().zip(values.iter().zip(&values[1..]));
                vectorized!(pairs.for_each(|(flag, (last, own))| *flag |= u8::from(last != own)));
            }
            memory::reserve(&mut starts, BLOCK)?;
            starts.extend(memchr::memchr_iter(1, &differs).map(|at| before + at));
            memory::reserve(&mut keys, BLOCK)?;
            keys.resize(starts.len(), 0_i64);
            for (index, &field) in identity.iter().enumerate() {
                let column = entries.field(field);
                let values = column.labels(before..own.end, &mut buffer)?;
                // If two queries hash to one key, the rows are dealt needlessly but still
                // correctly.
                for (key, &start) in keys[done..].iter_mut().zip(&starts[done..]) {
                    let earlier = if index == 0 {
                        0
                    } else {
                        scramble(*key as u64) as i64
                    };
                    *key = earlier ^ values[start - before];
                }
            }
        }
        Ok((starts, keys))
    })?;
    let (starts, keys): (Vec<_>, Vec<_>) = found.into_iter().unzip();
    let (mut starts, mut keys) = (memory::concat(starts)?, memory::concat(keys)?);
    keys.sort_unstable();
    memory::push(&mut starts, len)?;
    Ok(keys.is_sorted_by(|a, b| a < b).then_some(starts))
}

fn cut(starts: Vec<usize>) -> Layout {
    let (mut parts, mut first) = (Vec::new(), 0);
    while first + 1 < starts.len() {
        let count = starts[first..].partition_point(|&at| at < starts[first] + PART_ROWS);
        parts.push(first..(first + count).min(starts.len() - 1));
        first += count;
    }
    Layout::Adjacent(starts, parts)
}

fn deal(entries: Entries) -> Result<Layout> {
    let (count, queries) = (
        entries
            .len()
            .div_ceil(PART_ROWS)
            .min(Distribution::MAX_PARTS),
        entries.field(Field::Queries),
    );
    let parts = fill_blocks(entries.len(), |rows, parts: &mut [u32]| {
        let mut buffer = Buffer::default();
        let slots = parts.iter_mut().zip(queries.labels(rows, &mut buffer)?);
        slots.for_each(|(part, &query)| *part = draw(query as usize, count) as u32);
        Ok(())
    })?;
    let distribution = Distribution::new(parts, count)?;
    let dealt = entries.try_map(|&column| distribution.apply(column))?;
    Ok(Layout::Dealt(
        Box::new(dealt),
        [&[0], distribution.ends()].concat(),
    ))
}

impl Arranged {
    /// Numbers the queries, and gives each entry its place by a counting sort.
    fn place(&mut self, entries: Entries, identity: &[Field]) -> Result<()> {
        let Self {
            places,
            numbers,
            examples,
            ..
        } = self;
        resize(places, entries.len())?;
        places.fill(0);
        for column in identity.iter().map(|&field| entries.field(field)) {
            let mut buffer = Buffer::default();
            numbers.clear();
            examples.clear();
            for (rows, places) in blocks(0..entries.len()).zip(places.chunks_mut(BLOCK)) {
                memory::reserve(examples, BLOCK)?;
                numbers
                    .try_reserve(BLOCK)
                    .map_err(|_| memory::exhausted::<[i64; 3]>(numbers.len()))?;
                let values = column.labels(rows.clone(), &mut buffer)?;
                for ((number, &value), row) in places.iter_mut().zip(values).zip(rows) {
                    *number = *numbers.entry((*number, value)).or_insert_with(|| {
                        examples.push(row);
                        examples.len() as u32 - 1
                    });
                }
            }
        }
        let mut next = memory::zeroed::<u32>(examples.len() + 1)?;
        places
            .iter()
            .for_each(|&query| next[query as usize + 1] += 1);
        (1..next.len()).for_each(|query| next[query] += next[query - 1]);
        self.starts = memory::collect(next.iter().map(|&start| start as usize))?;
        places
            .iter_mut()
            .for_each(|own| *own = memory::advance(&mut next[*own as usize]) as u32);
        Ok(())
    }

    /// Copies some entries to their places.
    pub fn read(&mut self, entries: Entries, rows: Range<usize>) -> Result<()> {
        resize(&mut self.keys, rows.len())?;
        resize(&mut self.gains, rows.len())?;
        resize(&mut self.weights, entries.weights.map_or(0, |_| rows.len()))?;
        let (mut keys, mut floats) = (Buffer::default(), Buffer::default());
        for (own, done) in blocks(rows).zip((0..).step_by(BLOCK)) {
            let places = self.places.get(done..done + own.len());
            put(
                entries.scores.keys(own.clone(), &mut keys)?,
                places,
                done,
                &mut self.keys,
            );
            let mut put_floats = |column: Column, into: &mut [f64]| {
                put(column.floats(own.clone(), &mut floats), places, done, into);
            };
            put_floats(entries.labels, &mut self.gains);
            entries
                .weights
                .inspect(|&own| put_floats(own, &mut self.weights));
        }
        Ok(())
    }

    /// Lists the relevant ones among some rows, at the start of `space`.
    #[inline(always)]
    pub fn relevant<'b>(
        &self,
        rows: Range<usize>,
        space: &'b mut Vec<Relevant>,
    ) -> Result<&'b mut [Relevant]> {
        let mut count = 0;
        for rows in blocks(rows) {
            if space.len() < count + rows.len() {
                resize(space, count + rows.len())?;
            }
            for (&key, &gain) in self.keys[rows.clone()].iter().zip(&self.gains[rows]) {
                space[count].0 = (key, gain.to_bits());
                count += usize::from(gain > 0.0);
            }
        }
        Ok(&mut space[..count])
    }
}

/// Without `places`, the values go side by side from the `first`.
fn put<T: Copy>(values: &[T], places: Option<&[u32]>, first: usize, into: &mut [T]) {
    match places {
        Some(places) => places
            .iter()
            .zip(values)
            .for_each(|(&at, &own)| into[at as usize] = own),
        None => into[first..][..values.len()].copy_from_slice(values),
    }
}

fn resize<T: Clone + Default>(values: &mut Vec<T>, len: usize) -> Result<()> {
    memory::reserve(values, len.saturating_sub(values.len()))?;
    values.resize(len, T::default());
    Ok(())
}
