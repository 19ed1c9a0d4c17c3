//! Large allocations that may fail, and hints to the memory system.

use bytemuck::Zeroable;

use crate::fault::{Fault, Result};

/// A vector of zeros. The system maps a large one lazily, so untouched parts cost nothing.
pub fn zeroed<T: Zeroable>(len: usize) -> Result<Vec<T>> {
    let bytes = len.saturating_mul(size_of::<T>());
    let mut values = bytemuck::try_zeroed_vec(len).map_err(|()| Fault::OutOfMemory { bytes })?;
    ask_for_huge_pages(&mut values);
    Ok(values)
}

/// Grows scratch space to at least `len` elements, discarding its contents.
pub fn reserve<T: Zeroable>(scratch: &mut Vec<T>, len: usize) -> Result<()> {
    if scratch.len() < len {
        // Grow by a quarter at least, or slowly rising requests would each allocate.
        let len = len.max(std::mem::take(scratch).len() / 4 * 5);
        *scratch = zeroed(len)?;
    }
    Ok(())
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
