//! From statistics to the values of metrics.

use super::sweeps::MAX_DRAWN_GROUPS;
use super::{
    Accumulator, Confusion, Fits, Keys, Lane, Plan, QueryScores, Scatter, Swept, Task, Totals,
};
use crate::fault::Result;
use crate::formulas::{Coefficient, Line, Outcomes, find_true_negatives};
use crate::intervals::{Basis, Draw};
use crate::metrics::{Bin, Classes, Interval, Requested, Stat, Stats, Sweep, Value};
use crate::ranking::{CurvePoints, RankStats};
use crate::sums::{Moments, Total};
use crate::{memory, parallel};

/// How to report the classes, and which of the plan's metrics.
#[derive(Clone, Default)]
pub struct Arrangement {
    /// The classes in the report's order, with `None` for one that never occurred.
    pub order: Vec<Option<usize>>,
    /// Which of those the averages cover. By default, those that occur.
    pub averaged: Option<Vec<bool>>,
    /// The place of a class that they never cover.
    pub ignored: Option<usize>,
    pub metrics: Vec<usize>,
}

/// One cell's statistics, as the formulas read them. It is filled again for each cell.
#[derive(Clone, Copy)]
pub(super) struct Cell<'a> {
    plan: &'a Plan,
    totals: &'a Totals,
    index: usize,
    output: usize,
    rows: f64,
    weight: f64,
    lists: &'a CellLists,
}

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

