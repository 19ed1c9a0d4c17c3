//! Logarithms and exponentials in plain arithmetic, which vectorises where a call to the maths
//! library would not. Each is accurate to a few units in the last place.

use std::f64::consts::LOG2_E;

/// ln 2 in two parts. The first ends in zeros, so its product with an exponent is exact.
const LN_2_HIGH: f64 = f64::from_bits(0x3fe6_2e42_fee0_0000);
const LN_2_LOW: f64 = 1.908_214_929_270_587_7e-10;

/// Adding this rounds a float to an integer, which then stands in the low bits of the sum.
pub const ROUNDER: f64 = (3_u64 << 51) as f64;

const MANTISSA_BITS: u32 = 52;

/// A positive float's bits, continued below the normal range so that they stay about linear in its
/// logarithm. They are raised by a constant, which keeps them positive.
#[inline(always)]
fn log_bits(x: f64) -> u64 {
    match x < f64::MIN_POSITIVE {
        true => (x * (1_u64 << 54) as f64).to_bits(),
        false => x.to_bits().wrapping_add(54 << MANTISSA_BITS),
    }
}

/// `a / b` as `2^k * m / n`, exactly, with `m / n` between 2/3 and 3/2. Returns `(k, m, n)`.
#[inline(always)]
fn reduce(a: f64, b: f64) -> (f64, f64, f64) {
    // This keeps `k` positive, since AVX2 has no signed shift. It is shifted out of `m` again.
    const BIAS: u64 = 1 << (u64::BITS - MANTISSA_BITS);
    let (a, b) = (log_bits(a), log_bits(b));
    // Halved, or the difference of the largest and smallest float would overflow.
    let gap = (a >> 1).wrapping_sub(b >> 1);
    let k = gap.wrapping_add((2 * BIAS + 1) << (MANTISSA_BITS - 2)) >> (MANTISSA_BITS - 1);
    let n = b & ((1 << MANTISSA_BITS) - 1) | 1.0_f64.to_bits();
    let m = n
        .wrapping_add(a.wrapping_sub(b))
        .wrapping_sub(k << MANTISSA_BITS);
    let k = f64::from_bits(ROUNDER.to_bits() + k) - (ROUNDER + BIAS as f64);
    (k, f64::from_bits(m), f64::from_bits(n))
}

/// The cubic with these coefficients, lowest first. Longer polynomials are built from cubics, which
/// run side by side (Estrin's scheme).
#[inline(always)]
fn cubic(x: f64, [a, b, c, d]: [f64; 4]) -> f64 {
    (a + b * x) + (c + d * x) * (x * x)
}

/// `k ln 2 + ln((1 + s) / (1 - s))`, by the series `2 (s + s³/3 + s⁵/5 + …)`, for `|s| <= 0.2`.
#[inline(always)]
fn log_series(k: f64, s: f64) -> f64 {
    // These interpolate 2/3 + 2x/5 + 2x²/7 + … at the eight Chebyshev nodes of [0, 0.04], which is
    // as accurate as twelve terms of the series.
    const LOW: [f64; 4] = [
        0.666_666_666_666_666_6,
        0.400_000_000_000_078,
        0.285_714_285_673_391_9,
        0.222_222_230_378_072_43,
    ];
    const HIGH: [f64; 4] = [
        0.181_817_384_547_230_26,
        0.153_888_346_778_019_16,
        0.132_103_604_851_326_2,
        0.136_040_157_071_240_79,
    ];
    let x = s * s;
    let tail = s * x * (cubic(x, LOW) + cubic(x, HIGH) * ((x * x) * (x * x)));
    k * LN_2_HIGH + ((s + s) + (tail + k * LN_2_LOW))
}

/// `ln(a / b)` for positive, finite `a` and `b`. The quotient is never formed, so it can neither
/// overflow nor round to one.
#[inline(always)]
pub fn ln_ratio(a: f64, b: f64) -> f64 {
    let (k, m, n) = reduce(a, b);
    log_series(k, (m - n) / (m + n))
}

/// As [`ln_ratio`], where `a` and `b` were rounded but their `difference` was not.
#[inline(always)]
pub fn ln_close_ratio(a: f64, b: f64, difference: f64) -> f64 {
    let (k, m, n) = reduce(a, b);
    let (above, below) = match k == 0.0 {
        true => (0.5 * difference, 0.5 * a + 0.5 * b),
        false => (m - n, m + n),
    };
    log_series(k, above / below)
}

