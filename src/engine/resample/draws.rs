//! The random draws of one resample, which become a weight for each row.

use rand_distr::{Binomial, Distribution};
use rand_xoshiro::SplitMix64;
use rand_xoshiro::rand_core::SeedableRng;

use super::{Group, Resampler, Scratch};
use crate::column::{Buffer, blocks};
use crate::fault::Result;
use crate::memory;
use crate::simd::vectorized;

impl Resampler {
    /// Sets the weights of a resample.
    pub(super) fn draw(
        &self,
        group: &Group,
        stream: u64,
        Scratch { draws, weights, .. }: &mut Scratch,
    ) -> Result<()> {
        weights.clear();
        memory::reserve(weights, group.rows.len())?;
        let own_weights = self
            .rows
            .weights
            .get(group.rows.clone())
            .unwrap_or_default();
        if let (Some(counts), []) = (
            self.rows.counts.get(group.rows.clone()),
            &group.clusters[..],
        ) {
            let drawn = multinomial(counts, group.units as u64, stream);
            let rows = drawn.zip(counts.iter().zip(own_weights));
            weights.extend(rows.map(|(drawn, (count, weight))| drawn as f64 * (weight / count)));
            return Ok(());
        }
        draws.clear();
        memory::reserve(draws, group.units)?;
        draws.resize(group.units, 0);
        let mut buffer = Buffer::default();
        for numbers in blocks(0..group.units) {
            let drawn = vectorized!(buffer.fill(numbers.map(|number| draw_unit(
                stream,
                number as u64,
                group.units as u32
            ))));
            drawn.iter().for_each(|&unit| draws[unit as usize] += 1);
        }
        vectorized!({
            match &group.clusters[..] {
                [] => weights.extend(draws.iter().map(|&count| f64::from(count))),
                clusters => weights.extend(
                    clusters
                        .iter()
                        .map(|&cluster| f64::from(draws[cluster as usize])),
                ),
            }
            weights
                .iter_mut()
                .zip(own_weights)
                .for_each(|(weight, own)| *weight *= own);
        });
        Ok(())
    }
}

/// How often each row is drawn in `all` draws, where a row stands for as many rows as its count.
fn multinomial(counts: &[f64], all: u64, stream: u64) -> impl Iterator<Item = u64> {
    let (mut random, mut draws, mut rest) = (SplitMix64::seed_from_u64(stream), all, all as f64);
    counts.iter().map(move |count| {
        let law = Binomial::new(draws, (count / rest).clamp(0.0, 1.0));
        let drawn = law.map_or(0, |law| law.sample(&mut random));
        (draws, rest) = (draws - drawn, rest - count);
        drawn
    })
}

/// The output function of the SplitMix64 generator, with its published constants.
#[inline(always)]
pub(super) fn mix(state: u64) -> u64 {
    let mixed = (state ^ state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    mixed ^ mixed >> 31
}

/// One draw of a stream: `random * units / 2^64`, in two halves so that it vectorises.
#[inline(always)]
fn draw_unit(stream: u64, number: u64, units: u32) -> u32 {
    /// The step between two states of SplitMix64.
    const INCREMENT: u64 = 0x9e37_79b9_7f4a_7c15;
    let random = mix(stream.wrapping_add(number.wrapping_mul(INCREMENT)));
    let scaled = |half: u64| u64::from(half as u32) * u64::from(units);
    ((scaled(random >> 32) + (scaled(random) >> 32)) >> 32) as u32
}
