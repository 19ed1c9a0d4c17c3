//! The interval of a share, of a share of pairs, and of a mean.

use crate::ranking::ByClass;

/// A share of so many independent trials.
#[derive(Clone, Copy)]
pub(super) struct Trials {
    pub share: f64,
    count: f64,
}

impl Trials {
    pub fn new(share: f64, count: f64) -> Self {
        Self { share, count }
    }

    pub fn variance(&self) -> f64 {
        self.share * (1.0 - self.share) / self.count
    }

    /// Wilson's interval, for a variance of `factor` times the usual.
    pub fn ends(&self, z: f64, factor: f64) -> [f64; 2] {
        /// From one or two events, Wilson's lower end is too high once in six or in ten times.
        /// Half an event fewer gives the exact Poisson bound to within 3%.
        const FEW_EVENTS: f64 = 2.5;
        let count = self.count / factor;
        let near_end = |share: f64| {
            let is_few = share * count < FEW_EVENTS;
            lower_end(if is_few { share - 0.5 / count } else { share }, count, z)
        };
        match self.count > 0.0 {
            true => [near_end(self.share), 1.0 - near_end(1.0 - self.share)],
            false => [f64::NAN; 2],
        }
    }
}

/// The lesser `t` for which `(share - t)² = z² t (1 - t) / count`.
fn lower_end(share: f64, count: f64, z: f64) -> f64 {
    /// Beyond the 99% level, where small p-values are found, rare events are far from normal.
    /// Cornish and Fisher's term for their skewness then comes off.
    const FAR_Z: f64 = 2.6;
    let skew = (z * z - FAR_Z * FAR_Z).max(0.0) / 6.0 * (1.0 - 2.0 * share).max(0.0);
    let (share, pull) = (share - skew / count, z * z / count);
    // The product of the two roots is known, which spares this one a cancellation.
    let far = share + pull / 2.0 + (pull * (share * (1.0 - share) + pull / 4.0)).sqrt();
    if share <= 0.0 {
        0.0
    } else {
        share * share / far
    }
}

/// How many trials would make a share as precise as an AUC is. This is Hanley and McNeil's
/// variance, in Newcombe's form that treats both classes alike.
pub(super) fn pair_trials(auc: f64, [negatives, positives]: ByClass<f64>) -> f64 {
    let (others, spread) = (
        (negatives.midpoint(positives) - 1.0).max(0.0),
        auc * (1.0 - auc),
    );
    negatives * positives * (2.0 + spread) / (2.0 + spread + others * (1.0 + 2.0 * spread))
}

/// The least and the greatest AUC that have this one within `z` of their own deviations.
pub(super) fn pair_ends(auc: f64, sizes: ByClass<f64>, z: f64) -> [f64; 2] {
    const MAX_ROUNDS: usize = 40;
    // The trials hardly depend on the AUC, so a few rounds settle both.
    let (shares, mut ends) = ([auc, 1.0 - auc], [auc, 1.0 - auc]);
    for _ in 0..MAX_ROUNDS {
        let before = ends;
        ends = [0, 1].map(|side| lower_end(shares[side], pair_trials(ends[side], sizes), z));
        if (0..2).all(|side| (ends[side] - before[side]).abs() < 1e-12) {
            break;
        }
    }
    if sizes[0] * sizes[1] > 0.0 {
        [ends[0], 1.0 - ends[1]]
    } else {
        [f64::NAN; 2]
    }
}

/// How many deviations the interval of a mean reaches down and up.
///
/// Where terms are skewed, a mean further along their tail would have a larger variance, in
/// proportion to the skewness. The slopes scale that, towards the tail and away from it.
pub(super) fn skewed_reach(skewness: f64, [towards, away]: [f64; 2], t: f64) -> [f64; 2] {
    [-1.0, 1.0].map(|side: f64| {
        let slope = skewness * if side * skewness > 0.0 { towards } else { away };
        let shift = t * t * slope / 2.0;
        if side * shift < 0.0 {
            // The shorter root levels off as `t` grows. In this form it has no cancellation, and
            // each step is monotonic, so rounding never narrows an interval at a higher level.
            let half = slope.abs() / 2.0;
            side / (half + (half * half + 1.0 / (t * t)).sqrt())
        } else {
            side * (shift.abs() + t.hypot(shift))
        }
    })
}

/// Student's quantile at the level of the normal quantile `z`, by Wallace's approximation. At 95% it
/// is within 1% from six degrees of freedom, and errs wide below.
pub(super) fn student(z: f64, freedom: f64) -> f64 {
    match freedom {
        f64::INFINITY => z,
        _ => (freedom * (z * z / (freedom - 0.5)).min(100.0).exp_m1()).sqrt(),
    }
}
