//! Sweeps down the scores of one curve, and finds all that a [`RankRequest`] asks for.

use super::buckets::{Buckets, running_totals};
use super::curve_points::{Frontier, Grid, Point};
use super::key::{Key, extremes, with_key};
use super::partitioner::{Partitioner, Side};
use super::rank_table::TableSpace;
use super::stats::StepSums;
use super::steps::Stepper;
use super::{ByClass, RankOffset, RankRequest, RankStats, Scored, pairs};
use crate::fault::Result;
use crate::memory;
use crate::simd::vectorized;

/// A bucket that spans fewer of a sketch's steps than this is drawn as one straight line.
const STRAIGHT_STEPS: f64 = 30.0;

/// Steps of some curves, each with its series. Within a series they run from the highest score.
#[derive(Clone, Debug, Default)]
pub struct CurvePoints {
    pub gains: Vec<(usize, Point)>,
    pub sketch: Vec<(usize, Point)>,
    pub frontier: Vec<(usize, Point)>,
}

impl CurvePoints {
    pub fn lists(&mut self) -> [&mut Vec<(usize, Point)>; 3] {
        [&mut self.gains, &mut self.sketch, &mut self.frontier]
    }

    pub fn append(&mut self, mut more: Self) -> Result<()> {
        for (list, more) in self.lists().into_iter().zip(more.lists()) {
            memory::reserve(list, more.len())?;
            list.append(more);
        }
        Ok(())
    }
}

/// Where the points of one curve go.
pub(super) struct PointSink<'a> {
    pub series: usize,
    pub points: &'a mut CurvePoints,
}

/// A thread's working space.
#[derive(Default)]
pub(super) struct Sweeper<K> {
    partitioner: Partitioner<K>,
    tools: Tools<K>,
}

#[derive(Default)]
struct Tools<K> {
    space: TableSpace<K>,
    stepper: Option<Box<Stepper<K>>>,
}

impl<K: Key> Tools<K> {
    fn sweep(
        &mut self,
        bucket: &mut Partitioner<K>,
        request: &RankRequest,
        offset: RankOffset,
        PointSink { series, points }: PointSink,
    ) -> Result<RankStats> {
        let (weights, above) = (bucket.weights(), offset.above);
        let all = offset.all.unwrap_or(weights);
        if let Some(quantile) = request.quantile
            && !quantile.concerns(above[0], weights[0], all[0])
        {
            return Ok(RankStats::of_pairs(weights, 0));
        }
        let is_drawn = request.sketch > 0 && weights != [0.0; 2];
        let is_straight =
            || !bucket.is_tied() && span(weights, all) * (request.sketch as f64) < STRAIGHT_STEPS;
        if request.needs_only_pairs() && !bucket.is_weighted() && (!is_drawn || is_straight()) {
            if is_drawn {
                memory::push(&mut points.sketch, (series, last_point(bucket, above)))?;
            }
            let own = pairs::count(bucket, &mut self.space)?;
            return Ok(RankStats::of_lower_pairs(above, own));
        }

        let (mut sums, mut gains, mut sketch) = (StepSums::default(), Vec::new(), Vec::new());
        let mut frontier = request.frontier.map(|limits| Frontier::new(limits, all));
        let stepper = self.stepper.get_or_insert_with(Stepper::new);
        stepper.sweep(bucket, above, &mut |steps| {
            sums.add(request, &steps, all);
            Grid::of_weight(request.gains, all).mark(&steps, false, &mut gains);
            if is_drawn {
                Grid::of_length(request.sketch, all).mark(&steps, true, &mut sketch);
            }
            if let Some(frontier) = &mut frontier {
                frontier.add(&steps);
            }
        });
        let frontier = frontier.map(Frontier::points).unwrap_or_default();
        for (list, found) in points.lists().into_iter().zip([gains, sketch, frontier]) {
            memory::reserve(list, found.len())?;
            list.extend(found.into_iter().map(|point| (series, point)));
        }
        Ok(sums.finish(weights))
    }
}

/// The share of the ROC curve's two sides that rows of these weights take.
fn span(weights: ByClass<f64>, all: ByClass<f64>) -> f64 {
    let share = |class: usize| weights[class] / all[class].max(f64::MIN_POSITIVE);
    share(0).midpoint(share(1))
}

fn last_point<K: Key>(bucket: &Partitioner<K>, above: ByClass<f64>) -> Point {
    let [negatives, positives] = bucket.sides();
    let lowest = vectorized!(Ord::min(
        extremes(negatives.keys().iter().copied()).0,
        extremes(positives.keys().iter().copied()).0
    ));
    Point {
        key: lowest.wide(),
        false_positives: above[0] + negatives.len as f64,
        true_positives: above[1] + positives.len as f64,
    }
}

impl<K: Key> Sweeper<K> {
    /// For rows that fit in cache, and are already keys.
    pub fn sweep_sides(
        &mut self,
        sides: ByClass<Side<K>>,
        request: &RankRequest,
        offset: RankOffset,
        sink: PointSink,
    ) -> Result<RankStats> {
        let (bucket, weighted) = (&mut self.partitioner, sides[0].weights().is_some());
        bucket.reset(sides.map(|side| side.len), weighted)?;
        for (class, side) in sides.iter().enumerate() {
            bucket.extend(class, side.keys(), side.weights().unwrap_or_default());
        }
        self.tools.sweep(bucket, request, offset, sink)
    }

    pub fn sweep(
        &mut self,
        scored: &Scored,
        request: &RankRequest,
        offset: RankOffset,
        sink: PointSink,
    ) -> Result<RankStats> {
        let buckets = Buckets::<K>::new(scored)?;
        let Some(weights) = buckets.weights()? else {
            buckets.fill(0, &mut self.partitioner)?;
            return self
                .tools
                .sweep(&mut self.partitioner, request, offset, sink);
        };
        let (above, series) = (running_totals(offset.above, weights), sink.series);
        let all = offset.all.or(above.last().copied());
        let parts = buckets.map(above.into_iter(), |bucket, tools: &mut Tools<K>, above| {
            let mut points = CurvePoints::default();
            let sink = PointSink {
                series,
                points: &mut points,
            };
            Ok((
                tools.sweep(bucket, request, RankOffset { above, all }, sink)?,
                points,
            ))
        })?;
        let mut whole = RankStats::default();
        for (stats, points) in parts {
            whole.merge(&stats);
            sink.points.append(points)?;
        }
        Ok(whole)
    }
}

impl Scored<'_> {
    /// Any points are those of the series 0.
    pub fn sweep(
        &self,
        request: &RankRequest,
        offset: RankOffset,
        points: &mut CurvePoints,
    ) -> Result<RankStats> {
        let sink = PointSink { series: 0, points };
        with_key!(self, K => Sweeper::<K>::default().sweep(self, request, offset, sink))
    }
}
