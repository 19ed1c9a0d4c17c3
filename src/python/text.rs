use numpy::{PyArray1, PyArrayMethods, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::{PyList, PyString};

use super::arrays::{Array, export};
use super::run;
use crate::labels::{self, Dictionary};
use crate::memory;

type Codes<'py> = Bound<'py, PyArray1<u32>>;

#[pyfunction]
#[pyo3(signature = (records, width, /))]
pub fn encode_records<'py>(
    py: Python<'py>,
    records: PyReadonlyArray1<u8>,
    width: std::num::NonZeroUsize,
) -> PyResult<(Codes<'py>, Bound<'py, PyArray1<u8>>)> {
    let records = records.as_slice()?;
    let (codes, dictionary) = run(py, records.len() / width, || {
        labels::encode_records(records, width.get())
    })?;
    Ok((
        export(py, codes),
        export(py, dictionary.entries().flatten().copied().collect()),
    ))
}

#[pyfunction]
#[pyo3(signature = (items, /))]
pub fn encode_strings<'py>(
    items: &Bound<'py, PyList>,
) -> PyResult<(Codes<'py>, Vec<Bound<'py, PyAny>>)> {
    let (mut dictionary, mut distinct) = (Dictionary::default(), Vec::new());
    let (mut codes, mut len) = (memory::zeroed(items.len())?, 0);
    for (code, item) in codes.iter_mut().zip(items) {
        let Ok(text) = item.cast::<PyString>() else {
            break;
        };
        *code = dictionary.code(text.to_str()?.as_bytes());
        if *code as usize == distinct.len() {
            distinct.push(item);
        }
        len += 1;
    }
    codes.truncate(len);
    Ok((export(items.py(), codes), distinct))
}

#[pyfunction]
#[pyo3(signature = (codes, table, /))]
pub fn recode<'py>(
    codes: &Bound<'py, PyAny>,
    table: PyReadonlyArray1<i32>,
) -> PyResult<Bound<'py, PyArray1<i32>>> {
    let (array, table) = (Array::new("codes", codes)?, table.to_vec()?);
    let column = array.values();
    Ok(export(
        codes.py(),
        run(codes.py(), column.len(), || labels::recode(column, &table))?,
    ))
}
