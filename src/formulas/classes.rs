//! Formulas over the counts of predicted against true classes.

use super::{Fraction, class_mean, divide};
use crate::sums::total;

/// One class against the rest.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Outcomes {
    pub tp: f64,
    pub fp: f64,
    pub fn_: f64,
    pub tn: f64,
}

impl Outcomes {
    pub fn actual(self) -> f64 {
        self.tp + self.fn_
    }

    pub fn predicted(self) -> f64 {
        self.tp + self.fp
    }

    /// The outcomes of the rest against this class.
    pub fn mirrored(self) -> Self {
        Self {
            tp: self.tn,
            fp: self.fn_,
            fn_: self.fp,
            tn: self.tp,
        }
    }

    fn map(self, scale: impl Fn(f64) -> f64) -> Self {
        Self {
            tp: scale(self.tp),
            fp: scale(self.fp),
            fn_: scale(self.fn_),
            tn: scale(self.tn),
        }
    }

    /// The counts of several classes added up, as a micro average reads them.
    pub fn pooled(classes: impl Iterator<Item = Self> + Clone) -> Self {
        let sum = |part: fn(Self) -> f64| total(classes.clone().map(part));
        Self {
            tp: sum(|class| class.tp),
            fp: sum(|class| class.fp),
            fn_: sum(|class| class.fn_),
            tn: sum(|class| class.tn),
        }
    }
}

pub fn precision(class: Outcomes) -> Fraction {
    (class.tp, class.predicted())
}

pub fn recall(class: Outcomes) -> Fraction {
    (class.tp, class.actual())
}

pub fn specificity(class: Outcomes) -> Fraction {
    recall(class.mirrored())
}

pub fn npv(class: Outcomes) -> Fraction {
    precision(class.mirrored())
}

pub fn fpr(class: Outcomes) -> Fraction {
    (class.fp, class.fp + class.tn)
}

pub fn f1(class: Outcomes) -> Fraction {
    (class.tp, class.tp + (class.fp + class.fn_) * 0.5)
}

pub fn f_beta(class: Outcomes, beta: f64) -> Fraction {
    // Beyond this the result equals the recall in every digit, and the square could soon overflow.
    if beta > 1e50 {
        return recall(class);
    }
    let hits = (1.0 + beta * beta) * class.tp;
    (hits, hits + beta * beta * class.fn_ + class.fp)
}

pub fn jaccard(class: Outcomes) -> Fraction {
    (class.tp, class.tp + class.fp + class.fn_)
}

pub fn youden(class: Outcomes) -> f64 {
    divide(recall(class)) - divide(fpr(class))
}

pub fn lr_positive(class: Outcomes) -> f64 {
    divide((divide(recall(class)), divide(fpr(class))))
}

pub fn lr_negative(class: Outcomes) -> f64 {
    divide((divide(fpr(class.mirrored())), divide(specificity(class))))
}

pub fn accuracy(classes: &[Outcomes]) -> Fraction {
    recall(Outcomes::pooled(classes.iter().copied()))
}

pub fn error_rate(classes: &[Outcomes]) -> Fraction {
    let all = Outcomes::pooled(classes.iter().copied());
    (all.fn_, all.actual())
}

/// The mean recall of the classes that occur in the truth.
pub fn balanced_accuracy(classes: &[Outcomes]) -> f64 {
    class_mean(classes.iter().map(|&class| (divide(recall(class)), 1.0)))
}

/// The correlation of true and predicted class, or NaN if either is constant.
pub fn matthews(classes: &[Outcomes]) -> f64 {
    let classes = rescaled(classes);
    let actual = classes.clone().map(Outcomes::actual);
    let predicted = classes.clone().map(Outcomes::predicted);
    let others = classes.zip(rest(actual.clone()));
    let covariance =
        total(others.map(|(class, others)| class.tp * (others - class.fp) - class.fp * class.fn_));
    let variances = mismatch(actual.clone(), actual) * mismatch(predicted.clone(), predicted);
    divide((covariance, variances.sqrt()))
}

/// One less the ratio of disagreement to that expected by chance, or NaN if none is expected.
pub fn kappa(classes: &[Outcomes]) -> f64 {
    let classes = rescaled(classes);
    let predicted = classes.clone().map(Outcomes::predicted);
    let wrong = total(classes.clone().map(|class| class.fn_));
    let expected = mismatch(classes.map(Outcomes::actual), predicted.clone());
    1.0 - divide((wrong * total(predicted), expected))
}

/// Sets each class's `tn` from the other counts of all classes: the rows of the other classes that
/// were not taken for it.
pub fn find_true_negatives(classes: &mut [Outcomes]) {
    if let [first, second] = classes {
        (first.tn, second.tn) = (second.tp, first.tp);
        return;
    }
    let right = Rest::of(classes.iter().map(|class| class.tp));
    let wrong = Rest::of(classes.iter().map(|class| class.fn_));
    for class in classes {
        class.tn = right.without(class.tp) + (wrong.without(class.fn_) - class.fp).max(0.0);
    }
}

/// Counts scaled to a total near 1, so that their products stay in range. The factor is a power of
/// two, which rounds nothing.
fn rescaled(classes: &[Outcomes]) -> impl Iterator<Item = Outcomes> + Clone {
    let whole = total(classes.iter().map(|class| class.actual())).abs();
    let power = f64::from_bits(whole.to_bits() & f64::INFINITY.to_bits()).max(f64::MIN_POSITIVE);
    classes
        .iter()
        .map(move |class| class.map(|count| count / power))
}

/// The weight of the pairs, one from each side, whose classes differ.
fn mismatch(first: impl Iterator<Item = f64>, second: impl Iterator<Item = f64> + Clone) -> f64 {
    total(first.zip(rest(second)).map(|(own, others)| own * others))
}

/// For each class, the total of the others.
pub fn rest(totals: impl Iterator<Item = f64> + Clone) -> impl Iterator<Item = f64> {
    let rest = Rest::of(totals.clone());
    totals.map(move |own| rest.without(own))
}

/// Subtracting a dominant class from the whole would lose the others, so they are added up too.
struct Rest {
    whole: f64,
    minority: f64,
}

impl Rest {
    fn of(totals: impl Iterator<Item = f64> + Clone) -> Self {
        let whole = total(totals.clone());
        let none_is_negative = totals.clone().all(|own| own >= 0.0);
        let minority = total(totals.filter(|&own| own <= whole / 2.0));
        Self {
            whole,
            minority: if none_is_negative { minority } else { f64::NAN },
        }
    }

    fn without(&self, own: f64) -> f64 {
        match own > self.whole / 2.0 && !self.minority.is_nan() {
            true => self.minority,
            false => self.whole - own,
        }
    }
}