#[inline(always)]
pub fn ln_1p(x: f64) -> f64 {
    ln_close_ratio(1.0 + x, 1.0, x)
}

/// `(e^x, e^x - 1)`.
#[inline(always)]
pub fn exp_and_exp_m1(x: f64) -> (f64, f64) {
    // 1/2!, 1/3!, …
    const COEFFICIENTS: [[f64; 4]; 3] = {
        let (mut coefficients, mut factorial, mut index) = ([[0.0; 4]; 3], 1.0, 0);
        while index < 12 {
            factorial *= (index + 2) as f64;
            coefficients[index / 4][index % 4] = 1.0 / factorial;
            index += 1;
        }
        coefficients
    };
    // Beyond these the result is zero or infinite anyway.
    let x = x.clamp(-750.0, 750.0);
    let k = (x * LOG2_E + ROUNDER) - ROUNDER;
    let r = (x - k * LN_2_HIGH) - k * LN_2_LOW;
    let ([low, middle, high], fourth) = (COEFFICIENTS, (r * r) * (r * r));
    let series = cubic(r, low) + (cubic(r, middle) + cubic(r, high) * fourth) * fourth;
    let excess = r + r * r * series;
    // 2^k in two factors, since alone it may be out of range.
    let power =
        |k: f64| f64::from_bits((k + ROUNDER).to_bits().wrapping_add(1023) << MANTISSA_BITS);
    let half = (0.5 * k + ROUNDER) - ROUNDER;
    let (first, second) = (power(half), power(k - half));
    let exp = (1.0 + excess) * first * second;
    (exp, if k == 0.0 { excess } else { exp - 1.0 })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    #[test]
    fn logarithms_are_accurate_over_the_whole_range() {
        let random = &mut Random::new(2);
        let (tiny, small) = (f64::from_bits(1), f64::MIN_POSITIVE);
        let edges = [
            tiny,
            small.next_down(),
            small,
            1.0_f64.next_down(),
            1.0,
            1.5,
            f64::MAX,
        ];
        let any = random.vec(100_000, |r| {
            f64::from_bits((r.bits() % f64::MAX.to_bits()) >> r.pick(&[0, 0, 12, 40]))
        });
        let near_one = random.vec(100_000, |r| r.between(0.5, 2.0));
        for x in [&edges[..], &any, &near_one]
            .concat()
            .into_iter()
            .filter(|&x| x > 0.0)
        {
            assert_close(ln_ratio(x, 1.0), x.ln(), 1e-15, x);
            assert_close(ln_ratio(1.0, x), -x.ln(), 1e-15, x);
            let close = x * random.between(0.5, 1.0);
            if close > 0.0 {
                assert_close(ln_ratio(x, close), ((x - close) / close).ln_1p(), 1e-15, x);
            }
        }
        assert_close(
            ln_ratio(f64::MAX, tiny),
            f64::MAX.ln() - tiny.ln(),
            1e-15,
            "widest",
        );
        assert_close(
            ln_ratio(tiny, f64::MAX),
            tiny.ln() - f64::MAX.ln(),
            1e-15,
            "widest",
        );
        for x in random.vec(50_000, |r| {
            r.between(-60.0, -0.1).exp() * r.pick(&[-1.0, 1.0])
        }) {
            assert_close(ln_close_ratio(1.0 + x, 1.0, x), x.ln_1p(), 1e-15, x);
        }
    }

    #[test]
    fn exponentials_are_accurate_over_the_whole_range() {
        let random = &mut Random::new(3);
        let edges = [
            0.0,
            709.78,
            709.79,
            -745.0,
            -746.0,
            f64::MAX,
            f64::NEG_INFINITY,
            f64::NAN,
        ];
        let any = random.vec(200_000, |r| {
            r.between(-1.0, 1.0) * r.pick(&[760.0, 2.0, 1e-9, 1e-310])
        });
        for x in edges.into_iter().chain(any) {
            let (exp, exp_m1) = exp_and_exp_m1(x);
            // A subnormal result has few digits, and may be off by the last of them.
            if exp.to_bits().abs_diff(x.exp().to_bits()) > 1 {
                assert_close(exp, x.exp(), 1e-15, x);
            }
            assert_close(exp_m1, x.exp_m1(), 1e-15, x);
        }
    }
}
