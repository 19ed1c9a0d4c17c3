//! The intervals of formulas of two classes, from those of their rates.

use super::Basis;
use super::shapes::Trials;
use crate::formulas::{Outcomes, youden};

impl Basis {
    /// Of the widest gap between the two rates, and how much of that gap may be luck.
    pub(super) fn separation_ends(&self, z: f64) -> ([f64; 2], f64) {
        let ends = |fpr: f64, recall: f64| {
            let rates = [fpr, recall, self.rates[2]];
            Self { rates, ..*self }.table_ends(|classes| youden(classes[1]), false, z)
        };
        let (gap, [fpr, recall, _]) = (self.estimate, self.rates);
        let ([low, high], deviation) = match recall >= fpr {
            true => ends(fpr, recall),
            false => ends(1.0 - fpr, 1.0 - recall),
        };
        // Few rows may have picked a cutoff at one end, where the rates vary less than at the best.
        let ([_, midway], _) = ends(0.5 - gap / 2.0, 0.5 + gap / 2.0);
        let high = high + self.doubt(self.fewest()) * (midway - high).max(0.0);
        // Near its peak the gap falls as a parabola while the noise wanders as a random walk, which
        // gives these powers. The factor is from simulation.
        (
            [low, high],
            1.5 * deviation * (deviation / gap).min(1.0).cbrt(),
        )
    }

    /// The method of variance estimates recovery (MOVER): each rate in turn goes to the ends of its
    /// own interval, and the moves add up as independent errors do. Also the standard deviation.
    pub(super) fn table_ends(
        &self,
        formula: fn(&[Outcomes]) -> f64,
        is_ratio: bool,
        z: f64,
    ) -> ([f64; 2], f64) {
        const SMALL: f64 = 1e-4;
        let [negatives, positives] = self.sizes;
        let counted = Trials::new(positives / (negatives + positives), negatives + positives);
        let [fpr, recall, prevalence] = self.rates;
        let trials = [
            Trials::new(fpr, negatives),
            Trials::new(recall, positives),
            counted,
        ];
        // Weights change the odds of the classes, but not how well those are known.
        let weights = [(1.0 - prevalence) / negatives, prevalence / positives];
        let value = |[fpr, recall, share]: [f64; 3]| {
            let [negatives, positives] = [(1.0 - share) * weights[0], share * weights[1]];
            let class = Outcomes {
                tp: recall * positives,
                fp: fpr * negatives,
                fn_: (1.0 - recall) * positives,
                tn: (1.0 - fpr) * negatives,
            };
            formula(&[class.mirrored(), class])
        };
        let rates = trials.map(|own| own.share);
        let centre = value(rates);
        let combined = |ends: &dyn Fn(&Trials) -> [f64; 2], in_logs: bool| {
            let mut reach = [0.0_f64; 2];
            for (at, own) in trials.iter().enumerate() {
                for end in ends(own) {
                    let moved = value(std::array::from_fn(
                        |i| if i == at { end } else { rates[i] },
                    ));
                    // A ratio is undefined where it has grown without bound.
                    let moved = if is_ratio && moved.is_nan() {
                        f64::INFINITY
                    } else {
                        moved
                    };
                    let gap = if in_logs {
                        (moved / centre).ln()
                    } else {
                        moved - centre
                    };
                    let side = &mut reach[usize::from(gap > 0.0)];
                    *side = side.hypot(if gap.is_nan() { 0.0 } else { gap });
                }
            }
            reach
        };
        let nudged =
            |own: &Trials| [-SMALL, SMALL].map(|by| own.share + by * own.variance().sqrt());
        let deviation = combined(&nudged, false)[1] / SMALL;
        let factor = self.variance_factor(deviation * deviation, self.fewest(), z);
        let in_logs = is_ratio && centre > 0.0;
        let [down, up] = combined(&|own| own.ends(z, factor), in_logs);
        let ends = match in_logs {
            true => [centre * (-down).exp(), centre * up.exp()],
            false => [centre - down, centre + up],
        };
        // One rate may matter only once another has moved, so they also all move together.
        let corners = trials.map(|own| own.ends(z / 3.0_f64.sqrt(), factor));
        let corners = (0..8).map(|corner| value([0, 1, 2].map(|at| corners[at][corner >> at & 1])));
        let ends = corners.fold(ends, |[low, high], own| [low.min(own), high.max(own)]);
        (ends, deviation * factor.sqrt())
    }
}
