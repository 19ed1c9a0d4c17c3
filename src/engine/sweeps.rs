//! Sweeps the lanes, overall and by group, whether they are in memory or on disk.

use super::filling::MAX_DRAWN_ROWS;
use super::plan::Source;
use super::spill::{Stretch, USUAL_RANGE_ENTRIES};
use super::{Accumulator, Entries, Lane, QueryScores, Task, Totals};
use crate::column::{Buffer, Column, Dtype, Owned, blocks, fill_blocks};
use crate::fault::Result;
use crate::formulas::{Outcomes, rest};
use crate::groups::Groups;
use crate::labels::Binary;
use crate::metrics::Ordered;
use crate::ranking::{
    ByClass, CurvePoints, RankOffset, RankRequest, RankStats, Scored, sweep_series,
};
use crate::sums::{Total, total};
use crate::{memory, parallel};

/// Lanes shorter than this share out the threads. Longer ones each use them all in turn.
const LONG_LANE: usize = 512 * 1024;
/// The fewest entries, in all lanes together, worth sharing between threads.
const MIN_SHARED_ENTRIES: usize = 8 * 1024;
/// More curves than this could not be told apart in one picture.
pub(super) const MAX_DRAWN_GROUPS: usize = 12;

/// One of the plan's sweeps, overall or by group.
#[derive(Clone, Copy, Debug)]
pub struct Job {
    pub sweep: usize,
    pub by_group: bool,
}

/// What a job found. Its series are all cells of the first curve, then those of the next.
#[derive(Clone, Default)]
pub struct Swept {
    pub table: Vec<RankStats>,
    pub points: CurvePoints,
    /// In place of both, for queries.
    pub queries: Option<QueryScores>,
}

impl From<QueryScores> for Swept {
    fn from(scores: QueryScores) -> Self {
        Self {
            queries: Some(scores),
            ..Self::default()
        }
    }
}

/// A job's share of one lane.
struct Curve<'a> {
    job: Job,
    lane: usize,
    request: RankRequest,
    /// One for each cell.
    table: &'a mut [RankStats],
    points: CurvePoints,
    /// The weight of each class in each cell, at a score with too many entries to hold.
    tie: Vec<ByClass<Total>>,
}

impl Accumulator {
    pub fn jobs(&self) -> Vec<Job> {
        let scopes = &[false, true][..1 + usize::from(self.plan.schema.key_columns > 0)];
        let sweeps = 0..self.plan.sweeps.len();
        scopes
            .iter()
            .flat_map(|&by_group| sweeps.clone().map(move |sweep| Job { sweep, by_group }))
            .collect()
    }

    /// The totals of all rows or of the groups, and their number of cells.
    pub(super) fn totals(&self, by_group: bool) -> (&Totals, usize) {
        if by_group {
            (&self.grouped, self.groups())
        } else {
            (&self.overall, 1)
        }
    }

    /// How many curves a job sweeps: one for each of its lanes and cells.
    pub fn series(&self, job: Job) -> usize {
        self.plan.lanes_of(self.plan.sweeps[job.sweep].of).len() * self.totals(job.by_group).1
    }

    /// For a job that has so many series.
    pub fn request(&self, job: Job, series: usize) -> RankRequest {
        let request = self.plan.sweeps[job.sweep].request;
        match job.by_group {
            true => RankRequest {
                sketch: if series <= MAX_DRAWN_GROUPS {
                    request.sketch / 2
                } else {
                    0
                },
                frontier: None,
                ..request
            },
            false => request,
        }
    }

    /// The lane of a curve that is small enough to keep, and to sketch only if it is drawn.
    pub(super) fn drawable_lane(&self) -> Option<&Lane> {
        let is_small = |lane: &&Lane| {
            !lane.has_spilled() && lane.held() <= MAX_DRAWN_ROWS && !lane.tapes.scores.has_loans()
        };
        let is_drawn = self
            .plan
            .sweeps
            .first()
            .is_some_and(|sweep| sweep.request.sketch > 0);
        self.lanes.first().filter(is_small).filter(|_| is_drawn)
    }

