//! Surveys many curves at once: one for each series of rows, such as a group or a class.
//!
//! Rows are brought together by series in rounds of at most a few hundred parts, which is as many
//! as a scatter can write to at full speed.

use super::Scored;
use super::key::{Key, with_key};
use super::survey::{Standing, Survey, Surveyor, Wanted};
use crate::column::{Buffer, Owned, fill_blocks};
use crate::fault::Result;
use crate::groups::{Distribution, Groups};
use crate::labels::Binary;
use crate::{memory, parallel};

const MOST_PARTS: usize = 512;

/// Hands each series that has rows to `finish`, with its number from the first. `standing` places
/// a series among rows that are elsewhere. Returns what `finish` collected, in order of series.
pub fn survey_series<T: Default + Send>(
    scored: &Scored,
    series: Groups,
    wanted: &Wanted,
    standing: &(impl Fn(usize) -> Standing + Sync),
    finish: &(impl Fn(&mut T, usize, Survey) -> Result<()> + Sync),
) -> Result<Vec<T>> {
    let job = Job {
        wanted,
        standing,
        finish,
    };
    with_key!(scored, K => job.run::<K, T>(scored, series, 0))
}

struct Job<'a, S, F> {
    wanted: &'a Wanted,
    standing: &'a S,
    finish: &'a F,
}

impl<S: Fn(usize) -> Standing + Sync, F: Sync> Job<'_, S, F> {
    fn run<K: Key, T: Default + Send>(
        &self,
        scored: &Scored,
        series: Groups,
        offset: usize,
    ) -> Result<Vec<T>>
    where
        F: Fn(&mut T, usize, Survey) -> Result<()>,
    {
        let shift = series
            .count
            .div_ceil(MOST_PARTS)
            .next_power_of_two()
            .ilog2();
        let parts = fill_blocks(scored.rows(), |rows, parts| {
            let mut buffer = Buffer::default();
            parts
                .iter_mut()
                .zip(series.read(rows, &mut buffer)?)
                .for_each(|(part, code)| *part = code >> shift);
            Ok(())
        })?;
        let count = series.count.div_ceil(1 << shift);
        let distribution = Distribution::new(parts, count)?;
        let labels = distribution.apply(scored.classes.labels)?;
        let scores = distribution.apply(scored.scores)?;
        let weights = scored
            .weights
            .map(|weights| distribution.apply(weights))
            .transpose()?;
        let codes = (shift > 0)
            .then(|| distribution.apply(series.codes))
            .transpose()?;

        let task_parts = (16 * 1024 * count).div_ceil(scored.rows());
        let found = parallel::map_with(
            parallel::pieces(count, task_parts),
            usize::MAX,
            |surveyor: &mut Surveyor<K>, parts| {
                let mut found = vec![T::default()];
                for part in parts.filter(|&part| !distribution.rows(part).is_empty()) {
                    let column = |owned| Owned::column(owned, distribution.rows(part));
                    let rows = Scored {
                        classes: Binary {
                            labels: column(&labels),
                            ..scored.classes
                        },
                        scores: column(&scores),
                        weights: weights.as_ref().map(column),
                    };
                    let first = part << shift;
                    if let Some(codes) = &codes {
                        let count = (series.count - first).min(1 << shift);
                        let series = Groups {
                            codes: column(codes),
                            first: series.first + first as i64,
                            count,
                        };
                        found.extend(self.run::<K, T>(&rows, series, offset + first)?);
                    } else {
                        let survey =
                            surveyor.survey(&rows, self.wanted, (self.standing)(offset + first))?;
                        (self.finish)(&mut found[0], offset + first, survey)?;
                    }
                }
                Ok(found)
            },
        )?;
        memory::concat(found)
    }
}
