//! From a metric's statistics to the basis of its interval.

use super::{Average, Formula, Need, Ordered, Requested, Stat, Stats, Sweep, Value};
use crate::formulas::{self, OfQuery, Outcomes, divide};
use crate::intervals::{Basis, Model, Shape};
use crate::ranking::{ByClass, RankStats};

/// What kind of quantity a metric is, which settles how its interval is found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interval {
    /// A count, or an extreme, which no sample can bound.
    None,
    /// A share of some of the rows.
    Share,
    /// A harmonic mean of two shares.
    Harmonic,
    /// The mean recall of the classes.
    Recalls,
    /// Any other formula of all classes' outcomes.
    Table,
    Pairs,
    Precision,
    Separation,
    /// A mean of terms from 0 to 1.
    MeanShare,
    Mean,
    RootMean,
    Coefficient,
    /// Nothing but the bootstrap tells its spread.
    Other,
}

impl Requested {
    pub fn interval(&self) -> Interval {
        match self.average {
            Some(Average::Samples) => Interval::MeanShare,
            _ => self.metric.interval,
        }
    }

    /// The name of the method that needs no bootstrap, where rows are independent and equal.
    pub fn closed_form(&self, has_two_classes: bool) -> Option<&'static str> {
        let is_one_curve = has_two_classes && self.metric.parameter.is_none();
        match self.interval() {
            Interval::Share if self.average.is_none() => Some("wilson"),
            Interval::Recalls | Interval::Table | Interval::Separation if has_two_classes => {
                Some("mover")
            }
            Interval::Share | Interval::Harmonic | Interval::Recalls => Some("score"),
            Interval::Pairs | Interval::Precision if is_one_curve => Some("score"),
            Interval::MeanShare => self.mean_of().map(|_| "score"),
            Interval::Mean | Interval::RootMean => Some("moments"),
            Interval::Coefficient => Some("wald"),
            _ => None,
        }
    }

    /// The value whose squares and cubes tell its spread, if it is a plain mean.
    pub fn mean_of(&self) -> Option<Value> {
        let means = [Interval::MeanShare, Interval::Mean, Interval::RootMean];
        match self.needs()[..] {
            _ if !means.contains(&self.interval()) => None,
            [Need::Stat(Stat::Sum(Value::OfQuery(OfQuery::Auc, _))), ..] => None,
            [Need::Stat(Stat::Sum(value)), ..] => Some(value),
            _ => None,
        }
    }

    pub fn model(&self, has_two_classes: bool, has_probabilities: bool) -> Model {
        let shape = match (self.interval(), self.metric.formula) {
            (_, Formula::OfClasses(formula)) if has_two_classes => Shape::Table(formula),
            (Interval::Pairs, _) => Shape::Pairs,
            (Interval::Separation, _) => Shape::Separation,
            (Interval::Mean, _) => Shape::Mean,
            (Interval::Coefficient | Interval::Other, _) => Shape::Other,
            (Interval::RootMean, _) => Shape::RootMean,
            _ => Shape::Share,
        };
        let range = match self.mean_of() {
            Some(Value::Brier) if has_two_classes => [0.0, 1.0],
            Some(Value::Score) if has_probabilities => [0.0, 1.0],
            _ => self.metric.range,
        };
        Model { shape, range }
    }

    /// The basis of the metric's interval. Its sizes are weights, until [`Basis::resampled`] says
    /// how many rows those are worth.
    pub fn basis(&self, stats: &dyn Stats, estimate: f64) -> Basis {
        let totals = self.totals(stats);
        let share = Basis::of_share(estimate, totals[0]);
        let found = match self.interval() {
            Interval::Share if self.average.is_none() => share,
            Interval::Recalls | Interval::Table if stats.classes().len() == 2 => {
                let class = stats.positive();
                let rates = [formulas::fpr(class), formulas::recall(class)];
                of_table(rates.map(divide), totals)
            }
            Interval::Share | Interval::Harmonic | Interval::Recalls => {
                self.jackknife(stats, estimate)
            }
            Interval::Table => {
                // Chance agrees on many rows, and only the others can show a difference from it.
                let shares = stats.actual().iter().map(|own| own / totals[0]);
                let unlike: f64 = shares.map(|share| share * (1.0 - share)).sum();
                Basis::of_share(estimate.midpoint(1.0), 2.0 * totals[0] * unlike)
            }
            Interval::Separation => of_table(self.curves(stats)[0].separated_at, totals),
            Interval::Pairs | Interval::Precision => self.of_curves(stats, estimate),
            Interval::MeanShare | Interval::Mean | Interval::RootMean => {
                let sums = self.mean_of().and_then(|value| stats.power_sums(value));
                let mean = sums.map_or(share, |sums| Basis::of_mean(totals[0], sums));
                match self.interval() {
                    Interval::RootMean if estimate > 0.0 => Basis {
                        deviation: mean.deviation / (2.0 * estimate),
                        ..mean
                    },
                    _ => mean,
                }
            }
            Interval::Coefficient => Basis {
                deviation: self
                    .line()
                    .map_or(f64::NAN, |own| stats.fit(own).standard_error),
                ..share
            },
            Interval::Other | Interval::None => share,
        };
        Basis { estimate, ..found }
    }

    /// The weights that the sizes of its basis are in proportion to.
    pub fn totals(&self, stats: &dyn Stats) -> ByClass<f64> {
        let of_one_class = self.average.is_none() && stats.classes().len() == 2;
        match (self.interval(), self.metric.formula) {
            (Interval::Share, _) if self.average.is_none() => {
                [self.fraction(stats).map_or(f64::NAN, |(_, trials)| trials); 2]
            }
            (Interval::Harmonic, _) if of_one_class => [involved(stats.positive()); 2],
            (_, Formula::OfClasses(_)) if of_one_class => {
                [0, 1].map(|at| stats.classes()[at].actual())
            }
            (_, Formula::OfQuery(measure)) => [stats.sum(self.of_query(measure)[1]); 2],
            (Interval::Pairs | Interval::Precision | Interval::Separation, _) if of_one_class => {
                self.curves(stats)[0].weights
            }
            _ => [stats.weight(); 2],
        }
    }

    fn curves<'a>(&self, stats: &'a dyn Stats) -> &'a [RankStats] {
        stats.curves(self.own_sweep())
    }

    fn own_sweep(&self) -> Sweep {
        match self.metric.formula {
            Formula::OfCurve(_, sweep) => self.sweep(sweep),
            Formula::OfCurves(_, sweep) => sweep(),
            _ => unreachable!("only a metric of curves has a sweep"),
        }
    }

    fn of_curves(&self, stats: &dyn Stats, estimate: f64) -> Basis {
        type OfRanks = fn(&RankStats) -> f64;
        let (curves, sweep) = (self.curves(stats), self.own_sweep());
        let (formula, variance): (OfRanks, OfRanks) = match self.interval() {
            Interval::Pairs => (formulas::roc_auc, formulas::roc_auc_variance),
            _ => (
                formulas::average_precision,
                formulas::average_precision_variance,
            ),
        };
        let mut sides = [MeanOfShares::default(); 2];
        for (class, curve) in curves.iter().enumerate() {
            let mut sizes = match sweep.of {
                Ordered::BalancedScores => [stats.weight(), stats.actual()[class]],
                _ => curve.weights,
            };
            sizes[0] *= sweep.request.max_fpr.unwrap_or(1.0);
            if self.interval() == Interval::Precision {
                sizes[0] = sizes[1];
            }
            let weight = if self.average == Some(Average::Weighted) {
                sizes[1]
            } else {
                1.0
            };
            let value = if curves.len() == 1 && sweep.request.max_fpr.is_some() {
                estimate
            } else {
                formula(curve)
            };
            if !value.is_nan() {
                (0..2).for_each(|side| sides[side].add(value, sizes[side], weight));
            }
        }
        let [least, most] = self.metric.range;
        let sizes = sides.map(|side| side.trials());
        Basis {
            deviation: (most - least) * variance(&curves[0]).sqrt(),
            sizes,
            rarity: sides[0].events.min(sides[1].events) / sizes[0].min(sizes[1]),
            ..Basis::UNKNOWN
        }
    }

    /// The basis for one class or an average, from what leaving out one row of each outcome would
    /// change.
    fn jackknife(&self, stats: &dyn Stats, estimate: f64) -> Basis {
        /// In a larger class the bias is nothing, and rounding would swamp it.
        const MAX_BIASED: f64 = 1e5;
        let is_recalls = self.interval() == Interval::Recalls;
        let fraction = |class| match self.metric.formula {
            Formula::OfClass(formula) => formula(class, self.parameter),
            _ => formulas::recall(class),
        };
        // What a mistake of each kind adds to the denominator. The more, the fewer trials it has.
        let mistakes = [[1.0, 0.0], [0.0, 1.0]].map(|[fp, fn_]| Outcomes {
            fp,
            fn_,
            ..Outcomes::default()
        });
        let [first, second] = mistakes.map(|own| fraction(own).1);
        let (both, costlier) = (first + second, first.max(second));
        let weight = |class: Outcomes| match self.average {
            Some(Average::Weighted) => class.actual(),
            _ => f64::from(!is_recalls || class.actual() > 0.0),
        };
        let value = |class| Some(divide(fraction(class))).filter(|own| !own.is_nan());
        let excess = |class| weight(class) * (value(class).unwrap_or(0.0) - estimate);
        let covered = stats.classes().iter().zip(stats.averaged());
        let covered = covered.filter_map(|(&class, &is_in)| (is_in || is_recalls).then_some(class));
        let lone = match self.average {
            None if !is_recalls => Some(stats.positive()),
            Some(Average::Micro) => Some(Outcomes::pooled(covered.clone())),
            _ => None,
        };
        let (mut mean, mut whole) = (MeanOfShares::default(), 0.0);
        let (mut squares, mut sum, mut bias) = ([0.0; 3], 0.0, 0.0);
        for class in covered.filter(|_| lone.is_none()).chain(lone) {
            let cells = [class.tp, class.fp, class.fn_, class.tn];
            let changes = [0, 1, 2, 3].map(|at| {
                let (mut fewer, step) = (cells, (cells[at] * 1e-6).max(1.0));
                fewer[at] = (fewer[at] - step).max(0.0);
                let [tp, fp, fn_, tn] = fewer;
                (excess(Outcomes { tp, fp, fn_, tn }) - excess(class)) / step
            });
            // Every row is a true negative of nearly every class, which adds nothing to the spread.
            for at in 0..3 {
                squares[at] += cells[at] * (changes[at] - changes[3]).powi(2);
                sum += cells[at] * (changes[at] - changes[3]);
            }
            if involved(class) < MAX_BIASED {
                bias += cells
                    .iter()
                    .zip(changes)
                    .map(|(rows, own)| rows * own)
                    .sum::<f64>();
            }
            let trials = match self.interval() {
                Interval::Harmonic => involved(class) * both / (2.0 * costlier),
                _ => fraction(class).1 / both,
            };
            mean.add(value(class).unwrap_or(0.0), trials, weight(class));
            whole += weight(class);
        }
        let is_one_class = self.average.is_none() && !is_recalls;
        // A mistake counts against two classes. Which two is not known here, so this is the most
        // that they could add. For one class alone, they are different rows.
        let shared = if is_one_class {
            0.0
        } else {
            2.0 * (squares[1] * squares[2]).sqrt()
        };
        let variance = squares.iter().sum::<f64>() + shared - sum * sum / stats.weight();
        // Near 1, a harmonic mean moves by half a trial for each mistake.
        let trials = mean.trials()
            / if is_one_class {
                1.0 - estimate / 2.0
            } else {
                1.0
            };
        Basis {
            deviation: variance.max(0.0).sqrt() / whole,
            bias: if is_one_class { 0.0 } else { bias / whole },
            sizes: [trials; 2],
            rarity: mean.events / mean.trials(),
            ..Basis::UNKNOWN
        }
    }
}