    /// The result of each of [`Self::jobs`].
    pub(super) fn sweep(&mut self) -> Result<Vec<Swept>> {
        let are_queries = self.plan.schema.task == Task::Queries;
        if self.lanes.iter().any(Lane::has_spilled) || (are_queries && self.has_long_query()) {
            self.spill(false)?;
        }
        let jobs = self.jobs();
        if are_queries {
            return jobs
                .into_iter()
                .map(|job| self.score_queries(job).map(Swept::from))
                .collect();
        }
        let tables = jobs.iter().map(|&job| memory::zeroed(self.series(job)));
        let mut tables: Vec<Vec<RankStats>> = memory::try_collect(tables)?;
        let mut curves: Vec<Vec<(usize, Curve)>> = self.lanes.iter().map(|_| Vec::new()).collect();
        for (index, (&job, table)) in jobs.iter().zip(&mut tables).enumerate() {
            let mut request = self.request(job, table.len());
            if self.drawable_lane().is_some() {
                request.sketch = 0;
            }
            let lanes = self.plan.lanes_of(self.plan.sweeps[job.sweep].of);
            for (lane, table) in lanes.zip(table.chunks_mut(self.totals(job.by_group).1)) {
                let (points, tie) = Default::default();
                curves[lane].push((
                    index,
                    Curve {
                        job,
                        lane,
                        request,
                        table,
                        points,
                        tie,
                    },
                ));
            }
        }
        let are_short = self
            .lanes
            .iter()
            .all(|lane| !lane.has_spilled() && lane.held() < LONG_LANE);
        let max_threads = if are_short && self.rows as usize * self.lanes.len() > MIN_SHARED_ENTRIES
        {
            usize::MAX
        } else {
            1
        };
        let this = &*self;
        parallel::map_with(
            this.lanes.iter().zip(&mut curves),
            max_threads,
            |(), (lane, curves)| this.sweep_lane(lane, curves),
        )?;
        let mut points = vec![CurvePoints::default(); jobs.len()];
        for (index, curve) in curves.into_iter().flatten() {
            points[index].append(curve.points)?;
        }
        Ok(tables
            .into_iter()
            .zip(points)
            .map(|(table, points)| Swept {
                table,
                points,
                queries: None,
            })
            .collect())
    }

    fn sweep_lane(&self, lane: &Lane, curves: &mut [(usize, Curve)]) -> Result<()> {
        if !lane.has_spilled() {
            return lane.in_memory(|entries| {
                curves
                    .iter_mut()
                    .try_for_each(|(_, curve)| self.add_range(curve, entries, true))
            });
        }
        let most = self.plan.max_held_entries(lane.dtypes().scores.size());
        // Each group that has entries in a range costs a sweep, so many groups take long ranges.
        let usual = USUAL_RANGE_ENTRIES.max(64 * self.groups()).min(most);
        let mut buffers = lane.dtypes().buffers()?;
        lane.spilled
            .each_range([usual, most], &self.disk, &mut buffers, &mut |stretch| {
                curves.iter_mut().try_for_each(|(_, curve)| match stretch {
                    Stretch::Range(entries) => self.add_range(curve, entries, false),
                    Stretch::Tied { entries, is_last } => self.add_tied(curve, entries, is_last),
                })
            })
    }

    /// Hands a lane's entries to `visit` as a job ranks them: one class against the rest, and
    /// perhaps with every class of a cell weighing 1.
    pub(super) fn with_scored<T>(
        &self,
        job: Job,
        lane: usize,
        entries: Entries,
        visit: impl FnOnce(Scored) -> Result<T>,
    ) -> Result<T> {
        let is_balanced = self.plan.sweeps[job.sweep].of == Ordered::BalancedScores;
        let balanced = is_balanced
            .then(|| self.balanced_weights(job, entries))
            .transpose()?;
        let weights = balanced
            .as_deref()
            .map(|weights| Column::new("sample_weight", weights));
        visit(Scored {
            weights: weights.or(entries.weights),
            ..scored(self.plan.lanes[lane], entries)
        })
    }

    fn balanced_weights(&self, job: Job, entries: Entries) -> Result<Vec<f64>> {
        let ((totals, _), classes) = (self.totals(job.by_group), self.classes());
        fill_blocks(entries.len(), |rows, weights: &mut [f64]| {
            for (row, weight) in rows.zip(weights) {
                let cell = entries
                    .groups
                    .filter(|_| job.by_group)
                    .map_or(0, |groups| groups.get::<u32>(row));
                let class = entries.labels.get::<u32>(row) as usize;
                let all = totals.actual_of(cell as usize, class.min(classes - 1));
                let own = entries.weights.map_or(1.0, |weights| weights.float(row));
                *weight = if own == 0.0 { 0.0 } else { own / all };
            }
            Ok(())
        })
    }

    /// The weight of a curve's negatives and positives, over all rows of a cell.
    fn class_weights(&self, job: Job, lane: usize, cell: usize) -> ByClass<f64> {
        let ((totals, _), classes) = (self.totals(job.by_group), self.classes());
        let actual = totals.actual(cell, classes);
        match self.plan.lanes[lane] {
            Source::Value(..) | Source::Queries => [totals.weight(cell, classes), 0.0],
            source if self.plan.schema.is_multilabel() => {
                let own = match source {
                    Source::Class(label) => totals.outcomes(cell, label),
                    _ => Outcomes::pooled((0..classes).map(|label| totals.outcomes(cell, label))),
                };
                [own.fp + own.tn, own.actual()]
            }
            Source::AllClasses => {
                [classes - 1, 1].map(|entries| entries as f64 * totals.weight(cell, classes))
            }
            Source::Class(class) if self.plan.sweeps[job.sweep].of == Ordered::BalancedScores => {
                let own = f64::from(totals.actual_of(cell, class) > 0.0);
                [
                    total(actual.map(|weight| f64::from(weight > 0.0))) - own,
                    own,
                ]
            }
            Source::Class(class) => [
                rest(actual).nth(class).unwrap_or(0.0),
                totals.actual_of(cell, class),
            ],
        }
    }

