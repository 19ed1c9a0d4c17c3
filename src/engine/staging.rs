//! Adds a batch to an accumulator: all of its rows, or none.
//!
//! An update first stages its rows: it checks them, and does all that can be taken back. The rest
//! waits for the commit, which cannot fail and no longer needs the batch. So an update that fails,
//! or that its caller gives up, adds nothing.

use std::ops::Range;
use std::sync::Arc;

use super::accumulator::retain;
use super::grouping::key_slot;
use super::keys::Coder;
use super::merge::StagedMerge;
use super::pass::{Part, Pass};
use super::queries::QueryColumn;
use super::{Accumulator, Batch, Keys, Rows, Scatter, Task};
use crate::fault::{Result, both};
use crate::labels::Counts;
use crate::{interrupt, memory, parallel};

/// The sizes of the dictionaries, to which a failed update cuts them back.
pub(super) struct Mark {
    labels: usize,
    keys: Vec<usize>,
    clusters: usize,
}

pub struct Staged {
    stage: Stage,
    /// The rows that were left out of the stage, or for multilabel rows their labels.
    ignored: usize,
}

// Nearly every stage is of rows, and a box would cost a small batch an allocation.
#[allow(clippy::large_enum_variant)]
pub(super) enum Stage {
    Rows(StagedRows, Mark),
    Merge(Box<StagedMerge>),
    Fork(Box<Accumulator>),
    Nothing,
}

/// The coders of a batch's group keys and of its clusters, and its column of queries. A batch has
/// clusters or queries, never both.
type Coders<'a> = (Vec<Coder<'a>>, Option<Coder<'a>>, Option<QueryColumn<'a>>);

pub(super) struct StagedRows {
    /// How many rows the lanes held in memory before these.
    held_before: usize,
    scatter: Scatter,
    parts: Vec<Part>,
    groups: Vec<u32>,
    retained: Option<Rows>,
}

impl From<Stage> for Staged {
    fn from(stage: Stage) -> Self {
        Self { stage, ignored: 0 }
    }
}

impl Staged {
    /// Roughly how many values its commit will read.
    pub fn size(&self) -> usize {
        match &self.stage {
            Stage::Rows(rows, _) => rows.groups.len(),
            Stage::Merge(merge) => merge.other.groups(),
            Stage::Fork(fork) => fork.groups(),
            Stage::Nothing => 0,
        }
    }
}

impl Accumulator {
    /// Checks a batch and makes room for it. The result must be committed or abandoned before
    /// anything else is done with this accumulator.
    #[inline]
    pub fn stage(&mut self, batch: &Batch) -> Result<Staged> {
        if self.plan.settings.ignored.is_none() {
            return self.stage_all(batch).map(Staged::from);
        }
        let (stage, kept) = self.stage_kept(batch)?;
        let rows = batch.stands_for().saturating_sub(kept);
        let ignored = rows.saturating_mul(self.plan.schema.several().unwrap_or(1));
        Ok(Staged { stage, ignored })
    }

    /// Stages the rows that are not ignored, and says how many they are.
    fn stage_kept(&mut self, batch: &Batch) -> Result<(Stage, usize)> {
        let (plan, mark) = (Arc::clone(&self.plan), self.mark());
        let number = plan.settings.ignored_number();
        if let Some(ignored) = number.filter(|_| batch.cluster.is_none() && batch.counts.is_none())
        {
            let counted = self.prepare_keys(batch).and_then(|mut coders| {
                let part = Pass::new(&plan, batch, &self.labels)?.count_ignoring(ignored)?;
                let staged =
                    part.map(|own| self.stage_parts(batch, 0..own.len, Ok(vec![own]), &mut coders));
                staged.transpose()
            });
            if let Ok(Some(rows)) = counted {
                let len = rows.parts[0].len;
                return Ok((Stage::Rows(rows, mark), len));
            }
            self.roll_back(&mark);
            counted?;
        }
        let kept = match &plan.settings.ignored {
            Some(own) if plan.schema.is_multilabel() => own.rows_with_labels(&batch.several[0]),
            _ => self.kept_rows(&batch.truth),
        };
        match kept? {
            None => Ok((self.stage_all(batch)?, batch.stands_for())),
            Some(kept) if kept.is_empty() => Ok((Stage::Nothing, 0)),
            Some(kept) => {
                batch.with_picked(&kept, |own| Ok((self.stage_all(own)?, own.stands_for())))
            }
        }
    }

    #[inline]
    fn stage_all(&mut self, batch: &Batch) -> Result<Stage> {
        let stage_rows = self.plan.max_staged_rows(self.ranked_dtype(batch).size());
        if batch.rows() <= stage_rows {
            let mark = self.mark();
            let staged = self
                .prepare_keys(batch)
                .and_then(|mut coders| self.stage_rows(batch, 0..batch.rows(), &mut coders));
            return staged
                .inspect_err(|_| self.roll_back(&mark))
                .map(|rows| Stage::Rows(rows, mark));
        }
        // Too many rows to stage at once are added to a copy, a stage at a time.
        let mut fork = self.fork(batch.rows())?;
        let mut coders = fork.prepare_keys(batch)?;
        for rows in parallel::ranges(0..batch.rows(), stage_rows) {
            let staged = fork.stage_rows(batch, rows, &mut coders)?;
            fork.commit_rows(staged)?;
        }
        Ok(Stage::Fork(Box::new(fork)))
    }

    /// Adds what was staged, which nothing can interrupt or refuse.
    #[inline]
    pub fn commit(&mut self, Staged { stage, ignored }: Staged) -> Result<()> {
        match stage {
            Stage::Rows(rows, _) => interrupt::shielded(|| self.commit_rows(rows))?,
            Stage::Merge(merge) => self.commit_merge(*merge),
            Stage::Fork(fork) => *self = *fork,
            Stage::Nothing => {}
        }
        self.facts.ignored += ignored as u64;
        Ok(())
    }

