//! Matrices, read by column or a few rows at a time.

use std::ops::Range;

use super::{Buffer, Column, Columns, Element, Matrix, Owned, blocks, with_element};
use crate::fault::Result;
use crate::parallel::{self, Tasks};

/// Values read together: enough to spread the cost of a read, and few enough for the L1 cache.
const BATCH_VALUES: usize = 2048;
/// The fewest values worth handing to another thread.
const TASK_VALUES: usize = 32 * 1024;

impl<'a> Matrix<'a> {
    /// The rows in pieces for threads to share.
    pub fn tasks(&self) -> impl Tasks<Item = Range<usize>> + Clone + use<> {
        parallel::pieces(self.rows(), TASK_VALUES.div_ceil(self.width()))
    }

    /// `rows` in ranges for [`Self::read`].
    pub fn batches(&self, rows: Range<usize>) -> impl Iterator<Item = Range<usize>> + use<> {
        parallel::ranges(rows, BATCH_VALUES.div_ceil(self.width()).min(super::BLOCK))
    }

    /// Fills `out` with some rows, one after another, as `convert` reads them. It follows the
    /// order in memory, whichever that is.
    pub fn read<T: Copy + Default>(
        &self,
        rows: Range<usize>,
        out: &mut Vec<T>,
        convert: impl for<'b> Fn(&'b Column<'a>, Range<usize>, &'b mut Buffer<T>) -> Result<&'b [T]>,
    ) -> Result<()> {
        let (width, mut buffer) = (self.width(), Buffer::default());
        out.clear();
        if let Some(flat) = self.flat() {
            for values in blocks(rows.start * width..rows.end * width) {
                let values = convert(&flat, values, &mut buffer);
                out.extend_from_slice(
                    values.map_err(|fault| fault.map_row(|index| index / width))?,
                );
            }
            return Ok(());
        }
        if rows.len() > width {
            out.resize(rows.len() * width, T::default());
            let by_column = (0..width).try_for_each(|index| {
                let (column, mut slots) =
                    (self.column(index), out[index..].iter_mut().step_by(width));
                blocks(rows.clone()).try_for_each(|rows| {
                    let values = convert(&column, rows, &mut buffer)?;
                    values
                        .iter()
                        .zip(&mut slots)
                        .for_each(|(value, slot)| *slot = *value);
                    Result::Ok(())
                })
            });
            // After a fault, reading by row finds the first.
            if by_column.is_ok() {
                return Ok(());
            }
            out.clear();
        }
        for row in rows {
            let line = self.transposed().column(row);
            for values in blocks(0..width) {
                let values = convert(&line, values, &mut buffer);
                out.extend_from_slice(values.map_err(|fault| fault.map_row(|_| row))?);
            }
        }
        Ok(())
    }
}

impl<'a> Columns<'a> {
    pub fn width(&self) -> usize {
        self.each().len()
    }

    /// At most a block of rows, one after another: in place if they lie so, or else in `space`.
    pub fn by_row<'b, T: Element>(
        &self,
        rows: Range<usize>,
        space: &'b mut Owned,
    ) -> Result<&'b [T]>
    where
        'a: 'b,
    {
        let (width, len) = (self.width(), rows.len() * self.width());
        if let Some(all) = self
            .packed_rows(rows.clone())
            .filter(|own| own.len() == len)
        {
            return Ok(all);
        }
        space.reset(T::DTYPE, len)?;
        let (values, mut done) = (space.values_mut::<T>(), 0);
        while done < len
            && let Some(run) = self.packed_rows(rows.start + done / width..rows.end)
        {
            values[done..][..run.len()].copy_from_slice(run);
            done += run.len();
        }
        let mut buffer = Buffer::default();
        for (index, column) in self.each().iter().enumerate().filter(|_| done < len) {
            let slots = values[index..].iter_mut().step_by(width);
            slots
                .zip(column.block(rows.clone(), &mut buffer))
                .for_each(|(slot, &value)| *slot = value);
        }
        Ok(values)
    }

    /// As [`Self::by_row`], in the columns' own dtype.
    pub fn entries<'b>(&self, rows: Range<usize>, space: &'b mut Owned) -> Result<Column<'b>>
    where
        'a: 'b,
    {
        let first = &self.each()[0];
        with_element!(first.dtype(), T => Ok(Column::new(first.name(), self.by_row::<T>(rows, space)?)))
    }
}
