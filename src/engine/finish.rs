//! Finishes an accumulator: sweeps its lanes, and works out the figures of every cell.

use super::cell::{CellLists, bins};
use super::sweeps::MAX_DRAWN_GROUPS;
use super::{Accumulator, Confusion, Fits, Keys, Lane, Plan, QueryScores, Scatter, Swept, Task};
use crate::fault::Result;
use crate::formulas::Coefficient;
use crate::intervals::Basis;
use crate::metrics::{Bin, Requested};
use crate::ranking::CurvePoints;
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

/// The figures of a report, and what its tables and pictures need. Later updates leave it as it is.
pub struct Finished {
    /// For all rows and then for each group: its rows, its weight and each metric.
    pub figures: [Vec<f64>; 2],
    /// For all rows and then for each group: the basis of each metric, if the plan has intervals.
    pub bases: [Vec<Basis>; 2],
    /// For all rows, and perhaps for each group: the weight of each class, label or output in the
    /// report's order, and its value of each metric that has one.
    pub classes: [Vec<f64>; 2],
    pub confusion: Option<Confusion>,
    /// In how many groups some of the classes have a curve and others have none.
    pub groups_lacking_curves: usize,
    pub bins: [Vec<Bin>; 2],
    /// The result of the first sweep, for all rows and by group.
    pub curves: [Swept; 2],
    /// The scores of the queries, for all rows and by group.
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

    /// Returns the figures of each cell, the figures of its classes, and the bases of any
    /// intervals.
    fn figures(
        &self,
        by_group: bool,
        swept: &[Swept],
        fits: &[Vec<Coefficient>; 2],
        arrangement: &Arrangement,
    ) -> Result<([Vec<f64>; 2], Vec<Basis>)> {
        /// The fewest cells worth handing to another thread.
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