    pub fn abandon(&mut self, Staged { stage, .. }: Staged) {
        match stage {
            Stage::Rows(rows, mark) => {
                self.truncate_lanes(rows.held_before);
                self.roll_back(&mark);
            }
            Stage::Merge(merge) => self.abandon_merge(merge.before),
            Stage::Fork(_) | Stage::Nothing => {}
        }
    }

    pub(super) fn mark(&self) -> Mark {
        Mark {
            labels: self.labels.keys.len(),
            keys: self.keys.iter().map(Keys::len).collect(),
            clusters: self.clusters.len(),
        }
    }

    pub(super) fn roll_back(&mut self, mark: &Mark) {
        self.labels.keys.truncate(mark.labels);
        self.labels.class_of.truncate(mark.labels);
        self.keys
            .iter_mut()
            .zip(&mark.keys)
            .for_each(|(keys, &len)| keys.truncate(len));
        self.clusters.truncate(mark.clusters);
        if self.rows == 0 {
            self.lanes.clear();
        }
    }

    /// Takes in the batch's new labels, and looks up the names of its keys.
    #[inline]
    fn prepare_keys<'a>(&mut self, batch: &'a Batch<'a>) -> Result<Coders<'a>> {
        for &(label, class) in batch.new_labels {
            self.labels.insert(label, class, &self.plan)?;
        }
        self.labels.keys.fit_window()?;
        let are_queries = self.plan.schema.task == Task::Queries;
        let [clusters, queries] =
            [!are_queries, are_queries].map(|is_so| batch.cluster.as_ref().filter(|_| is_so));
        let queries = queries.map(QueryColumn::new).transpose()?;
        if let Some(own) = &queries {
            self.remember_queries(own.hashed.iter().copied())?;
        }
        let by = batch
            .by
            .iter()
            .enumerate()
            .map(|(index, column)| self.keys[key_slot(index)].coder(column));
        let clusters = clusters.map(|column| self.clusters.coder(column));
        Ok((memory::try_collect(by)?, clusters.transpose()?, queries))
    }

    #[inline]
    fn stage_rows(
        &mut self,
        batch: &Batch,
        rows: Range<usize>,
        coders: &mut Coders,
    ) -> Result<StagedRows> {
        let parts = Pass::new(&self.plan, batch, &self.labels)?.run(rows.clone());
        self.stage_parts(batch, rows, parts, coders)
    }

    /// Takes the result of the pass unchecked, since the clusters may have a fault in an earlier
    /// row.
    #[inline]
    fn stage_parts(
        &mut self,
        batch: &Batch,
        rows: Range<usize>,
        parts: Result<Vec<Part>>,
        (by, cluster, queries): &mut Coders,
    ) -> Result<StagedRows> {
        let clusters = cluster
            .as_mut()
            .map(|coder| self.clusters.encode(coder, rows.clone(), false))
            .transpose();
        let (mut parts, clusters) = both(parts, clusters)?;
        if let Some(mut counts) = batch.counts.map(|all| &all[rows.clone()]) {
            for part in &mut parts {
                let own = counts.split_off(..part.len).unwrap_or_default();
                part.totals.set_rows(own.iter().sum());
                part.rows.counts = memory::collect(own[..part.rows.len].iter().copied())?;
            }
        }
        let mut groups = Vec::new();
        for (index, coder) in by.iter_mut().enumerate() {
            groups = self.encode_groups(index, coder, rows.clone(), groups)?;
        }
        self.make_room_for_totals()?;
        let counts = parts.iter().filter_map(|part| part.counts.as_ref());
        self.make_room_for_mistakes(counts.map(|own| own.pairs.len()).sum())?;
        let mut retained = None;
        if self.can_retain(rows.len() as u64) {
            let mut joined = Rows::concat(parts.iter().map(|part| &part.rows))?;
            joined.groups = memory::collect(groups.iter().copied())?;
            joined.clusters = clusters.unwrap_or_default();
            retained = Some(joined);
        }
        let scatter = match self.plan.schema.task {
            Task::Amounts => self.scatter.draw(batch, rows.clone()),
            _ => Scatter::default(),
        };
        Ok(StagedRows {
            held_before: self.fill_lanes(batch, rows, &parts, &groups, queries.as_ref())?,
            scatter,
            parts,
            groups,
            retained,
        })
    }

    #[inline]
    fn commit_rows(&mut self, staged: StagedRows) -> Result<()> {
        let StagedRows {
            scatter,
            parts,
            groups,
            retained,
            ..
        } = staged;
        for part in &parts {
            self.rows += part.len as u64;
            self.overall.merge(&part.totals, &[0], None);
            self.facts.merge(&part.facts);
            if let Some(counts) = &part.counts {
                self.add_counts(counts);
            }
        }
        self.scatter.extend(scatter);
        if !groups.is_empty() {
            let rows: Vec<&Rows> = parts.iter().map(|part| &part.rows).collect();
            self.grouped.scatter(&rows, &groups, &self.plan)?;
        }
        match (&mut self.retained, retained) {
            (Some(pieces), Some(rows)) => retain(pieces, rows),
            _ => self.stop_retaining(),
        }
        if self.retained.is_none() && self.plan.schema.task != Task::Queries {
            self.clusters.truncate(0);
        }
        Ok(())
    }

    fn add_counts(&mut self, counts: &Counts) {
        let classes: Vec<u32> = counts.labels.iter().map(|&class| class as u32).collect();
        self.overall.add_counts(counts, &classes);
        self.add_mistakes(&counts.pairs, &classes);
    }
}
