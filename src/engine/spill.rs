//! Entries on disk, written once and already sorted into ranges of scores.
//!
//! The first entries to spill choose the ranges, and each later run is dealt into the same ones. To
//! sweep, the stretches of a range are read from all runs. Only a range that proves too large for
//! memory, as when scores drift, is dealt again.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::disk::{Disk, SpillFile};
use super::{Entries, Field, Fields};
use crate::column::{BLOCK, Buffer, Column, Dtype, Element, Owned, blocks, with_element};
use crate::fault::Result;
use crate::ranking::{ScoreCuts, draw};
use crate::{memory, parallel};

/// A run of this many entries is sorted in cache, and each of its ranges is still worth a read.
const RUN_ENTRIES: usize = 256 * 1024;
/// The first spill chooses few enough ranges to put about this many entries in each.
const MIN_STRETCH_ENTRIES: usize = 1024;
/// A range of this many entries is swept while it is still in cache from being read.
pub(super) const USUAL_RANGE_ENTRIES: usize = 512 * 1024;

/// Entries in order of range, a column after another.
struct Run {
    file: Arc<SpillFile>,
    columns: Fields<(Dtype, u64)>,
    /// Where each range starts, and where the last ends.
    starts: Vec<u32>,
}

#[derive(Default)]
struct RunScratch {
    file: Option<usize>,
    ranges: Vec<u16>,
    words: Vec<u64>,
}

impl Run {
    fn write(
        entries: Entries,
        rows: Range<usize>,
        Spilled { order, cuts, .. }: &Spilled,
        file: &Arc<SpillFile>,
        scratch: &mut RunScratch,
    ) -> Result<Self> {
        let RunScratch { ranges, words, .. } = scratch;
        ranges.resize(rows.len(), 0);
        words.resize(rows.len(), 0);
        let mut starts = vec![0; cuts.as_deref().map_or(1, ScoreCuts::ranges) + 1];
        if let Some(cuts) = cuts {
            cuts.locate(&entries.field(*order), rows.start, ranges)?;
        }
        ranges
            .iter()
            .for_each(|&range| starts[usize::from(range) + 1] += 1);
        (1..starts.len()).for_each(|range| starts[range] += starts[range - 1]);
        let columns = entries.try_map(|column| {
            let bytes = with_element!(column.dtype(), T => {
                let dealt = &mut bytemuck::cast_slice_mut::<u64, T>(words)[..rows.len()];
                deal(column, rows.start, ranges, &starts, dealt);
                bytemuck::cast_slice::<T, u8>(dealt)
            });
            let position = file.end.fetch_add(bytes.len() as u64, Relaxed);
            file.write(bytes, position)
                .map(|()| (column.dtype(), position))
        })?;
        Ok(Self {
            file: Arc::clone(file),
            columns,
            starts,
        })
    }

    fn stretch(&self, ranges: &Range<usize>) -> Range<usize> {
        self.starts[ranges.start] as usize..self.starts[ranges.end] as usize
    }

    fn read(
        &self,
        (stored, start): (Dtype, u64),
        rows: Range<usize>,
        wanted: Dtype,
        into: &mut [u8],
    ) -> Result<()> {
        let position = start + (rows.start * stored.size()) as u64;
        if stored == wanted {
            return Ok(self.file.read(into, position)?);
        }
        let mut narrow = Owned::zeroed("", stored, rows.len())?;
        self.file.read(narrow.bytes_mut(), position)?;
        with_element!(wanted, T => narrow.whole().convert_to::<T>(0, bytemuck::cast_slice_mut(into)));
        Ok(())
    }
}

fn deal<T: Element>(column: &Column, first: usize, ranges: &[u16], starts: &[u32], into: &mut [T]) {
    /// A power of two above the number of ranges, so that a mask replaces the bounds check.
    const SLOTS: usize = 4 * ScoreCuts::MAX_RANGES;
    let (mut next, mut buffer) = ([0; SLOTS], Buffer::default());
    next[..starts.len()].copy_from_slice(starts);
    for (rows, ranges) in blocks(first..first + ranges.len()).zip(ranges.chunks(BLOCK)) {
        let place = |range: u16| memory::advance(&mut next[usize::from(range) % SLOTS]);
        let values = column.block::<T>(rows, &mut buffer);
        memory::scatter(ranges, values, place, |at, value| into[at] = value);
    }
}

