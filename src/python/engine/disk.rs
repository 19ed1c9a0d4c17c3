//! Runs engine work that may spill, and explains a failure of the disk.

use pyo3::exceptions::PyOSError;
use pyo3::prelude::*;

use crate::engine;
use crate::fault::{Fault, Result};
use crate::python::run;

/// As [`run`], with the folder named if spilling fails.
#[inline]
pub(super) fn run_with_disk<T: Send>(
    py: Python,
    plan: &engine::Plan,
    values: usize,
    work: impl Send + FnOnce() -> Result<T>,
) -> PyResult<T> {
    let outcome = run(py, values, || match work() {
        Err(Fault::Disk(number)) => Ok(Err(number)),
        other => other.map(Ok),
    })?;
    outcome.map_err(|number| {
        let folder = plan
            .settings
            .spill_dir
            .clone()
            .unwrap_or_else(std::env::temp_dir);
        let cause = number.map_or("the file ended early".into(), |number| {
            std::io::Error::from_raw_os_error(number).to_string()
        });
        let advice = "Choose another folder with spill_dir=, or raise memory_limit=";
        PyOSError::new_err((
            number,
            format!(
                "cannot spill scores to {}: {cause}. {advice}",
                folder.display()
            ),
        ))
    })
}
