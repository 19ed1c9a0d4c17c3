//! Ranks the queries of a lane, whether it is in memory or on disk.

use super::arrange::{Arranged, Parts};
use super::{QueryRows, QueryScores};
use crate::column::Dtype;
use crate::engine::disk::Disk;
use crate::engine::spill::{Spilled, Stretch, USUAL_RANGE_ENTRIES};
use crate::engine::{Accumulator, Entries, Field, Fields, Job, Plan};
use crate::fault::{Fault, Result};
use crate::formulas::OfQuery;
use crate::metrics::Value;
use crate::parallel;
use crate::ranking::{Discounts, Ranker, draw, gain_of};
use crate::simd::vectorized;
use crate::sums::Total;

/// The most discounts to work out in advance. Few rows get fewer, and any others come as needed.
const MAX_DISCOUNTS: usize = 128 * 1024;
/// The figures of so many parts for each thread are held before they are added up.
const PARTS_PER_THREAD: usize = 8;

pub struct Scorer<'a> {
    plan: &'a Plan,
    measures: Vec<(OfQuery, u64)>,
    discounts: Discounts,
    /// The fields that tell one query from another. Within groups, each group's share of a query is
    /// ranked by itself.
    identity: Vec<Field>,
}

/// What reading from disk takes.
#[derive(Clone, Copy)]
struct Reader<'a> {
    dtypes: Fields<Dtype>,
    disk: &'a Disk,
    most: usize,
}

impl Accumulator {
    /// Whether a query is too long to rank beside the lane, which takes several times its size.
    pub(in crate::engine) fn has_long_query(&self) -> bool {
        /// A query counts as long if it has more than an eighth of a sample of this size.
        const SAMPLE: usize = 256;
        self.lanes[0].in_memory(|entries| {
            let Some(queries) = entries
                .queries
                .filter(|_| entries.len() > self.max_held(0) / 2)
            else {
                return false;
            };
            let mut sample: Vec<i64> = (0..SAMPLE)
                .map(|at| queries.get(draw(at, queries.len())))
                .collect();
            sample.sort_unstable();
            sample
                .chunk_by(|a, b| a == b)
                .any(|run| run.len() > SAMPLE / 8)
        })
    }

    pub(in crate::engine) fn score_queries(&self, job: Job) -> Result<QueryScores> {
        let (lane, plan) = (&self.lanes[0], &*self.plan);
        let (cells, limit) = (self.totals(job.by_group).1, plan.settings.memory_limit);
        let mut scores = QueryScores::new(plan, cells, limit)?;
        let scorer = Scorer::new(plan, lane.dtypes(), job.by_group, self.rows as usize)?;
        if lane.has_spilled() {
            // A query that is too long for memory is read while the buffers of its range are held.
            let (dtypes, disk, most) = (lane.dtypes(), &self.disk, self.max_held(0) / 2);
            let reader = Reader { dtypes, disk, most };
            scorer.add_spilled(&lane.spilled, &scorer.identity[1..], reader, &mut scores)?;
        } else {
            lane.in_memory(|entries| scorer.add(entries, &mut scores))?;
        }
        Ok(scores)
    }
}

impl Reader<'_> {
    fn each_range(
        self,
        spilled: &Spilled,
        visit: &mut dyn FnMut(Stretch) -> Result<()>,
    ) -> Result<()> {
        let mut buffers = self.dtypes.buffers()?;
        let sizes = [USUAL_RANGE_ENTRIES.min(self.most), self.most];
        spilled.each_range(sizes, self.disk, &mut buffers, visit)
    }
}

impl<'a> Scorer<'a> {
    /// `rows` is about how many entries it will be given.
    pub fn new(plan: &'a Plan, dtypes: Fields<Dtype>, by_group: bool, rows: usize) -> Result<Self> {
        let measures = plan.row_values.iter().filter_map(|value| match *value {
            Value::OfQuery(measure, k) => Some((measure, k)),
            _ => None,
        });
        let gains = measures.clone().filter(|own| own.0 == OfQuery::Ndcg);
        let places = gains.map(|(_, k)| k as usize).max().unwrap_or(0);
        let identity = [
            Some(Field::Queries),
            dtypes.query_tails.map(|_| Field::QueryTails),
            by_group.then_some(Field::Groups),
        ];
        Ok(Self {
            plan,
            measures: measures.collect(),
            discounts: Discounts::new(places.min(rows / 8).min(MAX_DISCOUNTS), 2.0, true)?,
            identity: identity.into_iter().flatten().collect(),
        })
    }

    /// Adds queries that have no rows but these.
    pub fn add(&self, entries: Entries, scores: &mut QueryScores) -> Result<()> {
        let parts = Parts::new(entries, &self.identity)?;
        for own in parallel::ranges(0..parts.len(), PARTS_PER_THREAD * parallel::threads()) {
            let found = parallel::map_with(own, usize::MAX, |arranged: &mut Arranged, part| {
                let entries = parts.arrange(part, arranged)?;
                self.rank(entries, arranged)
            })?;
            scores.add(found, self.plan)?;
        }
        Ok(())
    }

