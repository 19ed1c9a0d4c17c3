//! The extension module `quickscore._core`: unpack the arguments, call a kernel, wrap its result.
//! `python/quickscore/_core.pyi` documents each function.

mod arrays;
mod arrow;
mod csv;
mod engine;
mod formulas;
mod groups;
mod labels;
mod multiclass;
mod placements;
mod ranking;
mod sums;
mod text;

use std::cell::Cell;

use pyo3::exceptions::{PyKeyboardInterrupt, PyMemoryError, PyOSError, PyValueError};
use pyo3::prelude::*;

use crate::engine::{MAX_GROUP_CELLS, MAX_GROUPS};
use crate::fault::{Cause, Fault};
use crate::interrupt::Watch;
use crate::{parallel, simd};

pyo3::import_exception!(quickscore._errors, BadValueError);

impl From<Fault> for PyErr {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Value {
                argument,
                row,
                value,
                cause,
            } => {
                let cause = match cause {
                    Cause::NotFinite => "not finite",
                    Cause::Missing => "missing",
                    Cause::BadSum => "bad sum",
                    Cause::NotALabel => "not a label",
                    Cause::HugeLabel => "huge label",
                    Cause::StrayLabel => "stray label",
                    Cause::Outside(rule) => rule,
                };
                BadValueError::new_err((argument, row, value, cause))
            }
            Fault::TooManyGroups { groups, cells } => {
                let problem = match groups > MAX_GROUPS {
                    true => format!(
                        "makes more than {} groups, which is the limit",
                        separated(MAX_GROUPS)
                    ),
                    false => {
                        let [groups, cells, limit] =
                            [groups, cells, MAX_GROUP_CELLS].map(separated);
                        format!(
                            "makes {groups} groups of {cells} classes or bins; the limit is {limit} in all"
                        )
                    }
                };
                arrays::bad("by", problem)
            }
            Fault::MixedScores(first, second) => {
                let [first, second] = [first, second].map(arrays::dtype_name);
                arrays::bad(
                    "y_score",
                    format!(
                        "mixes {first} and {second} across batches, and no dtype holds both exactly"
                    ),
                )
            }
            Fault::UnevenWeights(query, weights) => {
                engine::uneven_weights(query, weights, &Default::default())
            }
            Fault::Disk(number) => PyOSError::new_err((number, "a spill file failed")),
            Fault::Interrupted => PyKeyboardInterrupt::new_err(()),
            Fault::OutOfMemory { bytes } => {
                PyMemoryError::new_err(format!("could not allocate {bytes} bytes"))
            }
        }
    }
}

/// With commas between the thousands.
fn separated(number: usize) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", separated(number / 1000), number % 1000),
    }
}

thread_local! {
    /// What a signal handler raised while a kernel was running.
    static RAISED: Cell<Option<PyErr>> = const { Cell::new(None) };
}

fn signal_handler_raised() -> bool {
    let raised = Python::try_attach(|py| py.check_signals().err()).flatten();
    raised.map(|error| RAISED.set(Some(error))).is_some()
}

/// Runs a kernel. If it has enough values to repay the switch, other Python threads and signal
/// handlers may run meanwhile.
#[inline]
fn run<T: Send>(
    py: Python,
    values: usize,
    kernel: impl Send + FnOnce() -> crate::fault::Result<T>,
) -> PyResult<T> {
    const RELEASE_FROM: usize = 16 * 1024;
    if values < RELEASE_FROM {
        return Ok(kernel()?);
    }
    let result = py.detach(|| Watch::new(signal_handler_raised).over(kernel));
    RAISED.take().map_or_else(|| Ok(result?), Err)
}

#[cold]
fn unknown(what: &str, name: &str) -> PyErr {
    PyValueError::new_err(format!("unknown {what} {name:?}"))
}

#[pyfunction]
fn threads() -> usize {
    parallel::threads()
}

#[pyfunction]
fn vector_levels() -> Vec<&'static str> {
    simd::levels()
}

#[pyfunction]
fn use_vector_level(name: &str) -> PyResult<()> {
    simd::choose(name)
        .then_some(())
        .ok_or_else(|| unknown("vector level", name))
}

#[pymodule]
mod _core {
    #[pymodule_export]
    use super::arrays::{plain_numbers, rounded};
    #[pymodule_export]
    use super::arrow::{ArrowColumn, ArrowStream};
    #[pymodule_export]
    use super::csv::{CsvError, CsvLayout};
    #[pymodule_export]
    use super::engine::{
        Accumulator, Finished, Metric, Model, Plan, Repeater, Resampler, decode_keys, stage_merge,
        stage_rows,
    };
    #[pymodule_export]
    use super::formulas::{class_mean, entropy, of_class, of_classes, of_pair, true_negatives};
    #[pymodule_export]
    use super::groups::{factorize, split_ranges};
    #[pymodule_export]
    use super::labels::{
        LabelCounts, count_indicators, count_labels, count_matches, distinct_labels, number_kinds,
        two_labels,
    };
    #[pymodule_export]
    use super::multiclass::{one_vs_one, reduce_classes};
    #[pymodule_export]
    use super::placements::{gap_sums, placements};
    #[pymodule_export]
    use super::ranking::{curve, gains, measure, measure_each, median_errors, quantile};
    #[pymodule_export]
    use super::sums::{spreads, sum_term, term_values, trapezoid};
    #[pymodule_export]
    use super::text::{Texts, encode_records, encode_strings, natural_order, recode};
    #[pymodule_export]
    use super::{threads, use_vector_level, vector_levels};

    #[pymodule_export]
    const MAX_MATRIX_CLASSES: usize = crate::engine::MAX_MATRIX_CLASSES;
    #[pymodule_export]
    #[allow(non_upper_case_globals)]
    const __version__: &str = env!("CARGO_PKG_VERSION");
}
