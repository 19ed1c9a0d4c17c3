use numpy::{PyArray1, PyArray2, PyArrayMethods};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::arrays::{Array, Classes, export};
use super::groups::groups;
use super::ranking::with_scored;
use crate::column::{Dtype, Owned};
use crate::groups::Groups;
use crate::memory;
use crate::ranking::{self, ByClass, FIELDS, Limits, Point, Standing, Survey, Wanted};

#[derive(FromPyObject)]
pub struct WantedArgument(
    bool,
    bool,
    bool,
    bool,
    usize,
    usize,
    Option<(f64, f64, f64)>,
);

impl From<WantedArgument> for Wanted {
    fn from(
        WantedArgument(counted, precision, separation, variance, gains, sketch, limits): WantedArgument,
    ) -> Self {
        let frontier = limits.map(|(least_precision, least_recall, most_fpr)| Limits {
            least_precision,
            least_recall,
            most_fpr,
        });
        Self {
            counted,
            precision,
            separation,
            variance,
            gains,
            sketch,
            frontier,
        }
    }
}

/// The fields of each series, and three lists of points.
type Surveyed<'py> = (Bound<'py, PyArray2<f64>>, Vec<Bound<'py, PyAny>>);

#[derive(Default)]
struct Found {
    fields: Vec<(usize, [f64; FIELDS])>,
    /// Gains, sketch and frontier.
    points: [Vec<(usize, Point)>; 3],
}

impl Found {
    fn add(&mut self, series: usize, survey: Survey) -> crate::fault::Result<()> {
        memory::push(&mut self.fields, (series, survey.fields()))?;
        for (points, more) in
            self.points
                .iter_mut()
                .zip([survey.gains, survey.sketch, survey.frontier])
        {
            memory::reserve(points, more.len())?;
            points.extend(more.into_iter().map(|point| (series, point)));
        }
        Ok(())
    }
}

#[pyfunction]
#[pyo3(signature = (y_true, classes, y_score, weights, series, wanted, standings, /))]
pub fn survey<'py>(
    y_true: &Bound<'py, PyAny>,
    classes: Classes,
    y_score: &Bound<PyAny>,
    weights: Option<&Bound<PyAny>>,
    series: Option<(Bound<PyAny>, i64, usize)>,
    wanted: WantedArgument,
    standings: Vec<(usize, ByClass<f64>, ByClass<f64>)>,
) -> PyResult<Surveyed<'py>> {
    let (py, truth, wanted) = (
        y_true.py(),
        Array::new("y_true", y_true)?,
        Wanted::from(wanted),
    );
    let codes = series
        .as_ref()
        .map(|(codes, ..)| truth.beside("by", codes))
        .transpose()?;
    let series = match codes.as_ref().zip(series.as_ref()) {
        Some((codes, &(_, first, count))) => Some(Groups {
            first,
            ..groups(codes, count)?
        }),
        None => None,
    };
    let standing = |series: usize| {
        let known = standings.iter().find(|known| known.0 == series);
        known.map_or_else(Standing::default, |&(_, above, all)| Standing {
            above,
            all: Some(all),
        })
    };
    let count = series.map_or(1, |series| series.count);
    let (found, table, dtype) = with_scored(y_true, classes, y_score, weights, |scored| {
        let found = match series {
            Some(series) => {
                ranking::survey_series(scored, series, &wanted, &standing, &Found::add)?
            }
            None => {
                let mut found = Found::default();
                found.add(0, scored.survey(&wanted, standing(0))?)?;
                vec![found]
            }
        };
        let mut table = memory::zeroed(FIELDS * count)?;
        for (series, fields) in found.iter().flat_map(|found| &found.fields) {
            table[*series..]
                .iter_mut()
                .step_by(count)
                .zip(fields)
                .for_each(|(slot, field)| *slot = *field);
        }
        Ok((found, table, scored.scores.dtype()))
    })?;
    let points = (0..3).map(|kind| {
        let points = memory::try_collect(
            found
                .iter()
                .flat_map(|found| &found.points[kind])
                .map(PyResult::Ok),
        )?;
        export_points(py, &points, dtype)
    });
    Ok((
        export(py, table).reshape([FIELDS, count])?,
        points.collect::<PyResult<_>>()?,
    ))
}

fn export_points<'py>(
    py: Python<'py>,
    points: &[&(usize, Point)],
    dtype: Dtype,
) -> PyResult<Bound<'py, PyAny>> {
    if points.is_empty() {
        return Ok(py.None().into_bound(py));
    }
    let series = memory::collect(points.iter().map(|(series, _)| *series as i64))?;
    let scores = Owned::from_keys(dtype, points.iter().map(|(_, point)| point.key))?.into_words();
    let floats = |part: fn(&Point) -> f64| {
        memory::collect(points.iter().map(|(_, point)| part(point)))
            .map(|values| export(py, values))
    };
    let weights = (
        floats(|point| point.false_positives)?,
        floats(|point| point.true_positives)?,
    );
    (export(py, series), export(py, scores), weights.0, weights.1).into_bound_py_any(py)
}

type Split<'py> = (
    Vec<Option<Bound<'py, PyArray1<u64>>>>,
    Vec<usize>,
    Vec<ranking::EdgeWeights>,
);

#[pyfunction]
#[pyo3(signature = (flags, y_score, weights, series, cut_series, cut_scores, /))]
pub fn split_ranges<'py>(
    flags: &Bound<'py, PyAny>,
    y_score: &Bound<PyAny>,
    weights: Option<&Bound<PyAny>>,
    series: Option<&Bound<PyAny>>,
    cut_series: Vec<i64>,
    cut_scores: &Bound<PyAny>,
) -> PyResult<Split<'py>> {
    let (truth, cut_array) = (
        Array::new("y_true", flags)?,
        Array::new("cuts", cut_scores)?,
    );
    let codes = series.map(|codes| truth.beside("by", codes)).transpose()?;
    let (series, cut_scores) = (super::arrays::optional_vector(&codes)?, cut_array.values());
    if cut_scores.len() != cut_series.len()
        || cut_scores.dtype() != Array::new("y_pred", y_score)?.values().dtype()
    {
        return Err(PyValueError::new_err(
            "each cut needs a series, and a score of the scores' dtype",
        ));
    }
    let cuts: Vec<_> = (0..cut_scores.len())
        .map(|cut| (cut_series[cut], cut_scores.key(cut)))
        .collect();
    let (columns, ends, edges) = with_scored(flags, (Some(0), 1), y_score, weights, |scored| {
        let (distribution, edges) = ranking::split(scored, series, &cuts)?;
        let columns = [
            Some(scored.classes.labels),
            Some(scored.scores),
            scored.weights,
            series,
        ];
        let columns = columns
            .into_iter()
            .map(|column| column.map(|column| distribution.apply(column)).transpose());
        Ok((
            columns.collect::<crate::fault::Result<Vec<_>>>()?,
            distribution.ends().to_vec(),
            edges,
        ))
    })?;
    let words =
        |column: Option<Owned>| column.map(|column| export(flags.py(), column.into_words()));
    Ok((columns.into_iter().map(words).collect(), ends, edges))
}
