//! Reading the caller's memory. All pointer arithmetic on inputs is in this module.
//!
//! Another thread may change an array during a call. Kernels therefore never index by a value that
//! they checked on an earlier read: the result may then be any number, but memory stays safe.

mod chained;
mod columns;
mod matrix;
mod stream;

use std::marker::PhantomData;
use std::ops::Range;

pub use chained::Chained;
pub use columns::Columns;
pub use matrix::Matrix;
pub use stream::Stream;

use super::{BLOCK, Buffer, Dtype, Element};
use crate::simd::vectorized;

/// Evenly spaced elements, at any alignment.
#[derive(Clone, Copy, Debug)]
pub struct Strided {
    pub start: *const u8,
    /// Bytes from one element to the next: may be zero or negative.
    pub stride: isize,
    /// Whether the byte order is the reverse of this machine's.
    pub swapped: bool,
}

/// One piece of a column that is stored in several, as Arrow columns are.
#[derive(Clone, Copy, Debug)]
pub struct Chunk {
    /// The number of rows in this chunk and all before it.
    pub end: usize,
    pub elements: Strided,
}

/// Several axes of an array, read as one. Each has a length and a stride, and the fastest is first.
#[derive(Clone, Debug)]
pub struct Axes {
    pub axes: Vec<(usize, isize)>,
    pub swapped: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Storage<'a> {
    Whole(Strided),
    Chunks(&'a [Chunk]),
    Axes(*const u8, &'a Axes),
    /// Some rows of another column, in rising order.
    Picked(&'a Column<'a>, &'a [u32]),
}

/// A typed, read-only view of one argument.
#[derive(Clone, Copy, Debug)]
pub struct Column<'a> {
    name: &'static str,
    dtype: Dtype,
    len: usize,
    storage: Storage<'a>,
    memory: PhantomData<&'a [u8]>,
}

// SAFETY: a column only reads, and its constructors tie it to memory that outlives it.
unsafe impl Send for Column<'_> {}
// SAFETY: as for `Send`.
unsafe impl Sync for Column<'_> {}

impl<'a> Column<'a> {
    pub fn new<T: Element>(name: &'static str, values: &'a [T]) -> Self {
        Self::spaced(name, values, size_of::<T>(), values.len())
    }

    /// One value, `len` times.
    pub fn constant<T: Element>(name: &'static str, value: &'a T, len: usize) -> Self {
        Self::spaced(name, std::slice::from_ref(value), 0, len)
    }

    fn spaced<T: Element>(name: &'static str, values: &'a [T], stride: usize, len: usize) -> Self {
        let elements = Strided {
            start: values.as_ptr().cast(),
            stride: stride as isize,
            swapped: false,
        };
        // SAFETY: both callers pass a stride and length that stay within `values`.
        unsafe { Self::from_raw(name, T::DTYPE, len, Storage::Whole(elements)) }
    }

    /// # Safety
    /// `storage` must describe `len` elements of `dtype` that stay readable for `'a`.
    pub unsafe fn from_raw(
        name: &'static str,
        dtype: Dtype,
        len: usize,
        storage: Storage<'a>,
    ) -> Self {
        let memory = PhantomData;
        Self {
            name,
            dtype,
            len,
            storage,
            memory,
        }
    }

    /// Only the listed rows, which must rise.
    pub fn picked(&'a self, rows: &'a [u32]) -> Self {
        Self {
            len: rows.len(),
            storage: Storage::Picked(self, rows),
            ..*self
        }
    }

    pub fn name(&self) -> &'static str {
        self.name
    }

    pub fn dtype(&self) -> Dtype {
        self.dtype
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Some rows of a column that lies in one stretch of memory, at a fixed stride.
    pub fn slice(self, rows: Range<usize>) -> Self {
        assert!(
            rows.start <= rows.end
                && rows.end <= self.len
                && matches!(self.storage, Storage::Whole(_))
        );
        Self {
            len: rows.len(),
            storage: Storage::Whole(self.run_from(rows.start).0),
            ..self
        }
    }

    /// The elements from `row` on that follow at a fixed stride, and how many they are.
    #[inline(always)]
    fn run_from(&self, row: usize) -> (Strided, usize) {
        let (mut elements, first, end) = match self.storage {
            Storage::Whole(elements) => (elements, 0, self.len),
            Storage::Chunks(chunks) => {
                let index = chunks.partition_point(|chunk| chunk.end <= row);
                let first = index.checked_sub(1).map_or(0, |before| chunks[before].end);
                (chunks[index].elements, first, chunks[index].end)
            }
            Storage::Axes(start, axes) => return axes.run_from(start, row),
            Storage::Picked(all, rows) => return all.run_of_picked(&rows[row..]),
        };
        let offset = (row - first) as isize * elements.stride;
        elements.start = elements.start.wrapping_offset(offset);
        (elements, end - row)
    }

    /// The run from the first of some rows, for as long as they follow one another.
    #[inline(never)]
    fn run_of_picked(&self, rows: &[u32]) -> (Strided, usize) {
        let first = rows[0] as usize;
        assert!(first < self.len);
        let (elements, available) = self.run_from(first);
        let follows = |count: usize| rows[count - 1] as usize == first + count - 1;
        // Rows rise, so once one is skipped no later row follows on. That allows an exponential
        // search.
        let (mut low, mut high) = (1, available.min(rows.len()));
        while low < high {
            let count = (2 * low).min((low + high).div_ceil(2));
            (low, high) = if follows(count) {
                (count, high)
            } else {
                (low, count - 1)
            };
        }
        (elements, low)
    }

    #[inline]
    pub fn get<T: Element>(&self, row: usize) -> T {
        assert!(row < self.len && size_of::<T>() == self.dtype.size());
        let (elements, _) = self.run_from(row);
        // SAFETY: the row exists, and `T` has its size and is valid for any bytes.
        unsafe { elements.read(0) }
    }

    /// At most a [`BLOCK`] of rows: in place if the layout allows, otherwise copied to `buffer`.
    #[inline(always)]
    pub fn block<'b, T: Element>(
        &'b self,
        rows: Range<usize>,
        buffer: &'b mut Buffer<T>,
    ) -> &'b [T] {
        assert!(rows.end <= self.len && rows.len() <= BLOCK && T::DTYPE == self.dtype);
        if rows.is_empty() {
            return &[];
        }
        match self.packed(rows.clone()) {
            Some(values) => values,
            None => self.gather(rows, buffer),
        }
    }

