//! The area under a curve given by its points.

use super::{TASK_VALUES, Total, lane_sum};
use crate::column::{BLOCK, Buffer, Column};
use crate::fault::{Result, both};
use crate::parallel;
use crate::simd::vectorized;

#[derive(Clone, Copy, Debug, Default)]
pub struct Trapezoid {
    /// Negative where `x` falls.
    pub area: f64,
    /// The first row whose `x` is above the one before.
    pub first_rise: Option<usize>,
    pub first_fall: Option<usize>,
}

/// The columns have equal lengths, of two or more.
pub fn trapezoid(x: Column, y: Column) -> Result<Trapezoid> {
    let parts = parallel::map(parallel::pieces(x.len() - 1, 2 * TASK_VALUES), |segments| {
        let (mut area, mut part) = (Total::default(), Trapezoid::default());
        let (mut x_buffer, mut y_buffer) = (Buffer::default(), Buffer::default());
        let (mut width_buffer, mut height_buffer) = (Buffer::default(), Buffer::default());
        for segments in parallel::ranges(segments, BLOCK - 1) {
            let rows = segments.start..segments.end + 1;
            let xs = x.floats(rows.clone(), &mut x_buffer);
            let ys = y.floats(rows.clone(), &mut y_buffer);
            let (widths, sum, rises, falls) = vectorized!({
                let widths = &*width_buffer.fill(xs.iter().zip(&xs[1..]).map(|(a, b)| b - a));
                let heights =
                    height_buffer.fill(ys.iter().zip(&ys[1..]).map(|(a, b)| 0.5 * a + 0.5 * b));
                let rises = widths.iter().fold(false, |any, &width| any | (width > 0.0));
                let falls = widths.iter().fold(false, |any, &width| any | (width < 0.0));
                (
                    widths,
                    lane_sum(widths, heights, |a, b| a * b),
                    rises,
                    falls,
                )
            });
            if !sum.is_finite() {
                both(
                    x.require_finite(rows.clone()),
                    y.require_finite(rows.clone()),
                )?;
            }
            let first = |sign: f64| {
                let index = widths.iter().position(|width| width * sign > 0.0)?;
                Some(rows.start + index + 1)
            };
            part.first_rise = part.first_rise.or_else(|| rises.then(|| first(1.0))?);
            part.first_fall = part.first_fall.or_else(|| falls.then(|| first(-1.0))?);
            area += sum;
        }
        Ok((area, part))
    })?;
    Ok(Trapezoid {
        area: parts.iter().map(|&(area, _)| area).sum::<Total>().value(),
        first_rise: parts.iter().find_map(|(_, part)| part.first_rise),
        first_fall: parts.iter().find_map(|(_, part)| part.first_fall),
    })
}
