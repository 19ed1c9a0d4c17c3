//! What the queries scored: in total, and each by itself while there is room.

use super::Identity;
use crate::engine::{Plan, Rows, Totals};
use crate::fault::Result;
use crate::memory;
use crate::ranking::ByClass;

/// Some queries, each as a row.
#[derive(Clone, Default)]
pub struct QueryRows {
    /// Their values, their weights, and their groups, which are all 0 for the queries of all rows.
    pub rows: Rows,
    pub keys: Vec<Identity>,
    /// The irrelevant and the relevant rows.
    pub sizes: Vec<ByClass<u64>>,
}

#[derive(Clone)]
pub struct QueryScores {
    /// Those of [`Plan::of_queries`], in one cell or in one for each group.
    pub totals: Totals,
    /// How many queries there are, how many have no relevant row, and how many have no other.
    pub counts: [u64; 3],
    /// `None` once there are too many.
    pub each: Option<Vec<QueryRows>>,
    max_kept: u64,
}

impl QueryRows {
    pub(super) fn with_room(queries: usize, plan: &Plan) -> Result<Self> {
        let mut found = Self::default();
        found
            .rows
            .values
            .resize_with(plan.row_values.len(), Vec::new);
        for values in &mut found.rows.values {
            memory::reserve(values, queries)?;
        }
        memory::reserve(
            &mut found.rows.weights,
            queries * usize::from(plan.schema.weighted),
        )?;
        memory::reserve(&mut found.rows.groups, queries)?;
        memory::reserve(&mut found.keys, queries)?;
        memory::reserve(&mut found.sizes, queries).map(|()| found)
    }
}

impl QueryScores {
    /// Each query's own figures are kept while this memory limit allows.
    pub fn new(plan: &Plan, cells: usize, limit: usize) -> Result<Self> {
        Ok(Self {
            totals: Totals::new(&plan.of_queries, plan, cells, 0)?,
            counts: [0; 3],
            each: Some(Vec::new()),
            max_kept: (limit / plan.retained_row_bytes()) as u64,
        })
    }

    pub(super) fn add(&mut self, found: Vec<QueryRows>, plan: &Plan) -> Result<()> {
        let (mut groups, mut counts) = (Vec::new(), [0; 3]);
        memory::reserve(&mut groups, found.iter().map(|own| own.rows.len).sum())?;
        for own in &found {
            groups.extend_from_slice(&own.rows.groups);
            counts[0] += own.sizes.len() as u64;
            counts[1] += own.sizes.iter().filter(|size| size[1] == 0).count() as u64;
            counts[2] += own.sizes.iter().filter(|size| size[0] == 0).count() as u64;
        }
        let rows: Vec<&Rows> = found.iter().map(|own| &own.rows).collect();
        self.totals.scatter(&rows, &groups, plan)?;
        self.keep(counts, Some(found));
        Ok(())
    }

    /// Adds the scores of other queries. Both have totals in so many cells.
    pub fn merge(&mut self, other: Self, cells: usize) -> Result<()> {
        self.totals
            .merge(&other.totals, &memory::collect(0..cells as u32)?, None);
        self.keep(other.counts, other.each);
        Ok(())
    }

    fn keep(&mut self, counts: [u64; 3], more: Option<Vec<QueryRows>>) {
        self.counts
            .iter_mut()
            .zip(counts)
            .for_each(|(own, more)| *own += more);
        match (&mut self.each, more) {
            (Some(each), Some(more)) if self.counts[0] <= self.max_kept => each.extend(more),
            _ => self.each = None,
        }
    }

    /// The kept queries, sorted by group and then by key. So the order is the same for any model
    /// and any order of the rows.
    pub fn in_order(&self) -> Result<Option<QueryRows>> {
        let Some(each) = &self.each else {
            return Ok(None);
        };
        let mut all = Rows::default();
        let (mut order, mut sizes) = (Vec::new(), Vec::new());
        memory::reserve(&mut order, self.counts[0] as usize)?;
        memory::reserve(&mut sizes, self.counts[0] as usize)?;
        for own in each {
            let places = own.rows.groups.iter().zip(&own.keys).zip(all.len as u32..);
            order.extend(places.map(|((&group, &key), place)| (group, key, place)));
            sizes.extend_from_slice(&own.sizes);
            all.append(&own.rows)?;
        }
        order.sort_unstable();
        let places = memory::collect(order.iter().map(|&(.., place)| place))?;
        Ok(Some(QueryRows {
            rows: all.take(&places)?,
            keys: memory::collect(order.iter().map(|&(_, key, _)| key))?,
            sizes: memory::collect(places.iter().map(|&place| sizes[place as usize]))?,
        }))
    }
}
