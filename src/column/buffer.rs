//! Stack space for one block of converted values.

use std::mem::MaybeUninit;

/// Rows that a kernel handles at a time. A few blocks of 8-byte values fit in any L1 cache.
pub const BLOCK: usize = 1024;

/// Left uninitialised: clearing it would double the time of a small call.
#[repr(align(64))]
pub struct Buffer<T>([MaybeUninit<T>; BLOCK]);

impl<T: Copy> Default for Buffer<T> {
    #[inline(always)]
    fn default() -> Self {
        Self([const { MaybeUninit::uninit() }; BLOCK])
    }
}

impl<T: Copy> Buffer<T> {
    /// Stores up to a block of values.
    #[inline(always)]
    pub fn fill(&mut self, values: impl Iterator<Item = T>) -> &mut [T] {
        let mut len = 0;
        for (slot, value) in self.0.iter_mut().zip(values) {
            slot.write(value);
            len += 1;
        }
        // SAFETY: the loop wrote the first `len` slots.
        unsafe { self.0[..len].assume_init_mut() }
    }

    /// Stores the `run` of values for each item and then the `rest`, up to a block.
    #[inline(always)]
    pub fn fill_in_runs<I, const N: usize>(
        &mut self,
        items: &[I],
        run: impl Fn(&I) -> [T; N],
        rest: impl Iterator<Item = T>,
    ) -> &mut [T] {
        let mut len = 0;
        for (slots, item) in self.0.as_chunks_mut::<N>().0.iter_mut().zip(items) {
            slots.write_copy_of_slice(&run(item));
            len += N;
        }
        for (slot, value) in self.0[len..].iter_mut().zip(rest) {
            slot.write(value);
            len += 1;
        }
        // SAFETY: the loops wrote the first `len` slots.
        unsafe { self.0[..len].assume_init_mut() }
    }

    /// Stores a function of each pair, up to a block. Unlike a closure inside an iterator, a long
    /// `formula` is sure to be inlined here.
    #[inline(always)]
    pub fn fill_pairwise(
        &mut self,
        a: &[f64],
        b: &[f64],
        formula: impl Fn(f64, f64) -> T,
    ) -> &mut [T] {
        let len = a.len().min(b.len()).min(BLOCK);
        for index in 0..len {
            self.0[index].write(formula(a[index], b[index]));
        }
        // SAFETY: the loop wrote the first `len` slots.
        unsafe { self.0[..len].assume_init_mut() }
    }
}