    /// The rows in place, if they lie side by side in memory. `rows` must not be empty, and may be
    /// longer than a block.
    #[inline(always)]
    pub fn packed<T: Element>(&self, rows: Range<usize>) -> Option<&'a [T]> {
        assert!(rows.start < rows.end && rows.end <= self.len && T::DTYPE == self.dtype);
        if let Storage::Picked(_, picked) = self.storage
            && (picked[rows.end - 1] - picked[rows.start]) as usize >= rows.len()
        {
            return None;
        }
        let (elements, available) = self.run_from(rows.start);
        let start = elements.start.cast::<T>();
        let is_packed = elements.stride == size_of::<T>() as isize && !elements.swapped;
        // SAFETY: the rows exist, lie side by side, and are aligned elements of type `T`.
        (is_packed && start.is_aligned() && available >= rows.len())
            .then(|| unsafe { std::slice::from_raw_parts(start, rows.len()) })
    }

    /// The caller has checked the rows and the type.
    #[inline(never)]
    fn gather<'b, T: Element>(&self, rows: Range<usize>, buffer: &'b mut Buffer<T>) -> &'b [T] {
        if let Storage::Picked(all, picked) = self.storage {
            let picked = &picked[rows.clone()];
            let first = picked[0] as usize;
            if let Some(span) = all.packed::<T>(first..picked[picked.len() - 1] as usize + 1) {
                return pick(span, first, picked, buffer);
            }
        }
        let (elements, available) = self.run_from(rows.start);
        if available < rows.len() {
            let values = buffer.fill(std::iter::repeat_n(T::zeroed(), rows.len()));
            let mut done = 0;
            while done < values.len() {
                let (elements, available) = self.run_from(rows.start + done);
                for (index, slot) in values[done..].iter_mut().take(available).enumerate() {
                    // SAFETY: `available` elements of type `T` follow in this run.
                    *slot = unsafe { elements.read(index) };
                }
                done += available;
            }
            return values;
        }
        let len = rows.len();
        // SAFETY: `len` elements of type `T` follow in this run.
        let read = |elements: Strided, index| unsafe { elements.read::<T>(index) };
        if elements.stride == 0 {
            return buffer.fill(std::iter::repeat_n(read(elements, 0), len));
        }
        // A column of a two-column matrix is common, and vectorises once its stride is constant.
        if elements.stride == 2 * size_of::<T>() as isize && !elements.swapped {
            vectorized!({
                let every_other = Strided {
                    stride: 2 * size_of::<T>() as isize,
                    swapped: false,
                    ..elements
                };
                buffer.fill((0..len).map(|index| read(every_other, index)))
            })
        } else {
            buffer.fill((0..len).map(|index| read(elements, index)))
        }
    }
}

/// The values of some rows, from a `span` that begins at the `first`.
fn pick<'b, T: Element>(
    span: &[T],
    first: usize,
    rows: &[u32],
    buffer: &'b mut Buffer<T>,
) -> &'b [T] {
    /// The rows of a mask are mostly in stretches this long, which can be copied whole.
    const STRETCH: usize = 16;
    let value = |row: u32| span[row as usize - first];
    let (stretches, rest) = rows.as_chunks::<STRETCH>();
    vectorized!(buffer.fill_in_runs(
        stretches,
        #[inline(always)]
        |rows| match span[rows[0] as usize - first..].first_chunk() {
            Some(&values) if (rows[STRETCH - 1] - rows[0]) as usize == STRETCH - 1 => values,
            _ => rows.map(value),
        },
        rest.iter().map(|&row| value(row)),
    ))
}

impl Axes {
    #[inline(never)]
    fn run_from(&self, mut start: *const u8, row: usize) -> (Strided, usize) {
        let (mut rest, (len, stride)) = (row, self.axes[0]);
        for &(len, stride) in &self.axes {
            start = start.wrapping_offset((rest % len) as isize * stride);
            rest /= len;
        }
        let elements = Strided {
            start,
            stride,
            swapped: self.swapped,
        };
        (elements, len - row % len)
    }
}

impl Strided {
    /// # Safety
    /// The element must exist and have the size of `T`.
    #[inline(always)]
    unsafe fn read<T: Element>(self, index: usize) -> T {
        let address = self.start.wrapping_offset(index as isize * self.stride);
        // SAFETY: the caller's promise; an element is valid for any bytes.
        let mut value = unsafe { address.cast::<T>().read_unaligned() };
        if self.swapped {
            bytemuck::bytes_of_mut(&mut value).reverse();
        }
        value
    }
}