    /// Adds the next lower scores, or with `are_all` the only ones.
    fn add_range(&self, curve: &mut Curve, entries: Entries, are_all: bool) -> Result<()> {
        self.with_scored(curve.job, curve.lane, entries, |scored| {
            self.add_scored(curve, &scored, entries.groups, are_all)
        })
    }

    fn add_scored(
        &self,
        curve: &mut Curve,
        scored: &Scored,
        groups: Option<Column>,
        are_all: bool,
    ) -> Result<()> {
        let (job, lane) = (curve.job, curve.lane);
        let offset = |cell, above: &RankStats| RankOffset {
            above: above.weights,
            all: (!are_all).then(|| self.class_weights(job, lane, cell)),
        };
        let Some(codes) = groups.filter(|_| job.by_group) else {
            let found = scored.sweep(
                &curve.request,
                offset(0, &curve.table[0]),
                &mut curve.points,
            )?;
            curve.table[0].merge(&found);
            return Ok(());
        };
        let series = Groups {
            codes,
            first: 0,
            count: curve.table.len(),
        };
        curve.points.append(sweep_series(
            scored,
            series,
            &curve.request,
            &offset,
            curve.table,
        )?)
    }

    /// Entries of one score shrink to two weighted entries for each cell.
    fn add_tied(&self, curve: &mut Curve, entries: Entries, is_last: bool) -> Result<()> {
        if curve.tie.is_empty() {
            curve.tie = memory::zeroed(curve.table.len())?;
        }
        let groups = entries.groups.filter(|_| curve.job.by_group);
        self.with_scored(curve.job, curve.lane, entries, |scored| {
            let mut buffer = Buffer::default();
            for rows in blocks(0..entries.len()) {
                for (row, &flag) in rows.clone().zip(scored.classes.flags(rows, &mut buffer)?) {
                    let cell = groups.map_or(0, |groups| groups.get::<u32>(row));
                    curve.tie[cell as usize][usize::from(flag)] +=
                        scored.weights.map_or(1.0, |weights| weights.float(row));
                }
            }
            Ok(())
        })?;
        if !is_last {
            return Ok(());
        }
        let weights = memory::collect(
            std::mem::take(&mut curve.tie)
                .as_flattened()
                .iter()
                .map(|sum| sum.value()),
        )?;
        let flags = memory::collect((0..weights.len()).map(|entry| (entry % 2) as u8))?;
        let cells = memory::collect((0..weights.len()).map(|entry| (entry / 2) as u32))?;
        let scores = Owned::from_keys(
            entries.scores.dtype(),
            std::iter::repeat_n(entries.scores.key(0), weights.len()),
        )?;
        let (weights, cells) = (Column::new("", &weights), Column::new("", &cells));
        let reduced = Entries::new(
            Column::new("", &flags),
            scores.whole(),
            Some(weights),
            Some(cells),
        );
        self.add_scored(
            curve,
            &scored(Source::AllClasses, reduced),
            reduced.groups,
            false,
        )
    }
}

pub(super) fn scored(source: Source, entries: Entries) -> Scored {
    let positive = match source {
        Source::Class(class) if entries.labels.dtype() == Dtype::U32 => class as i64,
        _ => 1,
    };
    Scored {
        classes: Binary::any_other(entries.labels, positive),
        scores: entries.scores,
        weights: entries.weights,
    }
}

impl Lane {
    /// The steps of a curve that is all in memory, or of each of so many groups, thinned for
    /// drawing.
    pub fn sketch(&self, request: RankRequest, groups: Option<usize>) -> Result<CurvePoints> {
        let request = RankRequest {
            precision: true,
            variance: false,
            gains: 0,
            ..request
        };
        self.in_memory(|entries| {
            let scored = scored(Source::AllClasses, entries);
            let Some((codes, count)) = entries.groups.zip(groups) else {
                let mut points = CurvePoints::default();
                return scored
                    .sweep(&request, RankOffset::default(), &mut points)
                    .map(|_| points);
            };
            let (series, mut table) = (
                Groups {
                    codes,
                    first: 0,
                    count,
                },
                memory::zeroed(count)?,
            );
            sweep_series(
                &scored,
                series,
                &request,
                &|_, _| RankOffset::default(),
                &mut table,
            )
        })
    }
}
