//! The statistics of one cell, as the formulas read them. A cell is all rows, a group or a
//! resample.

use super::{Arrangement, Plan, Task, Totals};
use crate::formulas::{Coefficient, Line, Outcomes, find_true_negatives};
use crate::intervals::{Basis, Draw};
use crate::metrics::{Bin, Classes, Interval, Requested, Stat, Stats, Sweep, Value};
use crate::ranking::RankStats;
use crate::sums::{Moments, Total};

/// One cell's totals, with the lists that were read from them.
#[derive(Clone, Copy)]
pub(super) struct Cell<'a> {
    plan: &'a Plan,
    pub totals: &'a Totals,
    index: usize,
    output: usize,
    pub rows: f64,
    pub weight: f64,
    lists: &'a CellLists,
}

/// Working space that is filled again for each cell.
#[derive(Default)]
pub(super) struct CellLists {
    classes: Vec<Outcomes>,
    averaged: Vec<bool>,
    actual: Vec<f64>,
    pub bins: Vec<Bin>,
    /// For each of the plan's sweeps.
    pub curves: Vec<Vec<RankStats>>,
    /// For each [`Line`].
    pub fits: [Coefficient; 2],
}

impl CellLists {
    /// Reads a cell of some totals. Its `curves` and `fits` must have been filled.
    #[inline]
    pub fn read<'a>(
        &'a mut self,
        plan: &'a Plan,
        totals: &'a Totals,
        index: usize,
        classes: usize,
        arrangement: &Arrangement,
    ) -> Cell<'a> {
        self.classes.clear();
        self.averaged.clear();
        self.actual.clear();
        for &class in &arrangement.order {
            self.actual
                .push(class.map_or(0.0, |class| totals.actual_of(index, class)));
            let ([tp, fp, fn_], occurs) = class
                .and_then(|class| totals.counts(index, class))
                .unwrap_or_default();
            self.classes.push(Outcomes {
                tp,
                fp,
                fn_,
                tn: 0.0,
            });
            self.averaged.push(occurs);
        }
        if plan.schema.is_multilabel() {
            let labels = self.classes.iter_mut().enumerate();
            labels.for_each(|(label, own)| *own = totals.outcomes(index, label));
            // A label that was ignored in every row has nothing to average.
            let labels = self.averaged.iter_mut().zip(&self.classes);
            labels.for_each(|(is_in, own)| *is_in = own.actual() + own.fp + own.tn > 0.0);
        } else {
            find_true_negatives(&mut self.classes);
        }
        if let Some(averaged) = &arrangement.averaged {
            self.averaged.clone_from(averaged);
        }
        if let Some(ignored) = arrangement.ignored.and_then(|at| self.averaged.get_mut(at)) {
            *ignored = false;
        }
        self.bins.clear();
        self.bins.extend(bins(plan, totals, index));
        Cell {
            plan,
            totals,
            index,
            output: 0,
            rows: totals.rows(index, classes),
            weight: totals.weight(index, classes),
            lists: self,
        }
    }
}

pub(super) fn bins<'a>(
    plan: &Plan,
    totals: &'a Totals,
    cell: usize,
) -> impl Iterator<Item = Bin> + use<'a> {
    let is_low = plan
        .schema
        .scoring
        .is_some_and(|scoring| scoring.low_is_positive);
    let slots = totals
        .slots(Stat::Bins, cell)
        .unwrap_or_default()
        .as_chunks()
        .0;
    slots.iter().map(move |slots: &[Total; 3]| {
        let [weight, positives, scores] = slots.map(Total::value);
        Bin {
            weight,
            positives,
            expected: if is_low { weight - scores } else { scores },
        }
    })
}

impl Stats for Cell<'_> {
    fn total(&self, stat: Stat) -> f64 {
        let implied = || {
            self.slots(Stat::LargestError)
                .filter(|_| stat == Stat::AnyError)
        };
        self.slots(stat)
            .or_else(implied)
            .expect("a metric needs it")[0]
            .value()
    }

    fn weight(&self) -> f64 {
        self.weight
    }

    fn moments(&self, value: Value, power: f64) -> Moments {
        let slots = self.slots(Stat::Moments(value, power));
        bytemuck::cast_slice(slots.expect("a metric needs them"))[0]
    }

    fn classes(&self) -> &[Outcomes] {
        &self.lists.classes
    }

    fn averaged(&self) -> &[bool] {
        &self.lists.averaged
    }

    fn actual(&self) -> &[f64] {
        &self.lists.actual
    }

    fn bins(&self) -> &[Bin] {
        &self.lists.bins
    }

    fn curves(&self, sweep: Sweep) -> &[RankStats] {
        let index = self.plan.sweeps.iter().position(|own| own.suits(&sweep));
        &self.lists.curves[index.expect("a metric needs it")][self.output..]
    }

    fn fit(&self, line: Line) -> Coefficient {
        self.lists.fits[line as usize]
    }

    fn power_sums(&self, value: Value) -> Option<[f64; 3]> {
        let powers = self.slots(Stat::Powers(value))?;
        Some([self.sum(value), powers[0].value(), powers[1].value()])
    }
}

impl Cell<'_> {
    fn slots(&self, stat: Stat) -> Option<&[Total]> {
        self.totals.slots_of(self.output, stat, self.index)
    }

    /// Whether the metric is for two classes, and the cell has some other number.
    fn lacks_classes(&self, metric: &Requested) -> bool {
        metric.classes() == Classes::Two && self.lists.classes.len() != 2
    }

    pub fn value(&self, metric: &Requested) -> f64 {
        if self.lacks_classes(metric) || (self.weight == 0.0 && !metric.is_count()) {
            return f64::NAN;
        }
        match self.plan.schema.outputs {
            1 => metric.value(self),
            count => metric.of_outputs((0..count).map(|output| self.of_class(metric, output))),
        }
    }

    /// A metric's value for one class, label or output.
    fn of_class(&self, metric: &Requested, at: usize) -> f64 {
        match self.plan.schema.task {
            _ if self.weight == 0.0 => f64::NAN,
            Task::Amounts => metric.value(&Self {
                output: at,
                ..*self
            }),
            _ => metric.of_class(self, at),
        }
    }

    /// For each class, label or output: its weight, and then each metric.
    pub fn write_classes(&self, metrics: &[&Requested], figures: &mut [f64]) {
        for (at, figures) in figures.chunks_mut(1 + metrics.len()).enumerate() {
            figures[0] = *self.lists.actual.get(at).unwrap_or(&self.weight);
            let slots = figures[1..].iter_mut().zip(metrics);
            slots.for_each(|(slot, metric)| *slot = self.of_class(metric, at));
        }
    }

    /// The basis of a metric's interval, given the metric's value.
    pub fn basis(&self, metric: &Requested, value: f64) -> Basis {
        match value.is_finite() && metric.interval() != Interval::None {
            true => metric.basis(self, value),
            false => Basis::UNKNOWN,
        }
    }

    pub fn draw(&self, metric: &Requested) -> Draw {
        Draw {
            value: self.value(metric),
            totals: if self.lacks_classes(metric) {
                [f64::NAN; 2]
            } else {
                metric.totals(self)
            },
        }
    }
}
