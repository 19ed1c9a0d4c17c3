//! Large allocations that may fail, and hints to the memory system.

use std::cell::RefCell;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use bytemuck::{Pod, Zeroable};

use crate::fault::{Fault, Result};

/// A vector of zeros. The system maps a large one lazily, so untouched parts cost nothing.
pub fn zeroed<T: Zeroable>(len: usize) -> Result<Vec<T>> {
    let bytes = len.saturating_mul(size_of::<T>());
    let mut values = bytemuck::try_zeroed_vec(len).map_err(|()| Fault::OutOfMemory { bytes })?;
    ask_for_huge_pages(&mut values);
    Ok(values)
}

/// The fault for a collection that could not grow to `len` elements.
#[cold]
pub fn exhausted<T>(len: usize) -> Fault {
    let bytes = len.saturating_mul(size_of::<T>());
    Fault::OutOfMemory { bytes }
}

/// Makes room for `more` elements. A vector left to grow by itself aborts when memory runs out.
#[inline]
pub fn reserve<T>(values: &mut Vec<T>, more: usize) -> Result<()> {
    values
        .try_reserve(more)
        .map_err(|_| exhausted::<T>(values.len().saturating_add(more)))
}

#[inline]
pub fn push<T>(values: &mut Vec<T>, value: T) -> Result<()> {
    reserve(values, 1).map(|()| values.push(value))
}

pub fn collect<T>(items: impl ExactSizeIterator<Item = T>) -> Result<Vec<T>> {
    let mut values = Vec::new();
    reserve(&mut values, items.len())?;
    values.extend(items);
    Ok(values)
}

/// As [`collect`], for items that may fail or whose number is unknown.
pub fn try_collect<T, E: From<Fault>>(
    items: impl Iterator<Item = std::result::Result<T, E>>,
) -> std::result::Result<Vec<T>, E> {
    let mut values = Vec::new();
    reserve(&mut values, items.size_hint().0)?;
    for item in items {
        push(&mut values, item?)?;
    }
    Ok(values)
}

pub fn concat<T>(parts: Vec<Vec<T>>) -> Result<Vec<T>> {
    let mut values = Vec::new();
    reserve(&mut values, parts.iter().map(Vec::len).sum())?;
    parts.into_iter().for_each(|part| values.extend(part));
    Ok(values)
}

/// Working space with arbitrary contents. Each thread keeps a few small ones for its next call,
/// since the allocator would hand their pages back to the system and fault them in again.
pub struct Scratch<T> {
    words: Vec<u64>,
    elements: PhantomData<T>,
}

/// Enough for the buffers of one sweep, while an idle thread holds only a few megabytes.
const MAX_KEPT: usize = 5;
const MAX_KEPT_WORDS: usize = (1 << 20) / 8;
/// One may be this large, which holds the keys of a range of spilled scores.
const LARGEST_KEPT_WORDS: usize = 4 * MAX_KEPT_WORDS;

thread_local! {
    static KEPT: RefCell<Vec<Vec<u64>>> = const { RefCell::new(Vec::new()) };
}

impl<T: Pod> Scratch<T> {
    pub fn new(len: usize) -> Result<Self> {
        let mut scratch = Self::default();
        scratch.reserve(len).map(|()| scratch)
    }

    /// Makes room for at least `len` elements. If it has to grow, the contents are lost.
    #[inline]
    pub fn reserve(&mut self, len: usize) -> Result<()> {
        let words = len.saturating_mul(size_of::<T>()).div_ceil(8);
        if self.words.len() < words {
            // Grow by a quarter at least, or slowly rising requests would each allocate.
            let grown = words.max(std::mem::take(self).words.len() / 4 * 5);
            let kept = KEPT.with_borrow_mut(|kept| {
                let fitting = (0..kept.len()).filter(|&index| kept[index].len() >= words);
                Some(kept.swap_remove(fitting.min_by_key(|&index| kept[index].len())?))
            });
            self.words = kept.map_or_else(|| zeroed(grown), Ok)?;
        }
        Ok(())
    }
}

impl<T> Default for Scratch<T> {
    fn default() -> Self {
        Self {
            words: Vec::new(),
            elements: PhantomData,
        }
    }
}

impl<T> Drop for Scratch<T> {
    fn drop(&mut self) {
        if (1..=LARGEST_KEPT_WORDS).contains(&self.words.len()) {
            KEPT.with_borrow_mut(|kept| {
                kept.push(std::mem::take(&mut self.words));
                kept.sort_unstable_by_key(|words| std::cmp::Reverse(words.len()));
                if kept
                    .get(1)
                    .is_some_and(|words| words.len() > MAX_KEPT_WORDS)
                {
                    kept.remove(1);
                }
                kept.truncate(MAX_KEPT);
            });
        }
    }
}

impl<T: Pod> Deref for Scratch<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        bytemuck::cast_slice(&self.words)
    }
}

impl<T: Pod> DerefMut for Scratch<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(&mut self.words)
    }
}

/// Faulting in 4 KiB pages would take longer than the pass that fills them.
#[cfg(target_os = "linux")]
fn ask_for_huge_pages<T>(values: &mut [T]) {
    const HUGE_PAGE: usize = 2 << 20;
    let bytes = size_of_val(values);
    if bytes >= 2 * HUGE_PAGE {
        let start = values.as_mut_ptr().cast::<u8>();
        let skipped = start.align_offset(HUGE_PAGE);
        let aligned = start.wrapping_add(skipped).cast();
        // SAFETY: the range lies within `values`, and the advice does not change its contents.
        unsafe { libc::madvise(aligned, bytes - skipped, libc::MADV_HUGEPAGE) };
    }
}

#[cfg(not(target_os = "linux"))]
fn ask_for_huge_pages<T>(_: &mut [T]) {}

/// Calls `write` with the `place` of each code and the value beside it. It finds a few places at a
/// time, since a read that follows a write waits until the place of that write is known.
#[inline(always)]
pub fn scatter<C: Copy, T: Copy, P: Default>(
    codes: &[C],
    values: &[T],
    mut place: impl FnMut(C) -> P,
    mut write: impl FnMut(P, T),
) {
    let (codes, other_codes) = codes.as_chunks::<8>();
    let (values, other_values) = values.as_chunks::<8>();
    for (codes, values) in codes.iter().zip(values) {
        let mut places: [P; 8] = Default::default();
        for (slot, &code) in places.iter_mut().zip(codes) {
            *slot = place(code);
        }
        for (place, &value) in places.iter_mut().zip(values) {
            write(std::mem::take(place), value);
        }
    }
    for (&code, &value) in other_codes.iter().zip(other_values) {
        write(place(code), value);
    }
}

/// Takes the next free place of a run, in a counting sort.
#[inline(always)]
pub fn advance(next: &mut u32) -> usize {
    std::mem::replace(next, *next + 1) as usize
}

/// Starts loading `bytes` from `start` into the cache. The address need not be valid.
#[inline(always)]
pub fn prefetch<T>(start: *const T, bytes: usize) {
    #[cfg(target_arch = "x86_64")]
    for offset in (0..bytes).step_by(64) {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        // SAFETY: a prefetch never faults, and every x86-64 CPU has the instruction.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(start.cast::<i8>().wrapping_add(offset)) };
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = (start, bytes);
}
