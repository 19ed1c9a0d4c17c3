//! What the rows have shown, for the caller to judge what they mean.

use crate::ranking::ByClass;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Facts {
    pub outside_unit_range: bool,
    /// Whether some row of scores for several classes does not add up to one.
    pub sums_differ_from_one: bool,
    /// Whether a float would round some integer score.
    pub has_huge_integers: bool,
    /// Whether some scores were not bfloat16, which no dtype shows.
    pub has_other_than_bfloat16: bool,
    /// How many rows were ignored, or how many labels of multilabel rows.
    pub ignored: u64,
    /// The root of the sum of each class's squared weights.
    pub weight_norms: ByClass<f64>,
    /// Beside predicted labels: the extreme scores of the rows predicted to be each class.
    pub lowest: ByClass<f64>,
    pub highest: ByClass<f64>,
}

impl Default for Facts {
    fn default() -> Self {
        Self {
            outside_unit_range: false,
            sums_differ_from_one: false,
            has_huge_integers: false,
            has_other_than_bfloat16: false,
            ignored: 0,
            weight_norms: [0.0; 2],
            lowest: [f64::INFINITY; 2],
            highest: [f64::NEG_INFINITY; 2],
        }
    }
}

impl Facts {
    pub fn merge(&mut self, other: &Self) {
        self.outside_unit_range |= other.outside_unit_range;
        self.sums_differ_from_one |= other.sums_differ_from_one;
        self.has_huge_integers |= other.has_huge_integers;
        self.has_other_than_bfloat16 |= other.has_other_than_bfloat16;
        self.ignored += other.ignored;
        for class in 0..2 {
            if other.weight_norms[class] > 0.0 {
                self.weight_norms[class] =
                    self.weight_norms[class].hypot(other.weight_norms[class]);
            }
            self.lowest[class] = self.lowest[class].min(other.lowest[class]);
            self.highest[class] = self.highest[class].max(other.highest[class]);
        }
    }
}
