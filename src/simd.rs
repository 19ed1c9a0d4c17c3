//! Run-time choice of vector instructions.
//!
//! Kernels are written once, as plain loops or over portable vectors, and [`vectorized!`] compiles
//! them for every instruction set. None uses fused multiply-add or depends on the vector width for
//! the order of its additions, so all levels give the same bits.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use fearless_simd::Level;

static LEVELS: LazyLock<Vec<(&'static str, Level)>> = LazyLock::new(detect);
static CHOSEN: AtomicUsize = AtomicUsize::new(0);

#[cfg(target_arch = "x86_64")]
fn detect() -> Vec<(&'static str, Level)> {
    let best = Level::new();
    [
        ("avx512", best.as_avx512().map(Level::Avx512)),
        ("avx2", best.as_avx2().map(Level::Avx2)),
        ("sse4.2", best.as_sse4_2().map(Level::Sse4_2)),
        ("sse2", best.as_sse2().map(Level::Sse2)),
    ]
    .into_iter()
    .filter_map(|(name, level)| Some((name, level?)))
    .collect()
}

#[cfg(not(target_arch = "x86_64"))]
fn detect() -> Vec<(&'static str, Level)> {
    vec![("native", Level::new())]
}

/// The levels that this CPU has, best first.
pub fn levels() -> Vec<&'static str> {
    LEVELS.iter().map(|&(name, _)| name).collect()
}

/// Makes every kernel use one of [`levels`], for tests and benchmarks. False if the CPU lacks it.
pub fn choose(name: &str) -> bool {
    let index = LEVELS.iter().position(|&(known, _)| known == name);
    index.map(|index| CHOSEN.store(index, Relaxed)).is_some()
}

#[inline]
pub fn level() -> Level {
    LEVELS[CHOSEN.load(Relaxed)].1
}

/// Evaluates an expression with the chosen instruction set enabled. Only code that is inlined into
/// it benefits, which is why the loops it calls are marked `#[inline(always)]`.
macro_rules! vectorized {
    ($simd:ident => $body:expr) => {
        fearless_simd::dispatch!($crate::simd::level(), $simd => $body)
    };
    ($body:expr) => {
        fearless_simd::dispatch!($crate::simd::level(), _simd => $body)
    };
}
pub(crate) use vectorized;
