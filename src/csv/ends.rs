//! Finds where cells end. Most are too short to repay a search of their own, so the separators and
//! line breaks of many are marked at once.

use fearless_simd::prelude::*;
use fearless_simd::u8x64;

use crate::simd::vectorized;

/// This many words of marks, or 2 KiB of text, are found at a time.
const WORDS: usize = 32;
const WORD_BYTES: usize = 64;

pub struct Ends<'a> {
    bytes: &'a [u8],
    separator: u8,
    /// A bit for each byte of a stretch, which starts at so many words into the text.
    marks: [u64; WORDS],
    first_word: usize,
}

impl<'a> Ends<'a> {
    pub fn new(bytes: &'a [u8], separator: u8) -> Self {
        Self {
            bytes,
            separator,
            marks: [0; WORDS],
            first_word: usize::MAX - WORDS,
        }
    }

    /// The first separator or line break from `at` on, or else the end of the text.
    #[inline(always)]
    pub fn next(&mut self, at: usize) -> usize {
        let (mut word, mut passed) = (at / WORD_BYTES, at % WORD_BYTES);
        loop {
            if word.wrapping_sub(self.first_word) >= WORDS {
                self.mark(word);
            }
            let marks = self.marks[(word - self.first_word) % WORDS] >> passed;
            if marks != 0 {
                return word * WORD_BYTES + passed + marks.trailing_zeros() as usize;
            }
            (word, passed) = (word + 1, 0);
        }
    }

    #[inline(never)]
    fn mark(&mut self, first_word: usize) {
        let (whole, rest) = self.bytes[first_word * WORD_BYTES..].as_chunks::<WORD_BYTES>();
        let (mut last, separator) = ([b'\n'; WORD_BYTES], self.separator);
        last[..rest.len()].copy_from_slice(rest);
        vectorized!(simd => for (marks, bytes) in self.marks.iter_mut().zip(whole.iter().chain([&last])) {
            let bytes = u8x64::from_slice(simd, bytes);
            *marks = (bytes.simd_eq(separator) | bytes.simd_eq(b'\n') | bytes.simd_eq(b'\r')).to_bitmask();
        });
        self.first_word = first_word;
    }
}