/// Some entries, on the way down from the highest scores.
pub(super) enum Stretch<'a> {
    /// All the entries of a range of scores.
    Range(Entries<'a>),
    /// Some of the entries of one score, which has too many to hold.
    Tied { entries: Entries<'a>, is_last: bool },
}

#[derive(Clone, Default)]
pub(super) struct Spilled {
    /// The column that is cut into ranges. Whichever it is, its values are called scores below.
    order: Field,
    /// `None` makes one range of all entries.
    cuts: Option<Arc<ScoreCuts>>,
    runs: Vec<Arc<Run>>,
}

impl Spilled {
    pub fn by(order: Field) -> Self {
        Self {
            order,
            ..Self::default()
        }
    }

    pub fn is_empty(&self) -> bool {
        self.runs.is_empty()
    }

    fn ranges(&self) -> usize {
        self.cuts.as_ref().map_or(1, |cuts| cuts.ranges())
    }

    /// If it fails, nothing is added.
    pub fn write(&mut self, entries: Entries, disk: &Disk) -> Result<()> {
        let ranges = (entries.len() / MIN_STRETCH_ENTRIES).min(ScoreCuts::MAX_RANGES);
        if self.is_empty() && self.cuts.is_none() && ranges >= ScoreCuts::MIN_RANGES {
            let rows =
                (0..ScoreCuts::sample_size(ranges)).map(|number| draw(number, entries.len()));
            let sample = rows
                .map(|row| entries.field(self.order).float(row).key())
                .collect();
            self.cuts = Some(Arc::new(ScoreCuts::new(sample, true)));
        }
        let (tasks, taken) = (
            parallel::ranges(0..entries.len(), RUN_ENTRIES),
            AtomicUsize::new(0),
        );
        let runs =
            parallel::map_with(tasks, disk.files.len(), |scratch: &mut RunScratch, rows| {
                let file = *scratch
                    .file
                    .get_or_insert_with(|| taken.fetch_add(1, Relaxed));
                Run::write(
                    entries,
                    rows,
                    self,
                    &disk.files[file % disk.files.len()],
                    scratch,
                )
                .map(Arc::new)
            })?;
        memory::reserve(&mut self.runs, runs.len())?;
        self.runs.extend(runs);
        Ok(())
    }

    /// Visits all entries in no order, about `max_entries` at a time. `buffers` have their dtypes.
    pub fn each_part(
        &self,
        max_entries: usize,
        buffers: &mut Fields<Owned>,
        visit: &mut dyn FnMut(Entries) -> Result<()>,
    ) -> Result<()> {
        self.each_part_of(&(0..self.ranges()), max_entries, buffers, visit)
    }

    fn each_part_of(
        &self,
        ranges: &Range<usize>,
        max_entries: usize,
        buffers: &mut Fields<Owned>,
        visit: &mut dyn FnMut(Entries) -> Result<()>,
    ) -> Result<()> {
        let sizes: Vec<usize> = self
            .runs
            .iter()
            .map(|run| run.stretch(ranges).len())
            .collect();
        for (runs, _) in bundles(&sizes, max_entries).filter(|&(_, size)| size > 0) {
            visit(read(&self.runs[runs], ranges, buffers)?)?;
        }
        Ok(())
    }

    /// Visits ranges from the highest scores down: of about `usual` entries, and at most `most`.
    pub fn each_range(
        &self,
        [usual, most]: [usize; 2],
        disk: &Disk,
        buffers: &mut Fields<Owned>,
        visit: &mut dyn FnMut(Stretch) -> Result<()>,
    ) -> Result<()> {
        let size = |range: usize| {
            self.runs
                .iter()
                .map(|run| run.stretch(&(range..range + 1)).len())
                .sum()
        };
        let sizes: Vec<usize> = (0..self.ranges()).map(size).collect();
        let bundles: Vec<_> = bundles(&sizes, usual)
            .filter(|&(_, size)| size > 0)
            .collect();
        for (ranges, size) in bundles.into_iter().rev() {
            if size <= most {
                visit(Stretch::Range(read(&self.runs, &ranges, buffers)?))?;
                continue;
            }
            let mut unseen = size;
            let Some(cuts) = self.finer_cuts(&ranges, size, most, buffers)? else {
                self.each_part_of(&ranges, most, buffers, &mut |entries| {
                    unseen -= entries.len();
                    visit(Stretch::Tied {
                        entries,
                        is_last: unseen == 0,
                    })
                })?;
                continue;
            };
            let (mut finer, mut own_disk) = (Self::by(self.order), disk.another());
            finer.cuts = Some(Arc::new(cuts));
            self.each_part_of(&ranges, most, buffers, &mut |entries| {
                finer.write(entries, own_disk.opened()?)
            })?;
            finer.each_range([usual, most], disk, buffers, visit)?;
        }
        Ok(())
    }

    /// Cuts that divide these ranges of `size` entries further, or `None` if all have one score.
    fn finer_cuts(
        &self,
        ranges: &Range<usize>,
        size: usize,
        most: usize,
        buffers: &mut Fields<Owned>,
    ) -> Result<Option<ScoreCuts>> {
        let count = (2 * size / most).clamp(ScoreCuts::MIN_RANGES, ScoreCuts::MAX_RANGES);
        let drawn: Vec<usize> = (0..ScoreCuts::sample_size(count))
            .map(|number| draw(number, size))
            .collect();
        let (mut sample, mut passed, mut is_tied, mut first_key) = (Vec::new(), 0, true, None);
        self.each_part_of(ranges, most, buffers, &mut |entries| {
            let scores = entries.field(self.order);
            let rows = drawn.iter().filter_map(|row| row.checked_sub(passed));
            sample.extend(
                rows.filter(|&row| row < scores.len())
                    .map(|row| scores.key(row)),
            );
            let first = *first_key.get_or_insert(scores.key(0));
            is_tied = is_tied && (0..scores.len()).all(|row| scores.key(row) == first);
            passed += scores.len();
            Ok(())
        })?;
        Ok((!is_tied).then(|| ScoreCuts::new(sample, false)))
    }
}

/// Neighbours, bundled while their sizes add up to at most `most`, with the size of each bundle.
fn bundles(sizes: &[usize], most: usize) -> impl Iterator<Item = (Range<usize>, usize)> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let (start, mut size) = (end, *sizes.get(end)?);
        end += 1;
        while let Some(more) = sizes.get(end).filter(|&more| size + more <= most) {
            (size, end) = (size + more, end + 1);
        }
        Some((start..end, size))
    })
}

fn read<'b>(
    runs: &[Arc<Run>],
    ranges: &Range<usize>,
    buffers: &'b mut Fields<Owned>,
) -> Result<Entries<'b>> {
    let len = runs.iter().map(|run| run.stretch(ranges).len()).sum();
    let mut tasks = Vec::new();
    for (index, buffer) in buffers.iter_mut().enumerate() {
        let dtype = buffer.dtype();
        buffer.reset(dtype, len)?;
        let mut rest = buffer.bytes_mut();
        for (run, rows) in runs
            .iter()
            .map(|run| (run, run.stretch(ranges)))
            .filter(|(_, rows)| !rows.is_empty())
        {
            let into = rest
                .split_off_mut(..rows.len() * dtype.size())
                .unwrap_or_default();
            // A run lacks the tails of its queries if they were all 0.
            match run.columns.iter().nth(index) {
                Some(&stored) => memory::push(&mut tasks, (run, stored, rows, dtype, into))?,
                None => into.fill(0),
            }
        }
    }
    parallel::map(tasks.into_iter(), |(run, stored, rows, dtype, into)| {
        run.read(stored, rows, dtype, into)
    })?;
    Ok(buffers.map(Owned::whole))
}
