//! The summary of a pass over true and predicted labels.

/// One class against the rest. Counts are floats, since rows may be weighted; they are exact up to
/// 2^53.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ClassCounts {
    pub true_positives: f64,
    pub false_positives: f64,
    pub false_negatives: f64,
}

/// The positions of a true and a predicted label, and the weight of the rows that have both.
pub type Pair = (u32, u32, f64);

#[derive(Clone, Debug, PartialEq)]
pub struct Counts {
    /// The labels that occur, in rising order, even if only in rows of zero weight.
    pub labels: Vec<i64>,
    /// One for each label.
    pub classes: Vec<ClassCounts>,
    /// The cells of the confusion matrix that are not zero, row by row. Empty unless asked for.
    pub pairs: Vec<Pair>,
}

impl Counts {
    /// The weight of the rows that were predicted correctly, and of those that were not.
    pub fn right_and_wrong(&self) -> (f64, f64) {
        let sum = |part: fn(&ClassCounts) -> f64| crate::sums::total(self.classes.iter().map(part));
        (
            sum(|class| class.true_positives),
            sum(|class| class.false_negatives),
        )
    }
}
