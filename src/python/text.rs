//! The bindings that turn text labels into codes.

use numpy::{PyArray1, PyArrayMethods, PyReadonlyArray1};
use pyo3::exceptions::PyIndexError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::{PyList, PyString};

use super::arrays::{Array, export};
use super::run;
use crate::labels::{self, Dictionary};
use crate::memory;

type Codes<'py> = Bound<'py, PyArray1<u32>>;

/// Distinct strings, which become Python objects only when they are asked for.
#[pyclass(frozen, sequence, module = "quickscore._core")]
pub struct Texts(pub Dictionary);

#[pymethods]
impl Texts {
    fn __len__(&self) -> usize {
        self.0.len()
    }

    fn __getitem__<'py>(&self, py: Python<'py>, code: isize) -> PyResult<Bound<'py, PyString>> {
        match u32::try_from(code) {
            Ok(code) if (code as usize) < self.0.len() => {
                PyString::from_bytes(py, self.0.get(code))
            }
            _ => Err(PyIndexError::new_err(format!(
                "no text has the code {code}"
            ))),
        }
    }

    fn tolist<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        to_list(py, &self.0)
    }
}

/// Builds the list item by item, since converting a vector would panic when memory runs out.
pub fn to_list<'py>(py: Python<'py>, dictionary: &Dictionary) -> PyResult<Bound<'py, PyList>> {
    let texts = PyList::empty(py);
    for text in dictionary.entries() {
        texts.append(PyString::from_bytes(py, text)?)?;
    }
    Ok(texts)
}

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
    Ok((export(py, codes), export(py, dictionary.into_bytes())))
}

#[pyfunction]
#[pyo3(signature = (items, /))]
pub fn encode_strings<'py>(
    items: &Bound<'py, PyList>,
) -> PyResult<(Codes<'py>, Bound<'py, PyList>)> {
    let (mut dictionary, distinct) = (Dictionary::default(), PyList::empty(items.py()));
    let (mut codes, mut len) = (memory::zeroed(items.len())?, 0);
    // Equal labels are mostly one object, which `distinct` keeps alive at its address.
    let mut by_address = [(0, 0); 256];
    for (code, item) in codes.iter_mut().zip(items) {
        let address = item.as_ptr() as usize;
        let known = &mut by_address[address / 16 % 256];
        if known.0 == address {
            (*code, len) = (known.1, len + 1);
            continue;
        }
        let Ok(text) = item.cast::<PyString>() else {
            break;
        };
        let text = text.to_str()?.as_bytes();
        dictionary.reserve(1, text.len())?;
        *code = dictionary.code(text);
        if *code as usize == distinct.len() {
            *known = (address, *code);
            distinct.append(item)?;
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

#[pyfunction]
#[pyo3(signature = (texts, /))]
pub fn natural_order<'py>(texts: &Bound<'py, PyList>) -> PyResult<Codes<'py>> {
    let strings = memory::try_collect(texts.iter().map(|text| text.extract::<PyBackedStr>()))?;
    let order = labels::natural_order(strings.iter().map(|text| text.as_bytes()))?;
    Ok(export(texts.py(), order))
}