fn bins<'a>(plan: &Plan, totals: &'a Totals, cell: usize) -> impl Iterator<Item = Bin> + use<'a> {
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

    pub fn value(&self, metric: &Requested) -> f64 {
        let lacks_classes = metric.classes() == Classes::Two && self.lists.classes.len() != 2;
        if lacks_classes || (self.weight == 0.0 && !metric.is_count()) {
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
    fn write_classes(&self, metrics: &[&Requested], figures: &mut [f64]) {
        for (at, figures) in figures.chunks_mut(1 + metrics.len()).enumerate() {
            figures[0] = *self.lists.actual.get(at).unwrap_or(&self.weight);
            let slots = figures[1..].iter_mut().zip(metrics);
            slots.for_each(|(slot, metric)| *slot = self.of_class(metric, at));
        }
    }

    /// Given the metric's value.
    fn basis(&self, metric: &Requested, value: f64) -> Basis {
        match value.is_finite() && metric.interval() != Interval::None {
            true => metric.basis(self, value),
            false => Basis::UNKNOWN,
        }
    }

    pub fn draw(&self, metric: &Requested) -> Draw {
        let lacks_classes = metric.classes() == Classes::Two && self.lists.classes.len() != 2;
        Draw {
            value: self.value(metric),
            totals: if lacks_classes {
                [f64::NAN; 2]
            } else {
                metric.totals(self)
            },
        }
    }
}

/// The figures of a report, and what its tables and pictures need. Later updates leave it as it is.
pub struct Finished {
    /// For all rows and then for each group: its rows, its weight and each metric.
    pub figures: [Vec<f64>; 2],
    /// Likewise for each metric, if the plan has intervals.
    pub bases: [Vec<Basis>; 2],
    /// For all rows, and perhaps for each group: the weight of each class, label or output in the
    /// report's order, and its value of each metric that has one.
    pub classes: [Vec<f64>; 2],
    pub confusion: Option<Confusion>,
    /// In how many groups some of the classes have a curve and others have none.
    pub groups_lacking_curves: usize,
    pub bins: [Vec<Bin>; 2],
    /// Of the first sweep.
    pub curves: [Swept; 2],
    /// Those of all rows, and those of each group.
    pub queries: [Option<QueryScores>; 2],
    /// The names of queries that are text, as far as they were kept.
    pub query_names: Keys,
    /// The rows of a curve that has not been sketched yet.
    pub drawable: Option<Lane>,
    pub scatter: Scatter,
}

impl Accumulator {
    /// `swept` has the result of each job, if the lanes were swept elsewhere.
    pub fn finish(
        &mut self,
        arrangement: &Arrangement,
        swept: Option<Vec<Swept>>,
        fits: &Fits,
    ) -> Result<Finished> {
        let drawable = self.drawable_lane().filter(|_| swept.is_none()).cloned();
        let mut swept = swept.map_or_else(|| self.sweep(), Ok)?;
        let (overall, grouped) = swept.split_at_mut(self.plan.sweeps.len());
        let ([figures, classes], bases) = self.figures(false, overall, &fits[0], arrangement)?;
        let ([group_figures, group_classes], group_bases) =
            self.figures(true, grouped, &fits[1], arrangement)?;
        let groups_lacking_curves = grouped.first().map_or(0, |swept| {
            let lacks_some = |&group: &usize| {
                let curves = swept.table[group..].iter().step_by(self.groups());
                let mut are_whole = curves.map(|curve| !curve.weights.contains(&0.0));
                are_whole.clone().any(|own| own) && !are_whole.all(|own| own)
            };
            let has_several = swept.table.len() > self.groups();
            (0..if has_several { self.groups() } else { 0 })
                .filter(lacks_some)
                .count()
        });
        let curve = |swept: &mut [Swept], is_read: bool| {
            let mut curve = swept
                .first_mut()
                .filter(|_| is_read)
                .map(std::mem::take)
                .unwrap_or_default();
            curve.points.gains.sort_by_key(|&(series, _)| series);
            curve
        };
        let group_bins = (0..if self.plan.settings.calibration {
            self.groups()
        } else {
            0
        })
            .flat_map(|group| bins(&self.plan, &self.grouped, group));
        let queries = [&mut *overall, &mut *grouped].map(|swept| swept.first_mut()?.queries.take());
        Ok(Finished {
            query_names: if queries[0].is_some() {
                self.clusters.clone()
            } else {
                Keys::default()
            },
            queries,
            figures: [figures, group_figures],
            bases: [bases, group_bases],
            classes: [classes, group_classes],
            confusion: self.confusion(&arrangement.order)?,
            groups_lacking_curves,
            bins: [
                bins(&self.plan, &self.overall, 0).collect(),
                memory::try_collect(group_bins.map(Result::Ok))?,
            ],
            curves: [
                curve(overall, true),
                curve(
                    grouped,
                    self.plan.settings.gains > 0 || self.groups() <= MAX_DRAWN_GROUPS,
                ),
            ],
            drawable,
            scatter: self.scatter.clone(),
        })
    }

    /// Those of each cell and those of its classes, and the bases of any intervals.
    fn figures(
        &self,
        by_group: bool,
        swept: &[Swept],
        fits: &[Vec<Coefficient>; 2],
        arrangement: &Arrangement,
    ) -> Result<([Vec<f64>; 2], Vec<Basis>)> {
        const TASK_CELLS: usize = 2048;
        let ((totals, cells), plan) = (self.totals(by_group), &*self.plan);
        let of_queries = swept.first().and_then(|own| own.queries.as_ref());
        let metrics = arrangement
            .metrics
            .iter()
            .map(|&index| &plan.metrics[index]);
        let (width, base_width) = (
            2 + metrics.len(),
            metrics.len() * usize::from(plan.settings.intervals),
        );
        let mut bases = memory::zeroed(cells * base_width)?;
        let mut figures = memory::zeroed(cells * width)?;
        let is_amounts = plan.schema.task == Task::Amounts;
        let by_class = metrics
            .clone()
            .filter(|own| is_amounts || own.has_class_values());
        let by_class: Vec<&Requested> = by_class.collect();
        let class_width = match arrangement.order.len().max(plan.schema.outputs) {
            _ if by_group && !plan.settings.classes_by_group => 0,
            classes => classes * (1 + by_class.len()),
        };
        let mut classes = memory::zeroed(cells * class_width)?;
        let (mut rest, mut other_bases) = (&mut classes[..], &mut bases[..]);
        let tasks =
            parallel::ranges(0..cells, TASK_CELLS).zip(figures.chunks_mut(TASK_CELLS * width));
        let tasks = memory::collect(tasks.map(|(indices, figures)| {
            let classes = rest.split_off_mut(..indices.len() * class_width);
            let bases = other_bases.split_off_mut(..indices.len() * base_width);
            (
                indices,
                figures,
                classes.unwrap_or_default(),
                bases.unwrap_or_default(),
            )
        }))?;
        parallel::map_with(
            tasks.into_iter(),
            usize::MAX,
            |lists: &mut CellLists, (indices, figures, mut classes, mut bases)| {
                lists.curves.resize_with(swept.len(), Vec::new);
                for (index, figures) in indices.zip(figures.chunks_mut(width)) {
                    for (curves, swept) in lists.curves.iter_mut().zip(swept) {
                        curves.clear();
                        curves.extend(swept.table.iter().skip(index).step_by(cells));
                    }
                    lists.fits = fits
                        .each_ref()
                        .map(|own| own.get(index).copied().unwrap_or_default());
                    let mut cell = lists.read(plan, totals, index, self.classes(), arrangement);
                    cell.totals = of_queries.map_or(totals, |own| &own.totals);
                    let values = metrics.clone().map(|metric| cell.value(metric));
                    let found = [cell.rows, cell.weight].into_iter().chain(values);
                    figures
                        .iter_mut()
                        .zip(found)
                        .for_each(|(slot, figure)| *slot = figure);
                    let own = bases.split_off_mut(..base_width).unwrap_or_default();
                    for ((basis, metric), &value) in
                        own.iter_mut().zip(metrics.clone()).zip(&figures[2..])
                    {
                        *basis = cell.basis(metric, value);
                    }
                    cell.write_classes(
                        &by_class,
                        classes.split_off_mut(..class_width).unwrap_or_default(),
                    );
                }
                Ok(())
            },
        )?;
        Ok(([figures, classes], bases))
    }
}

impl Finished {
    /// The steps of the main curve, for drawing: of all rows, or of each group if they are few.
    pub fn sketch(&self, plan: &Plan, by_group: bool) -> Result<CurvePoints> {
        let groups = by_group.then(|| self.figures[1].len() / self.figures[0].len());
        match &self.drawable {
            Some(lane) if groups.is_none_or(|count| count <= MAX_DRAWN_GROUPS) => {
                lane.sketch(plan.sweeps[0].request, groups)
            }
            _ => Ok(self.curves[usize::from(by_group)].points.clone()),
        }
    }
}