    fn rank(&self, entries: Entries, arranged: &Arranged) -> Result<QueryRows> {
        let mut found = QueryRows::with_room(arranged.examples.len(), self.plan)?;
        let (mut ranker, mut space) = (Ranker::new(&self.measures, &self.discounts), Vec::new());
        vectorized!(simd => {
            for (&start, &end) in arranged.starts.iter().zip(&arranged.starts[1..]) {
                let relevant = arranged.relevant(start..end, &mut space)?;
                ranker.add_rows(simd, &arranged.keys[start..end], relevant)?;
                ranker.add_to_best(relevant);
                found.sizes.push(ranker.finish(&mut found.rows.values));
            }
            Result::Ok(())
        })?;
        self.identify(entries, &arranged.examples, &mut found);
        for query in 0..found.rows.weights.len() {
            let rows = arranged.starts[query]..arranged.starts[query + 1];
            self.require_even(&arranged.weights[rows], &found, query)?;
        }
        Ok(found)
    }

    /// Writes down which queries they are, from an entry of each.
    fn identify(&self, entries: Entries, examples: &[usize], found: &mut QueryRows) {
        let groups = entries
            .groups
            .filter(|_| self.identity.contains(&Field::Groups));
        for &row in examples {
            let halves = [entries.queries, entries.query_tails];
            found
                .keys
                .push(halves.map(|half| half.map_or(0, |own| own.get(row))));
            found.rows.groups.push(groups.map_or(0, |own| own.get(row)));
            found
                .rows
                .weights
                .extend(entries.weights.map(|own| own.float(row)));
        }
        found.rows.len = examples.len();
    }

    fn require_even(&self, weights: &[f64], found: &QueryRows, query: usize) -> Result<()> {
        let stray = weights
            .iter()
            .find(|&&own| own != found.rows.weights[query]);
        stray.map_or(Ok(()), |&other| {
            Err(Fault::UnevenWeights(
                found.keys[query],
                [found.rows.weights[query], other],
            ))
        })
    }

    /// Entries that are alike in one field and too many to hold are dealt again by the next of the
    /// `finer` ones. When none is left, they are a single query.
    fn add_spilled(
        &self,
        spilled: &Spilled,
        finer: &[Field],
        reader: Reader,
        scores: &mut QueryScores,
    ) -> Result<()> {
        let has_best = Ranker::new(&self.measures, &self.discounts).lacks_best();
        let orders = match finer {
            [] => &[Field::Scores, Field::Labels][..1 + usize::from(has_best)],
            _ => &finer[..1],
        };
        let fresh = || {
            (
                orders
                    .iter()
                    .map(|&own| Spilled::by(own))
                    .collect::<Vec<_>>(),
                reader.disk.another(),
            )
        };
        let (mut copies, mut disk) = fresh();
        reader.each_range(spilled, &mut |stretch| match stretch {
            Stretch::Range(entries) => self.add(entries, scores),
            Stretch::Tied { entries, is_last } => {
                copies
                    .iter_mut()
                    .try_for_each(|copy| copy.write(entries, disk.opened()?))?;
                if is_last {
                    match finer {
                        [] => scores
                            .add(vec![self.rank_long(&copies, entries, reader)?], self.plan)?,
                        _ => self.add_spilled(&copies[0], &finer[1..], reader, scores)?,
                    }
                    (copies, disk) = fresh();
                }
                Ok(())
            }
        })
    }

    /// Ranks one query that is too long for memory. `some` of its entries identify it. The `copies`
    /// hold all of them, cut by score and then by relevance.
    fn rank_long(&self, copies: &[Spilled], some: Entries, reader: Reader) -> Result<QueryRows> {
        let mut found = QueryRows::with_room(1, self.plan)?;
        self.identify(some, &[0], &mut found);
        let mut ranker = Ranker::new(&self.measures, &self.discounts);
        let (mut arranged, mut space) = (Arranged::default(), Vec::new());
        let (mut tied, mut gain) = ([0; 2], Total::default());
        for (copy, order) in copies.iter().zip([Field::Scores, Field::Labels]) {
            reader.each_range(copy, &mut |stretch| {
                let (Stretch::Range(entries) | Stretch::Tied { entries, .. }) = stretch;
                arranged.read(entries, 0..entries.len())?;
                let relevant = arranged.relevant(0..entries.len(), &mut space)?;
                match stretch {
                    _ if order == Field::Labels => ranker.add_to_best(relevant),
                    Stretch::Range(_) => {
                        vectorized!(simd => ranker.add_rows(simd, &arranged.keys, relevant))?
                    }
                    Stretch::Tied { is_last, .. } => {
                        tied[0] += (entries.len() - relevant.len()) as u64;
                        tied[1] += relevant.len() as u64;
                        relevant.iter().for_each(|own| gain += gain_of(own));
                        if is_last {
                            ranker.add_tie(
                                std::mem::take(&mut tied),
                                std::mem::take(&mut gain).value(),
                            );
                        }
                    }
                }
                self.require_even(&arranged.weights, &found, 0)
            })?;
        }
        found.sizes.push(ranker.finish(&mut found.rows.values));
        Ok(found)
    }
}