/// The mean of the rows that are of a class, and of those that are predicted to be.
fn involved(class: Outcomes) -> f64 {
    class.actual().midpoint(class.predicted())
}

fn of_table([fpr, recall]: ByClass<f64>, sizes: ByClass<f64>) -> Basis {
    let events = |rate: f64, rows: f64| rate.min(1.0 - rate) * rows;
    Basis {
        sizes,
        rarity: events(fpr, sizes[0]).min(events(recall, sizes[1])) / sizes[0].min(sizes[1]),
        rates: [fpr, recall, sizes[1] / (sizes[0] + sizes[1])],
        ..Basis::UNKNOWN
    }
}

/// A weighted mean of shares that each have their own number of trials.
#[derive(Clone, Copy)]
struct MeanOfShares {
    weight: f64,
    variance: f64,
    /// The fewest rows that any share has on its rarer side.
    events: f64,
}

impl Default for MeanOfShares {
    fn default() -> Self {
        Self {
            weight: 0.0,
            variance: 0.0,
            events: f64::INFINITY,
        }
    }
}

impl MeanOfShares {
    fn add(&mut self, share: f64, trials: f64, weight: f64) {
        if trials > 0.0 && weight > 0.0 {
            self.weight += weight;
            self.variance += weight / trials * weight;
            self.events = self.events.min(trials * share.min(1.0 - share));
        }
    }

    /// How many trials would make one share as precise.
    fn trials(&self) -> f64 {
        self.weight / self.variance * self.weight
    }
}
