//! The extension module `quickscore._core`: unpack the arguments, call a kernel, wrap its result.
//! `python/quickscore/_core.pyi` documents each function.

mod arrays;
mod labels;
mod ranking;
mod sums;

use pyo3::exceptions::{PyMemoryError, PyValueError};
use pyo3::marker::Ungil;
use pyo3::prelude::*;

use crate::fault::{Cause, Fault};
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
                    Cause::NotALabel => "not a label",
                    Cause::HugeLabel => "huge label",
                    Cause::StrayLabel => "stray label",
                    Cause::Outside(rule) => rule,
                };
                BadValueError::new_err((argument, row, value, cause))
            }
            Fault::OutOfMemory { bytes } => {
                PyMemoryError::new_err(format!("could not allocate {bytes} bytes"))
            }
        }
    }
}

/// Runs a kernel, letting other Python threads run if it has enough values to repay the switch.
fn run<T>(
    py: Python,
    values: usize,
    kernel: impl Ungil + FnOnce() -> crate::fault::Result<T>,
) -> PyResult<T>
where
    crate::fault::Result<T>: Ungil,
{
    const RELEASE_FROM: usize = 16 * 1024;
    Ok(if values < RELEASE_FROM {
        kernel()
    } else {
        py.detach(kernel)
    }?)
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
    let missing = || PyValueError::new_err(format!("this CPU has no vector level {name:?}"));
    simd::choose(name).then_some(()).ok_or_else(missing)
}

#[pymodule]
mod _core {
    #[pymodule_export]
    use super::labels::{LabelCounts, count_labels, distinct_labels, two_labels};
    #[pymodule_export]
    use super::ranking::{roc_auc, roc_curve};
    #[pymodule_export]
    use super::sums::{sum_term, trapezoid};
    #[pymodule_export]
    use super::{threads, use_vector_level, vector_levels};

    #[pymodule_export]
    #[allow(non_upper_case_globals)]
    const __version__: &str = env!("CARGO_PKG_VERSION");
}
